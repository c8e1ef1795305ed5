"""A small map to edit, and a scene in a form that does not depend on how it came about."""

import re

import bpy

from .maps import box, entity, save, world


def lamp(x, **keys):
    return entity("light", origin=f"{x} 0 96", **keys)


def door(x=128, height=64, texture="wood", **keys):
    return entity(
        "func_door", box((x, 0, 0), (x + 16, 64, height), texture), targetname="gate", **keys
    )


def hall(folder, **changed):
    """Saves level.map. An argument replaces the entity of its name, or adds one near the top."""
    entities = {"gate": door(), "lamp": lamp(0, light="200"), "far": lamp(512, light="400")}
    added = [changed.pop(name) for name in list(changed) if name not in ("world", *entities)]
    return save(folder, changed.pop("world", world(box())), *added, *(entities | changed).values())


def import_map(path, **options):
    assert bpy.ops.import_scene.brush_map(filepath=str(path), **options) == {"FINISHED"}
    return bpy.context.scene.collection.children[-1]


def reload(**options):
    assert bpy.ops.import_scene.brush_map_reload(**options) == {"FINISHED"}


def identities():
    kinds = ("objects", "meshes", "materials", "images", "collections", "lights", "curves", "texts")
    return {kind: {each.session_uid for each in getattr(bpy.data, kind)} for kind in kinds}


def contents():
    """All but the numbers in names."""

    def stem(block):
        return re.sub(r"\.\d+$|(?<=brush) \d+", "", block.name)

    def data(each):
        if each.type == "LIGHT":
            return each.data.type, round(each.data.energy, 2), each.data.color[:]
        if each.type == "CURVE":
            return [[point.co[:] for point in spline.points] for spline in each.data.splines]
        if each.type != "MESH":
            return each.type
        mesh = each.data
        return [
            (
                mesh.materials[face.material_index].name,
                [mesh.vertices[vertex].co[:] for vertex in face.vertices],
                [mesh.uv_layers[0].uv[corner].vector[:] for corner in face.loop_indices],
                [mesh.attributes[n].data[face.index].value for n in ("map_brush", "map_line")],
            )
            for face in mesh.polygons
        ]

    objects = [
        (
            stem(each),
            [stem(collection) for collection in each.users_collection],
            [round(value, 4) + 0.0 for row in each.matrix_basis for value in row],
            sorted(item for item in each.items() if isinstance(item[1], str)),
            data(each),
        )
        for each in bpy.data.objects
    ]
    collections = sorted((stem(c), c.hide_render, c.hide_select) for c in bpy.data.collections)
    return sorted(map(repr, objects)), collections, {k: len(v) for k, v in identities().items()}
