"""The tools that build a level in the scene. What they make is written by Write Back."""
