"""Updates only the world's meshes of a level, after some of its brushes' sides have moved.

This is what makes leaving Edit Brushes quick. It gives up wherever more than meshes could change.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, marked
from ..formats.map.records import Entity, MapFile
from .brushes.faces import FaceTable
from .level import Level
from .lighting.surface_lights import emits
from .map_source import MapSource
from .nodes import Mesh
from .objects import mesh_nodes


class AmendedLevel(NamedTuple):
    level: Level
    changed: set[Entity]  # The entities whose text or faces have changed.


def amended_level(level: Level, file: MapFile) -> AmendedLevel | None:
    """`file` must come from `with_brushes`. Returns None if the level has to be loaded afresh."""
    old, options = level.source, level.options
    if (
        not isinstance(old, MapSource)
        or options.lighting == "LIGHTMAP"
        or options.collision != "NONE"
    ):
        return None
    loaded, layers = old.with_file(file), old.game_map.layers
    if (
        loaded.level_problems
        or level.leaks
        or loaded.surface_types != old.geometry.contents.surface_types
    ):
        return None
    before, after, count = old.geometry.faces, loaded.faces, len(file.entities)
    codes = [(each, _checksums(each)) for each in (before, after)]
    is_changed = np.not_equal(*(np.bincount(faces.entities, own, count) for faces, own in codes))
    is_changed |= [old.checksums[each] != loaded.source.checksums[each] for each in file.entities]
    if options.split == "WORLD":
        is_changed = marked(layers.bodies[is_changed], count)[layers.bodies]
    # Doors move by their size, and a glowing face has lamps, so those need the other stages too.
    glows = np.array([emits(each) for each in loaded.surface_types], np.bool_)
    glowing = [own[glows[faces.surface_types]].sum() for faces, own in codes]
    if not layers.is_world[is_changed].all() or glowing[0] != glowing[1]:
        return None

    rows = np.flatnonzero(is_changed[after.entities])
    meshes = mesh_nodes(
        replace(loaded, faces=after.take(rows), is_tool=loaded.is_tool[rows]), options
    )
    news = {(each.entity, each.role, each.primitive): each for each in meshes}
    changed, nodes = {file.entities[each] for each in np.flatnonzero(is_changed)}, list(level.nodes)
    for index, node in enumerate(nodes):
        if node.entity in changed and isinstance(node.content, Mesh):
            new = news.pop((node.entity, node.role, node.primitive), None)
            if new is None or node.data_id:
                return None
            nodes[index] = replace(node, matrix=new.matrix, content=new.content)
    return (
        None
        if news
        else AmendedLevel(replace(level, source=loaded.source, nodes=tuple(nodes)), changed)
    )


def _checksums(faces: FaceTable) -> Floats:
    """Return a whole number for each face, which changes with its corners, UVs or normals."""
    surface, weights = faces.surface, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])
    codes = (surface.vertices @ weights[:3])[surface.corners]
    codes += faces.uvs @ weights[3:5] + faces.normals @ weights[5:]
    hashes = ((codes * 1e4).astype(np.int64) ** 2 >> 8) & 0xFFFFF
    return (
        np.add.reduceat(hashes, surface.starts[:-1]).astype(np.float64)
        if len(codes)
        else np.zeros(0)
    )
