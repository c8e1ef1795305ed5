"""Tracks for a game or a tool: rays, distances and routes with NumPy alone, and no Blender."""

from .core.curves.network import TrackHit, TrackJunction, TrackLeg, TrackNetwork, TrackRoute
from .core.curves.tracks import Track

__all__ = ["Track", "TrackHit", "TrackJunction", "TrackLeg", "TrackNetwork", "TrackRoute"]
