"""Packs boxes of whole texels into a rectangle that is about square."""

import math

import numpy as np

from ..arrays import Bools, Ints


def pack_boxes(sizes: Ints) -> tuple[Ints, Bools, tuple[int, int]]:
    """The low corner of each of (n, 2) boxes, which are laid on their side, and the whole's size.

    The first stays at the origin. The others go tallest first, each into the free rectangle that
    it fits most tightly. What it leaves above and beside itself is free for lower ones.
    """
    is_turned = sizes[:, 1] > sizes[:, 0]
    laid = np.sort(sizes, axis=1)[:, ::-1]
    first_width, first_height = laid[0].tolist()
    width = max(
        math.ceil(1.02 * math.sqrt(laid.prod(axis=1).sum())), int(laid[:, 0].max()) + first_width
    )
    order = 1 + np.lexsort((-laid[1:, 0], -laid[1:, 1]))
    corners, top = np.zeros_like(sizes), 0
    free, count = np.zeros((2 * len(sizes) + 2, 4), dtype=np.int64), 0  # x, y, width and height.
    least = laid.min(axis=0).tolist()

    def release(x: int, y: int, across: int, up: int) -> None:
        nonlocal count
        if across >= least[0] and up >= least[1]:
            free[count], count = (x, y, across, up), count + 1

    # Boxes of one size are laid in rows, many at a time.
    heads = np.flatnonzero(np.diff(laid[order], axis=0, prepend=0).any(axis=1))
    for run in np.split(order, heads[1:]) if len(order) else ():
        across, up = laid[run[0]].tolist()
        while len(run):
            fits = np.flatnonzero((free[:count, 2] >= across) & (free[:count, 3] >= up))
            if len(fits):
                best = fits[free[fits, 3].argmin()]
                x, y, room, height = free[best].tolist()
                free[best] = free[count := count - 1]
            else:
                x, y, height = first_width * (top == 0), top, max(up, first_height * (top == 0))
                room, top = width - x, top + height
            taken, run = run[: room // across], run[room // across :]
            corners[taken, 0], corners[taken, 1] = x + across * np.arange(len(taken)), y
            used = across * len(taken)
            release(x + used, y, room - used, height)
            release(x, y + up, used, height - up)
    return corners, is_turned, (width, max(top, first_height))
