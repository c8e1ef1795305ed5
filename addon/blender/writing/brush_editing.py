"""Edit Brushes: Blender's own Edit Mode, on a mesh that shows an object's brushes whole.

On entering, the object's mesh is swapped for one with a closed island for each brush. On leaving,
the changes go into an edited copy of the map's text, and the scene is reloaded from that copy. The
file is not touched until Write Back. All state is in the .blend, so it survives undo and saving.
"""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from bpy.types import Object

from ...core.formats.map.records import Pairs
from ...core.level.amendment import amended_level
from ...core.level.pipeline import with_leak
from ...core.problems import BrushworkError, explain
from ...core.progress import garbage_collector_paused, in_background, run
from ...core.reload.manifest import Manifest
from ...core.reload.snapshot import UVS
from ...core.writing.linked_groups import LinkedGroupWriter
from ..assets import AssetLinks
from ..importer.collections import MapCollections
from ..importer.materials import LevelMaterials
from ..importer.meshes import read_side_ids
from ..map_import import load, shows_leak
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
from .brush_writer import REPLACED, BrushWriter
from .draft import Draft, open_draft
from .edit_writer import remove_emptied
from .groups import read_outline
from .map_objects import MapObjects
from .mesh_reader import SHAPES_ONLY, BrushObject, MeshReader
from .object_data import pairs_of
from .scene_bake import reload_and_bake, tools_for
from .whole_meshes import WholeMesh, faces_of, fill_flat_holes, swap_in, swap_out, whole_mesh_of
from .written_map import WrittenMap

# Caches the draft from entering Edit Brushes, so that leaving need not load the map again.
_drafts: dict[tuple[object, ...], tuple[Manifest, Draft]] = {}


@garbage_collector_paused()
def show_whole_brushes(stored: StoredMap, chosen: set[Object]) -> tuple[list[Object], list[str]]:
    """Swap the mesh of each `chosen` object for one of its brushes as they are before CSG.

    Returns the objects to put into Edit Mode, and notes for the user. A mesh that the user made
    from scratch has lost no faces to CSG, so it is edited as it is.
    """
    manifest, draft = open_draft(stored)
    members = _compared(stored, manifest, draft, chosen)
    imported = [each.edits for each in members.all() if not each.record.has_own_geometry]
    is_reshaped = any(edits and edits.is_reshaped for edits in imported)
    added = chosen - members.objects
    notes = []
    if is_reshaped or any(read_side_ids(mesh_of(each))[1].any() for each in added):
        notes = _take_in_mesh_edits(stored, manifest, draft)
        manifest, draft = open_draft(stored)
        members = _compared(stored, manifest, draft, chosen)

    # An entity's meshes of drawn faces and of tool faces have the same brushes, so edit only one.
    holders: dict[tuple[int, ...], MapObject] = {}
    modelled = list(chosen - members.objects)
    for member in members.all():
        if not member.edits or member.target.type != "MESH":
            continue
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
        _drafts[_cache_key(stored)] = manifest, draft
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
        # This object's map has been deleted, so the whole brushes become its ordinary mesh.
        mesh_of(target).pop(WHOLE_BRUSHES, None)
    return notes


def _cache_key(stored: StoredMap) -> tuple[object, ...]:
    return stored.token, stored.values["digest"], stored.values["record"]


def _compared(
    stored: StoredMap, manifest: Manifest, draft: Draft, objects: set[Object]
) -> MapObjects:
    """Return the map's objects, of which only `objects` are checked for changes of shape."""
    tags = {which for token, which in map(read_tag, objects) if token == stored.token}
    records = (each for each in manifest.records if each.has_brushes and not each.is_aside)
    depths = {each.number: Depth.SHAPE for each in records if str(each.number) in tags}
    return MapObjects(stored, manifest, draft, depths)


def _take_in_mesh_edits(stored: StoredMap, manifest: Manifest, draft: Draft) -> list[str]:
    """Put the shapes of edited, joined and duplicated meshes into the map's edited text."""
    parents = read_outline(stored).parents
    members = _compared(stored, manifest, draft, set(parents))
    inside = [each for each, pairs in parents.items() if pairs is not None]
    added = [each for each in inside if each not in members.objects]
    reader = MeshReader(members, draft, SHAPES_ONLY)
    brushes = BrushWriter(members, reader, draft, AdditionWriter(members, draft, parents).pairs_for)
    brushes.write(reader.read(added))
    _reload(stored, manifest, members, draft, brushes.emptied)
    return draft.notes()


