"""Parses .map text, keeping line numbers, and writes changes back into the original text."""
