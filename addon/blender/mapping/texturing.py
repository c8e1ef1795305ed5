"""Puts textures on the selected faces, and aligns them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Material, Object

from ...core.mapping.alignment import Alignment, alignment_of, fitted
from ...core.mapping.catalogue import Catalogue
from ...core.materials.specs import baked_light
from ...core.materials.textures import DEFAULT_SIZE
from ...core.problems import BrushworkError
from ..assets import MATERIALS, AssetLinks, gather_assets
from ..entities import classname_of, set_key
from ..faces import FaceProjector, align_to_world, bmesh_of, side_id, store
from ..materials.edits import store_edit_digests
from ..materials.fog import FOG
from ..materials.library import materials_for
from ..materials.light_maps import VALUES, find_group, find_image, find_styles_group
from ..paths import resolve_paths
from ..reload.mesh_layers import mesh_of
from ..reload.own_geometry import image_size, texture_name
from ..stored import AS_MADE, TEXTURE_NAME, StoredMap
from .active_map import catalogue_of, world_objects


def material_for(stored: StoredMap, texture: str, classname: str = "") -> Material:
    """Return the material that an import would give a texture, or the user's own for it."""
    options, token, catalogue = stored.options, stored.token, catalogue_of(stored)
    asset = gather_assets(bpy.context.scene, resolve_paths(options.assets))[0].material(texture)
    if asset and (own := AssetLinks().blocks(MATERIALS, [asset])):
        return own[asset]  # type: ignore[no-any-return]
    is_baked = options.lighting_for(stored.path) != "LAMPS" and find_image(token, VALUES)
    (material,) = materials_for(
        [catalogue.surface_type(texture, classname or "worldspawn")],
        options,
        baked_light(catalogue.game, options, token) if is_baked else None,
        has_light_styles=bool(find_styles_group(token)),
        has_fog=bool(find_group(token, FOG)),
    )
    if not material.get(AS_MADE):
        store_edit_digests(material)
    return material


def texture_size(catalogue: Catalogue, material: Material | None) -> tuple[int, int]:
    name = texture_name(material)
    if catalogue.search.has(name):
        return catalogue.search.texture(name).size
    return image_size(material) or DEFAULT_SIZE


def keep_world_aligned(target: Object, stored: StoredMap, *, finds_defaults: bool) -> None:
    catalogue = catalogue_of(stored)
    size_of = partial(texture_size, catalogue)
    align_to_world(
        target, catalogue.game, stored.options.scale, size_of, finds_defaults=finds_defaults
    )


def put_texture(objects: Sequence[Object], stored: StoredMap, texture: str) -> int:
    """Give the selected faces a texture. They keep their alignment. Returns how many there are."""
    count = 0
    for projector, faces in _selected_faces(objects, stored):
        target, mesh = projector.target, mesh_of(projector.target)
        material = material_for(stored, texture, classname_of(target))
        # Find these before the slots change. An unwrap for a material of the user's stays as it is.
        aligned = set(projector.world_aligned(finds_defaults=True))
        kept = [f for f in faces if f not in aligned and _has_map_texture(projector, f)]
        texels = (projector.uvs(kept) - (0, 1)) * _corner_sizes(projector, kept)
        is_all_own = not (mesh.is_editmode or any(side_id(projector.edited, f) for f in faces))
        if is_all_own:
            mesh.materials.clear()
        if material not in [slot.material for slot in target.material_slots]:
            mesh.materials.append(material)
        slot = [slot.material for slot in target.material_slots].index(material)
        for face in faces:
            face.material_index = slot
        projector = projector_for(target, projector.edited, stored)
        projector.project(list(aligned))
        projector.set_uvs(kept, texels / _corner_sizes(projector, kept) + (0, 1))
        count += len(faces)
    if count:
        list_wad(stored, texture)
    return count


def list_wad(stored: StoredMap, texture: str) -> None:
    """Add a texture's WAD to worldspawn's `wad` key, where editors and compilers look for it."""
    for world in world_objects(stored)[:1]:
        key = "_wad" if world.get("_wad") else "wad"
        old = str(world.get(key, ""))
        if (new := catalogue_of(stored).wad_key_with(texture, old)) != old:
            set_key(world, key, new)


