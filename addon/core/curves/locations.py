"""What a curve is like at one place: its point, its frame and its bend."""

import math
from dataclasses import dataclass

import numpy as np

from .polylines import MIN_LEAN, TANGENT_INSET
from .polynomials import Polynomial
from .segments import POSITION
from .triples import Triple, combined, crossed, inner, normalized, scaled, square_to
from .world import WorldSpline

# A velocity below this share of the coordinates is rounding, between two points in one place.
MIN_SPEED = 1e-13
# Velocities this far to either side, in `t`, give the acceleration.
BEND_STEP = 1e-4
# A radius above 100,000 units is a straight line whose points were rounded.
MIN_CURVATURE = 1e-5
# Straight segments that turn by less than this at both ends stand for a smooth bend.
GENTLE_TURN = math.radians(16)


@dataclass(frozen=True, slots=True)
class CurveLocation:
    """A place on a curve, in world space."""

    spline: int
    segment: int
    t: float
    point: Triple
    tangent: Triple
    left: Triple  # Across the track, with its twist and tilt.
    up: Triple
    along: float
    length: float
    cyclic: bool
    curvature: float  # Seen from above. Positive in a bend to the left.


def location_along(spline: WorldSpline, along: float) -> CurveLocation:
    return location_at(spline, spline.parameter(along))


def location_at(spline: WorldSpline, parameter: float) -> CurveLocation:
    segment, t = spline.segment_at(parameter)
    piece, share = spline.piece_at(parameter)
    local, world = Polynomial(spline.local[segment]), Polynomial(spline.coefficients[segment])
    inside = min(max(t, TANGENT_INSET), 1 - TANGENT_INSET)
    position, heading = local.motion(inside)
    if math.hypot(*heading) <= MIN_SPEED * math.hypot(*position):
        heading = spline.collider.polylines.directions[piece].tolist()

    forward = normalized(heading)
    left, roll = _untilted(spline, piece, share, forward)
    linear = spline.curve.linear.tolist()
    tangent, left, up = _world_frame(forward, left, roll + local.tilt(t), linear)
    is_straight = not np.count_nonzero(spline.local[segment, 2:, POSITION])
    curvature = _polygon_curvature(spline, piece) if is_straight else _curvature(world, inside)
    return CurveLocation(
        spline=spline.index,
        segment=segment,
        t=t,
        point=world.motion(t)[0],
        tangent=tangent,
        left=left,
        up=up,
        along=spline.along(parameter),
        length=spline.length,
        cyclic=spline.cyclic,
        curvature=curvature if abs(curvature) > MIN_CURVATURE else 0.0,
    )


def _untilted(
    spline: WorldSpline, piece: int, share: float, forward: Triple
) -> tuple[Triple, float]:
    """A left in the curve's own space, and the angle by which the twist turns it."""
    collider = spline.collider
    left: Triple = collider.polylines.lefts[piece].tolist()
    if collider.geometry.track_width:
        level = _level_left(forward) or left
        return (level if inner(level, left) >= 0 else scaled(level, -1)), 0.0
    if spline.is_z_up and (upright := _level_left(forward)):
        return upright, 0.0
    head, tail = collider.rolls[piece].tolist()
    return square_to(forward, left), head + share * (tail - head)


def _level_left(forward: Triple) -> Triple | None:
    x, y, _ = forward
    lean = math.hypot(x, y)
    return (-y / lean, x / lean, 0.0) if lean > MIN_LEAN else None


def _world_frame(
    forward: Triple, left: Triple, angle: float, linear: list[Triple]
) -> tuple[Triple, Triple, Triple]:
    """The tangent, left and up in the world: square and right-handed whatever the scale."""
    up, cosine, sine = crossed(forward, left), math.cos(angle), math.sin(angle)
    axes = [left, up, forward]
    tangent = normalized(combined(forward, linear))
    left = square_to(tangent, combined(combined((cosine, sine, 0), axes), linear))
    up = combined(combined((-sine, cosine, 0), axes), linear)
    square_up = crossed(tangent, left)
    # A mirror swaps left and right, and leaves the top of the track on top.
    if inner(square_up, up) < 0:
        return tangent, scaled(left, -1), scaled(square_up, -1)
    return tangent, left, square_up


def _curvature(polynomial: Polynomial, t: float) -> float:
    _, (x0, y0, _) = polynomial.motion(t - BEND_STEP)
    _, (x1, y1, z) = polynomial.motion(t + BEND_STEP)
    speed = math.hypot(x0 + x1, y0 + y1) / 2
    return (x0 * y1 - y0 * x1) / (2 * BEND_STEP * speed**3) if speed > MIN_LEAN * abs(z) else 0.0


def _polygon_curvature(spline: WorldSpline, piece: int) -> float:
    """That of the arc which a straight piece and its two neighbours stand for, if they do."""
    first, count = spline.pieces.start, spline.pieces.stop - spline.pieces.start
    if not (spline.cyclic or 0 < piece - first < count - 1):
        return 0.0
    pieces = [first + (piece - first + step) % count for step in (-1, 0, 1)]
    ends = spline.collider.polylines.ends[pieces, :, POSITION] @ spline.curve.linear
    before, own, after = (complex(x, y) for x, y, _ in (ends[:, 1] - ends[:, 0]).tolist())
    turns = [own * before.conjugate(), after * own.conjugate()]
    angles = [math.atan2(turn.imag, turn.real) for turn in turns]
    if not all(turns) or max(map(abs, angles)) > GENTLE_TURN:
        return 0.0
    return sum(angles) / (abs(own) + (abs(before) + abs(after)) / 2)
