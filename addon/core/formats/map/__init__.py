"""The text of a .map file, turned into records that each know their line."""
