"""What a curve is like at one place: its point, its frame and its bend."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, lengths
from .colliders import Collider
from .polylines import MIN_LEAN, TANGENT_INSET
from .polynomials import (
    Polynomial,
    Triple,
    arc_lengths,
    combined,
    crossed,
    find_root,
    inner,
    normalized,
    scaled,
    square_to,
)
from .segments import POSITION, WEIGHT
from .splines import Twist

# A curve where it stands in the world, measured in the world's units.

# Pieces to a bounding sphere.
RUN = 128


class WorldCurve:
    """A collider's curve under a (4, 4) matrix. Splines count from the collider's first."""

    def __init__(self, collider: Collider, matrix: Floats) -> None:
        self.collider, self.matrix = collider, matrix
        self.linear, self.shift = matrix[:3, :3].T, matrix[:3, 3]
        self._splines: dict[int, WorldSpline] = {}

    @property
    def drawn_splines(self) -> list[int]:
        """Those that have a length."""
        first = self.collider.first_spline
        starts = self.collider.polylines.starts[first:][: len(self.collider.geometry.splines) + 1]
        return np.flatnonzero(np.diff(starts)).tolist()

    def spline(self, index: int) -> "WorldSpline":
        """One of `drawn_splines`."""
        if index not in self._splines:
            self._splines[index] = WorldSpline(self, index)
        return self._splines[index]

    @cached_property
    def piece_ends(self) -> Floats:
        """(pieces, 2, 3)"""
        ends = self.collider.polylines.ends[self.collider.pieces, :, POSITION]
        return (ends.reshape(-1, 3) @ self.linear + self.shift).reshape(-1, 2, 3)

    @cached_property
    def spheres(self) -> tuple[Floats, Floats]:
        """The centre and the radius of a sphere round each run of pieces."""
        points = self.piece_ends.reshape(-1, 3)
        firsts = np.arange(0, len(points), 2 * RUN)
        lows, highs = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
        return (lows + highs) / 2, lengths(highs - lows) / 2


class WorldSpline:
    """Turns a spline's parameter into a distance along it, and back."""

    def __init__(self, curve: WorldCurve, index: int) -> None:
        self.curve, self.collider, self.index = curve, curve.collider, index
        polylines, row = self.collider.polylines, self.collider.first_spline + index
        self.is_z_up = int(self.collider.geometry.splines.settings["twist"][index]) == Twist.Z_UP
        self.cyclic = bool(polylines.cyclic[row])
        self.pieces = slice(*polylines.starts[row : row + 2].tolist())
        # Both (segments, powers, 6).
        self.local = polylines.segments.of_spline(row)
        self.coefficients = self.local.copy()
        self.coefficients[..., POSITION] = (
            self.local[..., POSITION] @ curve.linear + self.local[..., WEIGHT:] * curve.shift
        )
        # To the start of each segment, and then to the end.
        self.distances = np.zeros(len(self.local) + 1)
        arc_lengths(self.coefficients).cumsum(out=self.distances[1:])
        self.length = float(self.distances[-1])

    @property
    def piece_ends(self) -> Floats:
        first = self.collider.pieces.start
        return self.curve.piece_ends[self.pieces.start - first : self.pieces.stop - first]

    def segment_at(self, parameter: float) -> tuple[int, float]:
        """The segment and `t`. The very end is t = 1 on the last."""
        segment = min(int(parameter), len(self.local) - 1)
        return segment, parameter - segment

    def piece_at(self, parameter: float) -> tuple[int, float]:
        """The drawn piece, and the share of it that comes before."""
        parameters = self.collider.polylines.parameters[self.pieces]
        place = max(int(parameters[:, 0].searchsorted(parameter, "right")) - 1, 0)
        head, tail = parameters[place].tolist()
        return self.pieces.start + place, min(max((parameter - head) / (tail - head), 0), 1)

    def point(self, parameter: float) -> Triple:
        segment, t = self.segment_at(parameter)
        return Polynomial(self.coefficients[segment]).motion(t)[0]

    def along(self, parameter: float) -> float:
        segment, t = self.segment_at(parameter)
        return float(self.distances[segment] + arc_lengths(self.coefficients[segment], t))

    def within(self, along: float) -> float:
        """A distance beyond the ends goes round a closed spline, and stops at an open one's end."""
        if self.cyclic and self.length and not 0 <= along <= self.length:
            return along % self.length
        return min(max(along, 0.0), self.length)

    def parameter(self, along: float) -> float:
        along = self.within(along)
        # Of the segments that start at one distance, only the last has a length.
        side = self.distances.searchsorted(along, "right" if along < self.length else "left")
        segment = max(int(side) - 1, 0)
        head, tail = (self.distances[segment : segment + 2] - along).tolist()
        if head == 0:
            return float(segment)
        own = self.coefficients[segment]
        return segment + find_root(lambda t: head + float(arc_lengths(own, t)), 0, 1, head, tail)


# Snaps a distance along a spline to a control point, an end or a round number.

ROUND_FACTORS = (1, 2, 5, 10)


def snapped(spline: WorldSpline, along: float, reach: float, unit: float) -> float:
    """The ends of segments draw from `reach` away. Round numbers of `unit` are twice that apart."""
    gaps = np.abs(spline.distances - along)
    if min(gaps[0], gaps[-1]) <= reach:
        return 0.0 if gaps[0] <= gaps[-1] else spline.length
    if gaps.min() <= reach:
        return float(spline.distances[gaps.argmin()])
    least = 2 * reach / unit
    power = 10.0 ** math.floor(math.log10(least))
    step = unit * next(power * factor for factor in ROUND_FACTORS if power * factor >= least)
    return min(round(along / step) * step, spline.length)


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
