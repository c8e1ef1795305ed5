"""Turns the glTF that Blender writes of a scene into a level, plain or for a game engine."""

# The `engine` option's values and labels. Each engine has a package here, named for its value in
# lower case, whose `level` module defines `ENGINE`.
ENGINES = {"GODOT": "Godot"}
