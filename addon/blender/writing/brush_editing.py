"""Edit Brushes: Blender's own Edit Mode, on a mesh that shows an object's brushes whole.

On entering, the object's mesh is swapped for one with a closed island for each brush. On leaving,
the changes go into an edited copy of the map's text, and the scene is reloaded from that copy. The
file is not touched until Write Back. All the state is in the .blend, so it survives undo and saving.
"""

import bpy
import numpy as np
from bpy.types import Object

from ...core.level.amendment import amended_level
from ...core.level.pipeline import with_leak
from ...core.problems import BrushworkError, explain
from ...core.progress import garbage_collector_paused
from ...core.reload.manifest import Manifest
from ...core.reload.snapshot import UVS
from ...core.writing.linked_groups import LinkedGroupWriter
from ..assets import AssetLinks
from ..importer.collections import MapCollections
from ..importer.materials import LevelMaterials
from ..importer.meshes import read_side_ids
from ..map_import import load, reload_written, shows_leak
from ..materials.edits import is_unedited
from ..materials.library import remove_materials
from ..reload.mesh_layers import list_layers, mesh_of
from ..reload.migration import read_manifest
from ..reload.object_update import set_copy_aside
from ..reload.paint_transfer import Refill
from ..reload.poses import editor_matrix
from ..reload.scene_reader import Depth, MapObject
from ..stored import (
    IDENTITY,
    WHOLE_BRUSHES,
    EditedText,
    StoredMap,
    maps_among,
    read_tag,
    showing_whole_brushes,
)
from .additions import AdditionWriter
from .brush_writer import BrushWriter
from .draft import Draft, open_draft
from .edit_writer import remove_emptied
from .groups import read_outline
from .map_objects import MapObjects
from .mesh_reader import BrushObject, MeshReader
from .object_data import pairs_of
from .whole_meshes import WholeMesh, faces_of, fill_flat_holes, swap_in, swap_out, whole_mesh_of
from .written_map import WrittenMap

# What the whole brushes were last made from, by `_state_of` their map. It only saves time.
_drafts: dict[tuple[object, ...], tuple[Manifest, Draft]] = {}


@garbage_collector_paused()
def show_whole_brushes(stored: StoredMap, chosen: set[Object]) -> tuple[list[Object], list[str]]:
    """Swap in the whole brushes of those objects that have brushes of this map.

    Returns the objects to put into Edit Mode, and notes for the user. A mesh that the user has
    modelled is whole already, and is edited as it is.
    """
    (manifest, draft), notes = open_draft(stored), []
    members = _compared(stored, manifest, draft, chosen)
    imported = [e.edits for e in members.all() if e.edits and not e.record.has_own_geometry]
    is_borrowed = (read_side_ids(mesh_of(each))[1].any() for each in chosen - members.objects)
    if any(each.is_reshaped for each in imported) or any(is_borrowed):
        notes = _take_in_mesh_edits(stored, manifest, draft)
        manifest, draft = open_draft(stored)
        members = _compared(stored, manifest, draft, chosen)

    # The meshes of an entity's drawn faces and of its tool faces have the same brushes.
    holders, modelled = dict[tuple[int, ...], MapObject](), list(chosen - members.objects)
    for member in (each for each in members.all() if each.edits and each.target.type == "MESH"):
        if member.record.has_own_geometry:
            modelled.append(member.target)
        else:
            holders.setdefault(tuple(members.primitives_of(member.record)), member)
    if holders:
        assert draft.level
        wholes = [faces_of(primitives, draft) for primitives in holders]
        wanted = {each for _, types in wholes for each in types}
        materials = LevelMaterials(draft.level, AssetLinks(), stored.token, wanted)
        stored.store_edited_text(EditedText(draft.file_data, draft.source.data))
        for (_, target, edits), (faces, types) in zip(holders.values(), wholes, strict=True):
            assert edits
            swap_in(target, edits, faces._replace(slots=materials.slots(types)), materials, draft)
        _drafts.clear()
        _drafts[_state_of(stored)] = manifest, draft
    return [*(each.target for each in holders.values()), *modelled], notes


def leave_edit_brushes() -> list[str]:
    """Enter Object Mode, and finish Edit Brushes if it is on. Returns notes for the user."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    notes = []
    for stored in maps_among(bpy.data.collections):
        wholes = {each: whole_mesh_of(each) for each in showing_whole_brushes()}
        if own := {target: each for target, each in wholes.items() if each.token == stored.token}:
            notes += _leave(stored, own)
    for target in showing_whole_brushes():
        # Its map is gone, so the whole brushes are all that it has now.
        mesh_of(target).pop(WHOLE_BRUSHES, None)
    return notes


def _state_of(stored: StoredMap) -> tuple[object, ...]:
    return stored.token, stored.values["digest"], stored.values["record"]


def _compared(
    stored: StoredMap, manifest: Manifest, draft: Draft, objects: set[Object]
) -> MapObjects:
    tags = {which for token, which in map(read_tag, objects) if token == stored.token}
    records = (each for each in manifest.records if each.has_brushes and not each.is_aside)
    depths = {each.number: Depth.SHAPE for each in records if str(each.number) in tags}
    return MapObjects(stored, manifest, draft, depths)


def _take_in_mesh_edits(stored: StoredMap, manifest: Manifest, draft: Draft) -> list[str]:
    """Put the shapes of edited, joined and duplicated meshes into the map's edited text."""
    parents = read_outline(stored).parents
    members = _compared(stored, manifest, draft, set(parents))
    added = [e for e, pairs in parents.items() if pairs is not None and e not in members.objects]
    reader = MeshReader(members, draft, None)
    brushes = BrushWriter(members, reader, draft, None)
    brushes.write(reader.read(added), AdditionWriter(members, draft, parents).pairs_for)
    _reload(stored, manifest, members, draft, brushes.emptied)
    return draft.notes()


