"""Copies what `core/engines` needs from the Blender scene into an `EngineScene`."""

from collections import defaultdict
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Mesh, Object

from ...core.engines.scene import (
    SKY,
    EngineScene,
    Folder,
    LightMapImage,
    SceneLamp,
    SceneMaterial,
    SceneObject,
)
from ...core.formats.images.png import png_of_colours
from ...core.level.nodes import LampFalloff
from ...core.materials.specs import baked_light
from ..importer.lights import read_falloff, read_power
from ..importer.models import BOX, MODEL
from ..materials.light_maps import LIGHT_MAP_OF, OCCLUSION, VALUES, find_image
from ..rna import read_pixels
from ..stored import IDENTITY
from .bodies import SceneBodies
from .collision_shapes import texture_of
from .folders import OBJECTS, Folders
from .sources import object_sources, unlit_lamps
from .tracks import SceneTracks, scene_rides

_PANORAMA_WIDTH, _PANORAMA_HEIGHT = 2048, 1024
_SPHERE_SEGMENTS, _SPHERE_RINGS = 64, 32


def engine_scene(folders: Folders, bodies: SceneBodies | None) -> EngineScene:
    """Describe the open scene. If `bodies` is None, lamps and materials are left out."""
    rendered, parents = folders.of_object, folders.unrendered_parents
    objects = {target.name: _object(target, folder) for target, folder in rendered.items()}
    for each in parents:
        objects[each.name] = SceneObject(
            (OBJECTS,), each.parent.name if each.parent else None, False
        )
    models = (
        each for each in bpy.data.collections if each.get(MODEL, b"").startswith(BOX.encode())
    )
    boxes = frozenset(member.name for each in models for member in each.objects)
    if bodies is None:
        return EngineScene(objects=objects, boxes=boxes)
    scene = bpy.context.scene
    assert scene
    tracks = SceneTracks(scene, rendered)
    lamps = (each for each in bpy.data.objects if each.type == "LIGHT" and each not in parents)
    return EngineScene(
        objects=objects,
        boxes=boxes,
        scale=bodies.scale,
        bodies=tracks.with_bodies(bodies.bodies, folders),
        sources=object_sources(bodies),
        unlit_lamps=unlit_lamps(bodies),
        curves=tracks.curves,
        junctions=tracks.junctions,
        rides=list(scene_rides(scene, folders)),
        lamps={each.name: _lamp(each.data) for each in lamps},
        materials=_materials(bodies),
        shadowless=frozenset(each.name for each in rendered if not each.visible_shadow),
    )


def _object(target: Object, folder: Folder) -> SceneObject:
    is_point = target.type == "EMPTY" and target.get("classname") is not None
    red, green, blue, _ = target.color
    return SceneObject(
        folder,
        target.parent.name if target.parent else None,
        is_point,
        (red, green, blue) if is_point and (red, green, blue) != (1, 1, 1) else None,
    )


def _lamp(light: Any) -> SceneLamp:
    falloff = read_falloff(light)
    return SceneLamp(
        light.type,
        light.color[:],
        read_power(light) * 2 ** getattr(light, "exposure", 0),
        LampFalloff(*falloff) if falloff else None,
        light.cutoff_distance if light.use_custom_distance else None,
        getattr(light, "spot_size", getattr(light, "angle", 0)),
        getattr(light, "spot_blend", 0),
        light.use_shadow,
    )


def _materials(bodies: SceneBodies) -> dict[str, SceneMaterial]:
    light_map = cache(_light_map)
    lit = [each for each in bodies.maps if each.options.lighting_for(each.stored.path) != "LAMPS"]
    lights = {m.stored.token: baked_light(m.game, m.options, m.stored.token) for m in lit}
    shown = {slot.material for each in bodies.folders.of_object for slot in each.material_slots}
    materials = {}
    used: list[Any] = [each for each in bpy.data.materials if each.users]
    for material in used:
        texture, is_imported = texture_of(material), IDENTITY in material
        flags = frozenset(bodies.flags.get(texture.lower(), ()))
        nodes = material.node_tree.nodes if is_imported and material.node_tree else ()
        kinds, image, baked = {node.type for node in nodes}, None, None
        for each in filter(None, (getattr(node, "image", None) for node in nodes)):
            token, _, role = each.get(LIGHT_MAP_OF, b"").decode().partition(":")
            # Every material that an engine should light by the light map has its occlusion.
            if role == OCCLUSION and token in lights and (values := find_image(token, VALUES)):
                image, baked = light_map(values), lights[token]
        is_blended = material.surface_render_method == "BLENDED"
        if "OBJECT_INFO" in kinds and lights and not is_blended:
            baked = next(iter(lights.values()))
        is_sky = is_imported and SKY in flags and material in shown
        materials[material.name] = SceneMaterial(
            texture=texture,
            flags=flags,
            is_imported=is_imported,
            is_additive="ADD_SHADER" in kinds and is_blended,
            baked=baked,
            light_map=image,
            image_files=_image_files(material),
            bake_panorama=partial(_bake_panorama, material) if is_sky else lambda: None,
        )
    return materials


