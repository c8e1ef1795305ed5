"""From the glTF that Blender writes of a scene to a level for a game engine."""

# The `engine` option's values and labels. Each has a folder of that name, in lower case, whose
# `level` module has an `ENGINE`.
ENGINES = {"GODOT": "Godot"}
