"""A curve where it stands in the world, measured in the world's units."""

from functools import cached_property

import numpy as np

from ..arrays import Floats, lengths
from .colliders import Collider
from .polynomials import Polynomial, arc_lengths, find_root
from .segments import POSITION, WEIGHT
from .splines import Twist
from .triples import Triple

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
