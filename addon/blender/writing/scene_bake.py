"""Bake Light: bakes a map's light from the scene as it is now.

The lamps are first turned into keys, in a draft that is never saved. So the bake shows the light
that the compiler would make after Write Back. The faces are read from the scene's meshes.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence, Set
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.types import Object

from ...core.arrays import Floats
from ...core.formats.map.records import Entity
from ...core.level.entities.outliner import BAKED_LIGHTS
from ...core.level.level import Level
from ...core.level.lighting.scenery import Scenery
from ...core.level.lighting.stage import BlenderTools, bake_scenery
from ...core.level.map_source import MapSource
from ...core.level.nodes import Mesh, Node, PlacedFaces
from ...core.level.pipeline import with_leak
from ...core.memo import Memo
from ...core.paths import is_compiled
from ...core.problems import BrushworkError
from ...core.progress import in_background, run
from ...core.reload.manifest import Manifest, Slots
from ..importer.collections import collection_ids
from ..map_import import Progress, load_in_steps, reload_written, shows_leak
from ..materials.edits import is_unedited
from ..materials.library import remove_materials
from ..rays import casters_removed
from ..reload.baked_light import KeptLight, SceneLight, with_kept_styles
from ..reload.own_geometry import evaluated_anyway
from ..reload.scene_reader import Depth
from ..reload.transaction import Matcher
from ..stored import IDENTITY, LIGHT_MAP, EditedText, StoredMap, maps_in, read_tag
from ..tools import BLENDER_TOOLS, LAYOUT_TOOLS, UNBAKED_TOOLS
from .additions import AdditionWriter
from .draft import Draft, open_draft
from .edit_writer import write_entities
from .groups import read_outline
from .level_lights import write_level_lights
from .map_objects import MapObjects
from .scene_faces import SceneFaces, rendered_objects

# The last bake of one map, by its token. It is used again if nothing has changed the light.
_memos: dict[str, Memo] = {}
_BAKE_START = 0.05  # Where on the progress bar the bake itself starts.


def bake_in_steps(stored: StoredMap) -> Generator[Progress, None, list[str]]:
    """Bake a map's light, and return notes for the user. Closing this early changes nothing."""
    stored.check_version()
    path = stored.path
    if is_compiled(path):
        raise BrushworkError(f"{path.name} is a compiled level: import its .map to bake new light")
    manifest, draft = open_draft(stored)
    yield Progress(f"{path.name}: Reading the scene", 0.0)
    objects, rendered = _objects_to_bake(stored)
    members = _write_lamps(stored, manifest, draft, objects, rendered)
    data, places = draft.editor.result()
    panel = stored.options
    options = replace(draft.options, lighting="LIGHTMAP", bounce=panel.bounce, dirt=panel.dirt)
    levels = []
    # The level with the user's lamps is baked. The scene is then updated from the level without.
    for text, tools in ((data, UNBAKED_TOOLS), (draft.source.data, LAYOUT_TOOLS)):
        with closing(load_in_steps(path, options, text, tools, is_again=True)) as steps:
            try:
                while True:
                    yield Progress(next(steps).text, 0.0)
            except StopIteration as end:
                levels.append(end.value)
    edited, level = levels
    faces = SceneFaces(members, draft, edited, places)
    with evaluated_anyway(
        e for e in objects if e in rendered and _needs_evaluating(e, members)
    ) as graph:
        faces.read(objects, rendered, graph)

    assert isinstance(edited.source, MapSource)
    memo = _memos.get(stored.token) or Memo()
    _memos.clear()
    _memos[stored.token] = memo
    walls, sources = PlacedFaces.join(faces.walls), PlacedFaces.join(faces.sources)
    table = edited.source.game_map
    scenery = Scenery(faces.nodes, table, faces.surface_types, walls, BLENDER_TOOLS.decode)
    work = partial(bake_scenery, scenery, sources, options, BLENDER_TOOLS, memo)
    with casters_removed(), closing(in_background(work)) as statuses:
        try:
            while True:
                done = _BAKE_START + (1 - _BAKE_START) * (next(statuses).fraction or 0)
                yield Progress(f"{path.name}: Baking light", done)
        except StopIteration as end:
            nodes, light_map = end.value
    _apply(stored, manifest, draft, replace(level, light_map=light_map), faces, nodes)
    return draft.notes()


def tools_for(stored: StoredMap) -> BlenderTools:
    """Return the tools to load a map's text with. Light from the scene is baked afterwards."""
    return LAYOUT_TOOLS if stored.is_baked_from_scene else BLENDER_TOOLS


def reload_and_bake(
    stored: StoredMap,
    manifest: Manifest,
    level: Level,
    matcher: Matcher,
    text: EditedText | None = None,
    changed: Set[Entity | None] | None = None,
) -> None:
    """Run `reload_written`, and bake again if the map's light is from Bake Light."""
    light = None
    if stored.is_baked_from_scene:
        level = with_kept_styles(level, stored.token)
        light = KeptLight(stored.token, level.options.scale)
    reload_written(stored, manifest, level, matcher, text, changed, light)
    if light and not stored.report.conflicts:
        run(bake_in_steps(stored))


