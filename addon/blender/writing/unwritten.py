"""Notes on the edits that a map cannot hold."""

from bpy.types import Material

from ...core.identity import Part
from ...core.reload.diff import ObjectEdits
from ...core.reload.snapshot import MATERIALS, UVS
from ..materials.edits import is_as_made
from ..stored import IDENTITY
from .draft import Draft
from .map_objects import MapObjects
from .points import LIGHT_SETTINGS

# Apart from meshes of brushes, these are the objects whose moves are written.
_PLACED = (Part.LIGHT, Part.EMPTY, Part.PATH)


def note_unwritten(members: MapObjects, draft: Draft) -> None:
    materials = set[Material | None]()
    for index, found in members.of_entity.items():
        for record, target, edits in found if index not in draft.editor.removed else ():
            can_move = record.has_brushes or record.state.role.part in _PLACED
            is_placed = index is not None and can_move
            if edits is None and not is_placed:
                draft.context.note(record.name, "is deleted, but the map still generates it")
            elif edits and not record.has_own_geometry:
                materials.update(slot.material for slot in target.material_slots)
                if lost := _unwritten(edits, is_placed, members):
                    draft.note(target, f"has edits that a map cannot hold: {', '.join(lost)}")
    for material in materials:
        if material and material.get(IDENTITY) and not is_as_made(material):
            draft.note(material, "is a material that has been edited, but a map has only its name")


def _unwritten(edits: ObjectEdits, is_placed: bool, members: MapObjects) -> list[str]:
    record, state, move = edits.record, edits.state, members.move_of(edits)
    is_written = is_placed and bool(record.state.shape or not members.is_container(record))
    found = {
        "its name": edits.is_renamed,
        "modifiers": state.has_modifiers,
        "keyframes or constraints": state.is_animated,
        "its place or shape": not is_written and (move.is_reshaped or not move.is_still),
        "its model": edits.has_other_model,
    }
    lost = [name for name, is_edited in found.items() if is_edited]
    lost += [name for name in edits.settings if not (is_placed and name in LIGHT_SETTINGS)]
    if record.has_brushes:
        lost += [layer.name for layer in edits.painted if layer not in (MATERIALS, UVS)]
    # A new lamp type or a parent changes other settings too, which are not worth a note.
    is_explained = lost or "type" in edits.settings or state.parent_matrix is not None
    return ["its settings"] if state.has_other_settings and not is_explained else lost
