"""Splines' control points and settings in flat arrays, and Blender's NURBS knots and basis."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, starts_of

StructArray = NDArray[np.void]


class SplineType(IntEnum):
    """Numbered as in the `curve_type` attribute of a Curves object."""

    CATMULL_ROM = 0
    POLY = 1
    BEZIER = 2
    NURBS = 3


class Interpolation(IntEnum):
    """How a radius, tilt or position is interpolated between control points."""

    LINEAR = 0
    CARDINAL = 1
    BSPLINE = 2
    EASE = 3
    CATMULL_ROM = 4


class Twist(IntEnum):
    """How the cross-section is rotated about a spline, before any tilt."""

    Z_UP = 0
    MINIMUM = 1
    TANGENT = 2
    CURVES_MINIMUM = 3  # Minimum twist in Curves objects and nodes: its start differs.


# Blender stores control points in single precision.
POINT = np.dtype(
    [
        ("position", np.float32, 3),
        ("handle_left", np.float32, 3),
        ("handle_right", np.float32, 3),
        ("vector_left", np.bool_),
        ("vector_right", np.bool_),
        ("weight", np.float32),
        ("radius", np.float32),
        ("tilt", np.float32),
    ],
    align=True,
)
SETTINGS = np.dtype(
    [
        ("kind", np.int64),
        ("count", np.int64),
        ("cyclic", np.bool_),
        ("resolution", np.int64),
        ("order", np.int64),
        ("endpoint_knots", np.bool_),
        ("bezier_knots", np.bool_),
        ("even_steps", np.bool_),  # Sample a NURBS evenly as a whole, not segment by segment.
        ("radius_interpolation", np.int64),
        ("tilt_interpolation", np.int64),
        ("twist", np.int64),
    ]
)


@dataclass(frozen=True, slots=True, eq=False)
class Splines:
    points: StructArray  # Every spline's control points, concatenated. The dtype is POINT.
    settings: StructArray  # One element per spline. The dtype is SETTINGS.

    @staticmethod
    def join(parts: Sequence["Splines"]) -> "Splines":
        # Join as bytes: `np.concatenate` is slow, as it compares every field of every part.
        return Splines(
            np.frombuffer(b"".join(part.points.tobytes() for part in parts), POINT),
            np.frombuffer(b"".join(part.settings.tobytes() for part in parts), SETTINGS),
        )

    def __len__(self) -> int:
        return len(self.settings)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Splines)
            and self.points.tobytes() == other.points.tobytes()
            and self.settings.tobytes() == other.settings.tobytes()
        )

    @property
    def starts(self) -> Ints:
        """The index of each spline's first point, and then the total."""
        return starts_of(self.settings["count"])

    @property
    def control_edge_counts(self) -> Ints:
        """The number of edges in each spline's control polygon."""
        counts = self.settings["count"]
        return np.where(counts > 1, counts - 1 + self.settings["cyclic"], 0)


def without_invalid_nurbs(splines: Splines) -> Splines:
    """Turn a NURBS whose point count does not suit its knots into a poly spline, like Blender."""
    if SplineType.NURBS not in splines.settings["kind"].tolist():
        return splines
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
    """Return the (segments, order) control point indices of each segment, and its basis matrix.

    The (segments, order, order) matrices turn those points into coefficients of 1, t, t², ...
    """
    degree = order - 1
    knots = _knots(count, order, cyclic, endpoint, bezier)
    lasts = np.arange(degree, len(knots) - order)
    lasts = lasts[knots[lasts + 1] > knots[lasts]]
    controls = lasts[:, np.newaxis] + np.arange(-degree, 1)

    # De Boor's algorithm, on polynomials in t instead of numbers. Distinct knots are 1 apart.
    # Axes: segment, de Boor point, power of t, control point.
    blends = np.zeros((len(lasts), order, order, order))
    blends[:, :, 0] = np.eye(order)
    for level in range(1, order):
        lows, highs = knots[controls[:, level:]], knots[controls[:, level:] + order - level]
        slopes = np.diff(blends, axis=1) / (highs - lows)[..., np.newaxis, np.newaxis]
        leads = (knots[lasts, np.newaxis] - lows)[..., np.newaxis, np.newaxis]
        blends = blends[:, :-1] + leads * slopes
        blends[:, :, 1:] += slopes[:, :, :-1]
    return controls % count, blends[:, 0]


def _knots(count: int, order: int, cyclic: bool, endpoint: bool, bezier: bool) -> Ints:
    """Return the knots that Blender derives from the Cyclic, Endpoint and Bezier settings."""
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
