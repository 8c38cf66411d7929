"""Whole games between bots: self-play, the arena and its ratings."""
