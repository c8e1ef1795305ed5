"""The operators and panels that import, reload, inspect and export maps."""
