"""Renders the scene to a PNG, from the player's eyes or else from above."""

import math
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene
from mathutils import Vector

SIZE = (960, 540)
SAMPLES = 16
# Time limit for a render. A slow render stops here, with fewer than `SAMPLES` samples.
MAX_SECONDS = 60

# The direction from the level's centre to the camera, in a level with no player start.
_OVERVIEW = Vector((-0.55, -0.65, 0.52)).normalized()


def render_view(path: Path, size: tuple[int, int] = SIZE, samples: int = SAMPLES) -> None:
    """Render with Cycles on the CPU, which needs no display. The scene keeps these settings."""
    scene: Any = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.resolution_x, render.resolution_y = size
    render.resolution_percentage = 100
    render.image_settings.file_format = "PNG"
    render.image_settings.color_mode = "RGB"
    scene.view_settings.view_transform = "Standard"  # No tone mapping, as in the game.
    cycles.device = "CPU"
    cycles.samples = samples
    cycles.time_limit = MAX_SECONDS
    cycles.max_bounces = 4
    cycles.transparent_max_bounces = 32
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.use_denoising = _can_denoise()
    if scene.camera is None:
        add_overview(scene)
    bpy.ops.render.render()
    # Save the result separately, because `write_still` reads a # in the path as a frame number.
    result = next(image for image in bpy.data.images if image.type == "RENDER_RESULT")
    result.save_render(str(path.absolute()), scene=scene)


def _can_denoise() -> bool:
    """Tell whether Blender was built with the denoiser. If not, enabling denoising is an error."""
    import _cycles  # type: ignore[import-not-found]

    return bool(_cycles.with_openimagedenoise)


def add_overview(scene: Scene, cut: float | None = None) -> None:
    """Add a camera that shows the whole level from outside, and a sun to light the outside.

    If `cut` is given, the camera looks straight down and clips everything above that height.
    """
    bpy.context.evaluated_depsgraph_get()  # Brings matrices and bounds up to date.
    drawn = [o for o in scene.objects if o.type == "MESH" and o.visible_get() and not o.hide_render]
    corners = [o.matrix_world @ Vector(corner) for o in drawn for corner in o.bound_box]
    axes = list(zip(*corners, strict=True)) or [(-1, 1)] * 3
    low, high = Vector([min(axis) for axis in axes]), Vector([max(axis) for axis in axes])

    camera_data = bpy.data.cameras.new("Overview")
    half_height = (
        math.tan(camera_data.angle / 2) * scene.render.resolution_y / scene.render.resolution_x
    )
    distance = (high - low).length / 2 / math.sin(math.atan(half_height))
    camera_data.clip_start, camera_data.clip_end = distance / 100, distance * 2
    backward = _OVERVIEW if cut is None else Vector((0, 0, 1))
    scene.camera = _add(scene, camera_data, backward)
    scene.camera.location = (low + high) / 2 + backward * distance
    if cut is not None:
        camera_data.clip_start = scene.camera.location.z - cut

    sun = bpy.data.lights.new("Overview", "SUN")
    sun.energy = 8.0  # type: ignore[attr-defined]
    _add(scene, sun, _OVERVIEW + Vector((0.3, 0.0, 0.5)))


def _add(scene: Scene, data: bpy.types.ID, backward: Vector) -> bpy.types.Object:
    added = bpy.data.objects.new(data.name, data)
    added.rotation_euler = backward.to_track_quat("Z", "Y").to_euler()
    scene.collection.objects.link(added)
    return added
