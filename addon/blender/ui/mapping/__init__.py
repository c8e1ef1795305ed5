"""The operators and panels with which a level is built, textured, compiled and played."""
