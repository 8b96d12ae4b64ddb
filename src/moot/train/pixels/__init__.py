"""Self-play in the pixel game."""
