"""Godot 4: what it reads of a glTF, and an import script for the rest."""
