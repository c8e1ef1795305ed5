"""Parses file formats into records. Knows no game's rules, and never searches for files."""