@garbage_collector_paused()
def _leave(stored: StoredMap, wholes: dict[Object, WholeMesh]) -> list[str]:
    """Write the whole brushes into the edited text, and give the objects their own meshes back."""
    try:
        cached = _drafts.pop(_state_of(stored), None)
        manifest, draft = cached or open_draft(stored)
    except (BrushworkError, OSError) as error:
        for target in wholes:
            swap_out(target, _copy_aside(target, stored, read_manifest(stored)))
        return [f"The edited brushes are in Set Aside, since {explain(error)}"]
    members = MapObjects(stored, manifest, draft, {})
    reader, holders = MeshReader(members, draft, None), {}
    for target, whole in wholes.items():
        holder = _read(target, whole, members, reader, draft)
        leader = None if holder.is_new else members.leader_of(holder.record).target
        holders[leader or target] = holder
    # Separate makes new objects, which become entities of their own.
    has_new = any(each.is_new for each in holders.values())
    additions = AdditionWriter(members, draft, read_outline(stored).parents) if has_new else None
    brushes = BrushWriter(members, reader, draft, None)
    brushes.write(holders, additions.pairs_for if additions else pairs_of)

    spare = {slot.material for each in wholes for slot in each.material_slots}
    for holder in holders.values():
        target = holder.target
        if holder.is_new:
            del mesh_of(target)[WHOLE_BRUSHES]
            continue
        if is_lossy := _is_lossy(holder):
            draft.note(target, "has edits that brushes cannot hold, so a copy is in Set Aside")
        swap_out(target, _copy_aside(target, stored, manifest) if is_lossy else None)
        # With its old mesh back, the object is updated as in any reload, unless that is reshaped.
        draft.kept.pop(target, None)
        if draft.refills.pop(target, None) and wholes[target].is_reshaped:
            draft.refills[target] = Refill(holder.rest, keeps_copy=True)
            draft.note(target, "now shows the map's brushes. A copy of yours is in Set Aside")
    _reload(stored, manifest, members, draft, brushes.emptied)
    unused = (each for each in bpy.data.materials if each in spare and not each.users)
    remove_materials([each for each in unused if each.get(IDENTITY) and is_unedited(each)])
    return draft.notes()


def _read(
    target: Object, whole: WholeMesh, members: MapObjects, reader: MeshReader, draft: Draft
) -> BrushObject:
    record, is_new = members.records[whole.number], target not in members.objects
    faces = faces_of(members.primitives_of(record), draft)[0]._replace(slots=whole.slots)
    fill_flat_holes(mesh_of(target))
    shape = reader.read_whole(target, record, whole.rest, faces, is_new=is_new)
    return BrushObject(target, record, is_new, whole.rest, editor_matrix(target), shape)


def _is_lossy(holder: BrushObject) -> bool:
    """Whether the whole brushes have edits that would be lost with their mesh."""
    assert holder.shape
    unwritten = holder.shape.refill.keeps_material, holder.shape.refill.keeps_uvs
    has_layers = any(each != UVS for each in list_layers(holder.target))
    return bool(holder.shape.refusals or has_layers or any(map(np.any, unwritten)))


def _copy_aside(target: Object, stored: StoredMap, manifest: Manifest) -> Object:
    found = {path: blocks[0] for path, blocks in stored.tagged(bpy.data.collections).items()}
    collections = MapCollections(stored, manifest.collections, found)
    copy = set_copy_aside(target, collections)
    manifest.collections = collections.finish(removes_empty=False)
    stored.store_manifest(manifest)
    return copy


def _reload(
    stored: StoredMap, manifest: Manifest, members: MapObjects, draft: Draft, emptied: set[int]
) -> None:
    """Store the draft as the map's edited text, and update the scene from it."""
    remove_emptied(emptied, draft)
    LinkedGroupWriter(draft.editor, draft.game_map, draft.context).write()
    data, places = draft.editor.result()
    text = EditedText(draft.file_data, data)
    if data != draft.source.data:
        assert draft.level
        file = None if shows_leak(manifest) or draft.refills else draft.editor.amended_file()
        level, changed = (file and amended_level(draft.level, file)) or (None, None)
        level = level or load(stored.path, draft.options, is_again=True, data=data)
        level = with_leak(level) if shows_leak(manifest) else level
        matcher = WrittenMap(stored, manifest, members, draft, places).match
        reload_written(stored, manifest, level, matcher, text, changed)
    if text.edited == text.unedited:
        stored.store_edited_text(None)
