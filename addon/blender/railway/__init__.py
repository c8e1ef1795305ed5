"""Builds on tracks: places things, lays and welds track, runs trains, and keeps it all together."""
