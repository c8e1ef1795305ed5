"""The rules behind the tools that build a level: shapes, texture alignment, keys and a new map."""

# The shapes of Add > Brush, as (label, Blender's icon, what `count` counts, the usual size).
# They are listed here so that enabling the add-on does not load NumPy.
SHAPES = {
    "BOX": ("Box", "MESH_CUBE", "", (64, 64, 64)),
    "WEDGE": ("Wedge", "IPO_LINEAR", "", (128, 64, 64)),
    "CYLINDER": ("Cylinder", "MESH_CYLINDER", "Sides", (64, 64, 128)),
    "STAIRS": ("Stairs", "IPO_CONSTANT", "Steps", (128, 64, 64)),
    "ARCH": ("Arch", "SPHERECURVE", "Segments", (128, 32, 64)),
}
