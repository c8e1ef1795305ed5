"""Sets up what the user sees after an import: the viewports, the Outliner and the F12 render."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import bpy
from bpy.types import Collection, Context, Object
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from ....core.level.entities.layers import MAX_NESTING
from ...exporter.render import add_overview
from ...startup_scene import is_startup_object
from ...stored import StoredMap, maps_in
from .framing import extent_of, look_from_above, look_through, roof_cut, shown_objects
from .views import player_camera

# How many levels of the Outliner to leave open: the scene's collection, and each map's.
_OPEN_LEVELS = 2
# Where rays sample a camera's view, as fractions of its width and of its height.
_ACROSS = (0.1, 0.3, 0.5, 0.7, 0.9)
# A camera faces a wall if its view ends within this many times its `display_size` (32 map units).
_NEAR = 4


def _arrange_editors(context: Any, tab: str) -> None:
    """Collapse the Outliner and open the sidebar, but only for the first map in a scene."""
    if bpy.app.background or not context.screen or len(maps_in(context.scene)) > 1:
        return
    viewports = (area for area in context.screen.areas if area.type == "VIEW_3D")
    if largest := max(viewports, key=lambda area: area.width * area.height, default=None):
        largest.spaces.active.show_region_ui = True
    # `_arrange` must run after a redraw. The first timer fires before that, so it starts a second.
    bpy.app.timers.register(
        lambda: bpy.app.timers.register(partial(_arrange, tab), first_interval=0.01)
    )


def _arrange(tab: str) -> None:
    context: Any = bpy.context
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            regions = {region.type: region for region in area.regions}
            if area.type == "OUTLINER" and area.spaces.active.display_mode == "VIEW_LAYER":
                with context.temp_override(window=window, area=area, region=regions["WINDOW"]):
                    for is_open in [False] * (MAX_NESTING + 8) + [True] * _OPEN_LEVELS:
                        bpy.ops.outliner.show_one_level(open=is_open)
            elif area.type == "VIEW_3D" and area.spaces.active.show_region_ui:
                # Choosing a tab fails while the sidebar is too small to be drawn.
                with suppress(AttributeError, TypeError):
                    regions["UI"].active_panel_category = tab
            area.tag_redraw()


class _Hit(NamedTuple):
    target: Object
    point: Vector
    normal: Vector


def show_imported(
    roots: Sequence[Collection], context: Any, *, from_above: bool = False, tab: str = "Brushwork"
) -> list[str]:
    """Point the viewports at newly imported maps. Returns notes for the user."""
    shown, scene, notes = shown_objects(roots, context), context.scene, []
    if not shown:
        return []
    extent = extent_of(shown)
    camera = next(filter(None, (player_camera(StoredMap(root)) for root in roots)), None)
    is_from_above = from_above or camera is None or _faces_a_wall(camera, context)
    cut = roof_cut(shown, extent, context) if is_from_above else None
    first = StoredMap(roots[0])
    is_baked = first.options.lighting_for(first.path) != "LAMPS"
    _arrange_editors(context, tab)
    areas = [area for window in context.window_manager.windows for area in window.screen.areas]
    for area in (area for area in areas if area.type == "VIEW_3D"):
        if is_from_above:
            look_from_above(extent, cut, area, context)
        else:
            look_through(camera, extent, area, context)
            if is_baked and area.spaces.active.shading.type == "SOLID":
                area.spaces.active.shading.type = "MATERIAL"  # Solid view shows no light map.
    if cut is not None:
        notes.append("Alt+B shows the roof")
    is_maps_camera = camera is not None and camera == scene.camera
    if scene.camera and is_startup_object(scene.camera):
        add_overview(scene, cut)
        is_maps_camera = True
        notes.append("There is no player start: added a camera and a sun named Overview")
    if is_maps_camera and (hidden := list(_intruding_defaults(context))):
        for each in hidden:
            each.hide_set(True)
            each.hide_render = True
        notes.append(f"Hid the startup {' and '.join(each.name for each in hidden)}")
    return notes


def _faces_a_wall(camera: Any, context: Context) -> bool:
    eye, near = camera.matrix_world.translation, _NEAR * camera.data.display_size
    hits = _seen_by(camera, context)
    far = [
        not hit or is_startup_object(hit.target) or (hit.point - eye).length > near for hit in hits
    ]
    return sum(far) < len(far) / 10


def _intruding_defaults(context: Any) -> Iterator[Object]:
    """Yield the default cube if the camera sees it, and the default light if it lights the view."""
    context.view_layer.update()
    scene = context.scene
    eye, nearest = scene.camera.matrix_world.translation, scene.camera.data.clip_start

    def shows(cube: Object, point: Vector) -> bool:
        x, y, depth = world_to_camera_view(scene, scene.camera, point)[:]
        if not (0 <= x <= 1 and 0 <= y <= 1 and depth > nearest):
            return False
        hit = _cast(eye.lerp(point, nearest / depth), point, context)
        return bool(hit and hit.target == cube)

    def shines_on(lamp: Vector, seen: _Hit) -> bool:
        is_in_front = seen.normal.dot(lamp - seen.point) * seen.normal.dot(eye - seen.point) > 0
        hit = _cast(lamp, seen.point, context) if is_in_front else None
        return bool(hit and (hit.point - seen.point).length < 0.01)

    for each in [o for o in scene.objects if is_startup_object(o) and o.visible_get()]:
        if each.type == "MESH":
            if any(shows(each, Vector(at)) for at in product((-0.99, 0, 0.99), repeat=3)):
                yield each
        elif each.type == "LIGHT" and any(
            hit and shines_on(each.location, hit) for hit in _seen_by(scene.camera, context)
        ):
            yield each


def _seen_by(camera: Any, context: Any) -> Iterator[_Hit | None]:
    """Cast a grid of rays through a camera's frame, and yield what each one hits."""
    matrix = camera.matrix_world
    a, b, c, d = (matrix @ corner for corner in camera.data.view_frame(scene=context.scene))
    for u, v in product(_ACROSS, repeat=2):
        toward = a.lerp(b, u).lerp(d.lerp(c, u), v)
        # Start at the near clipping plane, by which the Overview camera cuts off the roof.
        depth = -(matrix.inverted() @ toward).z
        start = matrix.translation.lerp(toward, camera.data.clip_start / depth)
        yield _cast(start, start + toward - matrix.translation, context)


def _cast(start: Vector, toward: Vector, context: Any) -> _Hit | None:
    direction, depsgraph = (toward - start).normalized(), context.evaluated_depsgraph_get()
    is_hit, point, normal, _, target, _ = context.scene.ray_cast(depsgraph, start, direction)
    return _Hit(target, point, normal) if is_hit else None
