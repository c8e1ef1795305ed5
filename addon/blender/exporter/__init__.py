"""Writes scenes out as files."""
