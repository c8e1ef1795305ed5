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
from .lighting.lamps import lamp_nodes
from .lighting.lights import world_of
from .lighting.stage import level_lighting, sky_openness
from .lighting.surface_lights import emits
from .loaded_source import LoadedSource
from .map_source import MapSource
from .nodes import InterchangeModel, Lamp, Model, Node
from .objects import in_collections, mesh_nodes
from .pipeline import finish_level


class AmendedLevel(NamedTuple):
    level: Level
    # The entities whose text or objects have changed. None stands for objects that have none.
    changed: set[Entity | None]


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
    changed: set[Entity | None] = {each.entity for each in swaps.values()}
    changed |= {new.source.entities[index] for index in np.flatnonzero(_is_rewritten(old, new))}
    changed |= _with_other_meshes(_meshes_of(before), _meshes_of(after))
    nodes = _with_meshes(_meshes_of(level), _meshes_of(after), records, new.table)
    rest = list(enumerate(level.stages.nodes))[len(level.stages.meshes) :]
    nodes += [swaps.get(index, each) for index, each in rest]
    if new.faces is not old.faces and _face_lights(old) != _face_lights(new):
        nodes = _with_new_lamps(level, new, nodes)
        changed.add(None)
    finished = nodes
    if options.outliner == "COMPACT":
        finished = compacted(nodes, new.table, level.surface_types)
        changed |= _outlined_anew(level, nodes, finished)
    meshes = _with_meshes(level.stages.meshes, meshes, records, new.table)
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
    return new if is_alike else None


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
    options, stages = replace(level.options, outliner="FULL"), level.stages
    return finish_level(level.path, part, meshes, stages.models, options, stages.chosen)


def _meshes_of(level: Level) -> list[Node]:
    """Return the nodes of a level's own faces, which come first."""
    return level.stages.nodes[: len(level.stages.meshes)]


def _with_meshes(
    olds: Sequence[Node], news: Sequence[Node], records: set[Entity], table: EntityTable
) -> list[Node]:
    """Put `news` in place of the meshes of the entities in `records`, in the file's order."""
    order: dict[Entity | None, int] = {each: i for i, each in enumerate(table.source.entities)}
    kept = [each for each in olds if each.entity not in records]
    return sorted([*kept, *news], key=lambda each: order[each.entity])


def _with_other_meshes(olds: Sequence[Node], news: Sequence[Node]) -> set[Entity | None]:
    """Find the entities that have gained, lost or changed a mesh."""
    before, after = ({_kind(each): each for each in nodes} for nodes in (olds, news))
    pairs = ((before.get(kind), after.get(kind)) for kind in before | after)
    return {each.entity for pair in pairs if not is_same(*pair) for each in pair if each}


def _with_new_lamps(level: Level, loaded: LoadedSource, nodes: Sequence[Node]) -> list[Node]:
    """Make all the lamps again. Those of glowing faces are merged across the whole level."""
    others = [each for each in nodes if not isinstance(each.content, Lamp)]
    lighting = level_lighting(loaded, others, level.surface_types, level.stages.tools)
    return others + in_collections(loaded.table, lamp_nodes(lighting, level.options.light_strength))


def _swaps(level: Level, before: Level, after: Level) -> dict[int, Node] | None:
    """Return the nodes other than meshes that differ in `after`, by their index in the whole level.

    Returns None if they cannot simply take the places of those in `before`.
    """
    olds, news = (each.stages.nodes[len(each.stages.meshes) :] for each in (before, after))
    names = ("problems", "texture_problems", "surface_types")
    if len(olds) != len(news) or any(getattr(before, e) != getattr(after, e) for e in names):
        return None
    nodes, entities = level.stages.nodes, {each.entity for each in olds if each.entity}
    places = {_kind(node): i for i, node in enumerate(nodes) if node.entity in entities}
    swaps = {}
    for old, new in zip(olds, news, strict=True):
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


def _outlined_anew(
    level: Level, nodes: Sequence[Node], finished: Sequence[Node]
) -> set[Entity | None]:
    """Find the entities that are the same, but that the Compact outliner names or places anew."""
    earlier = dict(zip(level.stages.nodes, level.nodes, strict=True))
    return {
        new.entity
        for node, new in zip(nodes, finished, strict=True)
        if (old := earlier.get(node, new)) is not new
        if (old.name, old.group) != (new.name, new.group) or not is_same(old.matrix, new.matrix)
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
