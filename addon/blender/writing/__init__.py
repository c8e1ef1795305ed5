"""Writes the scene into a .map: the edits to an imported map, and new objects."""
