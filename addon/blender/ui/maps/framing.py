"""Points a 3D viewport at a level, either from the player start or from above."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Area, Collection, Context, Object
from mathutils import Euler, Vector

from ....core.arrays import Floats

# Beyond this ratio of far to near clip distance, faces flicker through each other.
_DEPTH_RANGE = 1e5
# How far the view from above leans from straight down, so that walls show.
_TILT = math.radians(25)
# The sidebar's width in pixels at a UI scale of 1. It covers part of the view, and cannot be
# measured before it is drawn.
_SIDEBAR_WIDTH = 280
# The maximum number of entities to sample when casting rays up to find the ceiling.
_PROBES = 64
# The distance from the player to the view's orbit centre, in units of the camera's `display_size`.
_PIVOT = 4


class Extent(NamedTuple):
    low: Floats
    high: Floats

    @property
    def radius(self) -> float:
        return max(float(np.linalg.norm(self.high - self.low)) / 2, 1e-3)


def shown_objects(collections: Sequence[Collection], context: Any) -> list[Object]:
    context.view_layer.update()
    shown = (member for c in collections for member in c.all_objects if member.visible_get())
    # Leave out the skybox, which is dozens of times the size of its level.
    return [member for member in shown if member.get("classname") != "_skybox"]


def extent_of(objects: Sequence[Object]) -> Extent:
    """Return the bounding box of the meshes, or of all the objects if none is a mesh."""
    objects = [each for each in objects if each.type == "MESH"] or objects
    corners = [(o.matrix_world @ Vector(at))[:] for o in objects for at in o.bound_box]
    return Extent(np.min(corners or [(-1,) * 3], axis=0), np.max(corners or [(1,) * 3], axis=0))


def roof_cut(objects: Sequence[Object], extent: Extent, context: Any) -> float | None:
    """Find the height at which cutting off the roof shows the most entities from above.

    Returns None if at least half of the entities have no roof above them.
    """
    places = [o.matrix_world.translation for o in objects if _is_point_entity(o)]
    places = places[:: len(places) // _PROBES + 1]
    walls = {each for each in objects if each.type == "MESH"}
    depsgraph, ceilings = context.evaluated_depsgraph_get(), []
    for place in places:
        start = place
        # Continue past models, such as the entity's own, until a wall is hit.
        for _ in range(4):
            is_hit, at, _, _, target, _ = context.scene.ray_cast(depsgraph, start, (0, 0, 1))
            if not is_hit or target.original in walls:
                break
            start = at + Vector((0, 0, extent.radius * 1e-4))
        ceilings.append(at.z if is_hit else math.inf)
    lows, highs = np.array([place.z for place in places]), np.array(ceilings)
    if 2 * np.isinf(highs).sum() >= len(places):
        return None
    heights = np.linspace(extent.low[2], extent.high[2], 256)[:, np.newaxis]
    seen = ((lows < heights) & (heights < highs)).sum(axis=1)
    best = heights[seen == seen.max(), 0]
    return float(best[len(best) // 2])


def _is_point_entity(target: Object) -> bool:
    return target.type != "MESH" and target.get("origin") is not None


def look_through(camera: Any, extent: Extent, area: Any, context: Any) -> None:
    """Move the viewport to a camera's position, without changing which camera F12 renders.

    The viewport enters camera view only if `camera` is already the scene's active camera.
    """
    space, view = area.spaces.active, _main_view(area)
    _prepare(area, extent)
    place, rotation, _ = camera.matrix_world.decompose()
    view.view_rotation, view.view_distance = rotation, _PIVOT * camera.data.display_size
    view.view_location = place - rotation @ Vector((0, 0, view.view_distance))
    if camera == context.scene.camera:
        space.camera, view.view_perspective = camera, "CAMERA"
        with _viewport_context(area, context):
            bpy.ops.view3d.view_center_camera()


def look_from_above(extent: Extent, cut: float | None, area: Any, context: Context) -> None:
    """Frame the whole level from above, using a clipping region to hide all above `cut`."""
    space, view = area.spaces.active, _main_view(area)
    _prepare(area, extent)
    if cut is not None:
        if space.shading.type != "WIREFRAME":
            space.shading.type = "SOLID"  # Only Solid and Wireframe shading obey a clipping region.
            _show_textures(space)
        _clip_above(cut, area, context)
    size = extent.high - extent.low
    view.view_rotation = Euler((_TILT, 0, math.pi / 2 * (size[1] > size[0]))).to_quaternion()
    _fit(extent, area, context)


def _fit(extent: Extent, area: Any, context: Any) -> None:
    """Zoom to fit the whole level into the part of the view that the sidebar does not cover."""
    space, view = area.spaces.active, _main_view(area)
    covered = _SIDEBAR_WIDTH * context.preferences.system.ui_scale * space.show_region_ui
    covered = 0 if space.region_quadviews else min(covered, area.width / 2)
    # Find the tangents of the angles from the view's axis to its edges, less a 10% margin.
    per_pixel = 0.9 * 36 / space.lens / max(area.width, area.height, 1)
    left, up = per_pixel * max(area.width, 1), per_pixel * max(area.height, 1)
    right = left - 2 * covered * per_pixel
    rotation = np.array(view.view_rotation.to_matrix())
    corners = np.array(list(product((-0.5, 0.5), repeat=3))) * (extent.high - extent.low)
    x, y, z = (corners @ rotation).T
    first, last = (x - left * z).min(), (x + right * z).max()
    distances = (last - first) / (left + right), *(abs(y) / up + z), z.max() + 2 * space.clip_start
    view.view_distance = distance = max(distances)
    aside = (first + last + (left - right) * distance) / 2
    view.view_location = (extent.low + extent.high) / 2 + aside * rotation[:, 0]


def _main_view(area: Any) -> Any:
    """Return a viewport's `RegionView3D`. In quad view, this is the view that can rotate."""
    return area.spaces.active.region_3d


