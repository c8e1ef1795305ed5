"""Curves in world space: distances along them, and the point, frame and curvature at each."""

import math
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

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
    perpendicular_to,
    polynomial_of,
    scaled,
)
from .segments import POSITION, WEIGHT
from .splines import Twist

# A long curve gets a bounding sphere round every so many polyline edges, to speed up searches.
EDGES_PER_SPHERE = 128
# Distances snap to multiples of a round step, such as 0.5, 20 or 100: one of these factors times a
# power of ten.
ROUND_FACTORS = (1, 2, 5, 10)
# A derivative shorter than this fraction of the position vector counts as zero. It is only rounding
# error between control points that coincide.
MIN_SPEED = 1e-13
# Curvature is found from the velocities this far to either side, in `t`.
BEND_STEP = 1e-4
# Treat a bend with a radius above 100,000 units as straight: it comes from rounded points.
MIN_CURVATURE = 1e-5
# A poly spline's segment counts as part of a smooth arc, and so has a curvature, if the spline
# turns by less than this at both its ends.
GENTLE_ANGLE = math.radians(16)
# A distance may overshoot a spline's end by this fraction of its length, to allow for rounding.
PAST_END = 1e-4
# The exact curve strays from a polyline edge by at most this fraction of the edge's length.
BULGE = 0.25


class WorldCurve:
    """A curve in world space: its collider and a (4, 4) matrix. Spline indices match Blender's."""

    def __init__(self, collider: Collider, matrix: Floats, owner: object = None) -> None:
        self.collider, self.matrix = collider, matrix
        # The caller's own object for this curve, to be found from the splines of a route.
        self.owner = owner
        self.linear, self.shift = matrix[:3, :3].T, matrix[:3, 3]
        self._splines: dict[int, WorldSpline] = {}

    @property
    def track_width(self) -> float:
        """The curve's `track_width` property in world units, or 0 if it has none."""
        width = self.collider.geometry.track_width
        return width and width * float(np.abs(self.linear).max())

    @cached_property
    def drawn_splines(self) -> list[int]:
        """The indices of the splines that have a length."""
        first = self.collider.first_spline
        starts = self.collider.polylines.starts[first:][: len(self.collider.geometry.splines) + 1]
        return np.flatnonzero(np.diff(starts)).tolist()

    def spline(self, index: int) -> "WorldSpline":
        """Return the spline with this index, which must be in `drawn_splines`."""
        if index not in self._splines:
            self._splines[index] = WorldSpline(self, index)
        return self._splines[index]

    @cached_property
    def edge_ends(self) -> Floats:
        """The (edges, 2, 3) world positions of both ends of each polyline edge."""
        ends = self.collider.polylines.ends[self.collider.edges, :, POSITION]
        return (ends.reshape(-1, 3) @ self.linear + self.shift).reshape(-1, 2, 3)

    @cached_property
    def spline_boxes(self) -> Floats:
        """The (splines, 2, 3) boxes round the exact curves of `drawn_splines`."""
        first = self.collider.first_spline
        starts = self.collider.polylines.starts[first + np.array(self.drawn_splines, np.int64)]
        ends, starts = self.edge_ends, starts - self.collider.edges.start
        margins = BULGE * lengths(ends[:, 1] - ends[:, 0])[:, np.newaxis]
        lows = np.minimum.reduceat(ends.min(axis=1) - margins, starts)
        return np.stack([lows, np.maximum.reduceat(ends.max(axis=1) + margins, starts)], axis=1)

    def splines_in(self, box: Floats) -> list["WorldSpline"]:
        """List the splines that may enter a (2, 3) box."""
        boxes = self.spline_boxes
        rows = np.flatnonzero(((boxes[:, 0] <= box[1]) & (boxes[:, 1] >= box[0])).all(axis=1))
        return [self.spline(self.drawn_splines[row]) for row in rows.tolist()]

    @cached_property
    def spheres(self) -> tuple[Floats, Floats]:
        """The centres and radii of bounding spheres, one for every EDGES_PER_SPHERE edges."""
        points = self.edge_ends.reshape(-1, 3)
        firsts = np.arange(0, len(points), 2 * EDGES_PER_SPHERE)
        lows, highs = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
        return (lows + highs) / 2, lengths(highs - lows) / 2


