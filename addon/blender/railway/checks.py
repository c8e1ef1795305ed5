"""Marks the stretches of track that break a limit, each with a red strip that names its fault."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Material, Scene

from ...core.curves.checks import STEP, TrackFault
from ...core.curves.frames import frames_along
from ..curves.properties import CHECK_MARK, ON_TRACK

NAME, RED = "Track Check", (1.0, 0.02, 0.02, 1.0)
# A strip is as wide as its track's ribbon. Without one, and in length, it has at least this size.
MIN_SIZE = 1.0
MAX_QUADS = 400


def mark_faults(
    scene: Scene, faults: Sequence[TrackFault], name_of: Callable[[TrackFault], str]
) -> None:
    """Replace the strips of the last check with one for each of `faults`."""
    old = [each for each in scene.objects if each.get(CHECK_MARK) and each.is_editable]
    bpy.data.batch_remove(
        [*old, *(each.data for each in old if each.data and each.data.users == 1)]
    )
    found = (each for each in scene.collection.children_recursive if each.get(CHECK_MARK))
    collection = next(found, None)
    if collection and not (faults or collection.all_objects):
        bpy.data.collections.remove(collection)
    for fault in faults:
        collection = collection or _new_collection(scene)
        strip = bpy.data.objects.new(name_of(fault), _strip(fault))
        strip[CHECK_MARK] = strip[ON_TRACK] = b"1"
        strip.color, strip.show_in_front, strip.hide_render = RED, True, True
        collection.objects.link(strip)


def _new_collection(scene: Scene) -> Collection:
    collection = bpy.data.collections.new(NAME)
    collection[CHECK_MARK] = b"1"
    scene.collection.children.link(collection)
    return collection


def _material() -> Material:
    if found := next((each for each in bpy.data.materials if each.get(CHECK_MARK)), None):
        return found
    material: Any = bpy.data.materials.new(NAME)
    material[CHECK_MARK], material.diffuse_color = b"1", RED
    return material  # type: ignore[no-any-return]


def _strip(fault: TrackFault) -> bpy.types.Mesh:
    spline, start, end = fault.section
    margin = max(MIN_SIZE - (end - start), 0) / 2
    count = min(round((end - start + 2 * margin) / STEP), MAX_QUADS)
    frames = frames_along(spline, np.linspace(start - margin, end + margin, count + 1))
    width = spline.collider.geometry.ribbon_width
    arms = frames.lefts * (frames.widths[:, np.newaxis] * width if width else MIN_SIZE) / 2
    corners = np.stack([frames.points + arms, frames.points - arms], axis=1).reshape(-1, 3)
    mesh = bpy.data.meshes.new(NAME)
    mesh.from_pydata(corners.tolist(), [], (2 * np.arange(count)[:, None] + (0, 1, 3, 2)).tolist())
    mesh.materials.append(_material())
    return mesh
