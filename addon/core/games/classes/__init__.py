"""Each game's stock entity classes: their bounding boxes, spawnflags and hard-coded models."""
