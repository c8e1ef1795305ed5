"""Builds a level from a compiled .bsp, and puts its light on the meshes of a .map."""