def active_alignment(target: Object, stored: StoredMap) -> tuple[str, Alignment] | None:
    """Return the texture and the alignment of the active face, or else the first selected one."""
    with bmesh_of(target) as edited:
        faces = (each for each in edited.faces if each.select or not edited.is_wrapped)
        face = edited.faces.active
        face = face if face and face.select and edited.is_wrapped else next(faces, None)
        if face is None or _is_patch(edited, face):
            return None
        projector = projector_for(target, edited, stored)
        return texture_name(projector.material_of(face)), _alignment(projector, face)


def realign(
    objects: Sequence[Object], stored: StoredMap, change: Callable[[Alignment], Alignment]
) -> None:
    for projector, faces in _selected_sides(objects, stored):
        projector.project(faces, change(_alignment(projector, faces[0])))


def fit(objects: Sequence[Object], stored: StoredMap, repeats: Sequence[float]) -> None:
    """Fit the texture to each flat group of the selected faces."""
    for projector, faces in _selected_sides(objects, stored, joins_planes=True):
        old, size = _alignment(projector, faces[0]), projector.size_of(faces[0])
        projector.project(faces, fitted(projector.flat(faces), old, size, repeats))


def reset(objects: Sequence[Object], stored: StoredMap) -> None:
    for projector, faces in _selected_sides(objects, stored):
        projector.project(faces, projector.usual)
        own = [each for each in faces if not side_id(projector.edited, each)]
        projector.set_uvs(own, projector.uvs(own), is_world_aligned=True)


def projector_for(target: Object, edited: Any, stored: StoredMap) -> FaceProjector:
    catalogue = catalogue_of(stored)
    size_of = partial(texture_size, catalogue)
    return FaceProjector(target, edited, catalogue.game, stored.options.scale, size_of)


def _selected_faces(
    objects: Sequence[Object], stored: StoredMap
) -> Iterator[tuple[FaceProjector, list[Any]]]:
    """Yield each mesh's selected faces, or all its faces in Object Mode, and then store the mesh.

    A map holds one texture for a whole side, so the other pieces of a selected side come too.
    """
    for target in objects:
        if mesh_of(target).library:
            raise BrushworkError(f'"{target.name}" has a mesh that is linked from another file')
    for target in objects:
        with bmesh_of(target) as edited:
            projector = projector_for(target, edited, stored)
            projector.add_layers()
            faces = list(edited.faces)
            if edited.is_wrapped:
                sides = {_side_of(edited, each) for each in faces if each.select}
                faces = [each for each in faces if _side_of(edited, each) in sides]
            if faces:
                yield projector, faces
                store(target, edited)


def _selected_sides(
    objects: Sequence[Object], stored: StoredMap, *, joins_planes: bool = False
) -> Iterator[tuple[FaceProjector, list[Any]]]:
    """Yield the selected faces side by side, or plane by plane. Patches have no projection."""
    for projector, faces in _selected_faces(objects, stored):
        # Faces that still have Blender's own UVs start from the game's projection.
        projector.project(projector.world_aligned(finds_defaults=True))
        edited, groups = projector.edited, defaultdict(list)
        planes = projector.polygons(faces).planes().rows().round(2).tolist()
        for face, plane in zip(faces, planes, strict=True):
            if not _is_patch(edited, face):
                key = (*plane, face.material_index) if joins_planes else _side_of(edited, face)
                groups[key].append(face)
        yield from ((projector, each) for each in groups.values())


def _side_of(edited: Any, face: Any) -> object:
    """Return a value that is equal for the pieces of one side or patch."""
    side = side_id(edited, face)
    if side is None or _is_patch(edited, face):
        return side or face
    # An extruded or a duplicated face has its original's id, but another plane.
    distance = face.normal.dot(face.verts[0].co)
    return side, *(round(each, 2) for each in (*face.normal, distance))


def _is_patch(edited: Any, face: Any) -> bool:
    return (side_id(edited, face) or (0,))[0] < 0


def _has_map_texture(projector: FaceProjector, face: Any) -> bool:
    material = projector.material_of(face)
    is_textured = side_id(projector.edited, face) or (material and material.get(TEXTURE_NAME))
    return bool(is_textured) and not _is_patch(projector.edited, face)


def _corner_sizes(projector: FaceProjector, faces: Sequence[Any]) -> Any:
    return np.reshape([projector.size_of(face) for face in faces for _ in face.loops], (-1, 2))


def _alignment(projector: FaceProjector, face: Any) -> Alignment:
    found = alignment_of(projector.flat([face]), projector.uvs([face]), projector.size_of(face))
    return found or projector.usual
