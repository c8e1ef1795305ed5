"""Has Blender's own importers read a model, in a scene of its own so that the user's is spared."""

import io
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix

from ...core.level.nodes import InterchangeModel
from .. import wheel
from ..materials.edits import stamp_material
from ..rna import name_stem

# All that an importer makes.
_KINDS = (
    *("objects", "meshes", "armatures", "curves", "lights", "cameras", "actions"),
    *("materials", "images", "node_groups", "collections", "scenes"),
)
_SHOWN = ("MESH", "ARMATURE", "EMPTY")
# An FBX counts in centimetres, and editors take each for a map unit.
_FBX_SCALE = 100


def import_model(
    model: InterchangeModel, scale: float, materials: Mapping[str, Any]
) -> tuple[list[Any], list[Any]]:
    """Its objects, which are in no collection, and their data. Neither, if it is unreadable."""
    before = _blocks()
    window: Any = bpy.context.window
    shown, scene = window and window.scene, bpy.data.scenes.new("Model")
    try:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            _run_importer(model)
        is_read = True
    except RuntimeError:
        is_read = False
    finally:
        if window:
            window.scene = shown
    made = _blocks() - before
    objects = [b for b in made if b.id_type == "OBJECT" and b.type in _SHOWN]
    if not is_read or not any(each.type == "MESH" and each.data.polygons for each in objects):
        bpy.data.batch_remove(made)
        return [], []

    placement = Matrix((model.rotation * scale).tolist()).to_4x4()
    for each in objects:
        each.animation_data_clear()
        if each.parent not in objects:
            each.matrix_basis = placement @ each.matrix_basis
        for slot in each.material_slots:
            name = slot.material.name if slot.material else ""
            slot.material = materials.get(name) or materials.get(name_stem(name)) or slot.material
    spare = {b for b in made if b.id_type in ("SCENE", "COLLECTION", "OBJECT")} - set(objects)
    while spare:
        made -= spare
        bpy.data.batch_remove(spare)
        spare = {b for b in made if b.id_type != "OBJECT" and b.users <= b.use_fake_user}
    for material in (block for block in made if block.id_type == "MATERIAL"):
        stamp_material(material)
    return sorted(objects, key=lambda each: each.name), list(made - set(objects))


def _blocks() -> set[Any]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}


def _run_importer(model: InterchangeModel) -> None:
    operators: Any = bpy.ops
    suffix = model.name.rpartition(".")[2]
    quiet = io.StringIO()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(quiet), redirect_stderr(quiet):
        path = model.path or Path(folder, next(iter(model.files)))
        for name, data in () if model.path else model.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        images = set(bpy.data.images)
        if suffix == "obj":
            operators.wm.obj_import(filepath=str(path))
        elif suffix != "fbx":
            wheel.at_exit(wheel.release_exporter_types)
            # The usual heuristic adds a ball, as the shape of the bones.
            operators.import_scene.gltf(filepath=str(path), bone_heuristic="TEMPERANCE")
        else:
            is_native = bpy.app.version >= (5, 0)
            importer = operators.wm.fbx_import if is_native else operators.import_scene.fbx
            importer(filepath=str(path), global_scale=_FBX_SCALE, use_anim=False)
        for image in () if model.path else set(bpy.data.images) - images:
            if not image.packed_file and Path(bpy.path.abspath(image.filepath)).is_file():
                image.pack()
