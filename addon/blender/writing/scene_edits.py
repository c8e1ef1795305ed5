"""The steps of Write Back, in order: they put everything that the user has done into a draft."""

import bpy

from ...core.reload.manifest import Manifest
from ...core.writing.linked_groups import LinkedGroupWriter
from ..reload.own_geometry import evaluated_anyway
from ..reload.scene_reader import Depth
from ..stored import StoredMap, read_tag
from .additions import AdditionWriter, name_new_targets
from .brush_writer import BrushWriter
from .chains import write_paths
from .draft import Draft
from .edit_writer import note_unwritten, remove_emptied, write_entities
from .groups import read_outline, regroup_duplicates, write_outline
from .level_lights import write_level_lights
from .map_objects import MapObjects
from .mesh_reader import MeshReader
from .modifiers import helper_objects, unmerged
from .placements import Placements
from .trains import write_rides


def draft_edits(stored: StoredMap, manifest: Manifest, draft: Draft) -> MapObjects:
    """Put the user's edits to an imported map into the draft, without changing the scene."""
    assert bpy.context.scene
    selectable, selected = set(bpy.context.selectable_objects), set(bpy.context.selected_objects)
    outline = read_outline(stored)
    inside = [each for each, pairs in outline.parents.items() if pairs is not None]
    helpers = helper_objects(inside)
    modelled = {str(record.number) for record in manifest.records if record.has_own_geometry}
    depths = {record.number: Depth.EVERYTHING for record in manifest.records if not record.is_aside}
    needed = []  # The objects that must be evaluated, even if they are hidden.
    for each in inside:
        token, number = read_tag(each)
        if each.modifiers or each.constraints or token != stored.token or number in modelled:
            needed.append(each)
    with unmerged(needed), evaluated_anyway([*needed, *helpers]) as depsgraph:
        members = MapObjects(stored, manifest, draft, depths, depsgraph, helpers)
        additions = AdditionWriter(members, draft, outline.parents)
        new = [each for each in inside if each not in members.objects and each not in helpers]
        added = additions.wanted(new)
        reader = MeshReader(members, draft, depsgraph)
        holders = reader.read(added)
        moves = Placements(members, holders, draft).correct(selectable, selected)
        name_new_targets(inside, draft)
        write_outline(outline, members, manifest, draft)
        emptied = write_entities(members, draft)
        write_level_lights(members, draft)
        brushes = BrushWriter(members, reader, draft, additions.pairs_for)
        brushes.write(holders, moves)
        write_paths(members, draft)
        additions.write([each for each in added if each not in holders], depsgraph)
        write_rides(bpy.context.scene, draft, members)
    regroup_duplicates(members, draft)
    remove_emptied(emptied | brushes.emptied, draft)
    LinkedGroupWriter(draft.editor, draft.game_map, draft.context).write()
    note_unwritten(members, holders, draft)
    return members
