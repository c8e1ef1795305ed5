"""Updates a level's world meshes after some brush sides have moved, without loading it again.

This shortcut makes leaving Edit Brushes quick. It is not taken if more than meshes could change.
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
    """Update a level to a `file` from `with_brushes`. Returns None if it needs a full load."""
    old, options = level.source, level.options
    needs_later_stages = options.lighting_for(level.path) != "LAMPS" or options.collision != "NONE"
    if not isinstance(old, MapSource) or needs_later_stages:
        return None
    loaded, layers = old.with_file(file), old.game_map.layers
    has_new_surfaces = loaded.surface_types != old.geometry.contents.surface_types
    if loaded.level_problems or level.leaks or has_new_surfaces:
        return None

    before, after, count = old.geometry.faces, loaded.faces, len(file.entities)
    old_sums, new_sums = _checksums(before), _checksums(after)
    old_totals = np.bincount(before.entities, old_sums, count)
    is_changed = old_totals != np.bincount(after.entities, new_sums, count)
    is_changed |= [old.checksums[each] != loaded.source.checksums[each] for each in file.entities]
    if options.split == "WORLD":
        is_changed = marked(layers.bodies[is_changed], count)[layers.bodies]
    # A door's travel depends on its size, and a glowing face has lamps, so both need a full load.
    glows = np.array([emits(each) for each in loaded.surface_types], np.bool_)
    old_glow = old_sums[glows[before.surface_types]].sum()
    new_glow = new_sums[glows[after.surface_types]].sum()
    if not layers.is_world[is_changed].all() or old_glow != new_glow:
        return None

    rows = np.flatnonzero(is_changed[after.entities])
    changed_part = replace(loaded, faces=after.take(rows), is_tool=loaded.is_tool[rows])
    news = {(n.entity, n.role, n.primitive): n for n in mesh_nodes(changed_part, options)}
    changed = {file.entities[each] for each in np.flatnonzero(is_changed)}
    nodes = list(level.nodes)
    for index, node in enumerate(nodes):
        if node.entity in changed and isinstance(node.content, Mesh):
            new = news.pop((node.entity, node.role, node.primitive), None)
            if new is None or node.data_id:
                return None
            nodes[index] = replace(node, matrix=new.matrix, content=new.content)
    if news:  # These meshes would need new objects.
        return None
    return AmendedLevel(replace(level, source=loaded.source, nodes=tuple(nodes)), changed)


def _checksums(faces: FaceTable) -> Floats:
    """Return a whole number for each face, which changes with its corners, UVs or normals."""
    surface, weights = faces.surface, np.sqrt([2, 3, 5, 7, 11, 13, 17, 19])
    if not len(surface.corners):
        return np.zeros(0)
    codes = (surface.vertices @ weights[:3])[surface.corners]
    codes += faces.uvs @ weights[3:5] + faces.normals @ weights[5:]
    # A middle-square hash. It has only 20 bits, so that sums of hashes are exact as floats.
    hashes = ((codes * 1e4).astype(np.int64) ** 2 >> 8) & 0xFFFFF
    return np.add.reduceat(hashes, surface.starts[:-1]).astype(np.float64)
