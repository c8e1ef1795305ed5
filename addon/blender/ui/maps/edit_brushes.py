"""The Edit Brushes operator, and the handlers that finish it when the user leaves Edit Mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Context

from ....core.problems import BrushworkError, explain, printable
from ...stored import maps_in, showing_whole_brushes

# True while `_before_update` must do nothing: during an undo, or while this module swaps meshes.
_is_paused = False
# False once no object is in Edit Brushes, so that depsgraph updates need not search for one.
_may_be_editing = True


class EditBrushes(bpy.types.Operator):
    """Enter Edit Mode on the selected meshes' whole brushes, with their buried and tool faces"""

    bl_idname = "object.edit_brushes"
    bl_label = "Edit Brushes"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select a mesh of an imported map")
        return any(each.type == "MESH" for each in context.selected_objects or ())

    def execute(self, context: Any) -> Any:
        from ...writing.brush_editing import show_whole_brushes

        finish_editing(self)
        selected = {each for each in context.selected_objects if each.type == "MESH"}
        shown = []
        with _paused():
            try:
                for stored in maps_in(context.scene):
                    if own := selected.intersection(stored.root.all_objects):
                        objects, notes = show_whole_brushes(stored, own)
                        shown += objects
                        for note in notes:
                            self.report({"WARNING"}, printable(note))
            except (BrushworkError, OSError) as error:
                self.report({"ERROR"}, explain(error))
                return {"CANCELLED"}
            if not shown:
                self.report({"ERROR"}, "No selected mesh has brushes of an imported map")
                return {"CANCELLED"}
            _enter_edit_mode(shown)
        return {"FINISHED"}


def finish_editing(operator: bpy.types.Operator) -> None:
    """Leave Edit Brushes if it is active. Operators call this before they read the scene."""
    if showing_whole_brushes():
        for note in _leave():
            operator.report({"WARNING"}, printable(note))


def _leave() -> list[str]:
    from ...writing.brush_editing import leave_edit_brushes

    with _paused():
        return leave_edit_brushes()


def _enter_edit_mode(objects: list[bpy.types.Object]) -> None:
    layer: Any = bpy.context.view_layer
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in {*layer.objects.selected, *objects}:
        each.select_set(each in objects)
    if layer.objects.active not in objects:
        layer.objects.active = objects[0]
    bpy.ops.object.mode_set(mode="EDIT")


@contextmanager
def _paused() -> Iterator[None]:
    global _is_paused, _may_be_editing
    _is_paused = True
    try:
        yield
    finally:
        _is_paused, _may_be_editing = False, True


def _before_update(*_: object) -> None:
    """Finish Edit Brushes once its objects are back in Object Mode."""
    global _may_be_editing
    if _is_paused or not _may_be_editing or bpy.context.mode != "OBJECT":
        return
    if not showing_whole_brushes():
        _may_be_editing = False
        return
    notes = [printable(note) for note in _leave()]
    if bpy.app.background:
        print("".join(f"Warning: {note}\n" for note in notes), end="")
        return
    # Blender made its undo step before this handler ran, so the result needs a step of its own.
    bpy.ops.ed.undo_push(message="Rebuild Brushes")
    if notes:
        _show_notes(notes)


def _show_notes(notes: list[str]) -> None:
    def draw(menu: Any, _: Any) -> None:
        for note in notes:
            menu.layout.label(text=note, translate=False)

    manager: Any = bpy.context.window_manager
    manager.popup_menu(draw, title="Edit Brushes", icon="ERROR")


def _before_undo(*_: object) -> None:
    global _is_paused
    _is_paused = True


def _after_undo(*_: object) -> None:
    """Re-enter Edit Mode if an undo has gone back into Edit Brushes.

    Otherwise `_before_update` would finish Edit Brushes again, and so redo the undone edit.
    """
    with _paused():
        layer: Any = bpy.context.view_layer
        in_layer = (each for each in showing_whole_brushes() if each.name in layer.objects)
        objects = [each for each in in_layer if each.visible_get()]
        if objects and bpy.context.mode == "OBJECT":
            _enter_edit_mode(objects)


def _after_loading(*_: object) -> None:
    global _is_paused, _may_be_editing
    _is_paused, _may_be_editing = False, True


HANDLERS = {
    "depsgraph_update_pre": _before_update,
    "undo_pre": _before_undo,
    "redo_pre": _before_undo,
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "load_post": _after_loading,
}
