"""Brushes and patches, on their way to meshes."""
