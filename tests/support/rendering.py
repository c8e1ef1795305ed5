"""Tiny Cycles renders, as numbers."""

import bpy
import numpy as np
from mathutils import Vector

from brushwork.blender.exporter.render import render_view
from brushwork.blender.materials.images import ImageLibrary
from brushwork.blender.materials.shader_trees import build_shader
from brushwork.core.materials.specs import MaterialSpec


def read_pixels(path):
    """Read an image file as (height, width, 3) from 0 to 1, as stored, top row first."""
    image = bpy.data.images.load(str(path))
    pixels = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[::-1, :, :3]
    bpy.data.images.remove(image)
    return pixels


def rendered(folder, size=(16, 16), samples=8):
    render_view(folder / "view.png", size, samples)
    return read_pixels(folder / "view.png")


def add_object(data, location=(0, 0, 0), rotation=(0, 0, 0)):
    added = bpy.data.objects.new(data.name, data)
    added.location, added.rotation_euler = location, rotation
    bpy.context.scene.collection.objects.link(added)
    return added


def add_sheet(material, z, half=1.0):
    """Add a horizontal square that faces up and shows its texture once."""
    mesh = bpy.data.meshes.new("sheet")
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    mesh.from_pydata(
        [((2 * u - 1) * half, (2 * v - 1) * half, z) for u, v in corners], [], [range(4)]
    )
    mesh.uv_layers.new().uv.foreach_set("vector", np.ravel(corners).astype(np.float32))
    mesh.materials.append(material)
    return add_object(mesh)


def look_down(z, width):
    """Give the scene an orthographic camera that looks straight down."""
    camera = bpy.data.cameras.new("camera")
    camera.type, camera.ortho_scale = "ORTHO", width
    camera.clip_start, camera.clip_end = z / 100, z * 100
    bpy.context.scene.camera = add_object(camera, (0, 0, z))


def sharp_view(folder, seconds=0.0, side=32):
    """Render the colour at the centre of each pixel, with no filter and no denoising."""
    scene = bpy.context.scene
    scene.frame_set(1 + round(seconds * scene.render.fps))
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x = scene.render.resolution_y = side
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    scene.render.dither_intensity, scene.render.filepath = 0, str(folder / "view.png")
    bpy.ops.render.render(write_still=True)
    return read_pixels(folder / "view.png")


def look(position, direction, width):
    """Give the scene an upright orthographic camera."""
    look_down(width, width)
    camera = bpy.context.scene.camera
    camera.location = position
    camera.rotation_euler = Vector(direction).to_track_quat("-Z", "Y").to_euler()


def seen_over(material, background, folder, frame=1):
    """Render a sheet of the material, unlit, over a glowing grey. All other objects are hidden."""
    for each in bpy.data.objects:
        each.hide_render = True
    backdrop = bpy.data.materials.new("backdrop")
    build_shader(
        backdrop, MaterialSpec("", self_lit=1, flat_colour=(background,) * 3), ImageLibrary()
    )
    add_sheet(backdrop, -8, 2).visible_diffuse = False
    add_sheet(material, 0)
    look_down(1, 2)
    bpy.context.scene.frame_set(frame)
    return rendered(folder, samples=32)


def background_fraction(material, folder):
    light, dark = (seen_over(material, grey, folder) ** 2.2 for grey in (1.0, 0.0))
    return float((light - dark).mean())
