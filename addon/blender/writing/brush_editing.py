"""Edit Brushes: Blender's own Edit Mode, on a mesh that shows an object's brushes whole.

On entering, the object's mesh is swapped for one with a closed island for each brush. On leaving,
the changes go into an edited copy of the map's text, and the scene is reloaded from that copy. The
file is not touched until Write Back. All the state is in the .blend, so it survives undo and saving.
"""

import json
from collections.abc import Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.arrays import Floats
from ...core.geometry.rotations import transformed
from ...core.level.amendment import amended_level
from ...core.level.brushes.whole import whole_faces
from ...core.level.pipeline import with_leak
from ...core.problems import BrushworkError, explain
from ...core.progress import garbage_collector_paused
from ...core.reload.baseline import Baseline
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.snapshot import UVS
from ...core.writing.linked_groups import LinkedGroupWriter
from ..assets import AssetLinks
from ..importer.collections import MapCollections
from ..importer.materials import LevelMaterials
from ..importer.meshes import read_side_ids, write_arrays
from ..map_import import load, reload_written, shows_leak
from ..materials.edits import is_unedited
from ..materials.library import remove_materials
from ..reload.mesh_layers import list_layers, mesh_of
from ..reload.migration import read_manifest
from ..reload.object_update import set_copy_aside
from ..reload.scene_reader import Depth
from ..rna import read_array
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
from .mesh_reader import BrushObject, Imported, MeshReader
from .written_map import WrittenMap

# A hole is flat if its depth is less than this fraction of its perimeter.
_FLAT = 1e-4
# What the whole brushes were last made from, by `_state_of` their map. It only saves time.
_drafts: dict[tuple[object, ...], tuple[Manifest, Draft]] = {}


@garbage_collector_paused()
def show_whole_brushes(stored: StoredMap, chosen: set[Object]) -> tuple[list[Object], list[str]]:
    """Swap in the whole brushes of those objects that have brushes of this map.

    Returns the objects to put into Edit Mode, and notes for the user. A mesh that the user has
    modelled is whole already, and is edited as it is.
    """
    manifest, draft = open_draft(stored)
    notes = []
    members = _compared(stored, manifest, draft, chosen)
    imported = [
        each.edits for each in members.all() if each.edits and not each.record.has_own_geometry
    ]
    is_borrowed = (read_side_ids(mesh_of(each))[1].any() for each in chosen - members.objects)
    if any(each.is_reshaped for each in imported) or any(is_borrowed):
        notes = _take_in_mesh_edits(stored, manifest, draft)
        manifest, draft = open_draft(stored)
        members = _compared(stored, manifest, draft, chosen)

    shown, wholes, own = set[tuple[int, ...]](), {}, list(chosen - members.objects)
    for record, target, edits in members.all():
        if not (edits and record.has_brushes and target.type == "MESH"):
            continue
        if record.has_own_geometry:
            own.append(target)
        elif (primitives := tuple(members.primitives_of(record))) not in shown:
            shown.add(primitives)
            wholes[target] = record, edits.rest, _whole_faces(primitives, draft)
    if wholes:
        assert draft.level
        types = {index for *_, faces in wholes.values() for index in faces.face_slots.tolist()}
        materials = LevelMaterials(draft.level, AssetLinks(), stored.token, types)
        stored.store_edited_text(EditedText(draft.file_data, draft.source.data))
        for target, (record, rest, faces) in wholes.items():
            _swap_in(target, record, rest, faces, materials, draft)
        _drafts.clear()
        _drafts[_state_of(stored)] = manifest, draft
    return [*wholes, *own], notes


