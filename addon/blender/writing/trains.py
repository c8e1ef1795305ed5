"""Turns a train's Follow Path constraint into the keys that make it ride that path in the game."""

import json
from typing import Any

import numpy as np
from bpy.types import FollowPathConstraint, Object, Scene

from ...core.arrays import lengths
from ...core.identity import Part
from ...core.writing.context import rounded, with_keys
from ..curves.follow_path import follow_constraint
from ..curves.properties import RIDE_PATH
from ..rna import action_of, fcurves_of, frame_rate
from ..stored import RIDE_KEYS
from .draft import Draft
from .map_objects import MapObjects
from .object_data import lines_of

# A train's speed is rounded by at most this many map units a second, to keep the number short.
_SPEED_TOLERANCE = 0.05


def write_rides(scene: Scene, draft: Draft, members: MapObjects | None = None) -> None:
    """Set each riding train's `target` and `speed`. Call this once all the paths are written."""
    entities = {each.target: each.entity for each in draft.written}
    if members:
        for record, target, _ in members.all():
            is_mesh_or_path = record.has_brushes or record.state.role.part is Part.PATH
            if target and is_mesh_or_path and record.number in members.entity_of:
                entities.setdefault(target, members.entity_of[record.number])
    for rider, index in entities.items():
        constraint = follow_constraint(rider)
        if not (constraint and constraint.target and "train" in draft.entity(index).classname):
            continue
        curve: Any = constraint.target
        if curve.get(RIDE_PATH):  # A hidden copy is its track's child, or has a Child Of.
            curve = curve.parent or next(
                (getattr(c, "target", None) for c in curve.constraints), None
            )
        if curve not in entities or not (corners := _chain_from(entities[curve], draft)):
            draft.note(rider, "rides a curve that is no path of this map, so it has no target")
            continue
        speed, start = _speed_and_start(constraint, scene, draft)
        if speed < 0:
            draft.note(rider, "rides backwards, but a train follows its path corners forwards")
        keys = {"target": _corner_before(start, corners, draft)}
        if speed:
            keys["speed"] = rounded([abs(speed)], _SPEED_TOLERANCE)
        draft.rides[rider] = json.dumps(keys).encode()
        # Write the keys only if the animation has changed, so that edits to the keys are kept.
        if rider.get(RIDE_KEYS) != draft.rides[rider]:
            draft.editor.pairs[index] = with_keys(draft.editor.pairs[index], keys)


def _chain_from(first: int, draft: Draft) -> list[int]:
    """List the path corners that are reached from the entity `first` by `target` keys."""
    present = (each for each in range(len(draft.editor.pairs)) if each not in draft.editor.removed)
    named = {draft.entity(each).link_name: each for each in present}
    named.pop("", None)
    chain = []
    corner = named.get(draft.entity(first).link_name)
    while corner is not None and corner not in chain:
        chain.append(corner)
        corner = named.get(draft.entity(corner).get("target"))
    return chain


def _speed_and_start(
    constraint: FollowPathConstraint, scene: Scene, draft: Draft
) -> tuple[float, float]:
    """Return a ride's speed in map units a second, and how far along the path it starts."""
    path, action = constraint.target, action_of(constraint.id_data)
    assert isinstance(path, Object)
    line = next(lines_of(path, draft.to_map @ np.array(path.matrix_world)), None)
    fcurves = fcurves_of(action) if action else ()
    data_path = constraint.path_from_id("offset_factor")
    offsets = (each for each in fcurves if each.data_path == data_path)
    keys = [key.co[:] for fcurve in offsets for key in fcurve.keyframe_points]
    if line is None or len(keys) < 2 or keys[-1][0] == keys[0][0]:
        return 0.0, 0.0
    (first_frame, start), (last_frame, end) = keys[0], keys[-1]
    points = np.vstack([line.points, line.points[:1]]) if line.closed else line.points
    length = float(lengths(np.diff(points, axis=0)).sum())
    seconds = (last_frame - first_frame) / frame_rate(scene)
    return (end - start) * length / seconds, start % 1 * length


def _corner_before(distance: float, corners: list[int], draft: Draft) -> str:
    """Name the last corner that is at most `distance` along the chain, give or take one unit."""
    steps = lengths(np.diff([draft.entity(each).origin for each in corners], axis=0).reshape(-1, 3))
    return draft.entity(corners[int(np.searchsorted(steps.cumsum(), distance + 1))]).link_name
