"""How to play THRUST well: the inputs of the networks, threats, and the expert."""
