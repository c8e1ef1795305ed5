"""Recognises the default cube, light and camera of a new file, as long as they are unedited."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from .rna import read_array

# The location and rotation of each default object in Blender's factory startup file.
_POSES = {
    "MESH": (0, 0, 0, 0, 0, 0),
    "LIGHT": (4.0762, 1.0055, 5.9039, 0.6503, 0.0552, 1.8664),
    "CAMERA": (7.3589, -6.9258, 4.9583, 1.1093, 0, 0.8149),
}
_SAME_POSE = 1e-3


def has_own_camera(scene: Scene) -> bool:
    return scene.camera is not None and not is_startup_object(scene.camera)


def is_startup_object(target: Any) -> bool:
    """Tell whether an object is the unedited default cube, light or camera of an unsaved file."""
    if bpy.data.filepath or target.type not in _POSES:
        return False
    pose, data = (*target.location, *target.rotation_euler, *target.scale), target.data
    if not np.allclose(pose, (*_POSES[target.type], 1, 1, 1), atol=_SAME_POSE):
        return False
    if target.parent or target.constraints or target.modifiers or target.keys():
        return False
    if target.animation_data or data.animation_data:
        return False
    if target.type == "CAMERA":
        view = data.type, data.lens, data.sensor_width, data.shift_x, data.shift_y, data.dof.use_dof
        return view == ("PERSP", 50, 36, 0, 0, False)
    if target.type == "LIGHT":
        return (data.type, data.energy, data.color[:]) == ("POINT", 1000, (1, 1, 1))
    # The default cube has a material slot. A cube that the user has added has none.
    is_cube = len(data.vertices) == 8 and len(data.materials) == 1
    return is_cube and np.allclose(abs(read_array(data.vertices, "co", 3)), 1)
