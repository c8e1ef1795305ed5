"""Turns the user's edits and new shapes into the text of a map. Lengths are in map units."""
