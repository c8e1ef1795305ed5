"""Gives a train that rides a curve in Blender the keys that make it follow that path in the game."""

import json

import numpy as np
from bpy.types import FollowPathConstraint, Object, Scene

from ...core.arrays import lengths
from ...core.identity import Part
from ...core.writing.context import rounded, with_keys
from ..curves.follow_path import follow_constraint
from ..curves.properties import RIDE_PATH
from ..rna import action_of, fcurves_of
from ..stored import RIDE_KEYS
from .draft import Draft
from .map_objects import MapObjects
from .object_data import lines_of


def write_rides(scene: Scene, draft: Draft, members: MapObjects | None = None) -> None:
    """Set each riding train's `target` and `speed`. Call this once all the paths are written."""
    entities = {each.target: each.entity for each in draft.written}
    for record, target, _ in members.all() if members else ():
        if (
            members
            and target
            and record.number in members.entity_of
            and (record.has_brushes or record.state.role.part is Part.PATH)
        ):
            entities.setdefault(target, members.entity_of[record.number])
    for rider, index in entities.items():
        constraint = follow_constraint(rider)
        if not (constraint and constraint.target and "train" in draft.entity(index).classname):
            continue
        curve = constraint.target.parent if constraint.target.get(RIDE_PATH) else constraint.target
        if curve not in entities or not (corners := _chain_from(entities[curve], draft)):
            draft.note(rider, "rides a curve that is no path of this map, so it has no target")
            continue
        speed, start = _speed_and_start(constraint, scene, draft)
        if speed < 0:
            draft.note(rider, "rides backwards, but a train follows its path corners forwards")
        keys = {"target": _corner_before(start, corners, draft)}
        keys |= {"speed": rounded([abs(speed)], 0.05)} if speed else {}
        draft.rides[rider] = json.dumps(keys).encode()
        # If the ride is as it was last written, the keys may since have been edited on purpose.
        if rider.get(RIDE_KEYS) != draft.rides[rider]:
            draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)


def _chain_from(first: int, draft: Draft) -> list[int]:
    present = (each for each in range(len(draft.editor.pairs)) if each not in draft.editor.removed)
    named, chain = {draft.entity(each).link_name: each for each in present}, list[int]()
    corner = named.get(draft.entity(first).link_name or "*")
    while corner is not None and corner not in chain:
        chain.append(corner)
        corner = named.get(draft.entity(corner).get("target") or "*")
    return chain


def _speed_and_start(
    constraint: FollowPathConstraint, scene: Scene, draft: Draft
) -> tuple[float, float]:
    """Return a ride's speed in map units a second, and its distance from the path's start."""
    path, action = constraint.target, action_of(constraint.id_data)
    assert isinstance(path, Object)
    line = next(lines_of(path, draft.to_map @ np.array(path.matrix_world)), None)
    channels = (
        e
        for e in (fcurves_of(action) if action else ())
        if e.data_path == constraint.path_from_id("offset_factor")
    )
    keys = [key.co[:] for channel in channels for key in channel.keyframe_points]
    if line is None or len(keys) < 2 or keys[-1][0] == keys[0][0]:
        return 0.0, 0.0
    length = float(
        lengths(np.diff(np.vstack([line.points, line.points[: line.closed]]), axis=0)).sum()
    )
    seconds = (keys[-1][0] - keys[0][0]) * scene.render.fps_base / scene.render.fps
    return (keys[-1][1] - keys[0][1]) * length / seconds, keys[0][1] % 1 * length


def _corner_before(distance: float, corners: list[int], draft: Draft) -> str:
    """Name the last corner that is no further along the chain than `distance`."""
    steps = lengths(np.diff([draft.entity(each).origin for each in corners], axis=0).reshape(-1, 3))
    return draft.entity(corners[int(np.searchsorted(steps.cumsum(), distance + 1))]).link_name
