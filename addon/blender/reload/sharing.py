"""Copies of a linked group share a mesh, and a surface light's lamps share a light.

A reload works object by object, so it first gives each copy its own mesh, and afterwards shares the
meshes that are still equal. A shared light is changed in place.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from bpy.types import Light, Mesh, Object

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
    mesh_of,
    read_layer,
)


class SharedMeshes:
    def __init__(self, manifest: Manifest, objects: dict[int, Object]) -> None:
        """Give each of the map's `objects` that shares a mesh its own copy, until `share`."""
        users = defaultdict(list)
        for _, target in _sharing(manifest, objects):
            if isinstance(target.data, Mesh):
                users[target.data].append(target)
        # An object that the user has made single-user stays so.
        self._apart = {each[0] for each in users.values() if not each[1:]}
        self._copies: dict[object, Mesh] = {}  # Maps each copied mesh to its original.
        for mesh, targets in users.items():
            for target in targets[1:]:
                target.data = mesh.copy()
                self._copies[target.data] = mesh

    def share(self, objects: Iterable[tuple[ObjectSpec, Object]]) -> None:
        """Let the copies of each linked group share a mesh again, where their meshes are equal."""
        kept: dict[tuple[object, ...], Mesh] = {}
        fingerprints, spare, table = {}, {}, LookupTable()
        # Original meshes go first, so that they survive and keep their names.
        wanted = [pair for pair in objects if pair[0].node.shares and pair[1] not in self._apart]
        for spec, target in sorted(wanted, key=lambda pair: pair[1].data in self._copies):
            mesh = target.data
            if not isinstance(mesh, Mesh) or mesh.library:
                continue
            if mesh not in fingerprints:
                fingerprints[mesh] = _fingerprint(target, self._copies.get(mesh, mesh), table)
            target.data = kept.setdefault((spec.node.shares, *fingerprints[mesh]), mesh)
            spare[mesh] = True
        remove_blocks([mesh for mesh in spare if not mesh.users])


def separate_lamps(
    manifest: Manifest, objects: dict[int, Object], kept: Iterable[tuple[ObjectSpec, ObjectRecord]]
) -> None:
    """Give a copy of their shared light to the lamps that the map has dropped or made different."""
    wanted = {old.number: spec.node.shares for spec, old in kept}
    users: dict[Light, dict[int, list[Object]]] = defaultdict(lambda: defaultdict(list))
    for number, target in _sharing(manifest, objects):
        if isinstance(target.data, Light):
            users[target.data][wanted.get(number, 0)].append(target)
    for light, sets in users.items():
        for number in sorted(sets)[:-1]:
            copy = light.copy()
            for target in sets[number]:
                target.data = copy


def _sharing(manifest: Manifest, objects: dict[int, Object]) -> list[tuple[int, Object]]:
    """List the objects whose local data the map lets them share, with their record numbers."""
    found = ((r.number, objects.get(r.number)) for r in manifest.records if r.shares)
    return [(n, each) for n, each in found if each and each.data and not each.data.library]


def _fingerprint(target: Object, original: Mesh, table: LookupTable) -> tuple[object, ...]:
    """Return a value that is equal for two meshes if either can replace the other."""
    mesh = mesh_of(target)
    layers, elements = (*list_marks(mesh), *list_layers(target)), corner_elements(mesh)
    arrays = [read_layer(target, each, table)[elements[each.domain]] for each in layers]
    arrays += [*read_arrays(mesh)[:6], read_array(mesh.corner_normals, "vector", 3).round(3) + 0.0]
    has_more = mesh.shape_keys or mesh.keys() or has_unknown_layers(mesh)
    contents = digest(*map(np.ascontiguousarray, arrays)), layers, len(mesh.edges)
    return *contents, tuple(mesh.materials), original if has_more else None
