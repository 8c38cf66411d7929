"""The migrations of earlier releases' stored data that need the package's classes."""