class WorldSpline:
    """One spline in world space. It converts between a parameter and a distance along it."""

    def __init__(self, curve: WorldCurve, index: int) -> None:
        self.curve, self.collider, self.index = curve, curve.collider, index
        polylines, row = self.collider.polylines, self.collider.first_spline + index
        self.is_z_up = int(self.collider.geometry.splines.settings["twist"][index]) == Twist.Z_UP
        self.cyclic = bool(polylines.cyclic[row])
        self.edges = slice(*polylines.starts[row : row + 2].tolist())
        # The (segments, powers, 6) polynomials, in local space and then in world space.
        self.local = polylines.segments.of_spline(row)
        self.is_polygon = not np.count_nonzero(self.local[:, 2:, POSITION])
        self.coefficients = self.local.copy()
        self.coefficients[..., POSITION] = (
            self.local[..., POSITION] @ curve.linear + self.local[..., WEIGHT:] * curve.shift
        )
        # The distance to the start of each segment, and then to the spline's end.
        self.distances = np.zeros(len(self.local) + 1)
        arc_lengths(self.coefficients).cumsum(out=self.distances[1:])
        self.length = float(self.distances[-1])

    @property
    def edge_ends(self) -> Floats:
        first = self.collider.edges.start
        return self.curve.edge_ends[self.edges.start - first : self.edges.stop - first]

    @property
    def end_points(self) -> Floats:
        """The (2, 3) positions of the spline's start and end."""
        return self.edge_ends[[0, -1], [0, 1]]

    @cached_property
    def drawn(self) -> "WorldSpline":
        """This spline as Blender tessellates it, which a ribbon does not."""
        drawn = self.collider.drawn
        return (
            self
            if drawn is self.collider
            else WorldCurve(drawn, self.curve.matrix).spline(self.index)
        )

    def check_distance(self, along: float, offset: float) -> None:
        """Raise `ValueError` unless a script's distance and offset are a place on the spline."""
        if not math.isfinite(along + offset):
            raise ValueError(f"along and offset must be finite, not {along} and {offset}")
        if not self.cyclic and abs(self.within(along) - along) > PAST_END * self.length:
            raise ValueError(f"along must be from 0 to {self.length:g}, not {along}")

    @property
    def box(self) -> Floats:
        """The (2, 3) box round the exact spline."""
        return np.asarray(
            self.curve.spline_boxes[bisect_left(self.curve.drawn_splines, self.index)]
        )

    def segment_at(self, parameter: float) -> tuple[int, float]:
        """Split a parameter into a segment and `t`. The very end is t = 1 on the last segment."""
        segment = min(int(parameter), len(self.local) - 1)
        return segment, parameter - segment

    def edge_at(self, parameter: float) -> tuple[int, float]:
        """Return the polyline edge at a parameter, and the fraction along that edge."""
        parameters = self.collider.polylines.parameters[self.edges]
        place = max(int(parameters[:, 0].searchsorted(parameter, "right")) - 1, 0)
        head, tail = parameters[place].tolist()
        return self.edges.start + place, min(max((parameter - head) / (tail - head), 0), 1)

    def point(self, parameter: float) -> Triple:
        segment, t = self.segment_at(parameter)
        return polynomial_of(self.coefficients[segment]).motion(t)[0]

    def along(self, parameter: float) -> float:
        segment, t = self.segment_at(parameter)
        return float(self.distances[segment]) + polynomial_of(
            self.coefficients[segment]
        ).arc_length(t)

    def within(self, along: float) -> float:
        """Wrap a distance round a closed spline, or clamp it to the length of an open one."""
        if self.cyclic and self.length and not 0 <= along <= self.length:
            return along % self.length
        return min(max(along, 0.0), self.length)

    def parameter(self, along: float) -> float:
        along = self.within(along)
        # If several segments start at this distance, skip those of zero length.
        side = self.distances.searchsorted(along, "right" if along < self.length else "left")
        segment = max(int(side) - 1, 0)
        head, tail = (self.distances[segment : segment + 2] - along).tolist()
        if head == 0:
            return float(segment)
        own = polynomial_of(self.coefficients[segment])
        return segment + find_root(lambda t: head + own.arc_length(t), 0, 1, head, tail)


def snapped(spline: WorldSpline, along: float, max_gap: float, unit: float) -> float:
    """Snap a distance to a segment's end within `max_gap`, or else to a round number of `unit`s.

    The round numbers are at least twice `max_gap` apart.
    """
    gaps = np.abs(spline.distances - along)
    if min(gaps[0], gaps[-1]) <= max_gap:
        return 0.0 if gaps[0] <= gaps[-1] else spline.length
    if gaps.min() <= max_gap:
        return float(spline.distances[gaps.argmin()])
    min_step = 2 * max_gap / unit
    power = 10.0 ** math.floor(math.log10(min_step))
    step = unit * next(power * factor for factor in ROUND_FACTORS if power * factor >= min_step)
    return min(round(along / step) * step, spline.length)


