"""Materials, their nodes and their images."""
