"""All the lights of a level."""

from collections.abc import Sequence
from dataclasses import replace

from ...games.entities import GameEntity
from ...games.lights import WHITE, Light, LightRules
from ...geometry.rotations import transform
from ...materials.surface_types import SurfaceType
from ..entities.camera import viewpoint
from ..nodes import Node
from .daylight import daylight_nodes, fill_nodes


def light_nodes(
    entities: Sequence[GameEntity],
    rules: LightRules,
    surface_types: Sequence[SurfaceType],
    strength: float,
    omitted: Sequence[GameEntity] = (),
) -> list[Node]:
    """A node for each light entity, and those for the light that the whole level gets.

    The lights among the `omitted` entities get their node, and count for nothing else.
    """
    nodes = [_entity_node(entity, rules) for entity in entities if rules.is_light(entity)]
    nodes += daylight_nodes(entities, nodes, rules, surface_types)
    emits = any(surface.light or surface.texture.light for surface in surface_types)
    if not nodes and not emits and viewpoint(entities):
        # The games draw a level that has no lights at full brightness.
        nodes = fill_nodes(1.0, WHITE)
    nodes += [_entity_node(entity, rules) for entity in omitted if rules.is_light(entity)]
    if strength == 1:
        return nodes
    return [
        replace(node, content=replace(light, intensity=light.intensity * strength))
        for node in nodes
        if isinstance(light := node.content, Light)
    ]


def _entity_node(entity: GameEntity, rules: LightRules) -> Node:
    own_origin = entity.origin
    light, rotation, origin = rules.read(entity, rules.brightness)
    if entity.get("_color"):
        light = replace(light, colour=rules.colour(entity, "_color", light.colour))
    matrix = transform(rotation, own_origin if origin is None else origin)
    return Node(entity.name, entity.record, "light", matrix, light)
