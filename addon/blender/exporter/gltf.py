"""Writes the scene as a .glb: runs Blender's exporter, and lays the result out as a level."""

from pathlib import Path
from typing import Any

import bpy

from ...core.engines.layout import build_level, find_engine
from ...core.formats.gltf import LIGHTS, Gltf, mend_lights
from .. import process
from ..importer.lights import falloff_unlinked
from ..stored import maps_in
from .bodies import SceneBodies
from .engine_scene import engine_scene
from .excluded import leave_out_excluded
from .folders import Folders


def write_level(path: Path, output: Path, engine_name: str) -> list[str]:
    """Write the scene to `path`, which is to be moved to `output`. Returns notes for the user.

    With no `engine_name` the file is plain glTF, and has bodies only if the maps have collision.
    """
    scene: Any = bpy.context.scene
    engine, folders = find_engine(engine_name), Folders(scene)
    has_bodies = engine_name or all(each.options.collision != "NONE" for each in maps_in(scene))
    bodies = SceneBodies(scene, folders) if has_bodies else None
    described = engine_scene(folders, bodies)
    gltf = _run_exporter(path, apply_modifiers=bool(engine_name))
    leave_out_excluded(gltf, scene, folders)
    build_level(gltf, described, engine)
    path.write_bytes(gltf.to_bytes())
    files, notes = engine.companions(output)
    for name, text in files.items():
        path.with_name(name).write_text(text, encoding="utf-8", newline="\n")
    return bodies.notes + notes if bodies else notes


def _run_exporter(path: Path, *, apply_modifiers: bool) -> Gltf:
    process.at_exit(process.release_exporter_types)
    with falloff_unlinked():
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            use_active_scene=True,
            use_renderable=True,
            export_apply=apply_modifiers,
            export_extras=True,
            export_cameras=True,
            export_lights=True,
        )
    gltf = Gltf(path.read_bytes())
    mend_lights(gltf.json.get("extensions", {}).get(LIGHTS, {}).get("lights", ()))
    return gltf
