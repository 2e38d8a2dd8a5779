"""Judging shell commands before an agent runs them."""
