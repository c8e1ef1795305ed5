"""Finds a spline's position and axes at many places at once, as `location_at` does for one."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats, Ints, cross, dot, lengths, unit
from ..geometry.rays import nearest_fractions
from .polylines import MIN_LEAN, ROTATE_LEFT, TANGENT_INSET
from .segments import POSITION, RADIUS, TILT, WEIGHT, quotient_rule
from .world_curves import MIN_SPEED, WorldCurve, WorldSpline

# To turn distances into parameters, each segment's speed is tabled at this many steps. The error is
# then under a millionth of the segment's length.
TABLE_STEPS = 64
_TABLE = np.linspace(0, 1, 2 * TABLE_STEPS + 1)[:, np.newaxis]
# A drawn width is measured on a sample of the vertices, each against every edge of the centre line.
# The sample has between these sizes, and is made small enough to give about this many pairs.
MIN_WIDTH_SAMPLES, MAX_WIDTH_SAMPLES, WIDTH_PAIRS = 64, 512, 100_000

_tables: WeakKeyDictionary[WorldSpline, tuple[Ints, Floats, Floats, Floats, Floats]]
_tables = WeakKeyDictionary()


class Frames(NamedTuple):
    """Places on a spline, in world space. The vectors are (n, 3), and the axes have length 1."""

    points: Floats
    velocities: Floats  # The derivative of the point by `t`.
    tangents: Floats
    lefts: Floats
    ups: Floats
    radii: Floats  # The interpolated Radius of the control points.
    widths: Floats  # How wide a ribbon of `track_width` 1 is.

    def matrices(self, upright: bool = False) -> Floats:
        """Return (n, 4, 4) matrices with Y along the spline and Z up. See `upright_axes`."""
        axes = upright_axes(self.tangents, self.ups) if upright else (self.tangents, self.ups)
        return frame_matrices(self.points, *axes)


def frame_matrices(points: Floats, forwards: Floats, ups: Floats) -> Floats:
    matrices = np.zeros((len(points), 4, 4))
    for column, vectors in enumerate((cross(forwards, ups), forwards, ups, points)):
        matrices[:, :3, column] = vectors
    matrices[:, 3, 3] = 1
    return matrices


def upright_axes(tangents: Floats, ups: Floats) -> tuple[Floats, Floats]:
    """Return the forward and up axes without the gradient and the bank."""
    headings = tangents * (1, 1, 0)
    # A vertical tangent has no compass heading, so take one from the curve's up vector.
    vertical = lengths(headings) <= MIN_LEAN
    headings[vertical] = (-tangents[:, 2:] * ups * (1, 1, 0))[vertical]
    return unit(headings), np.broadcast_to([0.0, 0, 1], ups.shape)


def frames_along(spline: WorldSpline, distances: Floats) -> Frames:
    """Return the frames at distances, which wrap round a closed spline and stop at an open end."""
    total = spline.length
    distances = distances % total if spline.cyclic else distances.clip(0, total)
    if spline not in _tables:
        _tables[spline] = _table_of(spline)
    rows, steps, ends, heads, tails = _tables[spline]
    found = np.minimum(ends.searchsorted(distances, "right"), len(rows) - 1)
    rows, head, tail = rows[found], heads[found], tails[found]
    covered = (1 - (ends[found] - distances) / steps[found]).clip(0, 1)
    # Within a step the speed changes almost linearly, so the distance is a quadratic in `t`.
    reached = np.sqrt(head**2 + covered * (tail**2 - head**2))
    fractions = covered * (head + tail) / np.maximum(head + reached, MIN_SPEED)
    return frames_at(spline, rows // TABLE_STEPS, (rows % TABLE_STEPS + fractions) / TABLE_STEPS)


def _table_of(spline: WorldSpline) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """Return each step that has a length: its number, length, end, and speeds at both its ends."""
    speeds = _speeds(spline.coefficients)
    heads, tails = speeds[:, :-1:2], speeds[:, 2::2]
    steps = heads + 4 * speeds[:, 1::2] + tails  # Simpson's rule, but for a constant factor.
    sums = np.maximum(steps.sum(axis=1), MIN_SPEED)
    steps = (steps * (np.diff(spline.distances) / sums)[:, np.newaxis]).ravel()
    rows = np.flatnonzero(steps > spline.length * MIN_SPEED)
    return rows, steps[rows], steps[rows].cumsum(), heads.ravel()[rows], tails.ravel()[rows]


def _speeds(coefficients: Floats) -> Floats:
    """Return each segment's speed at the ends and middles of the table's steps."""
    exponents = np.arange(coefficients.shape[1])
    terms = _TABLE**exponents
    rates = terms[:, :-1] * exponents[1:]
    if coefficients[:, 1:, WEIGHT].any():
        return lengths(quotient_rule(terms @ coefficients, rates @ coefficients[:, 1:]))
    return lengths(rates @ coefficients[:, 1:, POSITION]) / coefficients[:, :1, WEIGHT]


def frames_at_parameters(spline: WorldSpline, parameters: Floats) -> Frames:
    segments = np.minimum(parameters.astype(np.int64), len(spline.local) - 1)
    return frames_at(spline, segments, parameters - segments)


def frames_at(spline: WorldSpline, segments: Ints, t: Floats) -> Frames:
    """Return the frame at each `t` in each segment. A corner has a frame in both its segments."""
    coefficients, linear = spline.local[segments], spline.curve.linear
    inside = t.clip(TANGENT_INSET, 1 - TANGENT_INSET)
    values, velocities = _motion(coefficients, t)
    headings, at_ends = velocities.copy(), np.flatnonzero(inside != t)
    if len(at_ends):
        headings[at_ends] = _motion(coefficients[at_ends], inside[at_ends])[1]

    polylines = spline.collider.polylines
    found = polylines.parameters[spline.edges, 0].searchsorted(segments + inside, "right") - 1
    edges = spline.edges.start + np.maximum(found, 0)
    stands = lengths(headings) <= MIN_SPEED * lengths(values[:, POSITION])
    headings[stands] = polylines.directions[edges[stands]]
    forwards = unit(headings)
    lefts, rolls = _untilted(spline, edges, segments + t, forwards)
    if (angles := (rolls + values[:, TILT])[:, np.newaxis]).any():
        lefts = lefts * np.cos(angles) + cross(forwards, lefts) * np.sin(angles)

    tangents, across = unit(forwards @ linear), lefts @ linear
    across -= tangents * dot(across, tangents)[:, np.newaxis]
    # If the transform mirrors the curve, swap left and right so that up stays on top.
    lefts = unit(across) * (-1 if np.linalg.det(linear) < 0 else 1)
    points, radii = values[:, POSITION] @ linear + spline.curve.shift, values[:, RADIUS]
    ups, widths = cross(tangents, lefts), lengths(across) * np.abs(radii)
    return Frames(points, velocities @ linear, tangents, lefts, ups, radii, widths)


def _motion(coefficients: Floats, t: Floats) -> tuple[Floats, Floats]:
    """Return the position, radius and tilt, and the velocity, from (n, powers, 6) coefficients."""
    exponents = np.arange(coefficients.shape[1])
    terms = np.vander(t, len(exponents), increasing=True)[:, np.newaxis]
    weighted = (terms @ coefficients)[:, 0]
    rates = ((terms[..., :-1] * exponents[1:]) @ coefficients[:, 1:])[:, 0]
    return weighted[:, :WEIGHT] / weighted[:, WEIGHT:], quotient_rule(weighted, rates)


def _untilted(
    spline: WorldSpline, edges: Ints, parameters: Floats, forwards: Floats
) -> tuple[Floats, Floats | float]:
    """Return left vectors in the curve's local space, and the twist angles to rotate them by."""
    collider, levels = spline.collider, forwards @ ROTATE_LEFT
    leans, lefts = (lengths(levels) > MIN_LEAN)[:, np.newaxis], collider.polylines.lefts[edges]
    if collider.geometry.track_width:
        levels[dot(levels, lefts) < 0] *= -1
        return np.where(leans, unit(levels), lefts), 0.0
    if spline.is_z_up and leans.all():
        return unit(levels), 0.0
    lefts = unit(lefts - forwards * dot(lefts, forwards)[:, np.newaxis])
    heads, tails = collider.polylines.parameters[edges].T
    first, last = collider.rolls[edges].T
    rolls = first + ((parameters - heads) / (tails - heads)).clip(0, 1) * (last - first)
    is_level = leans & spline.is_z_up
    return np.where(is_level, unit(levels), lefts), np.where(is_level[:, 0], 0.0, rolls)


