"""Decides which objects a level has, and which collection each is in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Bools, pack_pairs, run_heads
from ..geometry.rotations import transform
from ..identity import Faces, Part, Role
from ..options import ImportOptions
from .brushes.faces import FaceTable, cut_meshes
from .brushes.hulls import Pivots
from .brushes.outside import Leak
from .entities.game_map import GameMap
from .entities.outliner import TOOL_FACES, collection_for
from .nodes import Curve, Mesh, Node, Spline


def mesh_nodes(
    game_map: GameMap, faces: FaceTable, is_tool: Bools, pivots: Pivots, options: ImportOptions
) -> list[Node]:
    """The meshes that `split` and `tool_faces` ask for. `is_tool` has a row for each face."""
    source, layers, rotations = game_map.source, game_map.layers, game_map.transforms.rotations
    is_tool = is_tool & (options.tool_faces != "KEEP")
    owners = layers.bodies[faces.entities] if options.split == "WORLD" else faces.entities
    parts = faces.primitives if options.split == "BRUSH" else np.zeros_like(owners)
    labels = pack_pairs(owners, parts, len(pivots.primitives) + 1) * 2 + is_tool
    order = np.argsort(labels, kind="stable")
    if options.tool_faces == "SKIP":
        order = order[~is_tool[order]]
    heads = np.flatnonzero(run_heads(labels[order]))
    firsts = order[heads]
    owners, parts, is_tool = owners[firsts], parts[firsts], is_tool[firsts]

    matrices = np.tile(np.eye(4), (len(heads), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rotations[owners], pivots.entities[owners]
    if options.split == "BRUSH":
        is_free = ~pivots.is_given[owners]
        matrices[is_free, :3, 3] = pivots.primitives[parts[is_free]]
    brush_count = len(source.brushes.lines)
    meshes = cut_meshes(faces.take(order), np.diff(heads, append=len(order)), matrices, source)

    nodes, game = [], game_map.game
    rows = zip(owners.tolist(), parts.tolist(), is_tool.tolist(), matrices, meshes, strict=True)
    for owner, part, is_tools, matrix, mesh in rows:
        entity = game_map.entities[owner]
        name, kind, primitive = entity.name, Part.MESH, -1
        if options.split == "BRUSH":
            kind, primitive = Part.BRUSH if part < brush_count else Part.PATCH, part
            name = f"{name} {kind} {part if part < brush_count else part - brush_count}"
        role = Role(kind, Faces.TOOLS if is_tools else Faces.DRAWN)
        group = collection_for(entity.classname, layers.groups[owner], has_faces=True)
        if is_tools:
            name, group = f"{name} tools", TOOL_FACES
        # The world stands at the map's origin, unless it is split into its brushes.
        is_world = entity.classname == "worldspawn" and options.split != "BRUSH"
        has_origin = is_world or bool(pivots.is_given[owner])
        casts = game.lights.casts_shadows(entity, bool(layers.is_world[owner]))
        nodes.append(
            Node(
                name,
                entity.record,
                role,
                matrix,
                mesh,
                group,
                has_origin=has_origin,
                casts_shadows=casts,
                primitive=primitive,
            )
        )
    return nodes


def empty_nodes(
    game_map: GameMap, others: Sequence[Node], pivots: Pivots, options: ImportOptions
) -> list[Node]:
    """An empty for each entity that is neither a mesh nor a light, so that no keys are lost."""
    placed = {node.entity for node in others if isinstance(node.content, Mesh)}
    layers, has_brushes = game_map.layers, game_map.source.entities_with_geometry()
    nodes = []
    for index, entity in enumerate(game_map.entities):
        is_merged = options.split == "WORLD" and layers.bodies[index] != index
        if entity.record in placed or is_merged or game_map.game.lights.is_light(entity):
            continue
        is_point = index not in has_brushes and not layers.is_world[index]
        if is_point:
            matrix = transform(entity.rotation, entity.origin)
        else:
            matrix = transform(None, pivots.entities[index])
        group = collection_for(entity.classname, layers.groups[index], has_faces=not is_point)
        nodes.append(Node(entity.name, entity.record, Role(Part.EMPTY), matrix, None, group))
    return nodes


def leak_node(leak: Leak) -> Node:
    start = leak.trail[0]
    return Node(
        "Leak", None, Role(Part.LEAK), transform(None, start), Curve((Spline(leak.trail - start),))
    )


def in_collections(game_map: GameMap, nodes: Sequence[Node]) -> list[Node]:
    """Lights and curves, each in the collection that suits its entity."""
    source = game_map.source
    groups = dict(zip(source.entities, game_map.layers.groups, strict=True))
    return [
        node if node.group else replace(node, group=group)
        for node in nodes
        for entity in [node.entity or source.worldspawn]
        for group in [collection_for(entity.classname, groups.get(entity), has_faces=False)]
    ]
