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
from .shader_trees import ImageUse, build_shader, swap_images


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

    maker, materials, has_earlier = _MaterialMaker(images), [], bool(known)
    for surface_type in surface_types:
        spec = material_spec(surface_type, options, baked, has_fog=has_fog)
        if has_light_styles and spec.baked and spec.baked.light_map:
            spec = replace(spec, has_light_styles=True)
        identity = material_identity(spec, images.identity)
        for image in _images_of(spec):
            images.refresh(image)
        if identity not in known:
            earlier = _edited_earlier(spec, known, images) if has_earlier else None
            known[identity] = earlier or maker.make(spec, identity)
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


class _MaterialMaker:
    """Makes new materials. Most differ only in their images, and copying is far quicker than
    adding nodes, so each layout of nodes is built once.
    """

    def __init__(self, images: ImageLibrary) -> None:
        self._images = images
        self._built: dict[str, tuple[Material, list[Image], list[ImageUse]]] = {}

    def make(self, spec: MaterialSpec, identity: str) -> Material:
        name, own = block_name(spec.name) or "no texture", list(dict.fromkeys(_images_of(spec)))
        # Without an image, a material's colour comes from its name.
        layout = material_identity(
            replace(spec, name="" if spec.image else spec.name),
            lambda image: f"{own.index(image)} {image.paletted}",
        )
        if layout in self._built:
            original, its_images, uses = self._built[layout]
            material = original.copy()
            material.name = name
            swap_images(material, spec, self._images, uses, dict(zip(its_images, own, strict=True)))
        else:
            material = bpy.data.materials.new(name)
            self._built[layout] = material, own, build_shader(material, spec, self._images)
        material[TEXTURE_NAME], material[IDENTITY] = spec.name, identity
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
