"""Draws the hovered curve, the point on it with its label, and the current action's preview."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Region, RegionView3D
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu.types import GPUBatch
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ....core.arrays import Floats, ranges
from ....core.curves.colliders import Collider, ColliderMesh
from ....core.curves.segments import POSITION
from ...curves.scene import Pick, SceneCurves
from ...curves.view import ViewportContext, has_xray
from ..regions import free_rectangle
from .actions.base import Preview
from .readouts import length_text, track_readings

Color = tuple[float, float, float, float]

WHITE, GREY, BLACK = (1.0, 1.0, 1.0, 1.0), (0.7, 0.7, 0.7, 1.0), (0.0, 0.0, 0.0, 0.85)
# These colours differ from the selection colours of Blender's default theme.
SURFACE_COLOR, LINE_COLOR = (0.1, 0.75, 1.0, 0.3), (0.1, 0.75, 1.0, 1.0)
PREVIEW_COLOR, HIDDEN_ROUTE_COLOR = (1.0, 0.85, 0.1, 1.0), (1.0, 0.85, 0.1, 0.45)
JUNCTION_COLOR, NEAR_MISS_COLOR = (0.2, 0.9, 0.3, 1.0), (1.0, 0.15, 0.1, 1.0)
# Sizes in pixels, at an interface scale of 1.
DOT_RADIUS, TEXT_SIZE, LINE_HEIGHT, LABEL_GAP, LABEL_PADDING = 4, 12, 16, 22, 5
LINE_WIDTH, ROUTE_WIDTH = 2, 5
# The arrowhead's corners, in pixels along the curve and across it.
ARROW = np.array([(19.0, 0), (9, 5), (9, -5)])
FONT = 0
# The highlight is pulled this fraction of its distance towards the eye, to avoid z-fighting.
DEPTH_BIAS = 0.002
# The centre line would be hidden inside a bevelled curve. So it is pulled towards the eye by
# LINE_LIFT times its depth below the surface, but by at most MAX_LIFT times its distance.
LINE_LIFT, MAX_LIFT = 3.0, 0.1
# If a curve shapes more meshes than this, assume they are instances and do not highlight them.
MAX_SOLIDS = 8


@dataclass(frozen=True, slots=True)
class Highlight:
    """What to draw for a hovered curve. Keeps no Blender data, which may be freed before a draw."""

    collider: Collider
    matrix: Floats
    solids: list[tuple[ColliderMesh, Floats]]  # Each mesh that the curve shapes, and its matrix.
    point: Vector
    forward: Vector
    thickness: float  # How far the surface that was hit lies above the centre line.
    is_in_front: bool
    lines: list[str]
    readings: dict[str, str]
    region: int  # The address of the region that the pointer is in.


def highlight_of(
    context: ViewportContext, curves: SceneCurves, pick: Pick, preview: Preview, typed: str
) -> Highlight:
    (instance, hit), scene = pick, context.scene
    along = f"[{typed}|] = " * bool(typed) + length_text(scene, hit.along)
    solids = instance.solids if len(instance.solids) <= MAX_SOLIDS else []
    surfaces = [curves.surface(solid) for solid in solids if solid.is_matrix_current]
    return Highlight(
        collider=instance.collider,
        matrix=instance.matrix,
        solids=[(surface.mesh, surface.matrix) for surface in surfaces if surface],
        point=hit.point,
        forward=-hit.tangent if preview.is_reversed else hit.tangent,
        thickness=abs((hit.location - hit.point).dot(hit.up)),
        is_in_front=instance.selectable.show_in_front,
        lines=[hit.object.name, f"{along} of {length_text(scene, hit.length)}", *preview.lines],
        readings=track_readings(scene, hit),
        region=context.region.as_pointer(),
    )


def _draw_dot(region: Region, point: Vector, color: Color, scale: float) -> Vector | None:
    """Draw a dot at a world point. Return its pixel in the region, or None if behind the eye."""
    pixel = location_3d_to_region_2d(region, cast(RegionView3D, region.data), point)
    if pixel:
        angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)]) * scale
        _fill(np.array(pixel) + circle * (DOT_RADIUS + 1.5), BLACK)
        _fill(np.array(pixel) + circle * DOT_RADIUS, color)
    return pixel


def _draw_arrow(
    region: Region, pixel: Vector, point: Vector, forward: Vector, scale: float
) -> None:
    view = cast(RegionView3D, region.data)
    if ahead := location_3d_to_region_2d(region, view, point + forward * view.view_distance / 100):
        x, y = (ahead - pixel).normalized().to_tuple()
        corners = ARROW @ np.array([(x, y), (-y, x)]) * scale
        middle = corners.mean(axis=0)
        _fill(np.array(pixel) + middle + 1.5 * (corners - middle), BLACK)
        _fill(np.array(pixel) + corners, WHITE)


def _draw_label(
    context: ViewportContext, pixel: Vector, lines: list[str], table: dict[str, str], scale: float
) -> tuple[float, float, float, float]:
    """Draw the label beside a pixel. Return its left, bottom, right and top in the region."""
    blf.size(FONT, TEXT_SIZE * scale)
    padding, step = LABEL_PADDING * scale, LINE_HEIGHT * scale
    column = max((blf.dimensions(FONT, name)[0] for name in table), default=0) + 2 * padding
    # Each entry is (text, line number, indent, colour).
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
    _fill(np.array([(left, bottom), (right, bottom), (right, top), (left, top)]), BLACK)
    for text, row, indent, color in texts:
        blf.color(FONT, *color)
        blf.position(FONT, left + padding + indent, top - (row + 1) * step + scale, 0)
        blf.draw(FONT, text)
    return left, bottom, right, top


def _beside(point: float, size: float, gap: float, low: float, high: float) -> float:
    """Position a label on one axis: after the point if it fits, else before, and within view."""
    start = point + gap if point + gap + size <= high else point - gap - size
    return max(low, min(start, high - size))


def _fill(outline: Floats, color: Color) -> None:
    """Fill a convex outline."""
    flat = _flat_shader()
    fan = [(0, corner, corner + 1) for corner in range(1, len(outline) - 1)]
    gpu.state.blend_set("ALPHA")
    flat.uniform_float("color", color)
    batch_for_shader(flat, "TRIS", {"pos": outline.tolist()}, indices=fan).draw(flat)
    gpu.state.blend_set("NONE")


class Overlay:
    def __init__(self) -> None:
        self.preview: Preview | None = None
        self.label_box = (0.0, 0.0, 0.0, 0.0)  # Where the label was last drawn.
        self._highlight: Highlight | None = None
        self._handles: list[object] = []
        # Maps id(collider or mesh) to (that object, its GPU batch). Keeping a reference to the
        # object stops Python from reusing its id.
        self._batches: dict[int, tuple[object, Any]] = {}

    def start(self) -> None:
        add = bpy.types.SpaceView3D.draw_handler_add
        self._handles = [
            add(self._draw_in_scene, (), "WINDOW", "POST_VIEW"),
            add(self._draw_on_top, (), "WINDOW", "POST_PIXEL"),
        ]

    def stop(self) -> None:
        while self._handles:
            bpy.types.SpaceView3D.draw_handler_remove(self._handles.pop(), "WINDOW")
        self.preview, self._highlight, self._batches = None, None, {}
        _redraw_viewports()

    def show(self, highlight: Highlight | None, preview: Preview | None) -> None:
        has_dots = any(each and (each.dots or each.junctions) for each in (preview, self.preview))
        if highlight or self._highlight or (has_dots and preview is not self.preview):
            _redraw_viewports()
        self._highlight, self.preview = highlight, preview

    def _draw_in_scene(self) -> None:
        context = cast(ViewportContext, bpy.context)
        highlight = self._highlight
        is_on_top = has_xray(context.space_data) or (highlight and highlight.is_in_front)
        depth_test: Any = "NONE" if is_on_top else "LESS_EQUAL"
        point = highlight.point if highlight else context.region_data.view_location
        lift = LINE_LIFT * highlight.thickness if highlight else 0.0
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_test_set(depth_test)
        if highlight:
            self._draw_track(context, highlight, lift)
        for path in self.preview.paths if self.preview else ():
            batch = _line_batch(np.repeat(path, 2, axis=0)[1:-1])
            # Draw the route faintly where a mesh hides it, as in a tunnel.
            for test, color in (("NONE", HIDDEN_ROUTE_COLOR), (depth_test, PREVIEW_COLOR)):
                gpu.state.depth_test_set(test)
                with _depth_biased(context, np.eye(4), point, lift):
                    _draw_lines(context, batch, color, ROUTE_WIDTH)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")

    def _draw_track(self, context: ViewportContext, highlight: Highlight, lift: float) -> None:
        collider, flat = highlight.collider, _flat_shader()
        meshes = [(collider.mesh, highlight.matrix), *highlight.solids]
        sources: list[Collider | ColliderMesh] = [collider, *(mesh for mesh, _ in meshes)]
        self._batches = {
            id(source): self._batches.get(id(source)) or (source, _batch_of(source))
            for source in sources
        }
        for mesh, matrix in meshes:
            if batch := self._batches[id(mesh)][1]:
                with _depth_biased(context, matrix, highlight.point, 0.0):
                    flat.uniform_float("color", SURFACE_COLOR)
                    batch.draw(flat)
        with _depth_biased(context, highlight.matrix, highlight.point, lift):
            _draw_lines(context, self._batches[id(collider)][1], LINE_COLOR, LINE_WIDTH)

    def _draw_on_top(self) -> None:
        context = cast(ViewportContext, bpy.context)
        region, scale, shown = context.region, context.preferences.system.ui_scale, self._highlight
        preview = self.preview or Preview()
        for end, onto, is_joined in preview.junctions:
            for point in [end] if is_joined else [onto, end]:
                color = JUNCTION_COLOR if is_joined else NEAR_MISS_COLOR
                _draw_dot(region, Vector(point.tolist()), color, scale)
        for dot in preview.dots:
            _draw_dot(region, Vector(dot), PREVIEW_COLOR, scale)
        if not shown and preview.point is not None:
            pixel = _draw_dot(region, Vector(preview.point.tolist()), WHITE, scale)
            if pixel:
                self.label_box = _draw_label(context, pixel, [*preview.lines], {}, scale)
        if shown and (pixel := _draw_dot(region, shown.point, WHITE, scale)):
            _draw_arrow(region, pixel, shown.point, shown.forward, scale)
            if region.as_pointer() == shown.region:
                self.label_box = _draw_label(context, pixel, shown.lines, shown.readings, scale)


@contextmanager
def _depth_biased(
    context: ViewportContext, matrix: Floats, point: Vector, lift: float
) -> Iterator[None]:
    """Transform drawing by `matrix`, and bias its depth towards the eye by just over `lift`."""
    view = context.region_data
    distance = abs((view.view_matrix @ point).z) if view.is_perspective else view.view_distance
    fraction = DEPTH_BIAS + min(lift / (distance or 1.0), MAX_LIFT)
    if view.is_perspective:
        pull = Matrix.Scale(1 - fraction, 4)
    else:
        pull = Matrix.Translation((0, 0, max(fraction * distance, DEPTH_BIAS * 10)))
    with gpu.matrix.push_pop():  # type: ignore[attr-defined, func-returns-value]
        gpu.matrix.load_matrix(pull @ view.view_matrix @ Matrix(matrix.tolist()))
        yield


def _redraw_viewports() -> None:
    manager: Any = bpy.context.window_manager
    for window in manager.windows:
        for area in window.screen.areas if window.screen else ():
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _flat_shader() -> Any:
    return gpu.shader.from_builtin("UNIFORM_COLOR")


def _line_shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")


def _batch_of(source: Collider | ColliderMesh) -> GPUBatch | None:
    """Make a batch of a collider's centre line, or of a mesh's faces (None if it has none)."""
    if isinstance(source, Collider):
        return _line_batch(source.polylines.ends[source.edges, :, POSITION].reshape(-1, 3))
    faces = source.faces
    firsts, counts = faces.starts[:-1], faces.sizes - 2
    seconds = ranges(firsts + 1, counts)
    corners = faces.corners[np.column_stack([np.repeat(firsts, counts), seconds, seconds + 1])]
    if not len(corners):
        return None
    vertices: Any = source.vertices.astype(np.float32)
    triangles: Any = corners.astype(np.int32)
    return batch_for_shader(_flat_shader(), "TRIS", {"pos": vertices}, indices=triangles)


def _line_batch(ends: Floats) -> GPUBatch:
    points: Any = ends.astype(np.float32)
    return batch_for_shader(_line_shader(), "LINES", {"pos": points})


def _draw_lines(context: ViewportContext, batch: GPUBatch, color: Color, width: float) -> None:
    shader = _line_shader()
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    shader.uniform_float("lineWidth", width * context.preferences.system.ui_scale)
    shader.uniform_float("color", color)
    batch.draw(shader)