def width_covering(curve: WorldCurve, points: Floats) -> float:
    """Return the `track_width` whose ribbon is as wide as these (n, 3) world points lie."""
    curve = WorldCurve(curve.collider.drawn, curve.matrix)
    ends, polylines = curve.edge_ends, curve.collider.polylines
    count = min(max(WIDTH_PAIRS // len(ends), MIN_WIDTH_SAMPLES), MAX_WIDTH_SAMPLES, len(points))
    points = np.random.default_rng(0).choice(points, count, replace=False)
    heads, vectors = ends[:, 0] - points[:, np.newaxis], ends[:, 1] - ends[:, 0]
    fractions = nearest_fractions(heads, vectors)
    spokes = heads + fractions[..., np.newaxis] * vectors
    nearest = lengths(spokes).argmin(axis=1)
    spokes = spokes[np.arange(count), nearest]
    edges = curve.collider.edges.start + nearest
    firsts, lasts = polylines.parameters[edges].T
    parameters = firsts + fractions[np.arange(count), nearest] * (lasts - firsts)
    owners, widest = polylines.splines[edges] - curve.collider.first_spline, 0.0
    for index in np.unique(owners).tolist():
        frames = frames_at_parameters(curve.spline(index), parameters[owners == index])
        across = np.abs(dot(spokes[owners == index], frames.lefts))
        has_width = frames.widths > 0
        widest = max(widest, 2 * (across[has_width] / frames.widths[has_width]).max(initial=0))
    return float(widest)
