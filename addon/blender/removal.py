"""Removes thousands of objects and their data in a time that grows only as their number does."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy

_KINDS = {"OBJECT": "objects", "MESH": "meshes", "LIGHT": "lights"}
# The `session_uid` of each data-block that was made in this process while it had no window.
_never_shown: set[int] = set()


def note_made(blocks: Iterable[Any]) -> None:
    if bpy.app.background:
        _never_shown.update(block.session_uid for block in blocks)


def remove_batch(blocks: Iterable[Any]) -> None:
    """Even for none, `batch_remove` has Blender build its dependency graph again."""
    if batch := list(blocks):
        bpy.data.batch_remove(batch)


def remove_blocks(blocks: Sequence[Any]) -> None:
    """No other data-block or view layer points at them, but for a scene at its camera."""
    # Objects go first: for each piece of object data, Blender visits every object there is.
    for are_objects in (True, False):
        batch = [block for block in blocks if (block.id_type == "OBJECT") == are_objects]
        blocks = [block for block in blocks if (block.id_type == "OBJECT") != are_objects]
        # For each, Blender also searches its queue of notices for the editors. With no window
        # nothing empties that queue, and no editor can point at what was made meanwhile.
        unseen = {block for block in batch if _is_unseen(block)}
        remove_batch(block for block in batch if block not in unseen)
        for block in unseen:
            _never_shown.discard(block.session_uid)
            getattr(bpy.data, _KINDS[block.id_type]).remove(
                block, do_unlink=False, do_ui_user=False
            )


def _is_unseen(block: Any) -> bool:
    is_camera = getattr(block, "type", "") == "CAMERA"
    is_idle = block.id_type in _KINDS and not block.users and not is_camera
    return is_idle and block.session_uid in _never_shown
