"""Reads and writes, by name, the settings that an import gives an object or its data.

Most settings are plain attributes, such as a camera's `lens`. The others, such as a mover's
keyframes, have their own reader and writer functions.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, FCurve, Object

from ...core.games.movers import Travel
from ...core.level.nodes import Camera
from ...core.reload.snapshot import Setting
from ..rna import action_of, animated_paths, fcurves_of, frame_rate, remove_fcurves, set_attributes
from ..stored import COLLISION, TEXTURE_NAME
from .lights import (
    read_falloff,
    read_flicker,
    read_power,
    write_falloff,
    write_flicker,
    write_power,
)

_SENSOR_WIDTH = 36.0


def camera_settings(camera: Camera, scale: float) -> dict[str, object]:
    """Return the attributes of a Blender camera that match a level's camera."""
    return {
        "sensor_width": _SENSOR_WIDTH,
        "lens": _SENSOR_WIDTH / 2 / math.tan(math.radians(camera.field_of_view / 2)),
        "clip_start": camera.near * scale,
        "clip_end": camera.far * scale,
        "display_size": 32 * scale,
    }


def new_camera(name: str, camera: Camera, scale: float) -> bpy.types.Camera:
    data = bpy.data.cameras.new(name)
    set_attributes(data, camera_settings(camera, scale))
    return data


# Doors, lifts and trains are animated with keyframes on their delta transforms.
_KEYED_PATHS = ("delta_location", "delta_rotation_euler")

# Each keyframe is [frame, x, y, z, x angle, y angle, z angle, 1 if the animation loops else 0].
_Keyframes = Sequence[Sequence[float]]


def keyframes_of(travel: Travel, scale: float) -> list[list[float]]:
    scene: Any = bpy.context.scene
    frames = 1 + travel.times * frame_rate(scene)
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
        # The F-curves differ in length, so the user has edited them. Return a value that cannot
        # equal any imported keyframes.
        return [[loops]]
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


_Access = tuple[Callable[[Any], Any], Callable[[Any, Any], None]]


def _custom_property(name: str) -> _Access:
    def write(owner: ID, value: str) -> None:
        owner.pop(name, None)
        if value:
            owner[name] = value

    return lambda owner: owner.get(name, ""), write


def _read_bounces(light: Any) -> bool:
    cycles = getattr(light, "cycles", None)  # Missing while the Cycles add-on is disabled.
    return not cycles or bool(cycles.max_bounces)


def _write_bounces(light: Any, value: bool) -> None:
    if cycles := getattr(light, "cycles", None):
        cycles.max_bounces = cycles.bl_rna.properties["max_bounces"].default if value else 0


# The settings that belong to the object and not to its data, with their defaults.
OBJECT_SETTINGS: Mapping[str, Any] = {
    "visible_shadow": True,
    "travel": [],
    "delta_location": [0.0, 0.0, 0.0],
    "display_type": "TEXTURED",
    COLLISION: "",
    TEXTURE_NAME: "",
}
# Settings that have these default values are not saved with the map's data in the .blend.
DEFAULT_SETTINGS: Mapping[str, Any] = {**OBJECT_SETTINGS, "bounces": True}
# Readers and writers for the settings that are not plain attributes. These are all light settings,
# except for the names in `OBJECT_SETTINGS`.
_ACCESS: Mapping[str, _Access] = {
    "falloff": (read_falloff, write_falloff),
    "flicker": (read_flicker, write_flicker),
    "bounces": (_read_bounces, _write_bounces),
    "energy": (read_power, write_power),
    "travel": (read_keyframes, write_keyframes),
    **{name: _custom_property(name) for name in (COLLISION, TEXTURE_NAME)},
}


def owner_of(target: Object, name: str) -> ID:
    """Return the data-block that holds a setting: the object, or its data."""
    return target if name in OBJECT_SETTINGS else target.data or target


def has_setting(owner: ID, name: str) -> bool:
    if name in _ACCESS:
        return name in OBJECT_SETTINGS or bool(owner.id_type == "LIGHT")
    return hasattr(owner, name)


def write_setting(owner: ID, name: str, value: Any) -> None:
    if name in _ACCESS:
        _ACCESS[name][1](owner, value)
    else:
        setattr(owner, name, value)


def read_setting(owner: Any, name: str) -> Setting:
    value = _ACCESS[name][0](owner) if name in _ACCESS else getattr(owner, name)
    if isinstance(value, float):
        limits = owner.bl_rna.properties[name]
        return Setting(value, (limits.hard_min, limits.hard_max))
    return Setting(value[:] if hasattr(value, "__getitem__") else value)


def has_value(owner: ID, name: str, value: Any) -> bool:
    return has_setting(owner, name) and read_setting(owner, name).equals(value)
