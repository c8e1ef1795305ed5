"""The conventions of level editors: one module for each, as each game has in `games`."""
