"""Decides which model each entity shows, with which skins, and how it is placed."""
