"""Parses Quake 3's shaders and Doom 3's materials. `script_formats` has the table of formats."""
