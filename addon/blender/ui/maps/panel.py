"""The sidebar's Maps panel."""

import textwrap
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ....core.paths import is_compiled
from ....core.problems import Problem
from ...stored import Conflict, StoredMap, maps_in
from .bake_light import BakeMapLight
from .edit_brushes import EditBrushes
from .export_operators import ExportBrushMap, draw_export_buttons
from .import_map import ImportBrushMap
from .inspect_face import InspectMapFace, clicked
from .reload_map import ReloadBrushMap, failures
from .settings import SETTINGS, draw_options
from .texture_paths import LocateTextures
from .views import ViewFromAbove, ViewFromPlayer, ViewMapProblem

# How many problems and conflicts a panel lists.
_MAX_PROBLEMS, _MAX_CONFLICTS = 30, 20
_VIEW_DISTANCE = 256  # How far from a problem the view is placed, in map units.
_MAX_LINES = 4  # Wrapped text is cut off after this many lines.
# Widths in pixels at a UI scale of 1: an average letter, and the margins plus an icon.
_LETTER_WIDTH, _MARGINS = 6.2, 90


def text_width(context: Any) -> int:
    """Estimate how many letters fit across the sidebar."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGINS
    return max(int(pixels / _LETTER_WIDTH), 10)


def draw_text(layout: UILayout, text: str, width: int, icon: Any = "NONE") -> UILayout:
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(textwrap.wrap(text, width, max_lines=_MAX_LINES)):
        column.label(text=line, icon="NONE" if index else icon, translate=False)
    return column


class VIEW3D_PT_brush_maps(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Brushwork"
    bl_label = "Maps"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        maps = maps_in(context.scene)
        if not maps:
            layout.operator(ImportBrushMap.bl_idname, icon="IMPORT")
            layout.operator("scene.new_brush_map", icon="FILE_NEW")
            return
        width = text_width(context)
        layout.operator(EditBrushes.bl_idname, icon="EDITMODE_HLT")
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


def _draw_map(layout: UILayout, stored: StoredMap, width: int) -> None:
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
    if stored.has_edited_text:
        draw_text(layout, "Edited brushes are not written yet", width, icon="INFO")
    if not is_compiled(stored.path):
        layout.operator(BakeMapLight.bl_idname, icon="LIGHT").collection = name
    draw_export_buttons(layout, "Export for {}", icon="EXPORT")
    layout.prop(settings, "reload_on_save")
    _draw_switches(layout, stored)
    if failure := failures.get(stored.root.session_uid):
        box = layout.box()
        box.alert = True
        draw_text(box, f"Not reloaded: {failure}", width, icon="ERROR")
        layout.prop(settings, "filepath", text="")
    if conflicts := stored.report.conflicts:
        header, body = layout.panel("brushwork_conflicts")
        header.label(text=f"Conflicts ({conflicts})", icon="ERROR")
        if body:
            _draw_conflicts(body, stored, width)

    def browse(row: UILayout, text: str = "") -> None:
        row.operator(LocateTextures.bl_idname, text=text, icon="FILE_FOLDER").collection = name

    if stored.values.get("lacks_textures"):
        browse(layout, "Locate Missing Textures")
    header, body = layout.panel("brushwork_options", default_closed=True)
    header.label(text="Options")
    if body:
        body.prop(settings, "filepath", text="")
        draw_options(settings, body, browse)
    draw_problems(layout, stored, width)


def draw_problems(layout: UILayout, stored: StoredMap, width: int) -> None:
    if not (problems := stored.report.problems):
        return
    header, body = layout.panel("brushwork_problems")
    header.label(text=f"Problems ({len(problems)})")
    if body:
        for problem in problems[:_MAX_PROBLEMS]:
            _draw_problem(body.row(), problem, stored.options.scale, width)
        if more := problems[_MAX_PROBLEMS:]:
            body.label(text=f"{len(more)} more in the Text Editor", icon="TEXT")


def _draw_switches(layout: UILayout, stored: StoredMap) -> None:
    from ...materials.light_maps import find_styles_group
    from ...materials.light_styles import switches_of

    group = find_styles_group(stored.token)
    if group and not group.use_fake_user and (switches := switches_of(group)):
        header, body = layout.panel("brushwork_switches", default_closed=True)
        header.label(text=f"Switched Lights ({len(switches)})")
        for node in switches if body else ():
            body.use_property_split = True  # This adds the button that inserts a keyframe.
            body.prop(node.outputs[0], "default_value", text=node.label, translate=False)


def _draw_conflicts(layout: UILayout, stored: StoredMap, width: int) -> None:
    _, count, listed = stored.report
    names = _current_names(stored, listed[:_MAX_CONFLICTS]) if listed else {}
    for conflict in listed[:_MAX_CONFLICTS]:
        name, box = names.get(conflict.number, conflict.name), layout.box().column(align=True)
        box.label(text=name, icon="OBJECT_DATA", translate=False)
        draw_text(box, conflict.properties.capitalize(), width)
        box.separator()
        _draw_choice(box, stored, name, "Keep Mine", "Take the Map's")
    if len(listed) > _MAX_CONFLICTS:
        layout.label(text=f"{len(listed) - _MAX_CONFLICTS} more", icon="TEXT")
    if count > 1 or not listed:
        _draw_choice(layout, stored, "", "Keep All Mine", "Take All the Map's")


def _current_names(stored: StoredMap, conflicts: Sequence[Conflict]) -> dict[int, str]:
    """Map `Conflict.number` to each object's current name.

    Return an empty dict if none of the objects in `conflicts` has been renamed.
    """
    if all(each.name in bpy.data.objects or each.properties == "deleted" for each in conflicts):
        return {}
    return {int(number): found[0].name for number, found in stored.tagged(bpy.data.objects).items()}


def _draw_choice(layout: UILayout, stored: StoredMap, name: str, keep: str, take: str) -> None:
    row = layout.row(align=True)
    for text, is_mine in ((keep, True), (take, False)):
        choice = row.operator(ReloadBrushMap.bl_idname, text=text)
        choice.collection, choice.object = stored.root.name, name
        choice.keep_mine, choice.prefer_map = is_mine, not is_mine


def _draw_problem(row: UILayout, problem: Problem, scale: float, width: int) -> None:
    message = f"Line {problem.line}: {problem.message}" if problem.line else problem.message
    if problem.position:
        view = row.operator(ViewMapProblem.bl_idname, text="", icon="VIEWZOOM")
        view.message, view.position = message, problem.position
        view.distance = _VIEW_DISTANCE * scale
    else:
        row.label(icon="DOT")
    draw_text(row, message, width)


def _draw_face(column: UILayout, face: Any, width: int) -> None:
    rows = {"File": face.file, "Line": face.line, "Entity": face.entity}
    rows |= {"Entity Line": face.entity_line or "gone"}
    rows |= {"Brush": "a patch" if face.brush < 0 else face.brush}
    if face.is_compiled:
        rows = {"File": face.file, "Face": face.line - 1, "Entity": face.entity}
    for label, value in (*rows.items(), ("Texture", face.texture)):
        row = column.split(factor=0.35)
        row.label(text=label)
        row.label(text=str(value), translate=False)
    if face.is_outdated:
        draw_text(column, "As of an earlier version of the map", width, icon="ERROR")
