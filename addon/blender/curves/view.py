"""The curves that a viewport shows under a pixel."""

from collections.abc import Collection, Iterator
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, lengths
from ...core.curves.contacts import Contact
from ...core.geometry.rays import Ray
from .hits import CurveInstance
from .instances import Appearance
from .properties import ON_TRACK
from .scene import Pick, SceneCurves

# A curve is hit from this many pixels away, at an interface scale of 1.
REACH_PIXELS = 6
# A mesh hides a curve only if it is this share of that reach in front: a track may lie on it.
SURFACE_MARGIN = 0.3


def hits_under(
    context: Any,
    curves: SceneCurves,
    pixel: tuple[int, int],
    ignored: Collection[bpy.types.Object],
) -> Iterator[Pick]:
    """The visible, selectable curves under a pixel of the window, nearest first.

    The `ignored` objects, and all that they instance, are neither hit nor in the way.
    """
    ray, depth = view_ray(context, pixel)
    space = context.space_data

    def accept(instance: CurveInstance, shown: Appearance) -> bool:
        return (
            instance.selectable in curves.selectable_in(context)
            and instance.selectable not in ignored
            and shown.owner not in ignored
            and (shown.is_curve or shown.owner.visible_get(viewport=space))
        )

    def is_seen(instance: CurveInstance, contact: Contact) -> bool:
        if contact.distance > depth or _is_clipped(context, contact.location):
            return False
        if sees_through(space) or instance.selectable.show_in_front:
            return True
        return not _is_behind_mesh(context, curves, ray, contact, instance, ignored)

    return curves.hits(ray, accept, is_seen)


def sees_through(space: Any) -> bool:
    shading = space.shading
    x_rays = {"WIREFRAME": shading.show_xray_wireframe, "SOLID": shading.show_xray}
    return bool(x_rays.get(shading.type))


def view_ray(context: Any, pixel: tuple[int, int]) -> tuple[Ray, float]:
    """The ray from the near clipping plane, and how far it is to the far one."""
    region, view = context.region, context.region_data
    x, y = pixel[0] - region.x + 0.5, pixel[1] - region.y + 0.5
    beside = x + REACH_PIXELS * (context.preferences.system.ui_scale or 1.0)  # 0 with no screen.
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


def _is_clipped(context: Any, point: Floats) -> bool:
    view = context.region_data
    return view.use_clip_planes and bool(
        (np.array(view.clip_planes)[:4] @ np.append(point, 1) < 0).any()
    )


def _is_behind_mesh(
    context: Any,
    curves: SceneCurves,
    ray: Ray,
    contact: Contact,
    instance: CurveInstance,
    ignored: Collection[bpy.types.Object],
) -> bool:
    space = context.space_data
    culls = space.shading.type == "SOLID" and space.shading.show_backface_culling

    def hides(solid: Appearance) -> bool:
        own, owner = solid.object, solid.owner
        # A mesh whose nodes make a curve does not hide it.
        is_maker = own == instance.curve or owner == instance.curve
        is_drawn = solid.instancer or own.show_instancer_for_viewport or not own.is_instancer
        return (
            bool(is_drawn and not is_maker and owner not in ignored and ON_TRACK not in owner)
            and {own.display_type, owner.display_type} <= {"SOLID", "TEXTURED"}
            and owner.visible_get(viewport=space)
        )

    # From the curve to the eye, since the eye of an orthographic view is too far off to be exact.
    margin = SURFACE_MARGIN * ray.reach(contact.distance)
    backwards = Ray(contact.location - margin * ray.direction, -ray.direction)
    depsgraph = context.evaluated_depsgraph_get()
    faces = curves.occluders.faces_on(depsgraph, backwards, contact.distance - margin, hides)
    return any((shown or not culls) and not _is_clipped(context, point) for point, shown in faces)
