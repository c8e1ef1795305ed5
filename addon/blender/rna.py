"""Helpers for bulk reads into NumPy, data-block names, and F-curves across Blender versions."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object, Scene
from numpy.typing import DTypeLike, NDArray

# The types of object that can have faces.
HAVE_FACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")


def read_array(
    items: Any, name: str, width: int = 1, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """Read one property of every item in a `bpy_prop_collection`, as (n,) or (n, width)."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values if width == 1 else values.reshape(-1, width)


def read_pixels(image: Any) -> NDArray[np.float32]:
    """Read an image as (height, width, channels), with the bottom row first."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels.reshape(image.size[1], image.size[0], image.channels)


def set_attributes(owner: object, values: Mapping[str, object]) -> None:
    for name, value in values.items():
        setattr(owner, name, value)


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def deselect(objects: Iterable[Object]) -> None:
    """Deselect new copies of objects, which Blender selects if their originals were."""
    for each in objects:
        if each.select_get():
            each.select_set(False)


def name_stem(name: str) -> str:
    """Strip the ".001" that Blender adds to a name that is already taken."""
    return re.sub(r"\.\d{3,}$", "", name)


def action_of(block: Any) -> Any:
    return block.animation_data and block.animation_data.action


def fcurves_of(action: Action) -> list[FCurve]:
    return [curve for curves in _fcurve_lists(action) for curve in curves]


def remove_fcurves(action: Action, unwanted: Container[FCurve]) -> None:
    for curves in _fcurve_lists(action):
        for curve in [each for each in curves if each in unwanted]:
            curves.remove(curve)


def _fcurve_lists(action: Action) -> list[Any]:
    # Since Blender 4.4, F-curves are in `action.layers[].strips[].channelbags[]`.
    strips = [strip for layer in getattr(action, "layers", ()) for strip in layer.strips]
    layered = [bag.fcurves for strip in strips for bag in strip.channelbags]
    return layered or [getattr(action, "fcurves", ())]


def animated_paths(block: Any) -> set[str]:
    """Return a data-block's data paths that have keyframes or drivers."""
    animation = block.animation_data
    if animation is None:
        return set()
    strips = [strip for track in animation.nla_tracks for strip in track.strips]
    actions = filter(None, [animation.action, *(strip.action for strip in strips)])
    channels = [*animation.drivers, *(each for action in actions for each in fcurves_of(action))]
    return {channel.data_path for channel in channels}
