"""Errors, checks, limits, files and extras. Nothing here knows a game or Numba."""
