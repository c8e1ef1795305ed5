"""Imports an OBJ, glTF or FBX model with Blender's own importers, in a temporary scene."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Material, Object
from mathutils import Matrix

from ...core.assets import block_name
from ...core.formats.images.image import Image
from ...core.formats.images.image_formats import read_image
from ...core.formats.models.interchange import PLACEHOLDER
from ...core.formats.models.records import (
    MAX_BONES,
    MAX_FACES,
    MAX_FRAMES,
    MAX_MODEL_COORDINATE,
    MAX_SKIN_PIXELS,
    MAX_SURFACES,
    check_count,
)
from ...core.geometry.rotations import transformed
from ...core.level.nodes import InterchangeModel
from ...core.paths import path_parts
from ...core.problems import DamageError
from .. import process
from ..materials.edits import store_edit_digests
from ..materials.images import new_image
from ..rna import read_array

# The kinds of data-block that an importer can make.
_KINDS = (
    *("objects", "meshes", "armatures", "curves", "lights", "cameras", "actions"),
    *("materials", "images", "node_groups", "collections", "scenes"),
)
_KEPT_TYPES = ("MESH", "ARMATURE", "EMPTY")
# Blender converts FBX's centimetres to metres. Undo that, because level editors read one FBX unit
# as one map unit.
_FBX_SCALE = 100


def import_model(
    model: InterchangeModel, scale: float, materials: Mapping[str, Material]
) -> tuple[list[Object], list[ID]]:
    """Import a model, and return its objects (not linked to any collection) and their data.

    Raises `DamageError` if the file cannot be imported or exceeds a size limit.
    """
    before = _blocks()
    try:
        _import_in_new_scene(model)
        made = _blocks() - before
        objects = [b for b in made if b.id_type == "OBJECT" and b.type in _KEPT_TYPES]
        _check_size(objects)
        _replace_images(model, made)
    except DamageError:
        bpy.data.batch_remove(_blocks() - before)
        raise
    made = _blocks() - before
    _replace_materials(model, made, materials)

    placement = Matrix((model.matrix * scale).tolist()).to_4x4()
    for each in objects:
        each.animation_data_clear()
        if each.parent not in objects:
            each.matrix_basis = placement @ each.matrix_basis
    unwanted = {b for b in made if b.id_type in ("SCENE", "COLLECTION", "OBJECT")} - set(objects)
    while unwanted:
        made -= unwanted
        bpy.data.batch_remove(unwanted)
        unwanted = {b for b in made if b.id_type != "OBJECT" and b.users <= b.use_fake_user}
    for material in (block for block in made if block.id_type == "MATERIAL"):
        store_edit_digests(material)
    return sorted(objects, key=lambda each: each.name), list(made - set(objects))


def _blocks() -> set[Any]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}


def _import_in_new_scene(model: InterchangeModel) -> None:
    window: Any = bpy.context.window
    shown, scene = window and window.scene, bpy.data.scenes.new("Model")
    try:
        with (
            bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]),
            tempfile.TemporaryDirectory() as folder,
            process.quiet(),
        ):
            for name, data in model.copy.files.items():
                Path(folder, name).write_bytes(data)
            _run_importer(Path(folder, next(iter(model.copy.files))))
    except RuntimeError as error:
        raise DamageError("is damaged: Blender cannot import it") from error
    finally:
        if window:
            window.scene = shown


def _run_importer(path: Path) -> None:
    operators: Any = bpy.ops
    settings: dict[str, Any] = {"filepath": str(path)}
    if path.suffix == ".obj":
        operators.wm.obj_import(**settings)
    elif path.suffix != ".fbx":
        process.at_exit(process.release_exporter_types)
        # Avoid the default bone heuristic, which adds a sphere mesh as the bones' display shape.
        operators.import_scene.gltf(**settings, bone_heuristic="TEMPERANCE")
    else:
        is_native = bpy.app.version >= (5, 0)
        importer = operators.wm.fbx_import if is_native else operators.import_scene.fbx
        importer(**settings, global_scale=_FBX_SCALE, use_anim=False)


def _check_size(objects: list[Any]) -> None:
    """Check the imported objects against the size limits that apply to every model format."""
    meshes = [each for each in objects if each.type == "MESH"]
    if not (faces := sum(len(each.data.polygons) for each in meshes)):
        raise DamageError("is damaged: Blender finds no faces in it")
    check_count(faces, MAX_FACES, "faces")
    check_count(len(objects), MAX_FRAMES, "objects")
    check_count(len({m for each in meshes for m in each.data.materials}), MAX_SURFACES, "surfaces")
    check_count(sum(len(e.data.bones) for e in objects if e.type == "ARMATURE"), MAX_BONES, "bones")
    for each in meshes:
        matrix, parent = np.eye(4), each
        with np.errstate(all="ignore"):
            while parent:
                matrix = np.array(parent.matrix_parent_inverse @ parent.matrix_basis) @ matrix
                parent = parent.parent
            points = transformed(matrix, read_array(each.data.vertices, "co", 3))
        if not (np.abs(points) <= MAX_MODEL_COORDINATE).all():
            raise DamageError(f"has a vertex beyond the limit of {MAX_MODEL_COORDINATE:,.0f} units")


def _replace_images(model: InterchangeModel, made: set[Any]) -> None:
    """Load the model's textures from the game's files. Images embedded in the model are kept.

    Blender imported a copy of the model in which image paths were replaced by numbered
    placeholders. The number is an index into `model.images`.
    """
    trees = [each.node_tree for each in made if each.id_type == "MATERIAL" and each.node_tree]
    nodes = [node for tree in trees for node in tree.nodes if getattr(node, "image", None)]
    pixels, blocks = 0, dict[tuple[Image, str], Any]()
    for block in [each for each in made if each.id_type == "IMAGE"]:
        number = _placeholder_index(bpy.path.basename(block.filepath), len(model.images))
        users, colour_space = [n for n in nodes if n.image == block], block.colorspace_settings.name
        if block.packed_file:
            width, height = _embedded_size(block)
            check_count(pixels := pixels + width * height, MAX_SKIN_PIXELS, "pixels")
            if number is not None:
                block.name = block_name(path_parts(model.copy.images[number].paths[0])[-1])
                block.filepath_raw = f"//textures/{block.name}"
        elif number is not None and (image := model.images[number]):
            key = image, colour_space
            found = blocks[key] = blocks.get(key) or new_image(image)
            found.alpha_mode = block.alpha_mode
            if colour_space:  # In Blender 5.3, an image that failed to load has no colour space.
                found.colorspace_settings.name = colour_space
            block.user_remap(found)
            for node in users if image in model.see_through else ():
                _link_alpha(node)
        else:
            # The image is missing. Remove its nodes, so that the material shows its base colour.
            nodes = [node for node in nodes if node not in users]
            for node in users:
                node.id_data.nodes.remove(node)


def _link_alpha(node: Any) -> None:
    for link in node.outputs["Color"].links:
        if link.to_socket.identifier == "Base Color" and not link.to_node.inputs["Alpha"].links:
            node.id_data.links.new(node.outputs["Alpha"], link.to_node.inputs["Alpha"])


def _embedded_size(block: Any) -> tuple[int, int]:
    try:
        return read_image(block.packed_file.data, block.name, None).size
    except DamageError as error:
        raise DamageError(f"has an image that {error}") from error


def _replace_materials(
    model: InterchangeModel, made: set[Any], game_materials: Mapping[str, Material]
) -> None:
    """Undo the numbered placeholder names that an OBJ's materials were imported with.

    A material that is named after a game texture is replaced by that texture's material. Any other
    gets its original name back.
    """
    names = model.copy.materials
    for material in [each for each in made if each.id_type == "MATERIAL"]:
        if (number := _placeholder_index(material.name, len(names))) is None:
            continue
        if names[number] in game_materials:
            material.user_remap(game_materials[names[number]])
        else:
            material.name = block_name(names[number])


def _placeholder_index(placeholder: str, count: int) -> int | None:
    """Return the number in a placeholder name. Returns None for other names, or if out of range."""
    match = PLACEHOLDER.match(placeholder)
    return int(match[1]) if match and int(match[1]) < count else None
