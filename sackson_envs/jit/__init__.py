"""Numba: the decorators, the cache, bitboards, vector instructions and the thread pool."""
