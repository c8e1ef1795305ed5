"""Batched geometry of planes, polygons, solids, rays and boxes, independent of maps and curves."""
