"""What a game supplies, and the compiled steps that all games share."""
