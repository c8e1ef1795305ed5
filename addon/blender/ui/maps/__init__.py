"""Importing and reloading maps in Blender's interface."""