@garbage_collector_paused()
def _leave(stored: StoredMap, wholes: dict[Object, WholeMesh]) -> list[str]:
    """Write the whole brushes into the edited text, and give the objects their own meshes back."""
    try:
        cached = _drafts.pop(_cache_key(stored), None)
        manifest, draft = cached or open_draft(stored)
    except (BrushworkError, OSError) as error:
        for target in wholes:
            swap_out(target, _copy_aside(target, stored, read_manifest(stored)))
        return [f"The edited brushes are in Set Aside, since {explain(error)}"]
    members = MapObjects(stored, manifest, draft, {})
    reader = MeshReader(members, draft, SHAPES_ONLY)
    holders = {}
    for target, whole in wholes.items():
        holder = _read(target, whole, members, reader, draft)
        leader = None if holder.is_new else members.leader_of(holder.record).target
        holders[leader or target] = holder
    pairs_for: Callable[[Object], Pairs] = pairs_of
    # Mesh > Separate makes new objects, which become entities of their own.
    if any(each.is_new for each in holders.values()):
        pairs_for = AdditionWriter(members, draft, read_outline(stored).parents).pairs_for
    brushes = BrushWriter(members, reader, draft, pairs_for)
    brushes.write(holders)

    spare = {slot.material for each in wholes for slot in each.material_slots}
    for holder in holders.values():
        if holder.is_new:
            del mesh_of(holder.target)[WHOLE_BRUSHES]
        else:
            _restore_mesh(holder, wholes[holder.target], stored, manifest, draft)
    unused = (each for each in bpy.data.materials if each in spare and not each.users)
    remove_materials([each for each in unused if each.get(IDENTITY) and is_unedited(each)])
    _reload(stored, manifest, members, draft, brushes.emptied)
    return draft.notes()


def _restore_mesh(
    holder: BrushObject, whole: WholeMesh, stored: StoredMap, manifest: Manifest, draft: Draft
) -> None:
    """Give an object back the mesh that it had before Edit Brushes."""
    target, copy = holder.target, None
    if _is_lossy(holder):
        draft.note(target, "has edits that brushes cannot hold, so a copy is in Set Aside")
        copy = _copy_aside(target, stored, manifest)
    swap_out(target, copy)
    # An ordinary reload updates the restored mesh. Only a mesh that the user had reshaped before
    # Edit Brushes has to be replaced.
    draft.kept.pop(target, None)
    if draft.refills.pop(target, None) and whole.is_reshaped:
        draft.refills[target] = Refill(holder.rest, keeps_copy=True)
        draft.note(target, REPLACED)


def _read(
    target: Object, whole: WholeMesh, members: MapObjects, reader: MeshReader, draft: Draft
) -> BrushObject:
    record = members.records[whole.number]
    is_new = target not in members.objects
    faces = faces_of(members.primitives_of(record), draft)[0]._replace(slots=whole.slots)
    fill_flat_holes(mesh_of(target))
    shape = reader.read_whole(target, record, whole.rest, faces, is_new=is_new)
    return BrushObject(target, record, is_new, whole.rest, editor_matrix(target), shape)


def _is_lossy(holder: BrushObject) -> bool:
    """Whether a mesh of whole brushes has edits that the map cannot hold."""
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
        amended = None
        # Updating only the changed meshes is much faster than loading the whole text again.
        if not (shows_leak(manifest) or draft.refills):
            # Swapping meshes makes Blender rebuild its dependency graph, which takes as long as
            # the new geometry does. Blender releases the GIL for it, so the two run side by side.
            assert bpy.context.view_layer
            amend = partial(amended_level, draft.level, data)
            amended = run(in_background(amend, meanwhile=bpy.context.view_layer.update))
        if amended:
            level, changed = amended
        else:
            tools = tools_for(stored)
            level = load(stored.path, draft.options, is_again=True, data=data, tools=tools)
            changed = None
        if shows_leak(manifest):
            level = with_leak(level)
        matcher = WrittenMap(stored, manifest, members, draft, places).match
        reload_and_bake(stored, manifest, level, matcher, text, changed)
    if text.edited == text.unedited:
        stored.store_edited_text(None)
