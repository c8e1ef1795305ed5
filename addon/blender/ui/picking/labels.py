"""Draws in a region's pixels: dots, an arrow, and the label beside them."""

from typing import Any

import blf
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ....core.arrays import Floats
from ..regions import free_rectangle

Color = tuple[float, float, float, float]

WHITE, GREY, SHADE = (1.0, 1.0, 1.0, 1.0), (0.7, 0.7, 0.7, 1.0), (0.0, 0.0, 0.0, 0.85)
# In pixels, at an interface scale of 1.
DOT_RADIUS, TEXT_SIZE, LINE_HEIGHT, LABEL_GAP, LABEL_PADDING = 4, 12, 16, 22, 5
# Along the track, and across it.
ARROW = np.array([(19.0, 0), (9, 5), (9, -5)])
FONT = 0


def draw_dot(region: Any, point: Vector, color: Color, scale: float) -> Vector | None:
    """Returns where in the region it is, unless it is behind the eye."""
    pixel = location_3d_to_region_2d(region, region.data, point)
    if pixel:
        angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)]) * scale
        _fill(np.array(pixel) + circle * (DOT_RADIUS + 1.5), SHADE)
        _fill(np.array(pixel) + circle * DOT_RADIUS, color)
    return pixel


def draw_arrow(region: Any, pixel: Vector, point: Vector, forward: Vector, scale: float) -> None:
    step = forward * region.data.view_distance / 100
    if ahead := location_3d_to_region_2d(region, region.data, point + step):
        x, y = (ahead - pixel).normalized().to_tuple()
        corners = ARROW @ np.array([(x, y), (-y, x)]) * scale
        middle = corners.mean(axis=0)
        _fill(np.array(pixel) + middle + 1.5 * (corners - middle), SHADE)
        _fill(np.array(pixel) + corners, WHITE)


def draw_label(
    context: Any, pixel: Vector, lines: list[str], table: dict[str, str], scale: float
) -> tuple[float, float, float, float]:
    """Returns its left, bottom, right and top in the region."""
    blf.size(FONT, TEXT_SIZE * scale)
    padding, step = LABEL_PADDING * scale, LINE_HEIGHT * scale
    column = max(blf.dimensions(FONT, name)[0] for name in table) + 2 * padding
    # Each text with its row, its indent and its colour.
    texts = [(line, row, 0.0, WHITE) for row, line in enumerate(lines)]
    for row, (name, value) in enumerate(table.items(), len(lines)):
        texts += [(name, row, 0.0, GREY), (value, row, column, WHITE)]
    width = max(x + blf.dimensions(FONT, text)[0] for text, _, x, _ in texts) + 2 * padding
    height = (len(lines) + len(table)) * step + padding

    region, gap = context.region, LABEL_GAP * scale
    free = np.subtract(free_rectangle(context.area, region), (region.x, region.y) * 2).tolist()
    left = _beside(pixel.x, width, gap, *free[::2])
    bottom = _beside(pixel.y, height, gap, *free[1::2])
    right, top = left + width, bottom + height
    _fill(np.array([(left, bottom), (right, bottom), (right, top), (left, top)]), SHADE)
    for text, row, indent, color in texts:
        blf.color(FONT, *color)
        blf.position(FONT, left + padding + indent, top - (row + 1) * step + scale, 0)
        blf.draw(FONT, text)
    return left, bottom, right, top


def _beside(point: float, size: float, gap: float, low: float, high: float) -> float:
    """A label starts after the point if it fits, else before. The point may be out of sight."""
    start = point + gap if point + gap + size <= high else point - gap - size
    return max(low, min(start, high - size))


def _fill(outline: Floats, color: Color) -> None:
    """Fill a convex outline."""
    flat: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
    fan = [(0, corner, corner + 1) for corner in range(1, len(outline) - 1)]
    gpu.state.blend_set("ALPHA")
    flat.uniform_float("color", color)
    batch_for_shader(flat, "TRIS", {"pos": outline.tolist()}, indices=fan).draw(flat)
    gpu.state.blend_set("NONE")
