"""Shapes, and ways to turn them into SVG, pixels, animations and pages. Knows no game."""
