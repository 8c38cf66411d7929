"""One module for each outside library. Each is imported only when it is asked for."""
