"""Interprets entities' keys: pivots, layers, groups, paths and the camera."""
