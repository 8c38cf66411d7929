"""The public classes: games, states, batches, records, symmetries and pictures."""
