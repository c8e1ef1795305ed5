"""Restructures Blender's glTF export as a game level, either generic or for a specific engine."""

# The `engine` option's values and labels. Each engine has a package here, named for its value in
# lower case, whose `level` module defines `ENGINE`.
ENGINES = {"GODOT": "Godot"}
