"""The Link operator, and the arrows that the viewport draws from each entity to its targets."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Object
from mathutils import Vector

from ....core.problems import BrushworkError, printable
from ...stored import StoredMap, maps_in
from .base import MapTool, redraw_viewports, settings_of

if TYPE_CHECKING:
    from ...entities import EntityLink

_COLOUR, _KILL_COLOUR = (0.3, 1.0, 0.3, 1.0), (1.0, 0.3, 0.25, 1.0)
_LINE_WIDTH = 2  # In pixels, at an interface scale of 1.
_ARROW_LENGTH = 16  # In map units.

# Each map's links, by its collection's `session_uid`. Finding them takes a pass over every object.
_links: dict[int, "list[EntityLink]"] = {}


class LinkEntities(MapTool, bpy.types.Operator):
    """Make the selected entities target the active one, which is the one that you clicked last"""

    bl_idname = "object.link_map_entities"
    bl_label = "Link"
    modes = ("OBJECT",)

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.entities import link

        target = context.active_object
        sources = [each for each in context.selected_objects if each != target]
        if not (target and sources):
            raise BrushworkError("select an entity, and then with Shift the one that it targets")
        name = link(sources, target, stored)
        forget_links()
        redraw_viewports()
        self.report({"INFO"}, printable(f'"{sources[0].name}" targets "{target.name}" as {name}'))


def links_in(stored: StoredMap) -> "list[EntityLink]":
    from ...entities import find_links

    if stored.root.session_uid not in _links:
        _links[stored.root.session_uid] = find_links(stored.root.all_objects)
    return _links[stored.root.session_uid]


def forget_links(*_: object) -> None:
    _links.clear()


def after_update(scene: object, depsgraph: Any) -> None:
    """Forget the links after a change, except in Edit Mode or in the middle of a move."""
    context: Any = bpy.context
    if _links and context.mode == "OBJECT":
        tools = (
            each for window in context.window_manager.windows for each in window.modal_operators
        )
        if not any(each and each.bl_idname.startswith("TRANSFORM_OT") for each in tools):
            forget_links()


def draw_links() -> None:
    context: Any = bpy.context
    shown = settings_of(context).links
    selected = {each.name for each in context.selected_objects if "classname" in each}
    if shown == "NONE" or not (selected or shown == "ALL"):
        return
    if not context.space_data.overlay.show_overlays:
        return
    lines: dict[tuple[float, ...], list[Vector]] = {}
    towards_eye = context.region_data.view_rotation @ Vector((0, 0, 1))
    for stored in (each for each in maps_in(context.scene) if each.is_readable):
        pairs = [(each, name) for each in links_in(stored) for name in each.targets]
        pairs = [(e, n) for e, n in pairs if shown == "ALL" or selected & {e.source, n}]
        objects = dict(stored.root.all_objects.items()) if pairs else {}
        for link, name in pairs:
            if link.source in objects and name in objects:
                ends = _centre(objects[link.source]), _centre(objects[name])
                arrow = _arrow(*ends, towards_eye, _ARROW_LENGTH * stored.options.scale)
                lines.setdefault(_KILL_COLOUR if "kill" in link.key else _COLOUR, []).extend(arrow)
    for colour, points in lines.items():
        _draw_lines(points, colour, context)


def _centre(target: Object) -> Vector:
    box: Any = target.bound_box
    middle = (Vector(box[0]) + Vector(box[6])) / 2 if target.type == "MESH" else Vector()
    return target.matrix_world @ middle


def _arrow(start: Vector, end: Vector, towards_eye: Vector, size: float) -> list[Vector]:
    """Return the ends of three lines: the shaft, and a head at its middle that faces the eye."""
    along = (end - start).normalized() * min(size, (end - start).length / 2)
    across: Any = along.cross(towards_eye)
    tip, aside = (start + end + along) / 2, across / 2
    return [start, end, tip, tip - along + aside, tip, tip - along - aside]


def _draw_lines(points: list[Vector], colour: tuple[float, ...], context: Any) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (context.region.width, context.region.height))
    shader.uniform_float("lineWidth", _LINE_WIDTH * context.preferences.system.ui_scale)
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch: Any = batch_for_shader(shader, "LINES", {"pos": [each[:] for each in points]})
    batch.draw(shader)
    gpu.state.blend_set("NONE")
