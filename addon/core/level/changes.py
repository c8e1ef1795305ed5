"""Compares two loads of a map whose lines have kept their numbers, to find what an edit affects."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..formats.map.records import Entity
from ..games.entities import PATH_CLASSES
from .brushes.faces import FaceTable
from .entities.game_map import EntityTable
from .lighting.stage import sky_openness
from .lighting.surface_lights import emits
from .loaded_source import LoadedSource


def edited_entities(olds: Sequence[Entity], news: Sequence[Entity]) -> list[int]:
    """List the entities whose keys differ. `amended_file` keeps the records of all others."""
    return [index for index, each in enumerate(olds) if each is not news[index]]


def are_rewritten(old: LoadedSource, new: LoadedSource) -> Bools:
    """Mark the entities whose text has changed."""
    before, after = (np.fromiter(each.source.checksums.values(), np.int64) for each in (old, new))
    return np.asarray(before != after)


def are_affected(old: LoadedSource, new: LoadedSource) -> Bools:
    """Mark the entities whose text or faces have changed, and those that depend on these."""
    edited = edited_entities(old.source.entities, new.source.entities)
    is_affected = are_rewritten(old, new)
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


def face_lights(loaded: LoadedSource) -> list[float]:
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
