"""Writes edits to entities' keys and positions, and reports the edits that a .map cannot hold."""

from collections.abc import Mapping, Set

from bpy.types import Material, Object

from ...core.editors import trenchbroom
from ...core.games.entities import PATH_CLASSES
from ...core.identity import Part
from ...core.reload.baseline import is_near
from ...core.reload.snapshot import MATERIALS, UVS
from ...core.writing.context import with_exact_keys, with_keys
from ..importer.objects import entity_keys
from ..materials.edits import is_unedited
from ..materials.light_maps import LIGHTMAP
from ..reload.scene_reader import MapObject
from ..stored import IDENTITY
from .draft import Draft
from .map_objects import MapObjects
from .mesh_reader import BrushObject
from .object_data import LIGHT_SETTINGS, key_changes, point_pairs
from .placements import is_move_written


def write_entities(members: MapObjects, draft: Draft) -> set[int]:
    """Write edited keys, and moved or deleted point entities.

    Returns the layers and groups without brushes whose empty the user has deleted.
    """
    emptied = set()
    for index, found in members.of_entity.items():
        if index is None:
            continue
        _write_keys(index, found, draft)
        if any(members.primitives_of(each.record) or each.record.has_brushes for each in found):
            continue
        if not draft.game_map.layers.is_world[index]:
            _write_point(index, found, draft)
        elif found[0].target is None:
            emptied.add(index)
    _skip_removed_corners(draft)
    return emptied


def _skip_removed_corners(draft: Draft) -> None:
    """Make whatever targeted a deleted path corner target the next one."""
    editor, entities = draft.editor, draft.game_map.entities
    corners = {i: e for i, e in enumerate(entities) if e.classname in PATH_CLASSES and e.link_name}
    # The name of each deleted corner, with the name that it targeted.
    skipped = {e.link_name: e.get("target") for i, e in corners.items() if i in editor.removed}
    for index in corners.keys() - editor.removed:
        skipped.pop(corners[index].link_name, None)
    if not skipped:
        return
    for index in range(len(entities)):
        name = first = draft.entity(index).get("target")
        for _ in skipped:  # The deleted corners may form a loop, so limit the number of steps.
            name = skipped.get(name, name)
        if name != first:
            target = name if name and name not in skipped else None
            editor.pairs[index] = with_keys(editor.pairs[index], {"target": target})


def _write_keys(index: int, members: list[MapObject], draft: Draft) -> None:
    entity = draft.source.entities[index]
    for _, target, edits in members:
        if not (edits and edits.keys):
            continue
        changes = key_changes(target, edits.keys, entity_keys().properties(entity.pairs), draft)
        for key in [key for key in changes if key.strip().lower() == "classname"]:
            wanted = (changes[key] or "").strip().lower()
            if not wanted or (wanted == "worldspawn") != (entity.classname == "worldspawn"):
                message = 'keeps its "classname": each entity needs one, and a map has one world'
                draft.note(target, message)
                del changes[key]
        if changes and draft.source.is_clipboard and index == len(draft.source.entities) - 1:
            draft.note(target, "has keys, but its brushes stand outside any entity")
        elif changes:
            draft.editor.pairs[index] = with_exact_keys(draft.editor.pairs[index], changes)
    if not entity.get("model"):
        return
    # In Doom 3, a brush entity's `model` key repeats its name, so a rename must change both keys.
    old, new = draft.game_map.entities[index], draft.entity(index)
    if new.link_name and old.link_name == old.get("model") == new.get("model"):
        draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], {"model": new.link_name})


def _write_point(index: int, members: list[MapObject], draft: Draft) -> None:
    points = (m for m in members if m.record.state.role.part in (Part.LIGHT, Part.EMPTY))
    _, target, edits = next(points, members[0])
    if edits is None:
        draft.editor.removed.add(index)
    elif not edits.state.is_animated:
        pairs = draft.editor.pairs[index]
        draft.editor.pairs[index] = point_pairs(target, edits.state.matrix, pairs, edits, draft)


