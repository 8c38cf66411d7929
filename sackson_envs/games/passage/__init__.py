"""PASSAGE on the square and the triangle board."""
