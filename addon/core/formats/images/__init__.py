"""Image files and the games' paletted textures. `decoding` has the table of formats."""
