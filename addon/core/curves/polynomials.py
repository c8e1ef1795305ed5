"""Evaluates a spline segment at a single parameter, and finds arc lengths and roots.

For single vectors, tuples of Python floats are many times as fast as NumPy arrays.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.rays import Triple as Triple
from .segments import POSITION, TILT, WEIGHT, quotient_rule

# The search for a root ends when a step in `t` is smaller than this.
FINEST_STEP = 1e-10
MAX_STEPS = 60


def difference(first: Triple, second: Triple) -> Triple:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def inner(first: Sequence[float], second: Sequence[float]) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def scaled(vector: Sequence[float], factor: float) -> Triple:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def normalized(vector: Triple) -> Triple:
    x, y, z = vector
    factor = 1 / (math.hypot(x, y, z) or 1.0)
    return x * factor, y * factor, z * factor


def crossed(first: Triple, second: Triple) -> Triple:
    (ax, ay, az), (bx, by, bz) = first, second
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def perpendicular_to(direction: Triple, vector: Triple) -> Triple:
    return normalized(crossed(crossed(direction, vector), direction))


def combined(weights: Triple, rows: list[Triple]) -> Triple:
    """Return `weights @ rows`."""
    (a, b, c), ((ax, ay, az), (bx, by, bz), (cx, cy, cz)) = weights, rows
    return a * ax + b * bx + c * cx, a * ay + b * by + c * cy, a * az + b * bz + c * cz


def _quadrature(parts: int, order: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    fractions = (np.arange(parts)[:, np.newaxis] + (nodes + 1) / 2) / parts
    return fractions.ravel(), np.tile(weights / (2 * parts), parts)


# Gauss-Legendre quadrature from 0 to 1. The range is split so that a cusp spoils only one part.
ARC_NODES, ARC_WEIGHTS = _quadrature(parts=6, order=5)


# The powers of `t` at the nodes, up to those in the square of a cubic's speed.
_QUARTIC_TERMS = ARC_NODES[:, np.newaxis] ** np.arange(5)


class Polynomial:
    """One segment of a spline. `rows` are its (powers, 6) coefficients, the highest power first."""

    __slots__ = ("_rows",)

    def __init__(self, rows: list[list[float]]) -> None:
        self._rows = rows

    def motion(self, t: float) -> tuple[Triple, Triple]:
        """Return the position and the velocity at `t`, by Horner's rule."""
        x = y = z = w = dx = dy = dz = dw = 0.0
        for a, b, c, _, _, d in self._rows:
            dx, dy, dz, dw = dx * t + x, dy * t + y, dz * t + z, dw * t + w
            x, y, z, w = x * t + a, y * t + b, z * t + c, w * t + d
        x, y, z = x / w, y / w, z / w
        return (x, y, z), ((dx - x * dw) / w, (dy - y * dw) / w, (dz - z * dw) / w)

    def tilt(self, t: float) -> float:
        tilt = weight = 0.0
        for row in self._rows:
            tilt, weight = tilt * t + row[TILT], weight * t + row[WEIGHT]
        return tilt / weight

    def arc_length(self, t: float) -> float:
        """Return the length of the segment from 0 to `t`."""
        return float(arc_lengths(np.array(self._rows[::-1]), t))


class _Cubic(Polynomial):
    """A cubic segment with no weights, as nearly all are. Its formulas are twice as fast."""

    __slots__ = ()

    def motion(self, t: float) -> tuple[Triple, Triple]:
        (ax, ay, az, _, _, _), (bx, by, bz, _, _, _), (cx, cy, cz, _, _, _), start = self._rows
        ax, ay, az = ax * t, ay * t, az * t
        bx, by, bz = ax + bx, ay + by, az + bz
        cx, cy, cz = bx * t + cx, by * t + cy, bz * t + cz
        position = cx * t + start[0], cy * t + start[1], cz * t + start[2]
        return position, ((ax + bx) * t + cx, (ay + by) * t + cy, (az + bz) * t + cz)

    def arc_length(self, t: float) -> float:
        # At a fraction u of the way to `t`, the velocity is a u² + b u + c.
        cubic, square, linear, _ = self._rows
        a, b, c = scaled(cubic, 3 * t * t), scaled(square, 2 * t), linear
        middle = inner(b, b) + 2 * inner(a, c)
        quartic = inner(c, c), 2 * inner(b, c), middle, 2 * inner(a, b), inner(a, a)
        return t * float(np.sqrt(np.abs(_QUARTIC_TERMS.dot(quartic))).dot(ARC_WEIGHTS))


def polynomial_of(coefficients: Floats) -> Polynomial:
    """Make one segment from its (powers, 6) coefficients."""
    rows = coefficients.tolist()[::-1]
    is_plain = [row[WEIGHT] for row in rows] == [0, 0, 0, 1]
    return _Cubic(rows) if is_plain else Polynomial(rows)


@cache
def _arc_terms(powers: int) -> tuple[Floats, Floats, Floats]:
    """Return the exponents, and each power of `t` and its derivative at the quadrature's nodes."""
    exponents = np.arange(powers, dtype=np.float64)
    terms = ARC_NODES[:, np.newaxis] ** exponents
    return exponents[:, np.newaxis], terms, terms * exponents / ARC_NODES[:, np.newaxis]


def arc_lengths(coefficients: Floats, t: float = 1.0) -> Floats:
    """Return each segment's arc length from 0 to `t`, given (..., powers, 6) coefficients."""
    exponents, terms, rates = _arc_terms(coefficients.shape[-2])
    if t != 1:
        coefficients = coefficients * t**exponents
    if np.count_nonzero(coefficients[..., 1:, WEIGHT]):
        speeds = lengths(quotient_rule(terms @ coefficients, rates @ coefficients))
    else:
        speeds = lengths(rates @ coefficients[..., POSITION]) / coefficients[..., :1, WEIGHT]
    return speeds @ ARC_WEIGHTS


def find_root(
    function: Callable[[float], float], old: float, new: float, at_old: float, at_new: float
) -> float:
    """Find a root of `function` between `old` and `new`, where its signs differ, by false position.

    The value at the end that is kept is scaled down, as in the Anderson-Björck method.
    """
    for _ in range(MAX_STEPS):
        guess = new - at_new * (new - old) / (at_new - at_old)
        if abs(guess - new) < FINEST_STEP:
            return guess
        value = function(guess)
        if (value > 0) != (at_new > 0):
            old, at_old = new, at_new
        else:
            at_old *= max(1 - value / at_new, 0.5)
        new, at_new = guess, value
    return new