class CurveLocation(NamedTuple):
    """A point on a curve, with its frame and its distance along the spline, in world space."""

    spline: int
    segment: int
    t: float
    point: Triple
    tangent: Triple
    left: Triple  # Points across the curve, rotated by its twist and tilt.
    up: Triple
    along: float
    length: float
    cyclic: bool
    curvature: float  # Seen from above. Positive in a bend to the left.


def location_at(spline: WorldSpline, parameter: float) -> CurveLocation:
    segment, t = spline.segment_at(parameter)
    edge, fraction = spline.edge_at(parameter)
    local, world = polynomial_of(spline.local[segment]), polynomial_of(spline.coefficients[segment])
    inside = min(max(t, TANGENT_INSET), 1 - TANGENT_INSET)
    position, heading = local.motion(inside)
    if math.hypot(*heading) <= MIN_SPEED * math.hypot(*position):
        heading = spline.collider.polylines.directions[edge].tolist()

    forward = normalized(heading)
    left, roll = _untilted(spline, edge, fraction, forward)
    linear = spline.curve.linear.tolist()
    tangent, left, up = _world_frame(forward, left, roll + local.tilt(t), linear)
    curvature = _polygon_curvature(spline, edge) if spline.is_polygon else _curvature(world, inside)
    return CurveLocation(
        spline=spline.index,
        segment=segment,
        t=t,
        point=world.motion(t)[0],
        tangent=tangent,
        left=left,
        up=up,
        along=spline.distances.item(segment) + world.arc_length(t),
        length=spline.length,
        cyclic=spline.cyclic,
        curvature=curvature if abs(curvature) > MIN_CURVATURE else 0.0,
    )


def _untilted(
    spline: WorldSpline, edge: int, fraction: float, forward: Triple
) -> tuple[Triple, float]:
    """Return a left vector in the curve's local space, and the twist angle to rotate it by."""
    collider = spline.collider
    left: Triple = collider.polylines.lefts[edge].tolist()
    if collider.geometry.track_width:
        level = _level_left(forward) or left
        return (level if inner(level, left) >= 0 else scaled(level, -1)), 0.0
    if spline.is_z_up and (upright := _level_left(forward)):
        return upright, 0.0
    head, tail = collider.rolls[edge].tolist()
    return perpendicular_to(forward, left), head + fraction * (tail - head)


def _level_left(forward: Triple) -> Triple | None:
    x, y, _ = forward
    lean = math.hypot(x, y)
    return (-y / lean, x / lean, 0.0) if lean > MIN_LEAN else None


def _world_frame(
    forward: Triple, left: Triple, angle: float, linear: list[Triple]
) -> tuple[Triple, Triple, Triple]:
    """Return the tangent, left and up in world space: orthonormal and right-handed at any scale."""
    up, cosine, sine = crossed(forward, left), math.cos(angle), math.sin(angle)
    axes = [left, up, forward]
    tangent = normalized(combined(forward, linear))
    left = perpendicular_to(tangent, combined(combined((cosine, sine, 0), axes), linear))
    up = combined(combined((-sine, cosine, 0), axes), linear)
    square_up = crossed(tangent, left)
    # If the transform mirrors the curve, swap left and right so that `up` stays on top.
    if inner(square_up, up) < 0:
        return tangent, scaled(left, -1), scaled(square_up, -1)
    return tangent, left, square_up


def _curvature(polynomial: Polynomial, t: float) -> float:
    _, (x0, y0, _) = polynomial.motion(t - BEND_STEP)
    _, (x1, y1, z) = polynomial.motion(t + BEND_STEP)
    speed = math.hypot(x0 + x1, y0 + y1) / 2
    return (x0 * y1 - y0 * x1) / (2 * BEND_STEP * speed**3) if speed > MIN_LEAN * abs(z) else 0.0


def _polygon_curvature(spline: WorldSpline, edge: int) -> float:
    """Return the curvature of the arc through an edge and its neighbours, or 0 at a corner."""
    first, count = spline.edges.start, spline.edges.stop - spline.edges.start
    if not (spline.cyclic or 0 < edge - first < count - 1):
        return 0.0
    edges = [first + (edge - first + step) % count for step in (-1, 0, 1)]
    ends = spline.collider.polylines.ends[edges, :, POSITION] @ spline.curve.linear
    before, own, after = (complex(x, y) for x, y, _ in (ends[:, 1] - ends[:, 0]).tolist())
    rotations = [own * before.conjugate(), after * own.conjugate()]
    angles = [math.atan2(rotation.imag, rotation.real) for rotation in rotations]
    if not all(rotations) or max(map(abs, angles)) > GENTLE_ANGLE:
        return 0.0
    return sum(angles) / (abs(own) + (abs(before) + abs(after)) / 2)
