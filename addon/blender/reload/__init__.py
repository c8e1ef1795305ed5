"""Brings a map's objects up to date, around the user's work. An import does so from nothing."""
