"""Decides which objects a level has, which collection each is in, and how doors and lifts move."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, pack_pairs, run_heads
from ..games.movers import MoverBox
from ..geometry.rotations import transform
from ..identity import Faces, Part, Role
from ..options import ImportOptions
from .brushes.faces import cut_meshes
from .entities.game_map import EntityTable
from .entities.outliner import TOOL_FACES, collection_for
from .entities.pivots import Pivots
from .loaded_source import LoadedSource
from .nodes import Curve, Mesh, Node, Spline


def mesh_nodes(loaded: LoadedSource, options: ImportOptions) -> list[Node]:
    """Divide the faces into mesh objects, as the `split` and `tool_faces` options ask."""
    table, faces, pivots, brushes = loaded.table, loaded.faces, loaded.pivots, loaded.source.brushes
    layers, is_tool = table.layers, loaded.is_tool & (options.tool_faces != "KEEP")
    # A file that has no brushes cannot be split by brush, so it is split by entity.
    by_brush = options.split == "BRUSH" and brushes is not None
    owners = layers.bodies[faces.entities] if options.split == "WORLD" else faces.entities
    parts = faces.primitives if by_brush else np.zeros_like(owners)
    labels = pack_pairs(owners, parts, len(pivots.primitives) + 1) * 2 + is_tool
    order = np.argsort(labels, kind="stable")
    if options.tool_faces == "SKIP":
        order = order[~is_tool[order]]
    heads = np.flatnonzero(run_heads(labels[order]))
    firsts = order[heads]
    owners, parts, is_tool = owners[firsts], parts[firsts], is_tool[firsts]

    matrices = np.tile(np.eye(4), (len(heads), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = pivots.rotations[owners], pivots.entities[owners]
    if by_brush:
        is_free = ~pivots.is_explicit[owners]
        matrices[is_free, :3, 3] = pivots.primitives[parts[is_free]]
    brush_count = brushes.count if brushes else 0
    meshes = cut_meshes(faces.take(order), np.diff(heads, append=len(order)), matrices)

    nodes, game = [], table.game
    rows = zip(owners.tolist(), parts.tolist(), is_tool.tolist(), matrices, meshes, strict=True)
    for owner, part, is_tools, matrix, mesh in rows:
        entity = table.entities[owner]
        name, kind, primitive = entity.name, Part.MESH, -1
        if by_brush:
            kind, primitive = Part.BRUSH if part < brush_count else Part.PATCH, part
            name = f"{name} {kind} {part if part < brush_count else part - brush_count}"
        role = Role(kind, Faces.TOOLS if is_tools else Faces.DRAWN)
        group = collection_for(entity.classname, layers.groups[owner], has_faces=True)
        if is_tools:
            name, group = f"{name} tools", TOOL_FACES
        # Worldspawn's origin is the map's origin, unless it is split into one object per brush.
        is_world = entity.classname == "worldspawn" and not by_brush
        has_origin = is_world or bool(pivots.is_explicit[owner])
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
    table: EntityTable, others: Sequence[Node], pivots: Pivots, options: ImportOptions
) -> list[Node]:
    """Make an empty for each entity that is not a mesh or a light, so that no keys are lost."""
    placed = {node.entity for node in others if isinstance(node.content, Mesh)}
    layers, has_brushes = table.layers, table.source.entities_with_geometry()
    nodes = []
    for index, entity in enumerate(table.entities):
        is_merged = options.split == "WORLD" and layers.bodies[index] != index
        if entity.record in placed or is_merged or table.game.lights.is_light(entity):
            continue
        is_point = index not in has_brushes and not layers.is_world[index]
        if is_point:
            matrix = transform(entity.rotation, entity.origin)
        else:
            matrix = transform(None, pivots.entities[index])
        group = collection_for(entity.classname, layers.groups[index], has_faces=not is_point)
        nodes.append(Node(entity.name, entity.record, Role(Part.EMPTY), matrix, None, group))
    return nodes


def leak_node(trail: Floats | None) -> Node | None:
    if trail is None:
        return None
    curve = Curve((Spline(trail - trail[0]),))
    return Node("Leak", None, Role(Part.LEAK), transform(None, trail[0]), curve)


def in_collections(table: EntityTable, nodes: Sequence[Node]) -> list[Node]:
    """Put each node that has no collection yet into the one that suits its entity."""
    groups = dict(zip(table.source.entities, table.layers.groups, strict=True))
    return [
        node if node.group else replace(node, group=group)
        for node in nodes
        for entity in [node.entity or table.worldspawn]
        for group in [collection_for(entity.classname, groups.get(entity), has_faces=False)]
    ]


def with_travel(
    nodes: Sequence[Node], table: EntityTable, pivots: Pivots, *, animates: bool
) -> list[Node]:
    """Give the meshes of doors and other movers their start offset, and optionally animation."""
    travels = {}
    for index in table.source.entities_with_geometry():
        entity = table.entities[index]
        if mover := table.game.movers.get(entity.classname):
            low, high = pivots.boxes[index]
            box = MoverBox(pivots.entities[index], low, high, bool(pivots.is_explicit[index]))
            if box.size.any() and (travel := mover(entity, box)):
                travels[entity.record] = travel
    moved = list(nodes)
    for index, node in enumerate(nodes):
        if node.entity in travels and isinstance(node.content, Mesh):
            travel = travels[node.entity]
            x, y, z = travel.start.tolist()
            moved[index] = replace(node, offset=(x, y, z), travel=travel if animates else None)
    return moved
