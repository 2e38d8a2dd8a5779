"""Development commands. They are not in the wheel."""
