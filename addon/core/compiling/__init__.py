"""Runs a game's own compilers on a map, reads what they say, and starts the game on the result."""
