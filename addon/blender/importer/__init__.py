"""Makes Blender data for a level's nodes."""
