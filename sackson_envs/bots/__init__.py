"""Players: simple bots, searches and networks."""
