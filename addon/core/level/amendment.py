"""Updates a level after a few brushes or keys have changed, without loading all of it again.

The entities that the edit can affect are cut out as a small level, from both the old file and the
new. The import's own stages run on each, and the objects that differ are swapped into the whole
level. If anything else differs, such as the sun or a warning, the level needs a full load.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, marked
from ..digests import digest
from ..formats.map.amendment import amended_file
from ..formats.map.records import Entity
from ..games.detection import detect_game
from ..games.entities import PATH_CLASSES, GameEntity
from ..memo import is_same
from .brushes.faces import FaceTable
from .entities.camera import viewpoint
from .entities.game_map import EntityTable, interpret_map
from .entities.linked_groups import linked_entities
from .entities.outliner import compacted
from .entities.paths import find_paths
from .entities.texture_keys import changes_textures
from .level import Level
from .lighting.lights import world_of
from .lighting.stage import sky_openness
from .lighting.surface_lights import emits
from .loaded_source import LoadedSource
from .map_source import MapSource
from .nodes import InterchangeModel, Model, Node
from .objects import mesh_nodes
from .pipeline import finish_level


class AmendedLevel(NamedTuple):
    level: Level
    changed: set[Entity]  # The entities whose text or objects have changed.


def can_amend(level: Level) -> bool:
    """A bake, collision shapes, a leak's trail and the floodlight depend on all of a level."""
    options, world = level.options, world_of(level.stages.loaded.table.in_game)
    is_plain = options.lighting_for(level.path) == "LAMPS" and options.collision == "NONE"
    has_floodlight = level.game.lights.read_world(world).floodlight
    return isinstance(level.source, MapSource) and is_plain and not (level.leaks or has_floodlight)


def amended_level(level: Level, data: bytes) -> AmendedLevel | None:
    """Update a level to a new text of its map. Returns None if that needs a full load."""
    old, options = level.stages.loaded, level.options
    if not can_amend(level) or (new := _amended_source(level, data)) is None:
        return None
    is_affected = _affected(old, new)
    if options.split == "WORLD":
        bodies = new.table.layers.bodies
        is_affected = marked(bodies[is_affected], len(bodies))[bodies]
    affected = np.flatnonzero(is_affected).tolist()
    records = {each.source.entities[index] for each in (old, new) for index in affected}
    old_meshes = [each for each in level.stages.meshes if each.entity in records]
    may_share = old_meshes and options.shares_meshes
    if may_share and any(records & linked_entities(each.table).keys() for each in (old, new)):
        return None
    rows = np.flatnonzero(is_affected[new.faces.entities])
    their_faces = replace(new, faces=new.faces.take(rows), is_tool=new.is_tool[rows])
    meshes = mesh_nodes(their_faces, options)

    indices = np.array(
        sorted({*affected, *_consulted(old.table), *_consulted(new.table)}), np.int64
    )
    before, after = _part(level, old, indices, old_meshes), _part(level, new, indices, meshes)
    if (swaps := _swaps(level, before, after)) is None:
        return None
    nodes = finished = [swaps.get(index, each) for index, each in enumerate(level.stages.nodes)]
    if options.outliner == "COMPACT":
        finished = compacted(nodes, new.table, level.surface_types)

    changed = {new.source.entities[index] for index in np.flatnonzero(_is_rewritten(old, new))}
    changed |= _outlined_anew(level.nodes, finished)
    changed |= {each.entity for each in swaps.values() if each.entity}
    renewed = dict(zip(old_meshes, meshes, strict=True))
    meshes = [renewed.get(each, each) for each in level.stages.meshes]
    amended = replace(
        level,
        source=new.source,
        nodes=tuple(finished),
        paths=find_paths(new.table.entities),
        stages=level.stages._replace(loaded=new, meshes=meshes, nodes=nodes),
    )
    return AmendedLevel(amended, changed)


def _amended_source(level: Level, data: bytes) -> LoadedSource | None:
    """Read the new text and its geometry, unless the edit has an effect on the level as a whole."""
    old, source, options, game = level.stages.loaded, level.source, level.options, level.game
    assert isinstance(source, MapSource)
    if (file := amended_file(source.file, data)) is None:
        return None
    edited = _edited(source.entities, file.entities)
    game_map = interpret_map(file, game) if edited else replace(source.game_map, source=file)
    lines = {problem.line for problem in level.problems}
    for index in edited:
        before, after = old.table.entities[index], game_map.entities[index]
        is_global = game_map.layers.is_world[index] or any(map(changes_textures, (before, after)))
        is_global |= after.classname == game.entities.sky_box_class
        if is_global or before.classname != after.classname or after.record.line in lines:
            return None
    if edited and options.game == "AUTO" and detect_game(file) is not game:
        return None

    is_reshaped = file.sides is not source.file.sides or bool(source.brush_entities & {*edited})
    # The outside fill starts from point entities, and a decal is projected toward one.
    is_reshaped |= options.surfaces == "PLAYABLE"
    is_reshaped |= game.entities.decal_class in level.classes
    new = source.amended(game_map, digest(data), is_reshaped=is_reshaped)
    if not is_reshaped:
        return new
    names = ("surface_types", "counts", "fogs", "problems", "level_problems")
    is_alike = all(is_same(getattr(old, name), getattr(new, name)) for name in names)
    return new if is_alike and _face_lights(old) == _face_lights(new) else None


def _edited(olds: Sequence[Entity], news: Sequence[Entity]) -> list[int]:
    return [index for index, each in enumerate(olds) if each is not news[index]]


def _is_rewritten(old: LoadedSource, new: LoadedSource) -> Bools:
    """Mark the entities whose text has changed."""
    before, after = (np.fromiter(each.source.checksums.values(), np.int64) for each in (old, new))
    return np.asarray(before != after)


