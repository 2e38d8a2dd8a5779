"""Starting the user's own agents, each in the way that its transport needs."""
