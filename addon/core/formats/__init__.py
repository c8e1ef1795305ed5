"""Parses file formats into plain data. Knows no game's rules, and never searches for files."""
