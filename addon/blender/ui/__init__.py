"""Operators, panels and overlays, a folder for each feature. Heavy modules load on first use."""
