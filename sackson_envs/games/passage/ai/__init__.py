"""How to play PASSAGE well: the inputs of the networks, and the planner."""
