"""The queue of tasks for agents."""
