"""Makes the materials for a level's textures, or reuses matching ones from an earlier import."""

from collections.abc import Sequence
from dataclasses import fields, replace

import bpy
from bpy.types import Material

from ...core.assets import block_name
from ...core.formats.images.image import Image
from ...core.materials.specs import (
    BakedLight,
    MaterialSpec,
    material_identity,
    material_spec,
    without_refinements,
)
from ...core.materials.surface_types import SurfaceType
from ...core.options import ImportOptions
from ..stored import AS_MADE, IDENTITY, TEXTURE_NAME
from .edits import is_unedited
from .images import DIGEST, ImageLibrary
from .shader_trees import build_shader


def materials_for(
    surface_types: Sequence[SurfaceType],
    options: ImportOptions,
    baked: BakedLight | None = None,
    *,
    has_light_styles: bool = False,
    has_fog: bool = False,
) -> list[Material]:
    images = ImageLibrary()
    known: dict[str, Material] = {}
    # A duplicate such as "wall.001" inherits the `IDENTITY` property. Materials are listed by name,
    # so the original comes first and is the one reused.
    for material in bpy.data.materials:
        if material.get(IDENTITY) and not material.library:
            known.setdefault(material[IDENTITY], material)

    materials = []
    for surface_type in surface_types:
        spec = material_spec(surface_type, options, baked, has_fog=has_fog)
        if has_light_styles and spec.baked and spec.baked.light_map:
            spec = replace(spec, has_light_styles=True)
        identity = material_identity(spec, images.identity)
        for image in _images_of(spec):
            images.refresh(image)
        if identity not in known:
            earlier = _edited_earlier(spec, known, images) if known else None
            known[identity] = earlier or _new_material(spec, identity, images)
        materials.append(known[identity])
    return materials


def _edited_earlier(
    spec: MaterialSpec, known: dict[str, Material], images: ImageLibrary
) -> Material | None:
    """Find the material that an earlier release made for this spec, if the user has edited it.

    Such a material stays in use. One that is unedited gives way to a new one.
    """
    earlier = known.get(material_identity(without_refinements(spec), images.identity))
    return earlier if earlier and earlier.get(AS_MADE) and not is_unedited(earlier) else None


def _new_material(spec: MaterialSpec, identity: str, images: ImageLibrary) -> Material:
    material = bpy.data.materials.new(block_name(spec.name) or "no texture")
    material[TEXTURE_NAME] = spec.name
    material[IDENTITY] = identity
    build_shader(material, spec, images)
    return material


def _images_of(spec: MaterialSpec) -> list[Image]:
    maps = [getattr(spec.maps, each.name) for each in fields(spec.maps)]
    stages = (*spec.stages, *(spec.game_picture.stages if spec.game_picture else ()))
    frames = [frame for stage in stages for frame in stage.frames]
    images = (
        spec.image,
        spec.emission,
        spec.normals,
        *spec.sky_box,
        *spec.sky_layers,
        *maps,
        *frames,
    )
    return list(filter(None, images))


def remove_materials(materials: list[Material]) -> None:
    """Remove materials, and any imported images that only they used."""
    if materials:
        trees = filter(None, (material.node_tree for material in materials))
        images = {getattr(node, "image", None) for tree in trees for node in tree.nodes}
        bpy.data.batch_remove(materials)
        bpy.data.batch_remove([i for i in images if i and DIGEST in i and not i.users])
