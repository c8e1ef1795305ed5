"""Removes thousands of objects and their data in a time that grows only as their number does."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import bpy

_KINDS = {"OBJECT": "objects", "MESH": "meshes", "LIGHT": "lights"}
# The `session_uid` of each data-block that no editor can have met.
_never_shown: set[int] = set()
_is_unobserved = ContextVar("is_unobserved", default=False)
# The Outliner's other modes list data that is in no scene.
_SCENE_MODES = ("VIEW_LAYER", "SCENES")


def note_made(blocks: Iterable[Any]) -> None:
    """They are in no scene."""
    if bpy.app.background or _is_unobserved.get():
        _never_shown.update(block.session_uid for block in blocks)


@contextmanager
def taken_back(context: Any) -> Iterator[None]:
    """For a modal operator that gives up at a key, and has had all the input since it began.

    Blender has by then sent its notices of what was made. So only an Outliner can point at that.
    """
    first, *others = context.window_manager.windows
    outliners = (area.spaces.active for area in first.screen.areas if area.type == "OUTLINER")
    token = _is_unobserved.set(
        not others and all(o.display_mode in _SCENE_MODES for o in outliners)
    )
    try:
        yield
    finally:
        _is_unobserved.reset(token)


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
        # For each, Blender also visits every editor, and searches its queue of notices for them.
        # With no window nothing empties that queue.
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
