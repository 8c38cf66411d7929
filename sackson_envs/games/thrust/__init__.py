"""THRUST on the 4 × 10 board and on the star."""
