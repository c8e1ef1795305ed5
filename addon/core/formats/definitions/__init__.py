"""Parses entity definition files into classes, with their boxes, models and key descriptions."""
