"""The keyframes that move a door, a lift or a train, on its delta transform."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve, Object

from ...core.games.movers import Travel
from ..rna import action_of, animated_paths, fcurves_of, remove_fcurves

_KEYED_PATHS = ("delta_location", "delta_rotation_euler")

# A row for each keyframe: the frame, XYZ offset, XYZ angles, and 1 if the animation loops.
_Keyframes = Sequence[Sequence[float]]


def keyframes_of(travel: Travel, scale: float) -> list[list[float]]:
    scene: Any = bpy.context.scene
    frames = 1 + travel.times * scene.render.fps / scene.render.fps_base
    columns = frames, travel.offsets * scale, travel.angles * math.pi / 180
    rows = np.column_stack([*columns, np.full(len(frames), travel.loops)])
    return list(rows.astype(np.float32).tolist())


def read_keyframes(target: Object) -> _Keyframes:
    curves = _delta_fcurves(target)
    if not curves:
        return []
    points = [[point.co[:] for point in curve.keyframe_points] for curve in curves]
    loops = float(bool(curves[0].modifiers))
    if len(set(map(len, points))) > 1:
        return [[loops]]  # The user has edited the curves, so return rows that match no travel.
    return [[row[0][0], *(value for _, value in row), loops] for row in zip(*points, strict=True)]


def write_keyframes(target: Any, rows: _Keyframes) -> None:
    if curves := _delta_fcurves(target):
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
    for path in _KEYED_PATHS:
        target.keyframe_insert(path, frame=rows[0][0])
    for column, curve in enumerate(_delta_fcurves(target), 1):
        curve.keyframe_points.add(len(rows) - 1)
        for point, row in zip(curve.keyframe_points, rows, strict=True):
            point.co, point.interpolation = (row[0], row[column]), "LINEAR"
        if rows[0][-1]:
            curve.modifiers.new("CYCLES")
        curve.update()


def has_own_keyframes(target: Object) -> bool:
    """Tell whether the user moves an object with their own keyframes, drivers or constraints."""
    is_keyed = any(path.startswith(("location", "rotation_")) for path in animated_paths(target))
    return is_keyed or bool(target.constraints)


def _delta_fcurves(target: Object) -> list[FCurve]:
    action = action_of(target)
    curves = (
        [each for each in fcurves_of(action) if each.data_path in _KEYED_PATHS] if action else []
    )
    return sorted(curves, key=lambda curve: (curve.data_path, curve.array_index))
