"""Parses .map text into records that know their lines, and writes changes back into that text."""
