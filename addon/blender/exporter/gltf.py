"""Writes the scene as a .glb: runs Blender's exporter, then groups the nodes and adds physics."""

from pathlib import Path

import bpy
from bpy.types import Object, Scene

from ...core.engines.bodies import drop_animations
from ...core.engines.layout import build_level, find_engine
from ...core.formats.gltf import LIGHTS, Gltf, clamp_lights
from .. import process
from ..importer.lights import falloff_unlinked
from ..railway.instanced_rows import rows_realized
from ..stored import maps_in
from .bodies import SceneBodies
from .engine_scene import engine_scene
from .folders import Folders

_EMPTY_NODE_KEYS = ("name", "children", "translation", "rotation", "scale")


def write_level(path: Path, output: Path, engine_name: str) -> list[str]:
    """Write the scene to `path`, which the caller moves to `output`. Returns notes for the user.

    If `engine_name` is empty, the file is plain glTF. It then has physics bodies only if every map
    was imported with collision.
    """
    scene = bpy.context.scene
    assert scene
    engine, folders = find_engine(engine_name), Folders(scene)
    has_bodies = engine_name or all(each.options.collision != "NONE" for each in maps_in(scene))
    bodies = SceneBodies(scene, folders) if has_bodies else None
    described = engine_scene(folders, bodies)
    gltf = _run_exporter(path, apply_modifiers=bool(engine_name))
    _leave_out_excluded(gltf, scene, folders)
    notes = build_level(gltf, described, engine, output)
    path.write_bytes(gltf.to_bytes())
    files, file_notes = engine.companions(output)
    for name, text in files.items():
        path.with_name(name).write_text(text, encoding="utf-8", newline="\n")
    return [*(bodies.notes if bodies else ()), *notes, *file_notes]


def _run_exporter(path: Path, *, apply_modifiers: bool) -> Gltf:
    process.at_exit(process.release_exporter_types)
    with falloff_unlinked(), rows_realized():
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
    clamp_lights(gltf.json.get("extensions", {}).get(LIGHTS, {}).get("lights", ()))
    return gltf


def _leave_out_excluded(gltf: Gltf, scene: Scene, folders: Folders) -> None:
    """Remove the objects of excluded collections, which Blender's exporter writes anyway.

    The parent of a rendered object stays, as an empty. Hiding the objects from renders during the
    export would not work: newer exporters then skip their instances too.
    """
    nodes, objects = gltf.items("nodes"), {each.name: each for each in scene.objects}
    removed: list[int] = []

    def prune(siblings: list[int], parent: Object | None) -> None:
        for index in list(siblings):
            target = objects.get(nodes[index].get("name", ""))
            if target is None or (parent and target.parent != parent):
                continue  # A bone, or an instance.
            if target in folders.unrendered_parents:
                nodes[index] = {k: v for k, v in nodes[index].items() if k in _EMPTY_NODE_KEYS}
            elif target not in folders.of_object:
                siblings.remove(index)
                removed.append(index)
            prune(nodes[index].get("children", []), target)

    prune(gltf.items("scenes")[0].get("nodes", []), None)
    for index in removed:
        removed += nodes[index].get("children", ())
        # The detached node stays in the list. Clear its name, because the Godot export finds lamps
        # by node name and would add a light for it.
        nodes[index].pop("name", None)
    drop_animations(gltf, set(removed))
