"""Gathers what an engine needs to know of the scene's objects, lamps and materials."""

from functools import cache, partial
from typing import Any

import bpy
import numpy as np

from ...core.curves.polylines import polylines_of
from ...core.engines.scene import (
    SKY,
    EngineScene,
    LightMapImage,
    SceneLamp,
    SceneMaterial,
    SceneObject,
)
from ...core.formats.images.png import png_of_colours
from ...core.level.nodes import LampFalloff, Spline
from ...core.materials.specs import baked_light
from ..curves.splines import read_splines
from ..importer.lights import read_falloff, read_power
from ..importer.models import BOX, MODEL
from ..materials.light_maps import LIGHT_MAP_OF, VALUES
from ..rna import read_array, read_pixels
from ..stored import IDENTITY
from .bodies import SceneBodies
from .folders import OBJECTS, Folders
from .panorama import bake_panorama
from .shapes import texture_of


def engine_scene(folders: Folders, bodies: SceneBodies | None) -> EngineScene:
    """Describe the open scene. A level without bodies needs only its objects."""
    rendered, parents = folders.of_object, folders.unrendered_parents
    objects = {target.name: _object(target, folder) for target, folder in rendered.items()}
    for each in parents:
        objects[each.name] = SceneObject((OBJECTS,), each.parent and each.parent.name, False)
    models = (
        each for each in bpy.data.collections if each.get(MODEL, b"").startswith(BOX.encode())
    )
    boxes = frozenset(member.name for each in models for member in each.objects)
    if bodies is None:
        return EngineScene(objects=objects, boxes=boxes)
    lamps = (each for each in bpy.data.objects if each.type == "LIGHT" and each not in parents)
    return EngineScene(
        objects=objects,
        boxes=boxes,
        scale=bodies.scale,
        bodies=bodies.bodies,
        lamps={each.name: _lamp(each.data) for each in lamps},
        materials=_materials(bodies),
        shadowless=frozenset(each.name for each in rendered if not each.visible_shadow),
    )


def _object(target: Any, folder: Any) -> SceneObject:
    is_point = target.type == "EMPTY" and "classname" in target
    return SceneObject(
        folder,
        target.parent and target.parent.name,
        is_point,
        _splines(target.data) if target.type == "CURVE" else (),
        target.color[:3] if is_point and target.color[:3] != (1, 1, 1) else None,
    )


def _splines(curve: Any) -> list[Spline]:
    splines = []
    for index, spline in enumerate(curve.splines):
        handles = None
        if spline.type == "BEZIER":
            names = "co", "handle_left", "handle_right"
            points, *sides = (read_array(spline.bezier_points, name, 3) for name in names)
            handles = np.stack(sides, axis=1).astype(np.float64)
        elif spline.type == "POLY":
            points = read_array(spline.points, "co", 4)[:, :3]
        else:
            lines = polylines_of(read_splines(curve))
            ends = lines.ends[lines.starts[index] : lines.starts[index + 1], :, :3]
            points = ends[:, 0] if spline.use_cyclic_u else np.vstack([ends[:, 0], ends[-1:, 1]])
        splines.append(Spline(points.astype(np.float64), spline.use_cyclic_u, handles))
    return splines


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
    lit = [each for each in bodies.maps if each.options.lighting == "LIGHTMAP"]
    lights = {m.stored.token: baked_light(m.game, m.options, m.stored.token) for m in lit}
    shown = {slot.material for each in bodies.folders.of_object for slot in each.material_slots}
    materials = {}
    used: list[Any] = [each for each in bpy.data.materials if each.users]
    for material in used:
        texture, is_ours = texture_of(material), IDENTITY in material
        words = frozenset(bodies.words.get(texture.lower(), ()))
        nodes = material.node_tree.nodes if is_ours and material.node_tree else ()
        kinds, image, baked = {node.type for node in nodes}, None, None
        for each in filter(None, (getattr(node, "image", None) for node in nodes)):
            token, _, role = each.get(LIGHT_MAP_OF, b"").decode().partition(":")
            if role == VALUES and token in lights:
                image, baked = light_map(each), lights[token]
        if "OBJECT_INFO" in kinds and lights:
            baked = next(iter(lights.values()))
        is_sky = is_ours and SKY in words and material in shown
        materials[material.name] = SceneMaterial(
            texture=texture,
            words=words,
            is_ours=is_ours,
            adds="ADD_SHADER" in kinds and material.surface_render_method == "BLENDED",
            baked=baked,
            light_map=image,
            bake_panorama=partial(bake_panorama, material) if is_sky else lambda: None,
        )
    return materials


def _light_map(image: Any) -> LightMapImage:
    values = read_pixels(image)[..., :3].clip(0, 1)
    png = png_of_colours((255 * values[::-1]).round().astype(np.uint8))
    return LightMapImage(png, values.astype(np.float64))
