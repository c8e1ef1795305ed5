"""Tells the import script each entity's class and typed keys, and what it does in play."""

from collections.abc import Iterator

import numpy as np

from ...arrays import Floats, connected_sets
from ...formats.gltf import Y_UP, Json
from ...games.entities import game_entities
from ...games.logic import Behaviour, Logic, logic_of
from ...geometry.rotations import transformed
from ...identity import GroupId, Part
from ...level.entities.outliner import stands_on_floor
from ..scene import TRIGGER, Body, EngineScene, ObjectSource
from ..tree import NodeTree
from ..typed_keys import typed_keys, with_defaults
from .names import without_commands
from .project import hint

# Doors that are at most this many map units apart count as touching.
_TOUCHING = 0.01
_LIGHTS = ((GroupId.category("lights"), "Lights"),)


def add_unlit_lamps(tree: NodeTree, scene: EngineScene) -> None:
    """Give a node to each light entity that has no lamp, since its class may have a scene.

    The import script removes the nodes that get neither a scene nor a script.
    """
    for name, matrix in scene.unlit_lamps.items():
        if entity := scene.sources[name].entity:
            node = {"name": without_commands(name), "extras": dict(entity.pairs)}
            tree.of_object[name] = tree.add(node, tree.folder(_LIGHTS), Y_UP @ matrix)


def describe_entities(tree: NodeTree, scene: EngineScene) -> list[str]:
    """Store the hints in each entity's node. Returns a note for each value that cannot be used."""
    notes, logic = [], dict[int, Logic]()
    hints: dict[int, Json] = {}
    for index, source in _entity_nodes(tree, scene):
        assert source.entity
        node, record = tree.nodes[index], with_defaults(source.entity, source.definition)
        keys, complaints = typed_keys(source.entity, source.definition)
        place = f"line {record.line}: " if record.line else ""
        notes += [f"{place}in {node['name']}, {complaint}" for complaint in complaints]
        (entity,) = game_entities([record], source.game.entities)
        is_trigger = index in tree.of_body and node["extras"].get("map_collision") == TRIGGER
        logic[index] = logic_of(entity, source.game.logic, is_trigger=is_trigger)
        hints[index] = {
            "classname": record.classname,
            "is_point": source.is_point,
            "is_world": record.classname in source.game.contents.world_classes,
            "stands": source.is_point and stands_on_floor(record.classname),
            "is_ridden": logic[index].behaviour in (Behaviour.LIFT, Behaviour.MACHINE),
            "is_unlit_lamp": source.record.state.label in scene.unlit_lamps,
            "keys": keys,
        }
    for index, each in (logic | _door_teams(tree, logic, scene.scale)).items():
        if each.behaviour or each.name or each.targets or each.kills:
            hints[index]["logic"] = each._asdict()
        hint(tree.nodes[index], entity=hints[index])
    for name, index in tree.of_object.items():
        # The model of a light, such as a torch, has a node beside the lamp's.
        own = scene.sources.get(name) if index not in hints else None
        if own and own.entity and own.is_point and own.record.state.role.part is Part.MODEL:
            hint(tree.nodes[index], model_of=own.entity.classname)
    return notes


def _entity_nodes(tree: NodeTree, scene: EngineScene) -> Iterator[tuple[int, ObjectSource]]:
    """Yield the one node that stands for each entity: its body, or else its main object."""
    bodies = [(index, body.source) for index, (body, part) in tree.of_body.items() if not part]
    objects = [(index, name) for name, index in tree.of_object.items()]
    attached, seen = set(tree.attached()), set()
    found = [(i, scene.sources[n]) for i, n in bodies + objects if n in scene.sources]
    for index, source in sorted(found, key=lambda f: f[1].record.state.role.part is Part.MODEL):
        # All the objects of an imported entity have the same id.
        key = source.record.entity if source.record.line else source.record.state.label
        if source.entity and index in attached and key not in seen:
            seen.add(key)
            yield index, source


def _door_teams(tree: NodeTree, logic: dict[int, Logic], scale: float) -> dict[int, Logic]:
    """Give the doors that open together one `team`. If any of them needs firing, all of them do."""
    doors = [
        i for i, each in logic.items() if each.behaviour is Behaviour.DOOR and i in tree.of_body
    ]
    boxes = np.array([_box(tree.of_body[index][0]) for index in doors]).reshape(-1, 2, 3) / scale
    joins = np.array([logic[index].joins for index in doors], np.bool_)
    teams = np.array([logic[index].team for index in doors], np.str_)
    overlaps = (boxes[:, np.newaxis, 0] <= boxes[:, 1] + _TOUCHING).all(axis=2)
    linked = overlaps & overlaps.T & joins & joins[:, np.newaxis]
    linked |= (teams == teams[:, np.newaxis]) & (teams != "")
    labels = connected_sets(len(doors), *np.nonzero(linked)).tolist()
    locked = {label for index, label in zip(doors, labels, strict=True) if not logic[index].touch}
    return {
        index: logic[index]._replace(team=str(label), touch=label not in locked)
        for index, label in zip(doors, labels, strict=True)
    }


def _box(body: Body) -> Floats:
    """Return the lowest and the highest corner of a body's shapes."""
    points = np.vstack([shape.points for shape in body.shapes] or [np.zeros(3)])
    points = transformed(body.matrix, points)
    return np.array([points.min(axis=0), points.max(axis=0)])