def _viewport_context(area: Any, context: Any) -> Any:
    view = _main_view(area)
    region = next(r for r in area.regions if r.type == "WINDOW" and r.data == view)
    window = next(w for w in context.window_manager.windows if area in w.screen.areas[:])
    return context.temp_override(window=window, area=area, region=region)


def _distance(area: Any, extent: Extent) -> float:
    """Return the distance from which the level's bounding sphere fits in the viewport."""
    # A viewport's focal length assumes a sensor 72 mm wide along the longer side.
    shorter = 36 * min(area.width, area.height) / max(area.width, area.height, 1)
    return extent.radius / math.sin(math.atan(max(shorter, 1) / area.spaces.active.lens))


def _prepare(area: Any, extent: Extent) -> None:
    """Reset a viewport's clipping to suit the level, show textures, and centre all its views."""
    space, distance = area.spaces.active, _distance(area, extent)
    space.clip_end = max(space.clip_end, 3 * (distance + extent.radius))
    nearest = min(space.clip_start, extent.radius / 100)
    space.clip_start = max(nearest, space.clip_end / _DEPTH_RANGE)
    for view in space.region_quadviews or [space.region_3d]:
        view.view_location, view.view_distance = (extent.low + extent.high) / 2, distance
    view = _main_view(area)
    view.view_perspective, view.use_clip_planes = "PERSP", False
    _show_textures(space)
    area.tag_redraw()


def _show_textures(space: Any) -> None:
    if space.shading.type == "SOLID" and space.shading.color_type == "MATERIAL":
        space.shading.color_type = "TEXTURE"


def _clip_above(height: float, area: Area, context: Context) -> None:
    view = _main_view(area)
    # Run `clip_border` first, as nothing else sets up the box that is drawn for a clipping region.
    with _viewport_context(area, context):
        bpy.ops.view3d.clip_border(xmin=0, xmax=1, ymin=0, ymax=1)
    view.clip_planes = [(0, 0, -1, height)] * 6
