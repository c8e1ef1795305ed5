"""Removes thousands of objects and their data in linear time.

Blender's usual removal searches every editor for references to each data-block. That search is
skipped for data-blocks that no editor can have shown.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import bpy
from bpy.types import ID

_KINDS = {"OBJECT": "objects", "MESH": "meshes", "LIGHT": "lights"}
# The `session_uid` of each data-block that no editor can refer to.
_never_shown: set[int] = set()
_no_editor_can_refer = ContextVar("is_unobserved", default=False)
# The Outliner modes that list only what is in a scene.
_SCENE_MODES = ("VIEW_LAYER", "SCENES")


def mark_never_shown(blocks: Iterable[ID]) -> None:
    """Let `remove_blocks` skip the search of editors for these data-blocks.

    The caller must not have linked them to a scene. Does nothing unless Blender is in background
    mode, or `cancelling_unseen` has found that no editor can refer to them.
    """
    if bpy.app.background or _no_editor_can_refer.get():
        _never_shown.update(block.session_uid for block in blocks)


@contextmanager
def cancelling_unseen(context: Any) -> Iterator[None]:
    """Let a cancelled modal operator remove its new data without searching the editors.

    The operator must have blocked all other input. By the time it is cancelled, Blender has sent
    its notifications about the new data, so only an Outliner can still refer to the data. The
    search is therefore skipped if there is one window, and its Outliners list only what is in a
    scene.
    """
    first, *others = context.window_manager.windows
    outliners = (area.spaces.active for area in first.screen.areas if area.type == "OUTLINER")
    token = _no_editor_can_refer.set(
        not others and all(o.display_mode in _SCENE_MODES for o in outliners)
    )
    try:
        yield
    finally:
        _no_editor_can_refer.reset(token)


def remove_batch(blocks: Iterable[ID]) -> None:
    """Remove data-blocks. Skip an empty batch, which would still rebuild the dependency graph."""
    if batch := list(blocks):
        bpy.data.batch_remove(batch)


def remove_blocks(blocks: Sequence[ID]) -> None:
    """Remove data-blocks that nothing else refers to. One of them may be a scene's camera."""
    # Remove objects first, because removing a mesh or light makes Blender visit every object.
    for are_objects in (True, False):
        batch = [block for block in blocks if (block.id_type == "OBJECT") == are_objects]
        blocks = [block for block in blocks if (block.id_type == "OBJECT") != are_objects]
        # Where it is safe, remove with `do_ui_user=False`. A normal removal visits every editor and
        # searches the notification queue, which is never emptied if Blender has no window.
        fast = {block for block in batch if _can_remove_fast(block)}
        remove_batch(block for block in batch if block not in fast)
        for block in fast:
            _never_shown.discard(block.session_uid)
            getattr(bpy.data, _KINDS[block.id_type]).remove(
                block, do_unlink=False, do_ui_user=False
            )


def _can_remove_fast(block: ID) -> bool:
    is_camera = getattr(block, "type", "") == "CAMERA"
    is_unused = block.id_type in _KINDS and not block.users and not is_camera
    return is_unused and block.session_uid in _never_shown
