"""Updates a map's objects, and keeps the user's work. An import is a reload into an empty map."""
