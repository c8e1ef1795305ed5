"""The keyframes that move a door, a lift or a train. They are on its delta transform."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.games.movers import Travel
from ..rna import action_of, animated_paths, fcurves_of, remove_fcurves

_PATHS = ("delta_location", "delta_rotation_euler")

# Each row has a frame, an offset, three angles, and 1 if the whole is repeated.
Keyframes = Sequence[Sequence[float]]


def keyframes_of(travel: Travel, scale: float) -> list[list[float]]:
    scene: Any = bpy.context.scene
    frames = 1 + travel.times * scene.render.fps / scene.render.fps_base
    columns = frames, travel.offsets * scale, travel.angles * math.pi / 180
    rows = np.column_stack([*columns, np.full(len(frames), travel.loops)])
    return list(rows.astype(np.float32).tolist())


def read_keyframes(target: Any) -> Keyframes:
    curves = _curves(target)
    if not curves:
        return []
    points = [[point.co[:] for point in curve.keyframe_points] for curve in curves]
    loops = float(bool(curves[0].modifiers))
    if len(set(map(len, points))) > 1:
        return [[loops]]  # Not as it was written.
    return [[row[0][0], *(value for _, value in row), loops] for row in zip(*points, strict=True)]


def write_keyframes(target: Any, rows: Keyframes) -> None:
    if curves := _curves(target):
        action = target.animation_data.action
        remove_fcurves(action, curves)
        if not fcurves_of(action) and action.users == 1:
            bpy.data.actions.remove(action)
            if not (target.animation_data.drivers or target.animation_data.nla_tracks):
                target.animation_data_clear()
        target.delta_location = target.delta_rotation_euler = (0, 0, 0)
    if not rows:
        return
    target.delta_location, target.delta_rotation_euler = rows[0][1:4], rows[0][4:7]
    for path in _PATHS:
        target.keyframe_insert(path, frame=rows[0][0])
    for column, curve in enumerate(_curves(target), 1):
        curve.keyframe_points.add(len(rows) - 1)
        for point, row in zip(curve.keyframe_points, rows, strict=True):
            point.co, point.interpolation = (row[0], row[column]), "LINEAR"
        if rows[0][-1]:
            curve.modifiers.new("CYCLES")
        curve.update()


def has_own_keyframes(target: Any) -> bool:
    """Whether the user moves it in some other way."""
    is_keyed = any(path.startswith(("location", "rotation_")) for path in animated_paths(target))
    return is_keyed or bool(target.constraints)


def _curves(target: Any) -> list[Any]:
    action = action_of(target)
    curves = [each for each in fcurves_of(action) if each.data_path in _PATHS] if action else []
    return sorted(curves, key=lambda curve: (curve.data_path, curve.array_index))
