"""Surfaces for curves that Blender draws as lines: a ribbon, or else the line itself."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, lengths, owners_of, ranges, starts_of, unit
from .meshes import ColliderMesh, FaceLoops
from .polylines import Polylines
from .segments import POSITION, RADIUS, TILT

# The most that a ribbon turns or twists in one step. Its edge then strays 0.1% of its width.
MAX_TURN = np.radians(7.5)
# Pieces that differ by less than this angle need nothing between them.
MIN_TURN = 1e-7
# A piece that twists further gets no more rungs, so a wild tilt cannot use up the memory.
MAX_TWIST = 4 * np.pi

# A rung's vertices are its left end, its middle and its right end.
LEFT, RIGHT = 0, 2
# From one rung (0, 1, 2) to the next (3, 4, 5), facing up. The two in the places LEFT and RIGHT
# reach those ends. The others touch both middles, which in a bend are one point.
RUNG_TRIANGLES = np.array([[0, 1, 3], [3, 1, 4], [2, 5, 1], [1, 5, 4]])


def wire(polylines: Polylines, pieces: Ints) -> ColliderMesh:
    vertices = polylines.ends[pieces, :, POSITION].reshape(-1, 3)
    corners = np.arange(len(vertices) + 1)
    return ColliderMesh(vertices, FaceLoops(corners[:-1], corners[::2]), pieces)


@dataclass(frozen=True, slots=True)
class _Bends:
    """At the tail of each piece, from its last rung to the first rung of the next piece."""

    angles: Floats
    towards: Floats  # (pieces, 3) the way that the left end of the rung starts to swing.
    insides: Ints  # The side that swings backwards: LEFT or RIGHT.
    mitres: Floats  # (pieces, 3) from the middle to where the inner edges meet, in half widths.


def ribbon(polylines: Polylines, pieces: Ints, width: float) -> ColliderMesh:
    """A strip of `width` along the pieces of whole splines.

    It is a ladder. Each piece has rungs square to itself, and at a bend more rungs turn on the
    spot to meet those of the next piece. So the outside of a bend is round and closed, however
    tight it is. The inside is mitred where the pieces are long enough, and else overlaps.
    """
    ends, bends = polylines.ends[pieces], _bends(polylines, pieces)
    twists = np.abs(ends[:, 1, TILT] - ends[:, 0, TILT])
    straights = np.ceil(twists.clip(MIN_TURN, MAX_TWIST) / MAX_TURN).astype(np.int64)
    turns = np.ceil((bends.angles - MIN_TURN) / MAX_TURN).astype(np.int64)
    counts = 1 + straights + turns
    firsts, rows = starts_of(counts)[:-1], owners_of(counts)
    places = ranges(np.zeros_like(counts), counts)

    shares = np.minimum(places / straights[rows], 1)[:, np.newaxis]
    values = ends[rows, 0] * (1 - shares) + ends[rows, 1] * shares
    turned = np.maximum(places - straights[rows], 0) * (bends.angles / np.maximum(turns, 1))[rows]
    lefts = _tilted_lefts(polylines, pieces[rows], values[:, TILT]) * np.cos(turned)[:, np.newaxis]
    lefts += bends.towards[rows] * np.sin(turned)[:, np.newaxis]
    arms = np.stack([lefts, np.zeros_like(lefts), -lefts], axis=1)
    half_widths = np.abs(values[:, RADIUS]) * width / 2

    following = np.searchsorted(pieces, polylines.following[pieces])
    room = lengths(ends[:, 1, POSITION] - ends[:, 0, POSITION]) / straights / 2
    setbacks = half_widths[firsts + straights] * np.tan(bends.angles / 2)
    is_mitred = (turns > 0) & (setbacks < np.minimum(room, room[following]))
    bent = np.flatnonzero(is_mitred[rows] & (places >= straights[rows]))
    arms[bent, bends.insides[rows[bent]]] = bends.mitres[rows[bent]]
    arms[firsts[following[is_mitred]], bends.insides[is_mitred]] = bends.mitres[is_mitred]
    vertices = values[:, np.newaxis, POSITION] + arms * half_widths[:, np.newaxis, np.newaxis]

    rungs = np.flatnonzero(places < counts[rows] - 1)
    owners = rows[rungs]
    in_bend = places[rungs] >= straights[owners]
    corners, sizes = _triangles(rungs, in_bend, bends.insides[owners], is_mitred[owners])
    faces = FaceLoops(corners.ravel(), starts_of(np.full(len(corners), 3)))
    return ColliderMesh(vertices.reshape(-1, 3), faces, np.repeat(pieces[owners], sizes))


def _triangles(rungs: Ints, in_bend: Bools, insides: Ints, is_mitred: Bools) -> tuple[Ints, Ints]:
    """The (n, 3) triangles that have an area, from each rung to the next, and how many each has."""
    triangles = 3 * rungs[:, np.newaxis, np.newaxis] + RUNG_TRIANGLES
    wanted = np.ones(triangles.shape[:2], np.bool_)
    wanted[in_bend, 1::2] = False
    inner = (np.flatnonzero(in_bend), insides[in_bend])
    wanted[inner] = ~is_mitred[in_bend]
    # Swinging backwards has turned these over.
    triangles[inner] = triangles[inner][:, ::-1]
    return triangles[wanted], wanted.sum(axis=1)


def _tilted_lefts(polylines: Polylines, pieces: Ints, tilts: Floats) -> Floats:
    """As in Blender, a positive tilt lifts the left side."""
    lefts, angles = polylines.lefts[pieces], tilts[:, np.newaxis]
    ups = cross(polylines.directions[pieces], lefts)
    tilted: Floats = lefts * np.cos(angles) + ups * np.sin(angles)
    return tilted


def _bends(polylines: Polylines, pieces: Ints) -> _Bends:
    following, tilts = polylines.following[pieces], polylines.ends[pieces, 1, TILT]
    leaving = _tilted_lefts(polylines, pieces, tilts)
    entering = _tilted_lefts(polylines, following, tilts)
    cosines = dot(leaving, entering)
    across = entering - leaving * cosines[:, np.newaxis]
    sines = lengths(across)
    # Where a track turns straight back, the rung swings round through the way ahead.
    towards = np.where(
        (sines > MIN_TURN)[:, np.newaxis], unit(across), polylines.directions[pieces]
    )
    angles, turns_left = np.arctan2(sines, cosines), dot(towards, polylines.directions[pieces]) < 0
    mitres = leaving + towards * np.tan(angles / 2)[:, np.newaxis]
    mitres[~turns_left] *= -1
    return _Bends(angles, towards, np.where(turns_left, LEFT, RIGHT), mitres)
