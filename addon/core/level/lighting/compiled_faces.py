"""Cuts a level's faces into small convex pieces, as the compilers do."""

import numpy as np

from ...arrays import Floats, Ints, dot, lengths
from ...geometry.clipping import split
from ...geometry.convex_pieces import convex_pieces
from ...geometry.polygons import Planes, Polygons
from .face_maps import FaceMaps

# qbsp cuts pieces `_FACE_STEP` texels long off a face that is longer than `_LONGEST_FACE`.
_LONGEST_FACE, _FACE_STEP = 240.0, 224.0
# A texture that is scaled below this counts as having this scale, which bounds the pieces' number.
_MIN_SCALE = 0.25
_MIN_STRIP = 8.0  # The compilers' grid never cuts off a strip that is narrower than this.
_TOLERANCE = 1e-3
_PIECES_PER_FACE = 2


def compiled_faces(polygons: Polygons, texels: Floats) -> Polygons:
    """Cut faces as qbsp does: into convex pieces, and those to fit their light maps.

    `texels` has each corner's place in its texture, in pixels from the top left.
    """
    axes = FaceMaps(polygons, texels).gradients()
    axes = axes / np.maximum(lengths(axes) * _MIN_SCALE, 1)[..., np.newaxis]
    polygons, sources = convex_pieces(polygons)
    for axis in (0, 1):
        done, done_sources = [Polygons.join([])], [sources[:0]]
        while len(polygons):
            along = axes[sources, axis]
            places = dot(polygons.corners, along.repeat(polygons.sizes, axis=0))
            lows = np.minimum.reduceat(places, polygons.starts[:-1])
            highs = np.maximum.reduceat(places, polygons.starts[:-1])
            is_long = highs - lows > _LONGEST_FACE + _TOLERANCE
            short, long = np.flatnonzero(~is_long), np.flatnonzero(is_long)
            rates = lengths(along[long])
            cuts = Planes(along[long] / rates[:, np.newaxis], (lows[long] + _FACE_STEP) / rates)
            rests, firsts = split(polygons.take(long), cuts, _TOLERANCE)
            done += [polygons.take(short), firsts]
            done_sources += [sources[short], sources[long]]
            polygons, sources = rests, sources[long]
        polygons, sources = Polygons.join(done), np.concatenate(done_sources)
    return polygons


def cut_on_grid(polygons: Polygons, grid: float) -> tuple[Polygons, Ints]:
    """Split polygons again and again at the grid line nearest their middle.

    Returns the pieces that have an area, and each one's input index.
    """
    sources = np.arange(len(polygons), dtype=np.int64)
    if not len(polygons):
        return polygons, sources
    done, done_sources = [], []
    while len(polygons):
        lows, highs = polygons.bounds()
        lines = grid * np.floor((lows + highs) / 2 / grid + 0.5)
        can_cut = np.minimum(highs - lines, lines - lows) >= _MIN_STRIP - _TOLERANCE
        rows, whole = np.flatnonzero(can_cut.any(axis=1)), np.flatnonzero(~can_cut.any(axis=1))
        done.append(polygons.take(whole))
        done_sources.append(sources[whole])
        axes = can_cut[rows].argmax(axis=1)
        planes = Planes(np.eye(3)[axes], lines[rows, axes])
        polygons = Polygons.join(split(polygons.take(rows), planes, _TOLERANCE))
        sources = np.tile(sources[rows], 2)
    pieces = Polygons.join(done)
    rows = np.flatnonzero(pieces.areas() > _TOLERANCE)
    return pieces.take(rows), np.concatenate(done_sources)[rows]


def without_long_faces(polygons: Polygons, size: float) -> tuple[Polygons, Ints]:
    """Cut up the faces that are longer than `size`. Returns all, and each one's input index.

    The pieces are larger if there would otherwise be many for each face.
    """
    lows, highs = polygons.bounds()
    spans, budget = np.sort(highs - lows, axis=1), _PIECES_PER_FACE * len(polygons) + 1024
    area, length = float(spans[:, 2] @ spans[:, 1]), float(spans[:, 2].sum())
    size = max(size, (area / budget) ** 0.5, length / budget)
    long, short = np.flatnonzero(spans[:, 2] > size), np.flatnonzero(spans[:, 2] <= size)
    if not len(long):
        return polygons, short
    convex, faces = convex_pieces(polygons.take(long))
    pieces, sources = cut_on_grid(convex, size)
    return Polygons.join([polygons.take(short), pieces]), np.append(short, long[faces[sources]])
