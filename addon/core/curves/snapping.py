"""Snaps a distance along a spline to a control point, an end or a round number."""

import math

import numpy as np

from .world import WorldSpline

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
