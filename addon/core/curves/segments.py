"""Represents every kind of spline exactly, as one polynomial per segment, and splits splines.

A position on a spline is one number, its *parameter*: the segment's index plus `t`.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, owners_of, ranges, starts_of
from .splines import Interpolation, Splines, SplineType, nurbs_basis

# Indices into the six values of a point on a curve. In a segment's polynomial, the position, radius
# and tilt are multiplied by the NURBS weight.
POSITION, RADIUS, TILT, WEIGHT = slice(0, 3), 3, 4, 5
# Keeps a NURBS whose weights are all zero from dividing by zero.
MIN_WEIGHT = 1e-12


def _cardinal(tension: float) -> list[list[float]]:
    return [
        [0, 1, 0, 0],
        [-tension, 0, tension, 0],
        [2 * tension, tension - 3, 3 - 2 * tension, -tension],
        [-tension, 2 - tension, tension - 2, tension],
    ]


_BSPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])
# Each matrix takes the four control values round a segment to the coefficients of 1, t, t², t³.
_INTERPOLATIONS = {
    Interpolation.LINEAR: [[0, 1, 0, 0], [0, -1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
    Interpolation.CARDINAL: _cardinal(0.71),
    Interpolation.BSPLINE: _BSPLINE / 6,
    Interpolation.EASE: [[0, 1, 0, 0], [0, 0, 0, 0], [0, -3, 3, 0], [0, 2, -2, 0]],
    Interpolation.CATMULL_ROM: _cardinal(0.5),
}
INTERPOLATION_MATRICES = np.array([_INTERPOLATIONS[each] for each in Interpolation], np.float64)
BEZIER_MATRIX = np.array([[1.0, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])


@dataclass(frozen=True, slots=True)
class Segments:
    coefficients: Floats  # (powers, segments, 6)
    starts: Ints  # (splines + 1,)

    def values(self, splines: Ints | int, parameters: Floats) -> Floats:
        """Return the (n, 5) position, radius and tilt at each parameter."""
        weighted = _polynomials(*self._at(splines, parameters))
        return weighted[:, :WEIGHT] / weighted[:, WEIGHT:]

    def velocities(self, splines: Ints | int, parameters: Floats) -> Floats:
        """Return the (n, 3) derivative of the position at each parameter."""
        coefficients, t = self._at(splines, parameters)
        powers = np.arange(1, len(coefficients)).reshape(-1, 1, 1)
        rates = _polynomials(coefficients[1:] * powers, t)
        return quotient_rule(_polynomials(coefficients, t), rates)

    def of_spline(self, spline: int) -> Floats:
        """Return one spline's (segments, powers, 6) coefficients."""
        return self.coefficients[:, self.starts[spline] : self.starts[spline + 1]].swapaxes(0, 1)

    def _at(self, splines: Ints | int, parameters: Floats) -> tuple[Floats, Floats]:
        firsts = self.starts[splines]
        # The very end of a spline is t = 1 on its last segment.
        indices = np.minimum(parameters.astype(np.int64), self.starts[splines + 1] - firsts - 1)
        t = (parameters - indices)[:, np.newaxis]
        return self.coefficients.take(firsts + indices, axis=1), t


def quotient_rule(weighted: Floats, rates: Floats) -> Floats:
    """Return the derivative of a rational curve's position, by the quotient rule.

    `weighted` has the values of its homogeneous polynomials, and `rates` their derivatives.
    """
    weights = weighted[..., WEIGHT:]
    drift = weighted[..., POSITION] * (rates[..., WEIGHT:] / weights)
    velocities: Floats = (rates[..., POSITION] - drift) / weights
    return velocities


def _polynomials(coefficients: Floats, t: Floats) -> Floats:
    total: Floats = coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        total *= t
        total += coefficient
    return total


