"""Finds the curves that a viewport shows under a pixel."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import numpy as np
from bpy.types import Context, Object, SpaceView3D

from ...core.arrays import Floats, lengths
from ...core.curves.contacts import Contact
from ...core.geometry.rays import Ray
from .hits import CurveInstance
from .instances import ObjectInstance
from .properties import ON_TRACK
from .scene import Pick, SceneCurves

if TYPE_CHECKING:
    from bpy import types

    class ViewportContext(Context):
        """The context of a 3D viewport's main region, in which none of these members is None."""

        area: types.Area
        preferences: types.Preferences
        region: types.Region
        region_data: types.RegionView3D
        scene: types.Scene
        screen: types.Screen
        space_data: SpaceView3D
        view_layer: types.ViewLayer
        window_manager: types.WindowManager
        workspace: types.WorkSpace
else:
    ViewportContext = Context

# A curve is hit from this many pixels away, at an interface scale of 1.
PICK_PIXELS = 6
# A mesh hides a curve only if it is in front by this fraction of the pick radius. Without the
# margin, the ground would hide a curve that lies on it.
SURFACE_MARGIN = 0.3


def hits_under(
    context: ViewportContext,
    curves: SceneCurves,
    pixel: tuple[int, int],
    ignored: Collection[Object],
) -> Iterator[Pick]:
    """Yield the visible, selectable curves under a pixel of the window, nearest first.

    The `ignored` objects and their instances cannot be hit, and do not hide curves.
    """
    ray, depth = view_ray(context, pixel)
    space = context.space_data

    def accept(instance: CurveInstance, shown: ObjectInstance) -> bool:
        return (
            instance.selectable in curves.selectable_in(context)
            and instance.selectable not in ignored
            and shown.owner not in ignored
            and (shown.is_curve or shown.owner.visible_get(viewport=space))
        )

    def is_visible(instance: CurveInstance, contact: Contact) -> bool:
        if contact.distance > depth or _is_clipped(context, np.array(contact.location)):
            return False
        if has_xray(space) or instance.selectable.show_in_front:
            return True
        return not _is_behind_mesh(context, curves, ray, contact, instance, ignored)

    return curves.hits(ray, accept, is_visible)


def has_xray(space: SpaceView3D) -> bool:
    shading = space.shading
    x_rays = {"WIREFRAME": shading.show_xray_wireframe, "SOLID": shading.show_xray}
    return bool(x_rays.get(shading.type))


def view_ray(context: ViewportContext, pixel: tuple[int, int]) -> tuple[Ray, float]:
    """Return the ray from the near clipping plane at a pixel, and its length to the far plane."""
    region, view = context.region, context.region_data
    x, y = pixel[0] - region.x + 0.5, pixel[1] - region.y + 0.5
    # `ui_scale` is 0 when Blender has no screen.
    beside = x + PICK_PIXELS * (context.preferences.system.ui_scale or 1.0)
    corners = [
        (2 * across / region.width - 1, 2 * y / region.height - 1, depth, 1)
        for across in (x, beside)
        for depth in (-1, 1)
    ]
    # Multiply in double precision: Blender's `perspective_matrix` is metres off at the far plane.
    projection = np.array(view.window_matrix, np.float64) @ np.array(view.view_matrix, np.float64)
    points = np.linalg.solve(projection, np.transpose(corners)).T
    near, far, near_beside, far_beside = points[:, :3] / points[:, 3:]
    spans = np.array([far - near, near_beside - near, far_beside - far])
    depth, first, last = lengths(spans).tolist()
    return Ray(near, (far - near) / depth, first, max(last - first, 0) / depth), depth


def _is_clipped(context: ViewportContext, point: Floats) -> bool:
    view = context.region_data
    return view.use_clip_planes and bool(
        (np.array(view.clip_planes)[:4] @ np.append(point, 1) < 0).any()
    )


def _is_behind_mesh(
    context: ViewportContext,
    curves: SceneCurves,
    ray: Ray,
    contact: Contact,
    instance: CurveInstance,
    ignored: Collection[Object],
) -> bool:
    space = context.space_data
    culls = space.shading.type == "SOLID" and space.shading.show_backface_culling

    def hides(solid: ObjectInstance) -> bool:
        own, owner = solid.object, solid.owner
        # A mesh whose nodes generate a curve does not hide that curve.
        is_generator = own == instance.curve or owner == instance.curve
        is_drawn = solid.instancer or own.show_instancer_for_viewport or not own.is_instancer
        return (
            bool(is_drawn and not is_generator and owner not in ignored)
            and owner.get(ON_TRACK) is None
            and {own.display_type, owner.display_type} <= {"SOLID", "TEXTURED"}
            and owner.visible_get(viewport=space)
        )

    # Cast from the curve to the eye, because an orthographic eye is so distant that a cast from
    # there loses precision.
    margin = SURFACE_MARGIN * ray.radius_at(contact.distance)
    backwards = Ray(np.array(contact.location) - margin * ray.direction, -ray.direction)
    depsgraph = context.evaluated_depsgraph_get()
    faces = curves.occluders.faces_on(depsgraph, backwards, contact.distance - margin, hides)
    return any((shown or not culls) and not _is_clipped(context, point) for point, shown in faces)
