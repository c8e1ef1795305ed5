"""Finds the objects and collections that a map made, among the user's duplicates of them."""

from typing import Any, NamedTuple

import bpy

from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.merging import is_same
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

    def keep(
        blocks: list[Any], which: object, name: str, record: ObjectRecord | None = None
    ) -> Any:
        original = min(blocks, key=lambda b: _doubt(b, name, record)) if blocks[1:] else blocks[0]
        for block in blocks:
            if block != original:
                del block[TAG]
        if is_copy:
            stored.tag(original, which)
        return original

    return Members(
        {
            record.number: keep(blocks, record.number, record.name, record)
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


def _contents(root: Any) -> set[Any]:
    return {*root.all_objects, *root.children_recursive}


def _doubt(block: Any, name: str, record: ObjectRecord | None) -> tuple[bool, bool, int]:
    """Least for the original: it has the name, or else the place, or else is the oldest."""
    has_moved = record is not None and not is_same(block.location[:], record.state.location)
    return block.name != name, has_moved, block.session_uid
