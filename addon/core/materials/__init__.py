"""From a texture's name to its images, its shader and the `MaterialSpec` made of them."""
