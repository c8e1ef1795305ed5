"""Names the edits to a map's objects that a .map cannot hold."""

from typing import Any

from ...core.reload.merging import is_same
from ..importer.keyframes import has_own_keyframes
from ..importer.meshes import UV_MAP
from ..importer.models import model_of
from ..importer.settings import has_value, owner_of
from ..materials.edits import is_as_made
from ..reload.layers import MATERIALS, Palette
from ..reload.untouched import UntouchedObjects
from ..reload.user_layers import user_layers
from ..removal import remove_blocks
from ..stored import IDENTITY
from .draft import Draft
from .members import MapMembers, Member
from .points import LIGHT_SETTINGS
from .reading import OWN

# The kinds of object whose place is written.
_PLACED = ("light", "empty", "path")


def note_unwritten(members: MapMembers, draft: Draft, depsgraph: Any) -> None:
    untouched, materials = UntouchedObjects(), set[Any]()
    try:
        for index, found in members.of_entity.items():
            for member in found if index not in draft.editor.removed else ():
                is_placed = index is not None and (member.has_brushes or member.kind in _PLACED)
                if member.target is None and not is_placed:
                    draft.context.note(member.record.name, "is deleted, but comes from what stays")
                elif member.target and not member.record.written.startswith(OWN):
                    edits = _edits(member, is_placed, members, untouched, depsgraph)
                    materials.update(slot.material for slot in member.target.material_slots)
                    if edits:
                        draft.note(
                            member.target, f"has edits that a map cannot hold: {', '.join(edits)}"
                        )
    finally:
        remove_blocks(untouched.made)
    for material in (
        each for each in materials if each and IDENTITY in each and not is_as_made(each)
    ):
        draft.note(material, "is a material that has been edited, but a map has only its name")


def _edits(
    member: Member,
    is_placed: bool,
    members: MapMembers,
    untouched: UntouchedObjects,
    depsgraph: Any,
) -> list[str]:
    record, target = member
    state, move = record.state, members.move_of(member, depsgraph)
    is_written = is_placed and (
        bool(state.shape) or state.pairs is None or not members.is_container(record)
    )
    settings = {k: v for k, v in state.settings.items() if not (is_placed and k in LIGHT_SETTINGS)}
    found = {
        "its name": not is_same(target.name, record.name),
        "modifiers": bool(target.modifiers),
        "keyframes or constraints": has_own_keyframes(target),
        "its place or shape": not is_written and (move.is_reshaped or not move.is_still),
        "its model": model_of(target) != state.model,
        **{
            name: not has_value(owner_of(target, name), name, value)
            for name, value in settings.items()
        },
    }
    if member.has_brushes and record.sources and not move.is_reshaped:
        layers = user_layers(target, record, Palette())
        found |= {
            layer.name: True for layer in layers if layer != MATERIALS and layer.name != UV_MAP
        }
    edits = [name for name, is_edited in found.items() if is_edited]
    is_retyped = target.type == "LIGHT" and target.data.type != state.settings.get("type")
    if not (edits or is_retyped or target.parent) and untouched.has_other_settings(target, record):
        return ["its settings"]
    return edits
