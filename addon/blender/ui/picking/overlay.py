"""Draws the hovered collider, the point on its curve, and its label."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ....core.arrays import Floats, ranges
from ....core.curves.colliders import Collider
from ....core.curves.segments import POSITION

# A colour that Blender's default theme does not use for selection.
SURFACE_COLOR = (0.1, 0.75, 1.0, 0.3)
LINE_COLOR = (0.1, 0.75, 1.0, 1.0)
MARK_COLOR = (1.0, 0.85, 0.1, 1.0)
WHITE, SHADE = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.7)
# In pixels, at an interface scale of 1.
LINE_WIDTH, DOT_RADIUS, TEXT_SIZE, LINE_HEIGHT, LABEL_GAP, LABEL_PADDING = 2, 4, 12, 16, 14, 5
FONT = 0

Color = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Highlight:
    """It holds no Blender data, which could be gone by the time it is drawn."""

    collider: Collider
    matrix: Floats
    point: Vector
    lines: list[str]
    region: int  # The address of the region that the pointer is in.


class Overlay:
    def __init__(self) -> None:
        self.marks: list[tuple[float, ...]] = []
        self._highlight: Highlight | None = None
        self._handles: list[object] = []

    def start(self) -> None:
        add = bpy.types.SpaceView3D.draw_handler_add
        self._handles = [
            add(self._draw_collider, (), "WINDOW", "POST_VIEW"),
            add(self._draw_points, (), "WINDOW", "POST_PIXEL"),
        ]

    def stop(self) -> None:
        while self._handles:
            bpy.types.SpaceView3D.draw_handler_remove(self._handles.pop(), "WINDOW")
        self.marks, self._highlight = [], None
        _batches.cache_clear()
        _redraw_viewports()

    def show(self, highlight: Highlight | None) -> None:
        if highlight or self._highlight:
            self._highlight = highlight
            _redraw_viewports()

    def _draw_collider(self) -> None:
        if self._highlight is None:
            return
        mesh, line = _batches(self._highlight.collider)
        flat, wide = _shaders()
        context: Any = bpy.context
        gpu.state.blend_set("ALPHA")
        gpu.matrix.push()
        gpu.matrix.multiply_matrix(Matrix(self._highlight.matrix.tolist()))
        if mesh:
            flat.uniform_float("color", SURFACE_COLOR)
            mesh.draw(flat)
        wide.uniform_float("viewportSize", (context.region.width, context.region.height))
        wide.uniform_float("lineWidth", LINE_WIDTH * context.preferences.system.ui_scale)
        wide.uniform_float("color", LINE_COLOR)
        line.draw(wide)
        gpu.matrix.pop()
        gpu.state.blend_set("NONE")

    def _draw_points(self) -> None:
        context: Any = bpy.context
        region, scale = context.region, context.preferences.system.ui_scale
        for mark in self.marks:
            _draw_dot(region, Vector(mark), MARK_COLOR, scale)
        if self._highlight:
            pixel = _draw_dot(region, self._highlight.point, WHITE, scale)
            if pixel and region.as_pointer() == self._highlight.region:
                _draw_label(region, pixel, self._highlight.lines, scale)


def _redraw_viewports() -> None:
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for area in window.screen.areas if window.screen else ():
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _shaders() -> tuple[Any, Any]:
    return gpu.shader.from_builtin("UNIFORM_COLOR"), gpu.shader.from_builtin(
        "POLYLINE_UNIFORM_COLOR"
    )


@lru_cache(maxsize=1)
def _batches(collider: Collider) -> tuple[Any, Any]:
    """A collider's faces, if it has any, as fans of triangles, and its line."""
    faces, (flat, wide) = collider.mesh.faces, _shaders()
    firsts, counts = faces.starts[:-1], faces.sizes - 2
    seconds = ranges(firsts + 1, counts)
    corners = faces.corners[np.column_stack([np.repeat(firsts, counts), seconds, seconds + 1])]
    triangles: Any = collider.mesh.vertices[corners.ravel()].astype(np.float32)
    lines: Any = (
        collider.polylines.ends[collider.pieces, :, POSITION].reshape(-1, 3).astype(np.float32)
    )
    return (
        batch_for_shader(flat, "TRIS", {"pos": triangles}) if len(triangles) else None,
        batch_for_shader(wide, "LINES", {"pos": lines}),
    )


def _draw_dot(region: Any, point: Vector, color: Color, scale: float) -> Vector | None:
    """Returns where in the region it is, unless it is behind the eye."""
    pixel = location_3d_to_region_2d(region, region.data, point)
    if pixel:
        angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)]) * scale
        _fill(np.array(pixel) + circle * (DOT_RADIUS + 1.5), SHADE)
        _fill(np.array(pixel) + circle * DOT_RADIUS, color)
    return pixel


def _draw_label(region: bpy.types.Region, pixel: Vector, lines: list[str], scale: float) -> None:
    blf.size(FONT, TEXT_SIZE * scale)
    padding, step = LABEL_PADDING * scale, LINE_HEIGHT * scale
    width = max(blf.dimensions(FONT, line)[0] for line in lines) + 2 * padding
    height = len(lines) * step + padding
    # On a wide collider the point may be out of sight.
    left = max(0, min(pixel.x + LABEL_GAP * scale, region.width - width))
    bottom = max(0, min(pixel.y + LABEL_GAP * scale, region.height - height))
    right, top = left + width, bottom + height
    _fill(np.array([(left, bottom), (right, bottom), (right, top), (left, top)]), SHADE)
    blf.color(FONT, *WHITE)
    for row, line in enumerate(reversed(lines)):
        blf.position(FONT, left + padding, bottom + padding + row * step + scale, 0)
        blf.draw(FONT, line)


def _fill(outline: Floats, color: Color) -> None:
    """Fill a convex outline, given in pixels."""
    flat, _ = _shaders()
    fan = [(0, corner, corner + 1) for corner in range(1, len(outline) - 1)]
    gpu.state.blend_set("ALPHA")
    flat.uniform_float("color", color)
    batch_for_shader(flat, "TRIS", {"pos": outline.tolist()}, indices=fan).draw(flat)
    gpu.state.blend_set("NONE")
