"""The recipes' networks without PyTorch, and their files."""