def leave_edit_brushes() -> list[str]:
    """Enter Object Mode, and finish Edit Brushes if it is on. Returns notes for the user."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    notes = []
    for stored in maps_among(bpy.data.collections):
        if targets := [
            each for each in showing_whole_brushes() if _state(each)["token"] == stored.token
        ]:
            notes += _leave(stored, targets)
    for target in showing_whole_brushes():
        # Its map is gone, so the whole brushes are all that it has now.
        del mesh_of(target)[WHOLE_BRUSHES]
    return notes


def _compared(
    stored: StoredMap, manifest: Manifest, draft: Draft, objects: set[Object]
) -> MapObjects:
    tags = {which for token, which in map(read_tag, objects) if token == stored.token}
    records = (each for each in manifest.records if each.has_brushes and not each.is_aside)
    return MapObjects(
        stored, manifest, draft, {r.number: Depth.SHAPE for r in records if str(r.number) in tags}
    )


def _take_in_mesh_edits(stored: StoredMap, manifest: Manifest, draft: Draft) -> list[str]:
    """Put the shapes of edited, joined and duplicated meshes into the map's edited text."""
    parents = read_outline(stored).parents
    members = _compared(stored, manifest, draft, set(parents))
    reader, additions = MeshReader(members, draft, None), AdditionWriter(members, draft, parents)
    holders = reader.read(
        e for e, pairs in parents.items() if pairs is not None and e not in members.objects
    )
    brushes = BrushWriter(members, reader, draft, None)
    brushes.write(holders, additions.pairs_for)
    copied = [target for target, refill in draft.refills.items() if refill.keeps_copy]
    _reload(stored, manifest, members, draft, brushes.emptied, copied)
    return draft.notes()


def _whole_faces(primitives: Sequence[int], draft: Draft) -> Imported:
    """Return the faces of whole brushes. Their `face_slots` index the level's surface types."""
    assert draft.level
    brushes = draft.level.source.brushes
    assert brushes
    rows = np.array(primitives, np.int64)
    surface, uvs = whole_faces(draft.game_map, brushes.hulls, draft.primitives.mappings, rows)
    return Imported(
        surface, uvs, (), brushes.surface_types[surface.sources], brushes.ids_of(surface.sources)
    )


def _swap_in(
    target: Object,
    record: ObjectRecord,
    rest: Floats,
    faces: Imported,
    materials: LevelMaterials,
    draft: Draft,
) -> None:
    types, face_slots = np.unique(faces.face_slots, return_inverse=True)
    slots = materials.slots(types.tolist())
    mesh = materials.new_mesh(f"{target.name} brushes", slots)
    vertices = transformed(np.linalg.inv(draft.to_map @ rest), faces.surface.vertices)
    indices = faces.surface.corners, faces.surface.starts[:-1], face_slots
    corners, starts, places = (each.astype(np.int32) for each in indices)
    is_smooth = np.zeros(len(starts), np.bool_)
    arrays = Baseline(
        vertices.astype(np.float32),
        corners,
        starts,
        places,
        is_smooth,
        faces.uvs.astype(np.float32),
    )
    write_arrays(mesh, arrays, faces.ids)
    mesh.update(calc_edges=True)
    for name in [each.name for each in mesh.attributes if each.name.startswith(".select_")]:
        mesh.attributes.remove(mesh.attributes[name])
    links = [slot.material if slot.link == "OBJECT" else None for slot in target.material_slots]
    mesh[WHOLE_BRUSHES] = {
        "mesh": target.data,
        "token": read_tag(target)[0],
        "number": record.number,
        "rest": rest.ravel().tolist(),
        "slots": json.dumps(slots).encode(),
        "linked": {str(index): each for index, each in enumerate(links) if each},
    }
    for slot in target.material_slots:
        slot.link = "DATA"
    target.data = mesh


def _state_of(stored: StoredMap) -> tuple[object, ...]:
    return stored.token, stored.values["digest"], stored.values["record"]


def _state(target: Object) -> dict[str, Any]:
    state: dict[str, Any] = mesh_of(target)[WHOLE_BRUSHES].to_dict()
    return state


