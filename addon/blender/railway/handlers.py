"""Notices changes to tracks. This runs after every edit in any scene, so it does very little."""

from typing import Any

import bpy
from bpy.types import Object, Scene

from ..curves.properties import FOLLOWS, may_have_ribbon

# Blender stores an undo step before our handler has seen its edit. So what comes back with an undo
# may not have followed its track yet, and then all the tracks count as changed.
_was_undone = False


def _note_undo(*_: object) -> None:
    global _was_undone
    _was_undone = True


def _follow_tracks(scene: Scene, depsgraph: Any) -> None:
    global _was_undone
    updates = (each for each in depsgraph.updates if isinstance(each.id, Object))
    is_reshaped: dict[Any, bool] = {
        each.id.original: each.is_updated_geometry
        for each in updates
        if each.is_updated_transform or each.is_updated_geometry
    }
    if _was_undone:
        _was_undone = False
        is_reshaped |= {each: True for each in scene.objects if each.users > 1}
    # A follower's record counts as a user of its track, besides the track's collection.
    if changed := {e for e in is_reshaped if e.users > 1 or FOLLOWS in e or may_have_ribbon(e)}:
        from .following import follow

        follow(scene, depsgraph, changed, {each for each in changed if is_reshaped[each]})


def tie_branches(*_: object) -> None:
    """Note which ends lie on which tracks, as in a file that was made without Brushwork."""
    scene = bpy.context.scene
    tracks = {each for each in (scene.objects if scene else ()) if may_have_ribbon(each)}
    if len(tracks) > 1:
        from .records import TrackReader
        from .welds import tie_touching

        tie_touching(tracks, tracks, TrackReader(bpy.context.evaluated_depsgraph_get()))


HANDLERS = {
    "depsgraph_update_post": _follow_tracks,
    "load_post": tie_branches,
    "undo_post": _note_undo,
    "redo_post": _note_undo,
}
