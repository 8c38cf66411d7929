"""Trained networks, their files, and the bots that play them."""
