"""The code that uses bpy or mathutils."""