def segments_of(splines: Splines) -> Segments:
    points, settings, point_starts = splines.points, splines.settings, splines.starts
    values = np.column_stack(
        [points["position"], points["radius"], points["tilt"], np.ones(len(points))]
    )
    is_nurbs = settings["kind"] == SplineType.NURBS
    knot_settings = settings[["count", "order", "cyclic", "endpoint_knots", "bezier_knots"]]
    bases = [nurbs_basis(*row) for row in knot_settings[is_nurbs].tolist()]

    cubic_counts = np.where(is_nurbs, 0, splines.control_edge_counts)
    counts = cubic_counts.copy()
    counts[is_nurbs] = [len(controls) for controls, _ in bases]
    starts = starts_of(counts)
    powers = max([4, *(controls.shape[1] for controls, _ in bases)])
    coefficients = np.zeros((starts[-1], powers, 6))
    coefficients[ranges(starts[:-1], cubic_counts), :4] = _cubics(splines, values, cubic_counts)
    for spline, (controls, matrices) in zip(np.flatnonzero(is_nurbs), bases, strict=True):
        rows = point_starts[spline] + controls
        weights = np.maximum(points["weight"][rows], MIN_WEIGHT)[..., np.newaxis]
        own = slice(starts[spline], starts[spline + 1])
        coefficients[own, : controls.shape[1]] = matrices @ (values[rows] * weights)
    return Segments(np.ascontiguousarray(coefficients.swapaxes(0, 1)), starts)


def points_around(splines: Splines, counts: Ints) -> Ints:
    """Return (segments, 4) point indices: each segment's two ends, and the point beyond each.

    `counts` is the number of segments wanted from each spline.
    """
    owners = owners_of(counts)
    sizes = splines.settings["count"][owners, np.newaxis]
    places = ranges(np.zeros_like(counts), counts)[:, np.newaxis] + np.arange(-1, 3)
    cyclic = splines.settings["cyclic"][owners, np.newaxis]
    places = np.where(cyclic, places % sizes, places.clip(0, sizes - 1))
    rows: Ints = splines.starts[owners, np.newaxis] + places
    return rows


def _cubics(splines: Splines, values: Floats, counts: Ints) -> Floats:
    """Return the (segments, 4, 6) coefficients of the poly, Bezier and Catmull-Rom segments."""
    settings, rows = splines.settings[owners_of(counts)], points_around(splines, counts)
    around = values[rows]
    interpolations = np.where(
        settings["kind"] == SplineType.CATMULL_ROM, Interpolation.CATMULL_ROM, Interpolation.LINEAR
    )
    coefficients: Floats = INTERPOLATION_MATRICES[interpolations] @ around

    bezier = np.flatnonzero(settings["kind"] == SplineType.BEZIER)
    heads, tails = splines.points[rows[bezier, 1]], splines.points[rows[bezier, 2]]
    controls = [heads["position"], heads["handle_right"], tails["handle_left"], tails["position"]]
    coefficients[bezier, :, POSITION] = BEZIER_MATRIX @ np.stack(controls, axis=1)
    for channel, name in ((RADIUS, "radius_interpolation"), (TILT, "tilt_interpolation")):
        matrices, samples = (
            INTERPOLATION_MATRICES[settings[name][bezier]],
            around[bezier, :, channel],
        )
        coefficients[bezier, :, channel] = np.einsum("nij,nj->ni", matrices, samples)
    return coefficients


def split_bezier(controls: Floats, t: float) -> Floats:
    """Split a Bezier segment at `t`. Four control points become seven: the parts share one.

    This is de Casteljau's algorithm, so any number of control points and dimensions works.
    """
    heads, tails = [], []
    while len(controls):
        heads.append(controls[0])
        tails.append(controls[-1])
        controls = controls[:-1] * (1 - t) + controls[1:] * t
    return np.array(heads + tails[-2::-1])


def split_nurbs(coefficients: Floats, segment: int, t: float) -> tuple[Floats, Floats]:
    """Split a NURBS at `t` in `segment`, and return the homogeneous control points of both parts.

    The parts need Bezier knots, and both include the point of the cut. `coefficients` has the shape
    (segments, order, values per point).
    """
    order = coefficients.shape[1]
    degree = order - 1
    bernstein = [
        [math.comb(i, k) / math.comb(degree, k) for k in range(order)] for i in range(order)
    ]
    controls = np.array(bernstein) @ coefficients
    chain = np.concatenate([controls[0, :1], *controls[:, 1:]])
    cut = degree * (segment + (t > 0))
    if 0 < t < 1:
        parts = split_bezier(controls[segment], t)
        chain = np.concatenate([chain[: cut - degree], parts, chain[cut + 1 :]])
    return chain[: cut + 1], chain[cut:]
