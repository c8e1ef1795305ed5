"""Reads Blender's curves, casts rays at them, and acts on the hits."""