def _objects_to_bake(stored: StoredMap) -> tuple[list[Object], set[Object]]:
    """List the map's objects and the user's, and say which of them a render would show."""
    assert bpy.context.view_layer
    shown = dict.fromkeys(rendered_objects(bpy.context.view_layer.layer_collection))
    others = [each for each in maps_in(bpy.context.scene) if each.token != stored.token]
    parents = read_outline(stored).parents
    foreign = {each for other in others for each in other.root.all_objects} - parents.keys()
    inside = [each for each, pairs in parents.items() if pairs is not None]
    return list(dict.fromkeys([*inside, *(e for e in shown if e not in foreign)])), set(shown)


def _needs_evaluating(target: Object, members: MapObjects) -> bool:
    return bool(target.modifiers or target.constraints) or target not in members.objects


def _write_lamps(
    stored: StoredMap,
    manifest: Manifest,
    draft: Draft,
    objects: list[Object],
    rendered: set[Object],
) -> MapObjects:
    """Put the edited keys and the moved, edited, deleted and new lamps into the draft."""
    depths = {record.number: Depth.OBJECT for record in manifest.records if not record.is_aside}
    members = MapObjects(stored, manifest, draft, depths)
    write_entities(members, draft)
    write_level_lights(members, draft)
    # A copy of a baked lamp is in a hidden collection, and counts as that lamp does.
    new = [each for each in objects if each.type == "LIGHT" and each not in members.objects]
    new = [each for each in new if each in rendered or not each.hide_render]
    with evaluated_anyway(new) as depsgraph:
        AdditionWriter(members, draft, dict.fromkeys(new, ())).write(new, depsgraph)
    return members


def _apply(
    stored: StoredMap,
    manifest: Manifest,
    draft: Draft,
    level: Level,
    faces: SceneFaces,
    nodes: Sequence[Node],
) -> None:
    uvs: dict[Object, Floats] = {}
    tints = {}
    for (target, is_mirrored), node in zip(faces.objects, nodes, strict=True):
        if isinstance(node.content, Mesh) and node.content.light_map_uvs is not None:
            uvs[target] = node.content.light_map_uvs[:: -1 if is_mirrored else 1]
        elif node.tint:
            tints[target] = node.tint
    unlit = [each for each in uvs if _has_own_material(each)]
    for target in (each for each in unlit if not each.get(LIGHT_MAP)):
        draft.note(target, "is lit by the lamps: only the map's materials show the baked light")
    had_lamps = draft.options.lighting_for(level.path) == "LAMPS"
    text = EditedText(draft.file_data, draft.source.data) if stored.has_edited_text else None
    level = with_leak(level) if shows_leak(manifest) else level
    before = {record.number: record.slots for record in manifest.records}
    light, stamp = SceneLight(nodes, uvs, tints), stored.values["stamp"]
    reload_written(stored, manifest, level, None, text, light=light)
    stored.values["stamp"] = stamp  # The file has not been read anew.
    _hand_over_materials(stored, before, uvs)
    stored.values["options"]["lighting"] = "LIGHTMAP"
    if had_lamps or unlit:
        _show_lamps(stored)


def _hand_over_materials(
    stored: StoredMap, before: Mapping[int, Slots], lit: Iterable[Object]
) -> None:
    """Where the map's materials were replaced to show the light, replace them on the user's meshes.

    `before` has the slots that each of the map's objects had. An edited material stays.
    """
    materials = {
        each.get(IDENTITY): each for each in reversed(bpy.data.materials[:]) if not each.library
    }
    successors = {
        old: materials.get(new)
        for record in stored.read_manifest().records
        for (_, old), (_, new) in zip(before.get(record.number, ()), record.slots, strict=False)
        if old != new
    }
    replaced = set()
    for slot in (slot for target in lit for slot in target.material_slots if slot.material):
        old: Any = slot.material
        if (new := successors.get(old.get(IDENTITY))) and is_unedited(old):
            slot.material = new
            replaced.add(old)
    remove_materials([each for each in replaced if not each.users])


def _has_own_material(target: Object) -> bool:
    materials = [each.material for each in target.material_slots] or [None]
    return not all(each and each.get(IDENTITY) for each in materials)


def _show_lamps(stored: StoredMap) -> None:
    """Show the baked lamps. The light map's materials ignore them, but the user's need them."""
    assert bpy.context.view_layer
    layers = [bpy.context.view_layer.layer_collection]
    for layer in layers:
        layers += layer.children
        collection = layer.collection
        if (
            read_tag(collection)[0] == stored.token
            and collection_ids(collection) == BAKED_LIGHTS.path
        ):
            layer.exclude = layer.hide_viewport = collection.hide_render = False
