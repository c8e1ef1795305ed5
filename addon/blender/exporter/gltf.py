"""Writes the scene as a .glb: as Blender lays it out, or as a level for a game engine."""

from importlib import import_module
from pathlib import Path
from typing import Any

import bpy

from ...core import engines
from ...core.engines.bodies import add_loose_bodies
from ...core.engines.scene import Engine
from ...core.formats.gltf import LIGHTS, Gltf, mend_lights
from .. import process
from ..importer.lights import falloff_unlinked
from ..importer.models import BOX, model_of
from ..stored import maps_in
from .bodies import SceneBodies
from .engine_scene import engine_scene
from .excluded import leave_out_excluded


def write_plain(path: Path) -> None:
    """This changes the scene. Its maps' collision goes with it, if they have any."""
    for each in bpy.data.objects:
        # The exporter writes all that is instanced, even if it is not rendered.
        if model_of(each).startswith(BOX):
            each.instance_type = "NONE"
    gltf = _exported(path)
    if all(each.options.collision != "NONE" for each in maps_in(bpy.context.scene)):
        add_loose_bodies(gltf, SceneBodies(bpy.context.scene).bodies)
    path.write_bytes(gltf.to_bytes())


def write_level(path: Path, output: Path, engine: str) -> list[str]:
    """To `path`, with what is to go beside `output`. Returns what the user should know."""
    found: Engine = import_module(f".{engine.lower()}.level", engines.__name__).ENGINE
    bodies = SceneBodies(bpy.context.scene)
    scene = engine_scene(bpy.context.scene, bodies)
    gltf = _exported(path, export_apply=True, use_active_scene=True)
    leave_out_excluded(gltf, bpy.context.scene, bodies.folders)
    found.build(gltf, scene)
    path.write_bytes(gltf.to_bytes())
    files, notes = found.companions(output)
    for name, text in files.items():
        path.with_name(name).write_text(text, encoding="utf-8", newline="\n")
    return bodies.notes + notes


def _exported(path: Path, **settings: Any) -> Gltf:
    process.at_exit(process.release_exporter_types)
    settings |= dict.fromkeys(("export_extras", "export_cameras", "export_lights"), True)
    with falloff_unlinked():
        bpy.ops.export_scene.gltf(filepath=str(path), use_renderable=True, **settings)
    gltf = Gltf(path.read_bytes())
    mend_lights(gltf.json.get("extensions", {}).get(LIGHTS, {}).get("lights", ()))
    return gltf
