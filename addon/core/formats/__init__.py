"""Bytes into records, with no game's rules and no search for files."""
