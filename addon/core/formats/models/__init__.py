"""Parses model files into surfaces, in a single pose."""
