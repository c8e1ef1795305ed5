"""A NURBS spline's knots, and its polynomial between each knot and the next."""

from functools import lru_cache

import numpy as np

from ..arrays import Floats, Ints
from .splines import Splines, SplineType


def without_invalid_nurbs(splines: Splines) -> Splines:
    """Blender draws a NURBS whose number of points does not suit its knots as a poly spline."""
    settings = splines.settings.copy()
    counts, orders = settings["count"], settings["order"]
    unsuited = np.where(
        settings["cyclic"],
        counts % np.maximum(orders - 1, 1) > 0,
        (counts == orders) & ~settings["endpoint_knots"],
    )
    invalid = (orders < 2) | (counts < orders) | (settings["bezier_knots"] & unsuited)
    settings["kind"][invalid & (settings["kind"] == SplineType.NURBS)] = SplineType.POLY
    return Splines(splines.points, settings)


@lru_cache(maxsize=256)
def nurbs_basis(
    count: int, order: int, cyclic: bool, endpoint: bool, bezier: bool
) -> tuple[Ints, Floats]:
    """The (segments, order) control points of each segment, and what they contribute.

    The (segments, order, order) matrices turn those points into coefficients of 1, t, t², ...
    """
    degree = order - 1
    knots = _knots(count, order, cyclic, endpoint, bezier)
    lasts = np.arange(degree, len(knots) - order)
    lasts = lasts[knots[lasts + 1] > knots[lasts]]
    controls = lasts[:, np.newaxis] + np.arange(-degree, 1)

    # De Boor's algorithm, on polynomials in t instead of numbers. Distinct knots are 1 apart.
    blends = np.zeros((len(lasts), order, order, order))  # Segment, point, power, control.
    blends[:, :, 0] = np.eye(order)
    for level in range(1, order):
        lows, highs = knots[controls[:, level:]], knots[controls[:, level:] + order - level]
        slopes = np.diff(blends, axis=1) / (highs - lows)[..., np.newaxis, np.newaxis]
        leads = (knots[lasts, np.newaxis] - lows)[..., np.newaxis, np.newaxis]
        blends = blends[:, :-1] + leads * slopes
        blends[:, :, 1:] += slopes[:, :, :-1]
    return controls % count, blends[:, 0]


def _knots(count: int, order: int, cyclic: bool, endpoint: bool, bezier: bool) -> Ints:
    """The knots that Blender derives from a spline's switches."""
    degree = order - 1
    repeats = degree if bezier else 1
    first_repeats = order - cyclic if endpoint else min(2, repeats)
    places = np.arange(count + order + cyclic * degree) - (endpoint and cyclic)
    knots = np.where(places < 0, -1, np.maximum((places - first_repeats) // repeats + 1, 0))
    # The last knots repeat the spacing of the first, which closes or clamps the far end.
    tail = order + degree if cyclic else order * endpoint
    if tail:
        join = len(knots) - tail
        for place in range(1, tail):
            knots[join + place] = knots[join] + knots[place] - knots[0]
    return knots
