"""Writes the scene into a .map: the edits to an imported one, and new objects."""
