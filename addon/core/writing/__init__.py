"""From what the user has made or changed to the text of a map. All of it is in map units."""
