"""From a point on a collider to the place on the true curve that it stands for."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot, lengths
from ..geometry.rays import nearest_shares
from .colliders import Collider
from .meshes import UNKNOWN_PIECE
from .polylines import MIN_LEAN, QUARTER_TURN, TANGENT_INSET, Polylines
from .segments import POSITION, TILT, Segments

# The search for the nearest point looks at these shares of its reach, and then closes in on the
# best. It needs no derivative, so corners and handles of no length do not upset it.
SAMPLES = 64
SEARCH_SHARES = np.linspace(-1, 1, 2 * SAMPLES + 1)
# As a share of the piece. The guess is seldom further off, and then the search walks on.
FIRST_REACH = 0.25
# Below this step in the parameter, a parabola through three samples finds the bottom.
PARABOLA_STEP = 3e-4
# The end of a segment may be a corner, which is no parabola. There the search goes on to this.
FINEST_STEP = 1e-7
MAX_SEARCHES = 200

# A vertex lies in a cross-section if it is off by less than this share of its coordinates,
# which are single precision.
IN_SECTION = 1e-5


def _quadrature(parts: int, order: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    shares = (np.arange(parts)[:, np.newaxis] + (nodes + 1) / 2) / parts
    return shares.ravel(), np.tile(weights / (2 * parts), parts)


# Gauss-Legendre on 0 to 1, in parts, so that a cusp spoils only a little of it.
ARC_SHARES, ARC_WEIGHTS = _quadrature(parts=6, order=5)


@dataclass(frozen=True, slots=True)
class CurveLocation:
    """A place on a curve, in world space."""

    spline: int
    segment: int
    t: float
    point: Floats
    tangent: Floats
    left: Floats  # Across the track, with its tilt.
    up: Floats
    along: float
    length: float
    cyclic: bool


def location_at(
    collider: Collider,
    matrix: Floats,
    faces: Ints,
    location: Floats,
    arc_lengths: dict[int, Floats],
) -> CurveLocation:
    """The place for a world `location` on `faces` of a collider, which `matrix` puts in the world.

    `arc_lengths` keeps, for each spline measured so far, the distance to the start of each segment.
    """
    polylines, linear, target = collider.polylines, matrix[:3, :3].T, location - matrix[:3, 3]
    piece, guess = _nearest_piece(polylines, _candidate_pieces(collider, faces), linear, target)
    spline, segments = int(polylines.splines[piece]), polylines.segments
    parameter = _nearest_parameter(polylines, piece, guess, linear, target)
    segment = min(int(parameter), segments.count(spline) - 1)
    t = parameter - segment

    value = segments.values(spline, np.array([parameter]))[0]
    inside = min(max(t, TANGENT_INSET), 1 - TANGENT_INSET)
    velocities = segments.velocities(spline, segment + np.concatenate([t * ARC_SHARES, [inside]]))
    heading = velocities[-1] if velocities[-1].any() else polylines.directions[piece]
    tangent, left, up = _world_frame(heading, polylines.lefts[piece], value[TILT], linear)
    if spline not in arc_lengths:
        arc_lengths[spline] = _arc_lengths(segments, spline, linear)
    part = t * lengths(velocities[:-1] @ linear) @ ARC_WEIGHTS
    return CurveLocation(
        spline=spline - collider.first_spline,
        segment=segment,
        t=t,
        point=value[POSITION] @ linear + matrix[:3, 3],
        tangent=tangent,
        left=left,
        up=up,
        along=float(arc_lengths[spline][segment] + part),
        length=float(arc_lengths[spline][-1]),
        cyclic=bool(polylines.cyclic[spline]),
    )


def _candidate_pieces(collider: Collider, faces: Ints) -> Ints:
    """The pieces that these faces may belong to.

    The nearest piece of all is not always the one: the edge of a wide bridge is nearer to the
    road beneath. A face that Blender swept has its corners in its own piece's cross-sections.
    """
    mesh, polylines = collider.mesh, collider.polylines
    known = mesh.pieces[faces]
    if known.min() != UNKNOWN_PIECE:
        return known.astype(np.int64)
    pieces = np.arange(collider.pieces.start, collider.pieces.stop)
    if collider.geometry.filled:
        return pieces
    starts = mesh.faces.starts
    corners = mesh.vertices[mesh.faces.corners[starts[faces[0]] : starts[faces[0] + 1]]]
    normals, origins = (
        polylines.sections[collider.pieces],
        polylines.ends[collider.pieces, :, POSITION],
    )
    distances = np.abs(corners @ normals.reshape(-1, 3).T - dot(normals, origins).ravel())
    within = distances <= IN_SECTION * np.abs(corners).max()
    swept: Ints = pieces[(within[:, 0::2] | within[:, 1::2]).all(axis=0)]
    return swept if len(swept) else pieces


def _nearest_piece(
    polylines: Polylines, pieces: Ints, linear: Floats, target: Floats
) -> tuple[int, float]:
    """The one of `pieces` that is nearest to `target`, and the parameter of its nearest point."""
    ends = polylines.ends.take(pieces, axis=0)[..., POSITION] @ linear
    heads, edges = ends[:, 0] - target, ends[:, 1] - ends[:, 0]
    shares = nearest_shares(heads, edges)
    best = lengths(heads + shares[:, np.newaxis] * edges).argmin()
    head, tail = polylines.parameters[pieces[best]]
    return int(pieces[best]), float(head + shares[best] * (tail - head))


def _nearest_parameter(
    polylines: Polylines, piece: int, guess: float, linear: Floats, target: Floats
) -> float:
    """Go down from `guess` to where the true curve is nearest to `target`."""
    spline = int(polylines.splines[piece])
    end = polylines.segments.count(spline)
    head, tail = polylines.parameters[piece].tolist()
    # With a round reach from a round start, the ends of segments are among the points looked at.
    reach = 2.0 ** math.floor(math.log2(FIRST_REACH * (tail - head)))
    best = round(guess * SAMPLES / reach) * reach / SAMPLES
    for _ in range(MAX_SEARCHES):
        tried = best + reach * SEARCH_SHARES
        tried = tried % end if polylines.cyclic[spline] else np.minimum(np.maximum(tried, 0), end)
        spokes = polylines.segments.values(spline, tried)[:, POSITION] @ linear - target
        squares = dot(spokes, spokes)
        place = _valley(squares)
        best = float(tried[place])
        if 0 < place < 2 * SAMPLES:
            reach /= SAMPLES
            before, lowest, after = squares[place - 1 : place + 2].tolist()
            if reach < PARABOLA_STEP and not best.is_integer() and before + after > 2 * lowest:
                return float(best + reach * (before - after) / (before + after - 2 * lowest) / 2)
            if reach < FINEST_STEP:
                break
    return best


def _valley(distances: Floats) -> int:
    """Where a walk downhill from the middle stops. A deeper valley is another part of the track."""
    step = 1 if distances[SAMPLES + 1] < distances[SAMPLES - 1] else -1
    slope = distances[SAMPLES::step]
    (rises,) = (slope[1:] >= slope[:-1]).nonzero()
    return SAMPLES + step * (int(rises[0]) if len(rises) else SAMPLES)


def _world_frame(
    heading: Floats, piece_left: Floats, tilt: float, linear: Floats
) -> tuple[Floats, Floats, Floats]:
    """The tangent, left and up in the world: square and right-handed whatever the scale."""
    forward = _normalized(heading)
    level = forward @ QUARTER_TURN
    if math.hypot(*level) > MIN_LEAN:
        piece_left = _normalized(level) * math.copysign(1, level @ piece_left)
    axes = np.array([forward, piece_left, _crossed(forward, piece_left)])
    cosine, sine = math.cos(tilt), math.sin(tilt)
    tangent, left, up = np.array([(1, 0, 0), (0, cosine, sine), (0, -sine, cosine)]) @ axes @ linear

    tangent = _normalized(tangent)
    left = _normalized(left - tangent * (left @ tangent))
    square_up = _crossed(tangent, left)
    # A mirror swaps left and right, and leaves the top of the track on top.
    return (tangent, -left, -square_up) if square_up @ up < 0 else (tangent, left, square_up)


# For a single vector, these two are several times as quick as those that work on batches.
def _normalized(vector: Floats) -> Floats:
    return vector / (math.hypot(*vector.tolist()) or 1.0)


def _crossed(first: Floats, second: Floats) -> Floats:
    (ax, ay, az), (bx, by, bz) = first.tolist(), second.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def _arc_lengths(segments: Segments, spline: int, linear: Floats) -> Floats:
    """The world length of a spline up to each segment, and then its whole length."""
    speeds = lengths(segments.velocities_on_each(spline, ARC_SHARES) @ linear)
    return np.concatenate([[0.0], (speeds @ ARC_WEIGHTS).cumsum()])
