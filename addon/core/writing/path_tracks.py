"""Converts curves to chains of path corners, and to tracks of brushes or patches."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, dot, lengths, unit
from ..formats.map.formatter import patch_text
from .context import WritingContext
from .mesh_brushes import TriangleMesh

# The furthest that a chain of path corners may stray from its smooth curve, in map units.
_TOLERANCE = 1.0
# The most rows that Quake 3's editors allow in a patch.
_MAX_ROWS = 31


class Line(NamedTuple):
    """One spline, as a polyline. A closed spline does not repeat its first point."""

    points: Floats
    lefts: Floats  # The vector from each point to the track's left edge.
    closed: bool
    is_smooth: bool


def corners_of(line: Line) -> Floats:
    """Return the positions of a line's path corners. Smooth lines are reduced (Douglas-Peucker)."""
    if not line.is_smooth:
        return line.points
    points = np.vstack([line.points, line.points[0]]) if line.closed else line.points
    kept, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        spokes, direction = points[first:last] - points[first], unit(points[last] - points[first])
        gaps = lengths(spokes - dot(spokes, direction)[:, np.newaxis] * direction)
        if len(gaps) and gaps.max() > _TOLERANCE:
            middle = first + int(gaps.argmax())
            kept.add(middle)
            spans += [(first, middle), (middle, last)]
    return points[sorted(kept)[: -1 if line.closed else None]]


def pair_corners(old: Floats, new: Floats) -> list[int | None]:
    """For each point of `new`, return the index of its match in `old`, or None.

    The first points always match, because trains target the first path corner.
    """
    if len(old) == len(new):
        return list(range(len(new)))
    a, b = [[tuple(row) for row in (each[1:] * 16).round().tolist()] for each in (old, new)]
    found: list[int | None] = [0]
    for _, first, last, start, end in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        found += [first + 1 + n if first + n < last else None for n in range(end - start)]
    return found


def _rungs(line: Line) -> Floats:
    """Return (n, 2, 5): the track's left and right edge at each point, as x, y, z, u and v.

    The texture spans the track's width, and repeats along the track at the same scale.
    """
    tile = 2 * float(lengths(line.lefts).mean())
    rows = np.arange(len(line.points) + line.closed) % len(line.points)
    points, lefts = line.points[rows], line.lefts[rows]
    along = np.r_[0, lengths(np.diff(points, axis=0)).cumsum()] / tile
    ends = [np.c_[points + sign * lefts, 0 * along + (1 - sign) / 2, along] for sign in (1, -1)]
    return np.stack(ends, axis=1)


def track_mesh(line: Line, texture: str) -> TriangleMesh:
    rungs = _rungs(line)
    quads = np.hstack([rungs[:-1], rungs[1:, ::-1]])
    corners = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 5)
    faces = np.arange(len(corners), dtype=np.int64) // 2
    vertices = np.arange(3 * len(faces)).reshape(-1, 3)
    textures = np.full(len(faces), texture, object)
    return TriangleMesh(corners[..., :3], vertices, corners[..., 3:], faces, textures)


def track_patches(line: Line, texture: str, context: WritingContext) -> Iterator[str]:
    rungs = _rungs(line)
    if line.is_smooth and len(rungs) % 2:
        # Place every second row of control points so that the Bezier curve passes through its rung.
        rows = rungs.copy()
        rows[1::2] = 2 * rungs[1::2] - (rungs[:-1:2] + rungs[2::2]) / 2
    else:
        rows = np.repeat(rungs, 2, axis=0)[:-1]
        rows[1::2] = (rungs[:-1] + rungs[1:]) / 2
    points = np.stack([rows[:, 1], rows.mean(axis=1), rows[:, 0]], axis=1)
    points[..., 4] = 1 - points[..., 4]
    for first in range(0, len(points) - 1, _MAX_ROWS - 1):
        yield patch_text(points[first : first + _MAX_ROWS].round(4), texture, context.dialect)
