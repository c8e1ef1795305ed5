"""The sidebar's panel of imported maps."""

from collections.abc import Sequence
from typing import Any

import bpy

from ....core.problems import Problem
from ...stored import Conflict, StoredMap, maps_in
from .export_level import draw_export_buttons
from .export_map import ExportBrushMap
from .import_map import ImportBrushMap
from .inspect_face import InspectMapFace, clicked
from .option_properties import draw_options
from .reload_map import ReloadBrushMap, failures
from .settings import SETTINGS
from .text import draw_text, text_width
from .texture_paths import LocateTextures
from .view_problem import ViewMapProblem
from .views import ViewFromAbove, ViewFromPlayer

PROBLEMS_IN_PANEL, CONFLICTS_IN_PANEL = 30, 20
VIEW_DISTANCE = 256  # From a problem, in map units.


class VIEW3D_PT_brush_maps(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Maps"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        maps = maps_in(context.scene)
        if not maps:
            layout.operator(ImportBrushMap.bl_idname, icon="IMPORT")
            return
        width = text_width(context)
        layout.operator(InspectMapFace.bl_idname, icon="EYEDROPPER")
        for face in clicked:
            _draw_face(layout.box().column(align=True), face, width)
        if len(maps) > 1:
            layout.operator(ReloadBrushMap.bl_idname, text="Reload All", icon="FILE_REFRESH")
        for stored in maps:
            header, body = layout.panel(f"brushwork_map_{stored.root.name}")
            header.label(text=stored.root.name, icon="OUTLINER_COLLECTION", translate=False)
            if body:
                _draw_map(body, stored, width)


def _draw_map(layout: Any, stored: StoredMap, width: int) -> None:
    if not stored.is_readable:
        draw_text(layout, "A newer Brushwork imported this map", width, icon="ERROR")
        return
    name, settings = stored.root.name, getattr(stored.root, SETTINGS)
    row = layout.row(align=True)
    row.operator(ViewFromPlayer.bl_idname, icon="VIEW_CAMERA").collection = name
    row.operator(ViewFromAbove.bl_idname, icon="AXIS_TOP").collection = name
    row = layout.row(align=True)
    row.operator(ReloadBrushMap.bl_idname, text="Reload", icon="FILE_REFRESH").collection = name
    row = row.row(align=True)
    row.operator_context = "EXEC_DEFAULT"
    write = row.operator(ExportBrushMap.bl_idname, text="Write Back", icon="FILE_TICK")
    write.collection, write.filepath = name, settings.filepath
    draw_export_buttons(layout, "Export for {}", icon="EXPORT")
    layout.prop(settings, "reload_on_save")
    if failure := failures.get(stored.root.session_uid):
        box = layout.box()
        box.alert = True
        draw_text(box, f"Not reloaded: {failure}", width, icon="ERROR")
        layout.prop(settings, "filepath", text="")
    problems, conflicts, _ = stored.report
    if conflicts:
        header, body = layout.panel("brushwork_conflicts")
        header.label(text=f"Conflicts ({conflicts})", icon="ERROR")
        if body:
            _draw_conflicts(body, stored, width)

    def browse(row: Any, text: str = "") -> None:
        row.operator(LocateTextures.bl_idname, text=text, icon="FILE_FOLDER").collection = name

    if stored.values.get("lacks_textures"):
        browse(layout, "Locate Missing Textures")
    header, body = layout.panel("brushwork_options", default_closed=True)
    header.label(text="Options")
    if body:
        body.prop(settings, "filepath", text="")
        draw_options(settings, body, browse)
    if not problems:
        return
    header, body = layout.panel("brushwork_problems")
    header.label(text=f"Problems ({len(problems)})")
    if body:
        for problem in problems[:PROBLEMS_IN_PANEL]:
            _draw_problem(body.row(), problem, settings.scale, width)
        if more := problems[PROBLEMS_IN_PANEL:]:
            body.label(text=f"{len(more)} more in the Text Editor", icon="TEXT")


def _draw_conflicts(layout: Any, stored: StoredMap, width: int) -> None:
    _, count, listed = stored.report
    names = _present_names(stored, listed[:CONFLICTS_IN_PANEL]) if listed else {}
    for conflict in listed[:CONFLICTS_IN_PANEL]:
        name, box = names.get(conflict.number, conflict.name), layout.box().column(align=True)
        box.label(text=name, icon="OBJECT_DATA", translate=False)
        draw_text(box, conflict.aspects.capitalize(), width)
        box.separator()
        _draw_choice(box, stored, name, "Keep Mine", "Take the Map's")
    if len(listed) > CONFLICTS_IN_PANEL:
        layout.label(text=f"{len(listed) - CONFLICTS_IN_PANEL} more", icon="TEXT")
    if count > 1 or not listed:
        _draw_choice(layout, stored, "", "Keep All Mine", "Take All the Map's")


def _present_names(stored: StoredMap, conflicts: Sequence[Conflict]) -> dict[int, str]:
    """Of those objects that have been renamed since."""
    if all(
        conflict.name in bpy.data.objects or conflict.aspects == "deleted" for conflict in conflicts
    ):
        return {}
    return {int(number): found[0].name for number, found in stored.tagged(bpy.data.objects).items()}


def _draw_choice(layout: Any, stored: StoredMap, name: str, keep: str, take: str) -> None:
    row = layout.row(align=True)
    for text, is_mine in ((keep, True), (take, False)):
        choice = row.operator(ReloadBrushMap.bl_idname, text=text)
        choice.collection, choice.object = stored.root.name, name
        choice.keep_mine, choice.prefer_map = is_mine, not is_mine


def _draw_problem(row: Any, problem: Problem, scale: float, width: int) -> None:
    message = f"Line {problem.line}: {problem.message}" if problem.line else problem.message
    if problem.position:
        view = row.operator(ViewMapProblem.bl_idname, text="", icon="VIEWZOOM")
        view.message, view.position = message, problem.position
        view.distance = VIEW_DISTANCE * scale
    else:
        row.label(icon="DOT")
    draw_text(row, message, width)


def _draw_face(column: Any, face: Any, width: int) -> None:
    for label, value in (
        ("File", face.file),
        ("Line", face.line),
        ("Entity", face.entity),
        ("Entity Line", face.entity_line or "gone"),
        ("Brush", "a patch" if face.brush < 0 else face.brush),
        ("Texture", face.texture),
    ):
        row = column.split(factor=0.35)
        row.label(text=label)
        row.label(text=str(value), translate=False)
    if face.is_outdated:
        draw_text(column, "As of an earlier version of the map", width, icon="ERROR")
