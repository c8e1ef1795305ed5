"""Finds the stretches of a track that are too tight, too steep, underground or too high."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from .frames import frames_along
from .routes import RouteSection
from .world_curves import GENTLE_ANGLE, WorldSpline

# A track is sampled this far apart, in world units, but in between these numbers of steps.
STEP, MIN_STEPS, MAX_STEPS = 0.25, 200, 40_000
# A limit may be broken by this fraction, since a Bezier is not quite a circle.
SLACK = 0.005
# A track that was laid on the ground may be this far under it, in world units.
MAX_DEPTH = 0.01


class Limits(NamedTuple):
    """A limit of 0 is not checked."""

    min_radius: float
    max_gradient: float  # Rise over run.
    max_height: float


class TrackFault(NamedTuple):
    kind: str  # "radius", "gradient", "depth" or "height".
    section: RouteSection
    worst: float


def faults_of(
    spline: WorldSpline, limits: Limits, ground_heights: Callable[[Floats], Floats]
) -> Iterator[TrackFault]:
    """`ground_heights` gives the ground's Z at (n, 3) points, and NaN where there is none."""
    count = min(max(math.ceil(spline.length / STEP), MIN_STEPS), MAX_STEPS)
    distances = np.linspace(0, spline.length, count + 1)
    frames = frames_along(spline, distances)
    steps = np.diff(frames.points, axis=0)
    runs = np.maximum(lengths(steps[:, :2]), 1e-9)
    heights = frames.points[:, 2] - ground_heights(frames.points)
    # Each row is a kind of fault, a value for each step, and the greatest value that is allowed.
    rows = [("depth", -np.fmin(heights[:-1], heights[1:]), MAX_DEPTH)]
    if limits.min_radius:
        rows.append(
            ("radius", _bends(spline, distances, frames.tangents) / runs, 1 / limits.min_radius)
        )
    if limits.max_gradient:
        rows.append(("gradient", np.abs(steps[:, 2]) / runs, limits.max_gradient))
    if limits.max_height:
        rows.append(("height", np.fmax(heights[:-1], heights[1:]), limits.max_height))
    for kind, values, limit in rows:
        changes = np.flatnonzero(np.diff(values > limit * (1 + SLACK), prepend=False, append=False))
        for first, last in changes.reshape(-1, 2).tolist():
            section = RouteSection(spline, float(distances[first]), float(distances[last]))
            worst = float(values[first:last].max())
            yield TrackFault(kind, section, 1 / worst if kind == "radius" else worst)


def _bends(spline: WorldSpline, distances: Floats, tangents: Floats) -> Floats:
    """Return the angle by which the track turns in each step, as seen from above."""
    bends = np.abs(np.diff(np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))))
    if not spline.is_polygon:
        return bends
    # A poly spline stands for a smooth one, so spread each gentle corner over the edges beside it.
    middles = (spline.distances[:-1] + spline.distances[1:]) / 2
    x, y, _ = frames_along(spline, middles).tangents.T
    headings = np.unwrap(np.arctan2(y, x))
    turns = np.diff(headings)
    gentle = np.cumsum([0, *np.where(np.abs(turns) <= GENTLE_ANGLE, turns, 0)])
    spread = np.abs(np.diff(np.interp(distances, middles, gentle)))
    return np.where(bends > GENTLE_ANGLE, bends, spread)
