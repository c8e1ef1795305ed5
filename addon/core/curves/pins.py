"""Pins: places on a curve that are found again after the curve has been edited.

A pin keeps its distance from one *knot*, which is where two segments meet, and usually the start.
If points are added, removed or renumbered and the curve still passes through the pin, it stays
there. So extending, splitting or reversing a track moves nothing that is on it.
"""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from .frames import Frames, frames_along
from .nearest import nearest_parameter
from .polynomials import Triple
from .segments import POSITION, WEIGHT
from .world_curves import WorldCurve, WorldSpline, location_at

# A curve still passes through a pin if it comes within this fraction of the spline's length.
ON_CURVE = 1e-5
# Two knots are the same within this fraction of their largest coordinate, as floats of 32 bits.
SAME_KNOT = 1e-6


class Pin(NamedTuple):
    """The vectors are in the curve's local space, as the curve was when the pin was made."""

    spline: int
    knot: int
    along: float  # From the knot. It may lead past an end, until the track is long enough again.
    knot_point: Triple
    point: Triple
    tangent: Triple
    knot_span: Triple  # From the knot before to the knot after, to tell if they have swapped.
    counts: tuple[int, int, int]  # The curve's numbers of splines, open splines and points.
    is_split: bool  # Whether any of the curve's splines has been cut since the pin was first made.


class PinPlace(NamedTuple):
    spline: WorldSpline
    along: float  # From the spline's start.
    knot: int = 0
    direction: int = 1  # -1 if the spline has been reversed since the pin was made.
    is_split: bool = False


def start_or_end(spline: WorldSpline, along: float) -> PinPlace:
    """Return a place that keeps its distance from the start, unless it is the spline's very end."""
    is_end = not spline.cyclic and along >= spline.length * (1 - ON_CURVE)
    return PinPlace(spline, along, len(spline.local) * is_end)


class PinnedCurve:
    """Makes and finds the pins of one curve, as it is now."""

    def __init__(self, curve: WorldCurve) -> None:
        self._curve, splines = curve, curve.collider.geometry.splines
        self._counts = (len(splines), int((~splines.settings["cyclic"]).sum()), len(splines.points))
        self._drawn = curve.drawn_splines
        # A row's objects share a knot, so look for it once.
        self._find_knot = cache(self._find_knot)  # type: ignore[method-assign]
        self._knots = cache(_knots_of)

    @cached_property
    def _to_local(self) -> Floats:
        return np.asarray(np.linalg.pinv(self._curve.linear))

    def pin(self, place: PinPlace) -> Pin:
        return self.pins([place], frames_along(place.spline, np.array([place.along])))[0]

    def pins(self, places: list[PinPlace], frames: Frames) -> list[Pin]:
        """Make pins at places on one spline, given the frames there."""
        spline = places[0].spline
        points = ((frames.points - self._curve.shift) @ self._to_local).tolist()
        tangents, knots = (frames.tangents @ self._to_local).tolist(), self._knots(spline)
        return [
            Pin(
                spline.index,
                knot,
                along - float(spline.distances[knot]),
                knots[knot].tolist(),
                point,
                tangent,
                _span_at(knots, knot).tolist(),
                self._counts,
                is_split,
            )
            for (_, along, knot, _, is_split), point, tangent in zip(
                places, points, tangents, strict=True
            )
        ]

    def find(self, pin: Pin) -> PinPlace | None:
        """Return where a pin is now, or None if its spline is gone."""
        found = self._find_knot(pin.spline, pin.knot, tuple(pin.knot_point))
        index, knot = found or (pin.spline, pin.knot)
        is_split = pin.is_split or self._counts[1] > pin.counts[1]
        is_renumbered = (index, knot) != (pin.spline, pin.knot) or tuple(pin.counts) != self._counts
        if found and not is_renumbered:
            span = _span_at(self._knots(self._curve.spline(index)), knot)
            is_renumbered = bool(span @ pin.knot_span < 0)
        if is_renumbered and (place := self._through(pin)):
            is_from_knot = found and place.spline.index == index and place.direction > 0
            return place._replace(knot=knot if is_from_knot else 0, is_split=is_split)
        # If splines have come or gone, an index that is not confirmed may now be another spline's.
        if index not in self._drawn or not (found or pin.counts[0] == self._counts[0]):
            return None
        spline = self._curve.spline(index)
        knot = min(knot, len(spline.local))
        return PinPlace(spline, float(spline.distances[knot]) + pin.along, knot, 1, is_split)

    def _find_knot(self, index: int, knot: int, point: tuple[float, ...]) -> tuple[int, int] | None:
        """Return the spline and number of a knot at `point`, or None if it has moved."""
        limit = SAME_KNOT * max(*map(abs, point), 1)
        for other in sorted(self._drawn, key=lambda other: other != index):
            spline = self._curve.spline(other)
            knots = self._knots(spline)[: len(spline.local) + (not spline.cyclic)]
            if same := np.flatnonzero(lengths(knots - point) <= limit).tolist():
                # Extrude starts by doubling an end, and then moves the outer of the two.
                is_doubled = len(same) > 1 and np.ptp(spline.distances[same[:2]]) <= limit
                if knot in same and not is_doubled:
                    return other, knot
                return other, min(same, key=lambda each: abs(2 * each - len(spline.local)))
        return None

    def _through(self, pin: Pin) -> PinPlace | None:
        """Return the place at which the curve passes through a pin's point, if it does."""
        if not self._drawn:
            return None
        point = pin.point @ self._curve.linear + self._curve.shift
        spline, parameter = nearest_parameter(self._curve, point)
        there = location_at(spline, parameter)
        if math.dist(there.point, point) > ON_CURVE * spline.length:
            return None
        is_reversed = pin.tangent @ self._curve.linear @ there.tangent < -ON_CURVE
        return PinPlace(spline, there.along, 0, -1 if is_reversed else 1)


def _span_at(knots: Floats, knot: int) -> Floats:
    return np.asarray(knots[min(knot + 1, len(knots) - 1)] - knots[max(knot - 1, 0)])


def _knots_of(spline: WorldSpline) -> Floats:
    """Return the local position of each segment's start, and of the last one's end."""
    weighted = np.vstack([spline.local[:, 0], spline.local[-1].sum(axis=0)])
    return np.asarray(weighted[:, POSITION] / weighted[:, WEIGHT:])
