"""Updates a map's objects, keeping the user's edits. An import is a reload into an empty map."""
