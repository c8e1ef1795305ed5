"""Parses compiled levels (.bsp files) of every family into one set of records."""
