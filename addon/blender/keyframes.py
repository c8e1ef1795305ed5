"""Reads and writes an object's keyframes in bulk."""

from collections.abc import Container
from typing import Any

import numpy as np
from bpy.types import FCurve, Keyframe, Object

from ..core.arrays import Floats
from ..core.digests import digest
from .rna import action_of, fcurves_of, read_array, remove_fcurves

_LINEAR = Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value  # type: ignore[attr-defined]


def channels(target: Object, paths: Container[str]) -> list[FCurve]:
    action = action_of(target)
    return [each for each in fcurves_of(action) if each.data_path in paths] if action else []


def own_channels(target: Object, paths: Container[str]) -> list[FCurve]:
    """Return F-curves to change, first copying an action that other objects use too."""
    action: Any = action_of(target)
    if action and action.users - action.use_fake_user > 1:
        target.animation_data.action = action.copy()  # type: ignore[union-attr]
    return channels(target, paths)


def keyframes_in(channel: FCurve) -> Floats:
    """Return the (n, 2) frames and values of an F-curve's keyframes."""
    return read_array(channel.keyframe_points, "co", 2).astype(np.float64)


def keys_digest(target: Object, paths: Container[str]) -> str:
    return digest(*(keyframes_in(each) for each in channels(target, paths)))


def set_keys(target: Object, path: str, frames: Floats, values: Floats, cycles: bool) -> None:
    """Replace the keyframes of a vector property with linear ones, for (n, 3) `values`."""
    if len(own_channels(target, {path})) < values.shape[1]:
        target.keyframe_insert(path, frame=frames[0], group="Object Transforms")
    for channel in channels(target, {path}):
        points = channel.keyframe_points
        points.clear()
        points.add(len(frames))
        keys = np.column_stack([frames, values[:, channel.array_index]])
        points.foreach_set("co", keys.astype(np.float32).ravel())
        points.foreach_set("interpolation", np.full(len(frames), _LINEAR, np.int32))
        old = [each for each in channel.modifiers if each.type == "CYCLES"]
        if cycles and not old:
            channel.modifiers.new("CYCLES")
        for modifier in () if cycles else old:
            channel.modifiers.remove(modifier)
        refresh(target, channel)


def scale_values(channel: FCurve, factor: float, shift: float) -> None:
    for key in channel.keyframe_points:
        for point in (key.co, key.handle_left, key.handle_right):
            point.y = shift + factor * point.y


def refresh(target: Object, channel: FCurve) -> None:
    """Have Blender sort an F-curve's changed keyframes, and evaluate them."""
    channel.update()
    action_of(target).update_tag()
    target.update_tag(refresh={"TIME"})


def remove_keys(target: Object, paths: Container[str]) -> None:
    if unwanted := own_channels(target, paths):
        remove_fcurves(action_of(target), unwanted)
