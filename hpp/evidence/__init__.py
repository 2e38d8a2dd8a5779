"""Running commands and reading what they leave."""
