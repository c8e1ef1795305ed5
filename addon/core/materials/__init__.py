"""Finds a texture's images and shader by its name, and makes a `MaterialSpec` of them."""