def _affected(old: LoadedSource, new: LoadedSource) -> Bools:
    """Mark the entities whose text or faces have changed, and those that depend on these."""
    edited = _edited(old.source.entities, new.source.entities)
    is_affected = _is_rewritten(old, new)
    is_affected[list(_with_dependents(edited, old.table, new.table))] = True
    if new.faces is not old.faces:
        before, after = (
            np.bincount(e.faces.entities, _checksums(e.faces, e.is_tool), len(is_affected))
            for e in (old, new)
        )
        is_affected |= before != after
    return is_affected


def _with_dependents(edited: Sequence[int], *tables: EntityTable) -> set[int]:
    """Add the entities that lead to these ones, by naming them in any key of any of the tables.

    A path is one object for all of its corners, so a corner also brings the corners that it names.
    """
    seeds = [table.entities[index] for table in tables for index in edited]
    if not any(each.link_name or each.classname in PATH_CLASSES for each in seeds):
        return set(edited)
    dependents = defaultdict(set)
    for table in tables:
        named = defaultdict(list)
        for index, entity in enumerate(table.entities):
            named[entity.link_name].append(index)
        named.pop("", None)
        for index, entity in enumerate(table.entities):
            targets = [i for _, value in entity.record.pairs for i in named.get(value.strip(), ())]
            for target in targets:
                dependents[target].add(index)
            if entity.classname in PATH_CLASSES:
                dependents[index].update(targets)
    found, pending = set(edited), list(edited)
    while pending:
        pending += (new := dependents[pending.pop()] - found)
        found |= new
    return found


def _consulted(table: EntityTable) -> list[int]:
    """List the entities that the stages consult about all others: the world, and the camera's."""
    wanted: list[object] = [world_of(table.in_game), viewpoint(table.in_game)]
    return [table.entities.index(each) for each in wanted if isinstance(each, GameEntity)]


def _part(level: Level, loaded: LoadedSource, indices: Ints, meshes: list[Node]) -> Level:
    """Make a level of only some entities, whose meshes are given."""
    loaded.resources.files.forget_problems()
    part = replace(
        loaded,
        table=loaded.table.take(indices),
        pivots=loaded.pivots.take(indices),
        faces=loaded.faces.take(indices[:0]),
        is_tool=loaded.is_tool[:0],
    )
    options = replace(level.options, outliner="FULL")
    return finish_level(level.path, part, meshes, level.stages.models, options, level.stages.chosen)


def _swaps(level: Level, before: Level, after: Level) -> dict[int, Node] | None:
    """Return the nodes that differ in `after`, by their index in the whole level.

    Returns None if they cannot simply take the places of those in `before`.
    """
    names = ("problems", "texture_problems", "surface_types")
    is_alike = all(getattr(before, name) == getattr(after, name) for name in names)
    if not is_alike or len(before.nodes) != len(after.nodes):
        return None
    nodes, entities = level.stages.nodes, {each.entity for each in before.nodes if each.entity}
    places = {_kind(node): i for i, node in enumerate(nodes) if node.entity in entities}
    swaps = {}
    for old, new in zip(before.nodes, after.nodes, strict=True):
        if is_same(old, new):
            continue
        place = places.get(_kind(old))
        # The small level is a fair sample only if it gives the object that the whole level gave.
        if place is None or not is_same(nodes[place], old) or _kind(old) != _kind(new):
            return None
        swaps[place] = new
    return swaps


def _kind(node: Node) -> tuple[object, ...]:
    """Return what an edit must keep, since other objects or the materials depend on it."""
    model = node.content if isinstance(node.content, Model | InterchangeModel) else None
    return node.entity and node.entity.line, node.role, node.primitive, node.group, model


def _outlined_anew(olds: Sequence[Node], news: Sequence[Node]) -> set[Entity]:
    """Find the entities that the Compact outliner has renamed or moved, such as a group's empty."""
    return {
        new.entity
        for old, new in zip(olds, news, strict=True)
        if new.entity and (old.name != new.name or not is_same(old.matrix, new.matrix))
    }


def _face_lights(loaded: LoadedSource) -> list[float]:
    """Return numbers that change with the faces that glow, and with which skies there are."""
    faces, types = loaded.faces, loaded.surface_types
    gives_light = np.array([emits(each) or each.sky for each in types], np.bool_)
    is_shown = ~loaded.table.layers.is_omitted[faces.entities]
    rows = np.flatnonzero(gives_light[faces.surface_types] & is_shown)
    sums = _checksums(faces.take(rows), loaded.is_tool[rows]) + 1
    totals = np.bincount(faces.surface_types[rows], sums, len(types)).tolist()
    pairs = zip(types, totals, strict=True)
    return [sky_openness(loaded), *(n if emits(e, with_sky=True) else n > 0 for e, n in pairs)]


def _checksums(faces: FaceTable, is_tool: Bools) -> Floats:
    """Return a whole number for each face, which changes with anything that its mesh has of it."""
    surface, weights = faces.surface, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23])
    if not len(surface.corners):
        return np.zeros(0)
    codes = (surface.vertices @ weights[:3])[surface.corners]
    codes += faces.uvs @ weights[3:5] + faces.normals @ weights[5:8] + faces.alphas * weights[8]
    codes += (2 * faces.sides + is_tool).repeat(surface.sizes)
    # A middle-square hash. It has only 20 bits, so that sums of hashes are exact as floats.
    hashes = ((codes * 1e4).astype(np.int64) ** 2 >> 8) & 0xFFFFF
    return np.add.reduceat(hashes, surface.starts[:-1]).astype(np.float64)
