"""Games, states, batches and rewards. Nothing here knows a particular game."""