@garbage_collector_paused()
def _leave(stored: StoredMap, targets: list[Object]) -> list[str]:
    """Write the whole brushes into the edited text, and give the objects their own meshes back."""
    states = {each: _state(each) for each in targets}
    try:
        manifest, draft = _drafts.pop(_state_of(stored), None) or open_draft(stored)
    except (BrushworkError, OSError) as error:
        _swap_out(stored, read_manifest(stored), states, dict.fromkeys(targets, True))
        return [f"The edited brushes are in Set Aside, since {explain(error)}"]
    members = MapObjects(stored, manifest, draft, {})
    reader, holders, is_lossy = MeshReader(members, draft, None), {}, {}
    for target, state in states.items():
        record, rest = members.records[state["number"]], np.reshape(state["rest"], (4, 4))
        primitives = members.primitives_of(record)
        faces, slots = (
            _whole_faces(primitives, draft),
            tuple(map(tuple, json.loads(state["slots"]))),
        )
        faces = faces._replace(
            slots=slots, face_slots=np.unique(faces.face_slots, return_inverse=True)[1]
        )
        _fill_flat_holes(mesh_of(target))
        shape = reader.read_whole(target, record, rest, faces)
        holders[members.leader_of(record).target or target] = BrushObject(
            target, record, False, rest, rest, shape
        )
        is_lossy[target] = bool(shape.refusals) or any(each != UVS for each in list_layers(target))
        if is_lossy[target]:
            draft.note(target, "has edits that brushes cannot hold, so a copy is in Set Aside")
    brushes = BrushWriter(members, reader, draft, None)
    brushes.write(holders, lambda _: ())
    # The objects get their old meshes back, so this is a reload like any other.
    draft.refills.clear()
    draft.kept.clear()
    spare = {slot.material for each in targets for slot in each.material_slots}
    _swap_out(stored, manifest, states, is_lossy)
    _reload(stored, manifest, members, draft, brushes.emptied, ())
    unused = (each for each in bpy.data.materials if each in spare and not each.users)
    remove_materials([each for each in unused if each.get(IDENTITY) and is_unedited(each)])
    return draft.notes()


def _fill_flat_holes(mesh: Mesh) -> None:
    """Close the brushes that have been cut open, as by Bisect without Fill. Patches stay open."""
    corner_edges = read_array(mesh.loops, "edge_index", dtype=np.int32)
    is_brush = (
        read_side_ids(mesh)[0].repeat(read_array(mesh.polygons, "loop_total", dtype=np.int32)) >= 0
    )
    if not len(rim := np.flatnonzero(np.bincount(corner_edges[is_brush]) == 1)):
        return
    edited = bmesh.new()
    edited.from_mesh(mesh)
    edited.edges.ensure_lookup_table()
    for face in bmesh.ops.holes_fill(edited, edges=[edited.edges[each] for each in rim.tolist()])[
        "faces"
    ]:
        face.normal_update()
        heights = [face.normal.dot(each.co) for each in face.verts]
        if np.ptp(heights) > _FLAT * face.calc_perimeter():
            edited.faces.remove(face)
    edited.to_mesh(mesh)
    edited.free()


def _swap_out(
    stored: StoredMap,
    manifest: Manifest,
    states: dict[Object, dict[str, Any]],
    keeps_copy: dict[Object, bool],
) -> None:
    """Give the objects their own meshes back."""
    for target, state in states.items():
        whole = mesh_of(target)
        del whole[WHOLE_BRUSHES]
        if keeps_copy[target]:
            found = {
                path: blocks[0] for path, blocks in stored.tagged(bpy.data.collections).items()
            }
            collections = MapCollections(stored, manifest.collections, found)
            set_copy_aside(target, collections)
            manifest.collections = collections.finish(removes_empty=False)
            stored.store_manifest(manifest)
        target.data = state["mesh"]
        for index, material in state["linked"].items():
            target.material_slots[int(index)].link = "OBJECT"
            target.material_slots[int(index)].material = material
        if not whole.users:
            bpy.data.meshes.remove(whole)


def _reload(
    stored: StoredMap,
    manifest: Manifest,
    members: MapObjects,
    draft: Draft,
    emptied: set[int],
    copied: Sequence[Object],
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
        reload_written(stored, manifest, level, matcher, text, copied, changed)
    if text.edited == text.unedited:
        stored.store_edited_text(None)
