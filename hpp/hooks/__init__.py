"""The hosts' hooks: from a payload to hpp's use cases, and back to what that host understands."""
