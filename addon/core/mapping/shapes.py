"""The shapes of Add > Brush, and hollowing. A shape is some convex solids with whole corners."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..geometry.cells import ConvexCell, solve_cells
from ..geometry.polygons import Polygons
from ..problems import BrushworkError
from ..writing.mesh_brushes import ON_PLANE, THINNEST


class Dimensions(NamedTuple):
    """A shape fills the box from the origin to `size`."""

    size: tuple[int, int, int]
    parts: int = 8  # The number of sides, steps or segments.
    thickness: int = 16


def _prism(outline: Floats, axis: int, length: float) -> Polygons:
    """Extrude a counter-clockwise (n, 2) outline along an axis, in the other two axes' order."""
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)]
    near, far = (np.insert(outline, axis, depth, axis=1) for depth in (0, length))
    if axis == 1:  # X, Z and Y are left-handed.
        near, far = near[::-1], far[::-1]
    walls = np.stack([near, np.roll(near, -1, axis=0), np.roll(far, -1, axis=0), far], axis=1)
    return Polygons.join([Polygons.uniform(np.array([near[::-1], far])), Polygons.uniform(walls)])


def _rectangle(left: float, bottom: float, right: float, top: float) -> Floats:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)], np.float64)


def _ellipse(angles: Floats, centre: tuple[float, float], radii: tuple[float, float]) -> Floats:
    spokes = np.column_stack([np.cos(angles), np.sin(angles)]) * radii
    # Round away from the centre on a tie, so that the shape stays symmetric.
    return np.asarray((spokes * (1 + 1e-6) + centre).round())


def _box(wanted: Dimensions) -> list[Polygons]:
    x, y, z = wanted.size
    return [_prism(_rectangle(0, 0, x, y), 2, z)]


def _wedge(wanted: Dimensions) -> list[Polygons]:
    x, y, z = wanted.size
    return [_prism(np.array([(0, 0), (x, 0), (x, z)], np.float64), 1, y)]


def _cylinder(wanted: Dimensions) -> list[Polygons]:
    (x, y, z), sides = wanted.size, max(wanted.parts, 3)
    outline = _ellipse(np.arange(sides) * 2 * np.pi / sides, (x / 2, y / 2), (x / 2, y / 2))
    return [_prism(_convex(outline), 2, z)]


def _stairs(wanted: Dimensions) -> list[Polygons]:
    x, y, z = wanted.size
    steps = min(wanted.parts, x, z)
    edges, heights = (np.linspace(0, each, steps + 1).round() for each in (x, z))
    rows = zip(edges, edges[1:], heights[1:], strict=False)
    return [_prism(_rectangle(front, 0, back, top), 1, y) for front, back, top in rows]


def _arch(wanted: Dimensions) -> list[Polygons]:
    x, y, z = wanted.size
    angles = np.linspace(0, np.pi, max(wanted.parts, 2) + 1)
    thickness = min(wanted.thickness, x / 2, z)
    outer, inner = (_ellipse(angles, (x / 2, 0), (x / 2 - t, z - t)) for t in (0, thickness))
    outlines = map(_convex, np.stack([inner[:-1], outer[:-1], outer[1:], inner[1:]], axis=1))
    return [_prism(each, 1, y) for each in outlines if len(each) >= 3]


def _convex(outline: Floats) -> Floats:
    """Drop the corners that rounding has made straight, hollow or equal to their neighbour."""
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)]
    while len(outline) >= 3:
        before, after = (
            outline - np.roll(outline, 1, axis=0),
            np.roll(outline, -1, axis=0) - outline,
        )
        bends = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
        if bends.min() > 0:
            break
        outline = np.delete(outline, bends.argmin(), axis=0)
    return np.asarray(outline)


# The keys are those of `core.mapping.SHAPES`.
_MAKERS: dict[str, Callable[[Dimensions], list[Polygons]]] = {
    "BOX": _box,
    "WEDGE": _wedge,
    "CYLINDER": _cylinder,
    "STAIRS": _stairs,
    "ARCH": _arch,
}


def shape_solids(shape: str, wanted: Dimensions) -> list[Polygons]:
    """Return the faces of each of a shape's brushes, in map units."""
    solids = [each for each in _MAKERS[shape](wanted) if len(each) >= 5]
    if not solids:
        raise BrushworkError("that is too small for this shape")
    return solids


def cavity_of(solid: Polygons, thickness: float) -> ConvexCell:
    """Return the space inside a convex solid whose walls are `thickness` thick."""
    planes = solid.planes().rows()[solid.areas() > ON_PLANE]
    if (solid.corners @ planes[:, :3].T - planes[:, 3]).max(initial=0) > ON_PLANE:
        raise BrushworkError("is not convex")
    planes[:, 3] -= thickness
    cells = solve_cells([planes[np.unique(planes.round(3), axis=0, return_index=True)[1]]])
    if not cells or cells[0].thickness <= THINNEST:
        raise BrushworkError(f"has no room inside walls that are {thickness:g} thick")
    return cells[0]
