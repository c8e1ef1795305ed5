"""The curves that a viewport shows under a pixel."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...core.arrays import lengths
from ...core.geometry.rays import Ray
from .picker import CurveHit, CurveInstance, SceneCurves

# A curve is hit from this many pixels away, at an interface scale of 1.
REACH_PIXELS = 6
# A mesh hides a curve only if it is this share of that reach in front: a track may lie on it.
SURFACE_MARGIN = 0.3
# How far to step past a face, as a share of its coordinates, which are single precision.
PAST_FACE = 1e-5
BLOCKING_TYPES = {"MESH", "SURFACE", "META"}


def hits_under(
    context: Any,
    curves: SceneCurves,
    pixel: tuple[int, int],
    ignored: Collection[bpy.types.Object],
) -> Iterator[tuple[CurveInstance, CurveHit]]:
    """The visible, selectable curves under a pixel of the window, nearest first.

    The `ignored` objects are neither hit nor in the way.
    """
    ray, depth = _view_ray(context, pixel)
    selectable = cache(lambda: set(context.selectable_objects).difference(ignored))
    for instance, hit in curves.hits(ray, lambda each: each.selectable in selectable()):
        is_drawn = hit.distance <= depth and not _is_clipped(context, hit.location)
        if is_drawn and not _is_behind_mesh(context, ray, hit, ignored):
            yield instance, hit


def _view_ray(context: Any, pixel: tuple[int, int]) -> tuple[Ray, float]:
    """The ray from the near clipping plane, and how far it is to the far one."""
    region, view = context.region, context.region_data
    x, y = pixel[0] - region.x + 0.5, pixel[1] - region.y + 0.5
    beside = x + REACH_PIXELS * context.preferences.system.ui_scale
    corners = [
        (2 * across / region.width - 1, 2 * y / region.height - 1, depth, 1)
        for across in (x, beside)
        for depth in (-1, 1)
    ]
    # Multiplied in double precision: Blender's own product is metres out at the far plane.
    projection = np.array(view.window_matrix, np.float64) @ np.array(view.view_matrix, np.float64)
    points = np.linalg.solve(projection, np.transpose(corners)).T
    near, far, near_beside, far_beside = points[:, :3] / points[:, 3:]
    spans = np.array([far - near, near_beside - near, far_beside - far])
    depth, first, last = lengths(spans).tolist()
    return Ray(near, (far - near) / depth, first, max(last - first, 0) / depth), depth


def _is_clipped(context: Any, point: Vector) -> bool:
    view = context.region_data
    return view.use_clip_planes and bool(
        (np.array(view.clip_planes)[:4] @ np.array(point.to_4d()) < 0).any()
    )


def _is_behind_mesh(
    context: Any, ray: Ray, hit: CurveHit, ignored: Collection[bpy.types.Object]
) -> bool:
    space = context.space_data
    shading = space.shading
    sees_through = {"WIREFRAME": shading.show_xray_wireframe, "SOLID": shading.show_xray}
    if sees_through.get(shading.type) or hit.object.show_in_front:
        return False
    culls = shading.type == "SOLID" and shading.show_backface_culling
    shows_all = not (space.local_view or space.use_local_collections)

    # Cast from the curve to the eye, since the eye of an orthographic view is too far off to
    # be exact. Blender's cast also stops at curves, and at faces that this view does not draw.
    depsgraph, backwards = context.evaluated_depsgraph_get(), Vector((-ray.direction).tolist())
    travelled = SURFACE_MARGIN * ray.reach(hit.distance)
    while travelled < hit.distance:
        found, point, normal, _, other, _ = context.scene.ray_cast(
            depsgraph,
            hit.location + travelled * backwards,
            backwards,
            distance=hit.distance - travelled,
        )
        if not found:
            break
        if (
            other.type in BLOCKING_TYPES
            and other.display_type in {"SOLID", "TEXTURED"}
            and other not in ignored
            and (shows_all or other.visible_get(viewport=space))
            and not (culls and normal.dot(backwards) < 0)
            and not _is_clipped(context, point)
        ):
            return True
        travelled = max(travelled, (point - hit.location).length)
        travelled += PAST_FACE * (1 + point.length + travelled)
    return False
