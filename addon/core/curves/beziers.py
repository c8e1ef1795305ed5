"""A route as one Bezier spline."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .locations import location_at
from .polynomials import Polynomial
from .routes import MIN_RUN, Run
from .segments import RADIUS, WEIGHT
from .world import WorldSpline

# A cubic is exact. A rational or higher segment takes this many, and is off by under a millionth.
PARTS = 8
# A span of less than this, in `t`, would double a control point.
MIN_SPAN = 1e-4


class BezierPoints(NamedTuple):
    """In world space."""

    positions: Floats  # (n, 3), as are the next three.
    handles_left: Floats
    handles_right: Floats
    ups: Floats
    radii: Floats


def bezier_through(runs: Sequence[Run]) -> BezierPoints:
    """It needs a run that has a length."""
    heads, tails = zip(*(span for run in runs for span in _spans(run)), strict=True)
    points, ahead, ups, radii = map(np.array, zip(*heads, tails[-1], strict=True))
    behind = np.array([heads[0][1], *(tail[1] for tail in tails)])
    return BezierPoints(points, points - behind, points + ahead, ups, radii)


_End = tuple[Floats, Floats, Floats, float]  # The point, its handle forwards, up and the radius.


def _spans(run: Run) -> Iterator[tuple[_End, _End]]:
    spline, count = run.spline, len(run.spline.local)
    is_cubic = not (spline.local[:, 4:].any() or np.abs(spline.local[:, 1:, WEIGHT]).max() > 1e-9)
    parameters = run.parameters(np.arange(0, count, 1 if is_cubic else 1 / PARTS)).tolist()
    for first, last in pairwise(parameters):
        segment = math.floor((first + last) / 2)
        head, tail = (
            _end(spline, segment % count, t - segment, last - first) for t in (first, last)
        )
        has_length = math.dist(head[0], tail[0]) + math.hypot(*head[1]) > MIN_RUN
        if len(parameters) == 2 or (has_length and abs(last - first) > MIN_SPAN):
            yield head, tail


def _end(spline: WorldSpline, segment: int, t: float, span: float) -> _End:
    point, velocity = Polynomial(spline.coefficients[segment]).motion(t)
    up = location_at(spline, segment + min(max(t, 0), 1 - MIN_SPAN)).up
    values = np.polynomial.polynomial.polyval(t, spline.local[segment])
    radius = float(values[RADIUS] / values[WEIGHT])
    return np.array(point), np.array(velocity) * span / 3, np.array(up), radius


def tilts_towards(spline: WorldSpline, parameters: Sequence[float], ups: Floats) -> Floats:
    """The tilt to add at each parameter, so that `up` there is the given one."""
    frames = [location_at(spline, parameter) for parameter in parameters]
    pairs = zip(frames, ups, strict=True)
    angles = [math.atan2(-(up @ frame.left), up @ frame.up) for frame, up in pairs]
    return np.unwrap(angles)