def remove_emptied(emptied: Set[int], draft: Draft) -> None:
    """Remove emptied entities, except the world and any layer or group that has members."""
    editor, entities = draft.editor, draft.game_map.entities
    waiting = {i for i in emptied if not editor.texts_of(i)}
    waiting = {i for i in waiting if entities[i].classname != "worldspawn"}
    while waiting := waiting - editor.removed:
        left = (pairs for index, pairs in enumerate(editor.pairs) if index not in editor.removed)
        used = {value for pairs in left for key, value in pairs if key in trenchbroom.PARENT_KEYS}
        free = {i for i in waiting if entities[i].get(trenchbroom.ID_KEY) not in used - {""}}
        if not free:
            return
        editor.removed |= free


def note_unwritten(
    members: MapObjects, holders: Mapping[Object, BrushObject], draft: Draft
) -> None:
    """Report the edits to imported objects and materials that a map cannot hold."""
    materials = set[Material | None]()
    for index, found in members.of_entity.items():
        if index in draft.editor.removed:
            continue
        for member in found:
            record, target, edits = member
            is_placed = index is not None and is_move_written(member)
            if record.number in members.rewritten and not edits:
                continue
            if edits is None and not is_placed:
                draft.context.note(record.name, "is deleted, but the map still generates it")
            elif edits and not record.has_own_geometry:
                materials.update(slot.material for slot in target.material_slots)
                # A layer or a group without brushes has no position to write.
                if is_placed and not record.state.shape and target not in holders:
                    is_placed = not members.is_container(record)
                is_placed = is_placed or record.number in members.rewritten
                if lost := _unwritten(member, holders.get(target), draft, is_placed=is_placed):
                    draft.note(target, f"has edits that a map cannot hold: {', '.join(lost)}")
    for material in materials:
        if material and material.get(IDENTITY) and not is_unedited(material):
            draft.note(material, "is a material that has been edited, but a map has only its name")


def _unwritten(
    member: MapObject, holder: BrushObject | None, draft: Draft, *, is_placed: bool
) -> list[str]:
    """Name an object's unwritten edits. `is_placed` means that the map holds its position."""
    record, target, edits = member
    assert edits
    state = edits.state
    is_prop = target.type == "MESH" and not record.state.shape
    has_followed = target in draft.placed or draft.is_moved_with_level(edits)
    is_moved = not (state.is_animated or has_followed or is_near(state.matrix, edits.rest))
    has_modifiers = any(each.show_viewport or each.show_render for each in target.modifiers)
    has_written_modifiers = holder and holder.shape and holder.shape.refill.has_modifiers
    found = {
        "its name": edits.is_renamed,
        "modifiers": has_modifiers and not has_written_modifiers,
        "keyframes or constraints": state.is_animated and target not in draft.rides,
        "its place or shape": not is_placed and (edits.is_reshaped or is_moved),
        "its model": edits.has_other_model and not is_prop and not edits.keys,
    }
    lost = [name for name, is_edited in found.items() if is_edited]
    handled = list(LIGHT_SETTINGS) if is_placed else []
    if edits.keys:  # The Entity panel has made these follow the keys.
        handled += [*record.state.settings, "display_type"]
    if target in draft.offsets:
        handled.append("delta_location")
    if not is_prop:
        lost += [name for name in edits.settings if name not in handled]
    if record.has_brushes:
        painted = (each for each in edits.painted if each not in (MATERIALS, UVS))
        lost += [each.name for each in painted if each.name != LIGHTMAP]
    if lost or not state.has_other_settings:
        return lost
    # Blender changes other settings as a side effect of these edits, so do not report them.
    has_side_effects = (
        "type" in edits.settings
        or (edits.keys and (target.type == "LIGHT" or "classname" in edits.keys))
        or state.parent_matrix is not None
        or is_prop
        or state.has_modifiers
        or state.is_animated
        or edits.is_reshaped
    )
    return [] if has_side_effects else ["its settings"]
