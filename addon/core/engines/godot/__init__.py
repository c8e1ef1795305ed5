"""Adapts a level to Godot 4, with an import script for what glTF cannot express."""
