"""A small map to edit, and descriptions of a scene that can be compared."""

import re
import shutil
from collections import Counter

import bpy
import numpy as np

from brushwork.blender.stored import StoredMap

from . import ROOT
from .maps import box, entity, save, world
from .scenes import KINDS


def lamp(x, **keys):
    return entity("light", origin=f"{x} 0 96", **keys)


def door(x=128, height=64, texture="wood", **keys):
    return entity(
        "func_door", box((x, 0, 0), (x + 16, 64, height), texture), targetname="gate", **keys
    )


def hall(folder, **changed):
    """Save level.map. An argument replaces the entity of its name, or adds one near the top."""
    entities = {"gate": door(), "lamp": lamp(0, light="200"), "far": lamp(512, light="400")}
    added = [changed.pop(name) for name in list(changed) if name not in ("world", *entities)]
    return save(folder, changed.pop("world", world(box())), *added, *(entities | changed).values())


def import_map(path, **options):
    assert bpy.ops.import_scene.brush_map(filepath=str(path), **options) == {"FINISHED"}
    return bpy.context.scene.collection.children[-1]


def reload(**options):
    assert bpy.ops.import_scene.brush_map_reload(**options) == {"FINISHED"}


def named(name):
    return bpy.data.objects[name]


def said(root):
    return "\n".join(problem.message for problem in StoredMap(root).report.problems)


def conflicts(root):
    return [(each.name, each.properties) for each in StoredMap(root).report.listed]


def set_aside():
    aside = bpy.data.collections.get("Set Aside")
    return sorted(aside.objects.keys()) if aside else []


def edit(target, operator):
    bpy.context.view_layer.objects.active = target
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    operator()


def select_only(target):
    bpy.ops.object.select_all(action="DESELECT")
    target.select_set(True)
    bpy.context.view_layer.objects.active = target


def reopen(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "a.blend"))


def open_fixture(folder, version):
    """Open a saved import of `hall`, with a Bevel on the world and a first light of energy 7."""
    path = shutil.copy(ROOT / f"tests/data/format_{version}.blend", folder)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.data.collections["level"]


def placed(target, point):
    return tuple(round(value, 4) + 0.0 for value in target.matrix_basis @ point)


def in_map(target):
    """Return an object's vertices in the world, in map units."""
    bpy.context.view_layer.update()
    return np.array([target.matrix_world @ v.co for v in target.data.vertices]).round(4) * 32


def span(target):
    points = in_map(target).round(2)
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def faces_at(target, axis, value):
    """List the faces that lie on an axis-aligned plane, given in map units."""
    points = in_map(target)[:, axis]
    return [f for f in target.data.polygons if np.allclose(points[[*f.vertices]], value, atol=0.01)]


def paint(target, faces, name="mine"):
    material = bpy.data.materials.get(name) or bpy.data.materials.new(name)
    if name not in target.data.materials:
        target.data.materials.append(material)
    for face in faces:
        face.material_index = target.data.materials.find(name)


def material_areas(*targets):
    """Sum the area of each material, by name, in square map units."""
    areas = Counter()
    for target in targets:
        for face in target.data.polygons:
            areas[target.material_slots[face.material_index].name] += face.area * 32 * 32
    return {name: round(area) for name, area in areas.items()}


def identities():
    return {kind: {each.session_uid for each in getattr(bpy.data, kind)} for kind in KINDS}


def contents():
    """Describe the scene, leaving out the numbers in names and the origins of meshes."""

    def stem(block):
        return re.sub(r"\.\d+$|(?<=brush) \d+", "", block.name)

    def data(each):
        if each.type == "LIGHT":
            return each.data.type, round(each.data.energy, 2), each.data.color[:]
        if each.type == "CURVE":
            return [[placed(each, p.co.xyz) for p in spline.points] for spline in each.data.splines]
        if each.type != "MESH":
            return each.type
        mesh = each.data
        sources = (
            ("map_brush", "map_line")
            if "classname" in each and "map_line" in mesh.attributes
            else ()
        )
        names = [material and material.name for material in mesh.materials] or [""]
        points = [placed(each, vertex.co) for vertex in mesh.vertices]
        uvs = [uv.vector[:] for uv in mesh.uv_layers[0].uv] if mesh.polygons else []
        values = [[item.value for item in mesh.attributes[name].data] for name in sources]
        return [
            (
                names[face.material_index],
                [points[vertex] for vertex in face.vertices],
                uvs[face.loop_start : face.loop_start + face.loop_total],
                [column[face.index] for column in values],
            )
            for face in mesh.polygons
        ]

    objects = [
        (
            stem(each),
            [stem(collection) for collection in each.users_collection],
            each.type == "MESH" or [round(v, 4) + 0.0 for row in each.matrix_basis for v in row],
            sorted(item for item in each.items() if isinstance(item[1], str)),
            data(each),
        )
        for each in bpy.data.objects
    ]
    collections = sorted((stem(c), c.hide_render, c.hide_select) for c in bpy.data.collections)
    return sorted(map(repr, objects)), collections, {k: len(v) for k, v in identities().items()}
