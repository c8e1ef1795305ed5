"""Finds the objects and collections that a map made, and manages the data that they share."""

from typing import NamedTuple, TypeVar

import bpy
from bpy.types import ID, Collection, Object, Text

from ...core.reload.manifest import Manifest
from ..rna import name_stem
from ..stored import TAG, StoredMap, maps_among, new_token

_Block = TypeVar("_Block", bound=ID)


class Members(NamedTuple):
    objects: dict[int, Object]  # By record number.
    collections: dict[str, Collection]  # By path.
    text: Text | None  # The list of the map's problems.


def claim_members(stored: StoredMap, manifest: Manifest) -> Members:
    """Find a map's own data-blocks. Their duplicates lose the tag, and become the user's."""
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
    objects, own = stored.tagged(bpy.data.objects), set(stored.root.all_objects)
    return {
        record.number: _original([b for b in blocks if b in own] or blocks, record.name)
        for record in manifest.records
        if (blocks := objects.get(str(record.number), []))
    }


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
