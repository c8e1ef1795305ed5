"""The meshes that the copies of a linked group share, and the lights of a surface's lamps.

A reload goes object by object. So it gives each copy a mesh of its own, and afterwards lets those
that are still alike share again. A light is changed in place, for all that go on sharing it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.digests import digest
from ...core.reload.manifest import Manifest, ObjectRecord
from ..importer.meshes import read_arrays
from ..importer.object_specs import ObjectSpec
from ..removal import remove_blocks
from ..rna import read_array
from .layers import (
    LookupTable,
    corner_elements,
    has_unknown_layers,
    list_layers,
    list_marks,
    read_layer,
)


class SharedMeshes:
    def __init__(self, manifest: Manifest, objects: dict[int, Any]) -> None:
        """`objects` has the map's, by their record's number."""
        users = defaultdict(list)
        for record in manifest.records:
            target = objects.get(record.number)
            if record.shares and target and target.type == "MESH" and not target.data.library:
                users[target.data].append(target)
        # A mesh that the user has given to one copy alone stays so.
        self._apart = {each[0] for each in users.values() if not each[1:]}
        self._copies = {}  # Each with its original.
        for mesh, targets in users.items():
            for target in targets[1:]:
                target.data = mesh.copy()
                self._copies[target.data] = mesh

    def share(self, objects: Iterable[tuple[ObjectSpec, Any]]) -> None:
        kept: dict[tuple[object, ...], Any] = {}
        looks, spare, table = {}, {}, LookupTable()
        # The meshes that were there before come first, and keep their names.
        wanted = [pair for pair in objects if pair[0].node.shares and pair[1] not in self._apart]
        for spec, target in sorted(wanted, key=lambda pair: pair[1].data in self._copies):
            mesh = target.data
            if target.type != "MESH" or mesh.library:
                continue
            if mesh not in looks:
                looks[mesh] = _looks(target, self._copies.get(mesh, mesh), table)
            target.data = kept.setdefault((spec.node.shares, *looks[mesh]), mesh)
            spare[mesh] = True
        remove_blocks([mesh for mesh in spare if not mesh.users])


def part_lamps(
    manifest: Manifest, objects: dict[int, Any], kept: Iterable[tuple[ObjectSpec, ObjectRecord]]
) -> None:
    """Those that the map has dropped, or no longer has alike, get a copy of their light."""
    wanted = {old.number: spec.node.shares for spec, old in kept}
    users: dict[Any, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for record in manifest.records:
        target = objects.get(record.number)
        if record.shares and target and target.type == "LIGHT" and not target.data.library:
            users[target.data][wanted.get(record.number, 0)].append(target)
    for light, sets in users.items():
        for number in sorted(sets)[:-1]:
            copy = light.copy()
            for target in sets[number]:
                target.data = copy


def _looks(target: Any, original: Any, table: LookupTable) -> tuple[object, ...]:
    """Equal for two meshes of which either can stand for the other."""
    mesh = target.data
    layers, elements = (*list_marks(mesh), *list_layers(target)), corner_elements(mesh)
    arrays = [read_layer(target, each, table)[elements[each.domain]] for each in layers]
    arrays += [*read_arrays(mesh)[:6], read_array(mesh.corner_normals, "vector", 3).round(3) + 0.0]
    has_more = mesh.shape_keys or mesh.keys() or has_unknown_layers(mesh)
    contents = digest(*map(np.ascontiguousarray, arrays)), layers, len(mesh.edges)
    return *contents, tuple(mesh.materials), original if has_more else None
