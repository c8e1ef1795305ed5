"""What the user sees after an import: in the viewports, in the Outliner, and on pressing F12."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import bpy
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from ....core.level.entities.layers import MAX_NESTING
from ...exporter.render import add_overview
from ...startup_scene import is_startup_object
from ...stored import StoredMap, maps_in
from .framing import extent_of, look_from_above, look_through, roof_cut, shown_objects
from .views import player_camera

# Folds the Outliner and opens the sidebar, once they have been drawn with a new map in them.

# The scene's collection, and each map's.
_OPEN_LEVELS = 2


def arrange_editors(context: Any) -> None:
    """For the scene's first map only. After that, the editors are as the user wants them."""
    if bpy.app.background or not context.screen or len(maps_in(context.scene)) > 1:
        return
    viewports = (area for area in context.screen.areas if area.type == "VIEW_3D")
    if largest := max(viewports, key=lambda area: area.width * area.height, default=None):
        largest.spaces.active.show_region_ui = True
    # Timers run before the redraw of their turn, so the first call only waits for one.
    bpy.app.timers.register(lambda: bpy.app.timers.register(_arrange, first_interval=0.01))


def _arrange() -> None:
    context: Any = bpy.context
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            regions = {region.type: region for region in area.regions}
            if area.type == "OUTLINER" and area.spaces.active.display_mode == "VIEW_LAYER":
                with context.temp_override(window=window, area=area, region=regions["WINDOW"]):
                    for is_open in [False] * (MAX_NESTING + 8) + [True] * _OPEN_LEVELS:
                        bpy.ops.outliner.show_one_level(open=is_open)
            elif area.type == "VIEW_3D" and area.spaces.active.show_region_ui:
                # It has no tabs while it is too small to be drawn.
                with suppress(AttributeError, TypeError):
                    regions["UI"].active_panel_category = "Brushwork"
            area.tag_redraw()


# Where the rays cross a camera's picture, each way, that find what it sees.
_ACROSS = (0.1, 0.3, 0.5, 0.7, 0.9)
# In the camera's display sizes, of 32 map units. A start that sees no further faces a wall.
_NEAR = 4


class _Hit(NamedTuple):
    target: Any
    point: Vector
    normal: Vector


def show_imported(roots: Sequence[Any], context: Any) -> list[str]:
    """Returns what the user should know of it."""
    shown, scene, notes = shown_objects(roots, context), context.scene, []
    if not shown:
        return []
    extent = extent_of(shown)
    camera = next(filter(None, (player_camera(StoredMap(root)) for root in roots)), None)
    is_from_above = camera is None or _faces_a_wall(camera, context)
    cut = roof_cut(shown, extent, context) if is_from_above else None
    is_baked = StoredMap(roots[0]).options.lighting == "LIGHTMAP"
    arrange_editors(context)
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
    is_ours = camera is not None and camera == scene.camera
    if scene.camera and is_startup_object(scene.camera):
        add_overview(scene, cut)
        is_ours = True
        notes.append("It has no player's start: added the camera and sun Overview")
    if is_ours and (hidden := list(_in_the_way(context))):
        for each in hidden:
            each.hide_set(True)
            each.hide_render = True
        notes.append(f"Hid the startup {' and '.join(each.name for each in hidden)}")
    return notes


def _faces_a_wall(camera: Any, context: Any) -> bool:
    eye, near = camera.matrix_world.translation, _NEAR * camera.data.display_size
    hits = _seen_by(camera, context)
    far = [
        not hit or is_startup_object(hit.target) or (hit.point - eye).length > near for hit in hits
    ]
    return sum(far) < len(far) / 10


def _in_the_way(context: Any) -> Iterator[Any]:
    """A new file's cube if the camera sees it, and its light if that shines into the picture."""
    context.view_layer.update()
    scene = context.scene
    eye, nearest = scene.camera.matrix_world.translation, scene.camera.data.clip_start

    def shows(cube: Any, point: Vector) -> bool:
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
    matrix = camera.matrix_world
    a, b, c, d = (matrix @ corner for corner in camera.data.view_frame(scene=context.scene))
    for u, v in product(_ACROSS, repeat=2):
        toward = a.lerp(b, u).lerp(d.lerp(c, u), v)
        # From where its picture starts, which is below the roof in an overview.
        depth = -(matrix.inverted() @ toward).z
        start = matrix.translation.lerp(toward, camera.data.clip_start / depth)
        yield _cast(start, start + toward - matrix.translation, context)


def _cast(start: Vector, toward: Vector, context: Any) -> _Hit | None:
    direction, depsgraph = (toward - start).normalized(), context.evaluated_depsgraph_get()
    is_hit, point, normal, _, target, _ = context.scene.ray_cast(depsgraph, start, direction)
    return _Hit(target, point, normal) if is_hit else None
