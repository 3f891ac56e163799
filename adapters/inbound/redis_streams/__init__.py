"""The Job's events, from a Redis Stream."""
