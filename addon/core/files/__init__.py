"""A game's file system: folders and archives, in the order in which they are searched."""
