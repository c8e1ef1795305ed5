"""Image files and the games' paletted textures. `image_formats` has the tables of formats."""
