"""Each game's stock classes: their boxes, their spawnflags and the models that its code sets."""
