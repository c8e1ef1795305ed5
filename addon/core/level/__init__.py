"""Turns the entities and geometry of a map file into a `Level`.

`pipeline.py` runs the steps in order.
"""
