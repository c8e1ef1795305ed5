"""Cuts segments in two without changing their shape."""

import math

import numpy as np

from ..arrays import Floats


def split_bezier(controls: Floats, t: float) -> Floats:
    """From a segment's (4, 3) point, handle, handle and point, the (7, 3) of its two parts.

    This is de Casteljau's algorithm, which serves any number of controls and channels.
    """
    heads, tails = [], []
    while len(controls):
        heads.append(controls[0])
        tails.append(controls[-1])
        controls = controls[:-1] * (1 - t) + controls[1:] * t
    return np.array(heads + tails[-2::-1])


def split_nurbs(coefficients: Floats, segment: int, t: float) -> tuple[Floats, Floats]:
    """The weighted controls of what comes before and after a place, with Bezier knots.

    The coefficients are (segments, order, channels). Both parts include the place itself.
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
