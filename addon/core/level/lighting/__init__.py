"""A level's lights: those of its entities, and those that the whole level gets."""