def _image_files(material: Any) -> dict[str, Path]:
    """List the files of a material's images, except images that differ from their files.

    Blender's exporter names an image after its file or its data-block, with or without a suffix.
    """
    nodes = material.node_tree.nodes if material.node_tree else ()
    files: dict[str, set[Path | None]] = defaultdict(set)
    for image in filter(None, (getattr(node, "image", None) for node in nodes)):
        file = Path(bpy.path.abspath(image.filepath, library=image.library))
        is_as_saved = image.source == "FILE" and not (image.packed_file or image.is_dirty)
        for name in (file.stem, image.name, image.name.rpartition(".")[0]):
            files[name].add(file if is_as_saved else None)
    return {name: only for name, (only, *others) in files.items() if only and not others}


def _light_map(image: Image) -> LightMapImage:
    values = read_pixels(image)[..., :3].clip(0, 1)
    png = png_of_colours((255 * values[::-1]).round().astype(np.uint8))
    return LightMapImage(png, values.astype(np.float64))


def _bake_panorama(material: Any) -> bytes | None:
    """Bake a sky's material to an equirectangular PNG. Returns None if Cycles is switched off.

    The image's left edge faces +Y, and it runs clockwise seen from above. This bakes onto a sphere,
    because rendering a panorama would overwrite the user's last render result.
    """
    if not hasattr(material, "cycles"):
        return None
    data: Any = bpy.data
    with ExitStack() as stack:

        def temporary(blocks: Any, block: Any) -> Any:
            stack.callback(blocks.remove, block)
            return block

        image = temporary(
            data.images, data.images.new("Panorama", _PANORAMA_WIDTH, _PANORAMA_HEIGHT)
        )
        copy, mesh = temporary(data.materials, material.copy()), temporary(data.meshes, _sphere())
        nodes = copy.node_tree.nodes
        for node in nodes:
            node.select = False
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image, nodes.active.select = image, True
        mesh.materials.append(copy)
        sphere = temporary(data.objects, data.objects.new("Panorama", mesh))
        scene = temporary(data.scenes, data.scenes.new("Panorama"))
        scene.render.engine, scene.cycles.samples = "CYCLES", 1
        scene.collection.objects.link(sphere)
        chosen: Any = {"selected_objects": [sphere], "selected_editable_objects": [sphere]}
        with bpy.context.temp_override(
            scene=scene, view_layer=scene.view_layers[0], active_object=sphere, **chosen
        ):
            bpy.ops.object.bake(type="EMIT", margin=0)
        colours = read_pixels(image)[::-1, :, :3]
    return png_of_colours((255 * colours).round().astype(np.uint8))


def _sphere() -> Mesh:
    """Make a sphere with inward normals, since a bake views each point against its normal."""
    u, v = np.meshgrid(
        np.linspace(0, 1, _SPHERE_SEGMENTS + 1), np.linspace(0, 1, _SPHERE_RINGS + 1)
    )
    around, up = 2 * np.pi * u.ravel(), np.pi * (v.ravel() - 0.5)
    points = np.column_stack([np.sin(around) * np.cos(up), np.cos(around) * np.cos(up), np.sin(up)])
    firsts = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    quads = firsts + np.array([0, 1, _SPHERE_SEGMENTS + 2, _SPHERE_SEGMENTS + 1])
    mesh = bpy.data.meshes.new("Panorama")
    mesh.from_pydata(points.tolist(), [], quads.tolist(), shade_flat=False)
    uvs = np.column_stack([u.ravel(), v.ravel()])[quads]
    mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
    mesh.normals_split_custom_set_from_vertices((-points).tolist())
    return mesh
