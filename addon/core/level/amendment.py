"""Updates a level after a few brushes or keys have changed, without loading all of it again.

The entities that the edit can affect are cut out as a small level, from both the old file and the
new. The import's own stages run on each, and the objects that differ are swapped into the whole
level. If anything else differs, such as the sun or a warning, the level needs a full load.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, marked
from ..digests import digest
from ..formats.map.amendment import amended_file
from ..formats.map.records import Entity
from ..games.detection import detect_game
from ..games.entities import GameEntity
from ..memo import is_same
from .changes import are_affected, are_rewritten, edited_entities, face_lights
from .entities.camera import viewpoint
from .entities.game_map import EntityTable, interpret_map
from .entities.linked_groups import linked_entities
from .entities.outliner import compacted
from .entities.paths import find_paths
from .entities.texture_keys import changes_textures
from .level import Level
from .lighting.lamps import lamp_nodes
from .lighting.lights import world_of
from .lighting.stage import level_lighting
from .loaded_source import LoadedSource
from .map_source import MapSource
from .nodes import InterchangeModel, Lamp, Model, Node
from .objects import in_collections, mesh_nodes
from .pipeline import finish_level


class AmendedLevel(NamedTuple):
    level: Level
    # The entities whose text or objects have changed. None stands for objects with no entity.
    changed: set[Entity | None]


def can_amend(level: Level) -> bool:
    """Whether a level has no bake, collision, leak or floodlight, which any edit can change."""
    options, world = level.options, world_of(level.stages.loaded.table.in_game)
    is_plain = options.lighting_for(level.path) == "LAMPS" and options.collision == "NONE"
    has_floodlight = level.game.lights.read_world(world).floodlight
    return isinstance(level.source, MapSource) and is_plain and not (level.leaks or has_floodlight)


def amended_level(level: Level, data: bytes) -> AmendedLevel | None:
    """Update a level to a new text of its map. Returns None if that needs a full load."""
    old, options = level.stages.loaded, level.options
    if not can_amend(level) or (new := _amended_source(level, data)) is None:
        return None
    is_affected = are_affected(old, new)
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

    wanted = {*affected, *_consulted(old.table), *_consulted(new.table)}
    indices = np.array(sorted(wanted), np.int64)
    before, after = _part(level, old, indices, old_meshes), _part(level, new, indices, meshes)
    if (swaps := _swaps(level, before, after)) is None:
        return None
    changed: set[Entity | None] = {each.entity for each in swaps.values()}
    changed |= {new.source.entities[index] for index in np.flatnonzero(are_rewritten(old, new))}
    changed |= _with_other_meshes(_meshes_of(before), _meshes_of(after))
    nodes = _with_meshes(_meshes_of(level), _meshes_of(after), records, new.table)
    rest = list(enumerate(level.stages.nodes))[len(level.stages.meshes) :]
    nodes += [swaps.get(index, each) for index, each in rest]
    if new.faces is not old.faces and face_lights(old) != face_lights(new):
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
    edited = edited_entities(source.entities, file.entities)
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
    before, after = ({_key_of(each): each for each in nodes} for nodes in (olds, news))
    pairs = ((before.get(key), after.get(key)) for key in before | after)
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
    places = {_key_of(node): i for i, node in enumerate(nodes) if node.entity in entities}
    swaps = {}
    for old, new in zip(olds, news, strict=True):
        if is_same(old, new):
            continue
        place = places.get(_key_of(old))
        # The small level is a fair sample only if it gives the object that the whole level gave.
        if place is None or not is_same(nodes[place], old) or _key_of(old) != _key_of(new):
            return None
        swaps[place] = new
    return swaps


def _key_of(node: Node) -> tuple[object, ...]:
    """Return a key that pairs a node with its edited version.

    The key includes the collection and the model, since a change to either affects other objects.
    """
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
