"""Splines as their owner edits them: control points and settings, in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints, starts_of

StructArray = NDArray[np.void]


class SplineType(IntEnum):
    """Numbered as in the `curve_type` attribute of a Curves object."""

    CATMULL_ROM = 0
    POLY = 1
    BEZIER = 2
    NURBS = 3


class Interpolation(IntEnum):
    """How a value passes from one control point to the next."""

    LINEAR = 0
    CARDINAL = 1
    BSPLINE = 2
    EASE = 3
    CATMULL_ROM = 4


class Twist(IntEnum):
    """How the cross-section is turned about a spline, before any tilt."""

    Z_UP = 0
    MINIMUM = 1
    TANGENT = 2
    CURVES_MINIMUM = 3  # That of Curves objects and nodes, which starts from another point.


# Single precision is all that Blender holds.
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
        ("even_steps", np.bool_),  # A NURBS is cut into pieces as a whole, not segment by segment.
        ("radius_interpolation", np.int64),
        ("tilt_interpolation", np.int64),
        ("twist", np.int64),
    ]
)


@dataclass(frozen=True, slots=True, eq=False)
class Splines:
    points: StructArray  # Of POINT: those of every spline, end to end.
    settings: StructArray  # Of SETTINGS: one for each spline.

    @staticmethod
    def join(parts: Sequence["Splines"]) -> "Splines":
        # As bytes, because concatenating records compares every field of every part.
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
        """Where the points of each spline begin."""
        return starts_of(self.settings["count"])

    @property
    def leg_counts(self) -> Ints:
        """The number of steps from one control point to the next, in each spline."""
        counts = self.settings["count"]
        return np.where(counts > 1, counts - 1 + self.settings["cyclic"], 0)
