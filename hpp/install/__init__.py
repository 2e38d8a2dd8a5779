"""Modules, and the edits that wire them into a host's files and take them out again."""
