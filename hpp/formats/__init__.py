"""The files that users write, read into records."""
