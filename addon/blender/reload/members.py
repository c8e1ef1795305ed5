"""Finds the objects and collections that a map made, and manages the data that they share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import bpy
import numpy as np
from bpy.types import ID, Collection, Light, Mesh, Object, Text

from ...core.digests import digest
from ...core.reload.manifest import Manifest, ObjectRecord
from ..importer.collections import SET_ASIDE, collection_ids
from ..importer.meshes import read_arrays
from ..importer.object_specs import ObjectSpec
from ..removal import remove_blocks
from ..rna import name_stem, read_array
from ..stored import TAG, StoredMap, maps_among, new_token
from .mesh_layers import (
    LookupTable,
    corner_elements,
    has_unknown_layers,
    list_layers,
    list_marks,
    mesh_of,
    read_layer,
)

_Block = TypeVar("_Block", bound=ID)


class Members(NamedTuple):
    objects: dict[int, Object]  # By record number.
    collections: dict[str, Collection]  # By `collection_path`.
    text: Text | None  # The text block that lists the map's problems.


def _twins(stored: StoredMap) -> list[Collection]:
    """List the maps with this one's `token`. Duplicating a collection or a scene makes a second."""
    return [m.root for m in maps_among(bpy.data.collections) if m.token == stored.token]


def token_for(stored: StoredMap) -> str:
    """Return a map's id after a reload. A copy gets a new one, and so a light map of its own."""
    return stored.token if _twins(stored)[0] == stored.root else new_token()


def claim_members(stored: StoredMap, manifest: Manifest, token: str) -> Members:
    """Find the objects, collections and text that were imported for a map.

    Duplicates lose their `TAG` property, so that reloads treat them as made by the user. `token`
    is the map's `token_for`.
    """
    objects, collections = stored.tagged(bpy.data.objects), stored.tagged(bpy.data.collections)
    texts = stored.tagged(bpy.data.texts)
    twins = _twins(stored)
    is_copy = twins[0] != stored.root
    if len(twins) > 1:
        first, own = _contents(twins[0]), _contents(stored.root)
        copied = set().union(*map(_contents, twins[1:])) - first
        for found in (objects, collections, texts):
            for which, blocks in found.items():
                if is_copy:
                    found[which] = [b for b in blocks if b in own and b not in first]
                else:
                    found[which] = [b for b in blocks if b not in copied]
    if is_copy:
        stored.values["token"] = token

    def keep(blocks: list[_Block], which: object, name: str) -> _Block:
        original = _original(blocks, name)
        for block in blocks:
            if block != original:
                del block[TAG]
        if is_copy:
            stored.tag(original, which)
        return original

    return Members(
        {
            record.number: keep(blocks, record.number, record.name)
            for record in manifest.records
            if (blocks := objects.get(str(record.number), []))
        },
        {
            path: keep(blocks, path, record.name)
            for path, record in manifest.collections.items()
            if (blocks := collections.get(path, []))
        },
        keep(texts["problems"], "problems", "") if texts.get("problems") else None,
    )


def originals(stored: StoredMap, manifest: Manifest) -> dict[int, Object]:
    """Find a map's objects by record number, as `claim_members` does, but change nothing."""
    objects = stored.tagged(bpy.data.objects)
    # Blender is slow to list a large collection's objects, and only duplicates make it necessary.
    own = set(stored.root.all_objects) if any(each[1:] for each in objects.values()) else set()
    return {
        record.number: _original([b for b in blocks if b in own] or blocks, record.name)
        for record in manifest.records
        if (blocks := objects.get(str(record.number), []))
    }


def users_objects(stored: StoredMap, imported: Mapping[int, Object]) -> set[Object]:
    """Return the objects that the user has added to a map, except for those in Set Aside."""
    aside = (c for c in stored.root.children if collection_ids(c) == SET_ASIDE.path)
    return set(stored.root.all_objects).difference(
        imported.values(), *(c.all_objects for c in aside)
    )


def _original(blocks: list[_Block], name: str) -> _Block:
    return min(blocks, key=lambda block: _duplicate_rank(block, name)) if blocks[1:] else blocks[0]


def _contents(root: Collection) -> set[ID]:
    return {*root.all_objects, *root.children_recursive}


def _duplicate_rank(block: ID, name: str) -> tuple[bool, bool, bool, int]:
    """Return a sort key that puts an original before its duplicates.

    Blender adds a number to a duplicate's name and to its data's, and links it after the original.
    Location is no evidence, since a duplicate is made in place.
    """
    data = getattr(block, "data", None)
    collections = getattr(block, "users_collection", ())
    order = min((list(each.objects).index(block) for each in collections), default=0)
    is_numbered = block.name != name_stem(block.name)
    return block.name != name, data is not None and data.name != name, is_numbered, order


class SharedMeshes:
    """Handles the copies of a TrenchBroom linked group, which share one mesh.

    A reload works object by object, so each copy gets its own mesh for the length of the reload.
    """

    def __init__(self, manifest: Manifest, objects: dict[int, Object]) -> None:
        """Make the shared meshes of `objects` single-user. Call `share` later to undo this."""
        users = defaultdict(list)
        for _, target in _sharing(manifest, objects):
            if isinstance(target.data, Mesh):
                users[target.data].append(target)
        # Objects that the user has made single-user must not share a mesh again.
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
        wanted = [pair for pair in objects if pair[0].node.data_id and pair[1] not in self._apart]
        for spec, target in sorted(wanted, key=lambda pair: pair[1].data in self._copies):
            mesh = target.data
            if not isinstance(mesh, Mesh) or mesh.library:
                continue
            if mesh not in fingerprints:
                fingerprints[mesh] = _fingerprint(target, self._copies.get(mesh, mesh), table)
            target.data = kept.setdefault((spec.node.data_id, *fingerprints[mesh]), mesh)
            spare[mesh] = True
        remove_blocks([mesh for mesh in spare if not mesh.users])


def separate_lamps(
    manifest: Manifest, objects: dict[int, Object], kept: Iterable[tuple[ObjectSpec, ObjectRecord]]
) -> None:
    """Split up lamps that share a light, if the map has removed some or made them differ.

    The lamps of a surface light share one light data-block, which a reload changes in place.
    """
    wanted = {old.number: spec.node.data_id for spec, old in kept}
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
    """List (record number, object) for the objects imported with a shared mesh or light."""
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
