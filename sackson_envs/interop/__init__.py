"""One module for each outside library."""
