"""Reads TrenchBroom's layers and groups, and decides which entities' brushes cut each other."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Ints
from ...editors import trenchbroom
from ...formats.map.records import Entity
from ...identity import DEFAULT_LAYER, GroupId, GroupKind
from ...problems import Problem, ProblemKind
from ..nodes import Group

MAX_NESTING = 64


@dataclass(frozen=True, slots=True)
class Layers:
    """How the entities are organised in the editor's layers and groups.

    Every field but `problems` has one value per entity.
    """

    groups: tuple[Group | None, ...]
    is_world: Bools  # True if the compilers merge the entity's brushes into the world.
    is_hidden: Bools
    is_omitted: Bools
    # Each entity's CSG group, as the index of the group's first entity. Brushes clip each other
    # only within a group. The visible world is one group, the world brushes of each hidden or
    # omitted layer are another, and every other entity is a group by itself.
    bodies: Ints
    problems: tuple[Problem, ...]

    def take(self, indices: Ints) -> "Layers":
        """Return the rows of some entities. `indices` ascend, and include each body's first."""
        groups = tuple(self.groups[index] for index in indices.tolist())
        flags = self.is_world[indices], self.is_hidden[indices], self.is_omitted[indices]
        return Layers(groups, *flags, np.searchsorted(indices, self.bodies[indices]), ())


def find_layers(
    entities: Sequence[Entity], worldspawn: Entity, world_classes: Collection[str]
) -> Layers:
    found = ((trenchbroom.container_id(entity.get), entity) for entity in reversed(entities))
    containers = {own.key: entity for own, entity in found if own and own.key}
    problems: list[Problem] = []
    default_layer = _group(worldspawn, DEFAULT_LAYER, "Default Layer", None)
    # The default layer needs a collection only if it is hidden, omitted or locked.
    default = default_layer if default_layer != Group(DEFAULT_LAYER, "Default Layer") else None
    made: dict[Entity, tuple[Group | None, int]] = {}

    def place(entity: Entity, inside: tuple[Entity, ...]) -> tuple[Group | None, int]:
        """Return the TrenchBroom layer or group that an entity's brushes go in, and its depth."""
        if entity in made:
            return made[entity]
        own, wanted = trenchbroom.container_id(entity.get), trenchbroom.parent_id(entity.get)
        container = containers.get(wanted.key) if wanted else None
        parent, depth = None if own and own.kind is GroupKind.LAYER else default, 0
        if container is not None and container not in inside and len(inside) <= MAX_NESTING:
            parent, depth = place(container, (*inside, entity))
        elif wanted:
            fault = "is not in the file" if container is None else "is nested too deep or in itself"
            message = f"its layer or group {wanted.key[:20]} {fault}"
            problems.append(Problem(entity.line, message, kind=ProblemKind.KEY))
        if own and depth < MAX_NESTING:
            name = entity.get(trenchbroom.NAME_KEY) or own.kind.title()
            parent, depth = _group(entity, own, name, parent), depth + 1
        elif own:
            message = f"groups nest deeper than {MAX_NESTING} here"
            problems.append(Problem(entity.line, message, kind=ProblemKind.KEY))
        made[entity] = parent, depth
        return parent, depth

    groups = tuple(place(entity, (entity,))[0] for entity in entities)
    hiding_layers = [_hiding_layer(group) for group in groups]
    is_world = [entity.classname in world_classes for entity in entities]
    leaders: dict[Group | None, int] = {}
    bodies = [
        leaders.setdefault(hiding_layers[i], i) if is_world[i] else i for i in range(len(entities))
    ]
    return Layers(
        groups,
        np.array(is_world, dtype=np.bool_),
        np.array([bool(layer and layer.hidden) for layer in hiding_layers], dtype=np.bool_),
        np.array([bool(layer and layer.omitted) for layer in hiding_layers], dtype=np.bool_),
        np.array(bodies, dtype=np.int64),
        tuple(problems),
    )


def _group(entity: Entity, own: GroupId, name: str, parent: Group | None) -> Group:
    return Group(own, name, parent, *trenchbroom.layer_state(entity.get))


def _hiding_layer(group: Group | None) -> Group | None:
    """Return the hidden or omitted layer that a group is in, if any."""
    while group and not (group.hidden or group.omitted):
        group = group.parent
    return group
