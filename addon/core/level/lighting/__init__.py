"""Reads a level's lights, and turns them into Blender lamps or a baked light map."""
