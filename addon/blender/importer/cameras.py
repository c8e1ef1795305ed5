"""Camera settings."""

import math

import bpy

from ...core.level.nodes import Camera
from ..rna import set_attributes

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
