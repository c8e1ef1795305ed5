"""The Blender-independent part of reloading: matching objects, and merging changes to them."""
