"""Finds the objects and collections that a map made, among the user's duplicates of them."""

from typing import Any, NamedTuple

import bpy

from ...core.reload.manifest import Manifest
from ..rna import name_stem
from ..stored import TAG, StoredMap, maps_among, new_token


class Members(NamedTuple):
    objects: dict[int, Any]  # By their record's number.
    collections: dict[str, Any]  # By path.
    text: Any


def claim_members(stored: StoredMap, manifest: Manifest) -> Members:
    """Duplicates lose their tag, and are the user's own from now on."""
    objects, collections = stored.tagged(bpy.data.objects), stored.tagged(bpy.data.collections)
    texts = stored.tagged(bpy.data.texts)
    # Duplicating a collection or a scene makes a second map with the same token.
    twins = [m.root for m in maps_among(bpy.data.collections) if m.token == stored.token]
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
        stored.values["token"] = new_token()

    def keep(blocks: list[Any], which: object, name: str) -> Any:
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


def originals(stored: StoredMap, manifest: Manifest) -> dict[int, Any]:
    """Its objects by their record's number, without changing anything."""
    objects, own = stored.tagged(bpy.data.objects), set(stored.root.all_objects)
    return {
        record.number: _original([b for b in blocks if b in own] or blocks, record.name)
        for record in manifest.records
        if (blocks := objects.get(str(record.number), []))
    }


def _original(blocks: list[Any], name: str) -> Any:
    return min(blocks, key=lambda block: _doubt(block, name)) if blocks[1:] else blocks[0]


def _contents(root: Any) -> set[Any]:
    return {*root.all_objects, *root.children_recursive}


def _doubt(block: Any, name: str) -> tuple[bool, bool, bool, int]:
    """Least for the original. Its place says nothing, since a duplicate is made in place.

    Blender numbers a duplicate's name and that of its data, and links it after its original.
    """
    data = getattr(block, "data", None)
    homes = getattr(block, "users_collection", ())
    order = min((list(home.objects).index(block) for home in homes), default=0)
    is_numbered = block.name != name_stem(block.name)
    return block.name != name, data is not None and data.name != name, is_numbered, order
