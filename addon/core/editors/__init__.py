"""The conventions of level editors, with one module per editor."""
