"""Quake 3's shaders and Doom 3's materials. `scripts` has the table of formats."""
