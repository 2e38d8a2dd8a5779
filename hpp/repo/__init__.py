"""Everything that hpp asks of git."""
