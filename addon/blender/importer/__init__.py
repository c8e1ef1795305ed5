"""Makes Blender objects, meshes, lights and collections from a loaded `Level`."""
