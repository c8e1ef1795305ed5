"""Summarises the open .blend in forms that tests can compare."""

import bpy
import numpy as np

KINDS = ("objects", "meshes", "materials", "images", "collections", "texts", "lights", "curves")


def data_counts():
    return {kind: len(getattr(bpy.data, kind)) for kind in KINDS}


def scene_summary():
    def faces(mesh):
        return [
            (
                mesh.materials[face.material_index]["map_texture"],
                [mesh.vertices[vertex].co[:] for vertex in face.vertices],
                [mesh.uv_layers[0].uv[corner].vector[:] for corner in face.loop_indices],
            )
            for face in mesh.polygons
        ]

    return {
        each.name: (
            each.users_collection[0].name,
            [row[:] for row in each.matrix_basis],
            each.get("map_keys"),
            faces(each.data) if each.type == "MESH" else each.type,
        )
        for each in bpy.data.objects
    }


def instanced_points():
    """Return the vertices that each instancing object shows, in map units, by the object's name."""
    return {
        each.parent.name: 32
        * np.array([each.matrix_world @ v.co for v in each.object.data.vertices])
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance and each.object.type == "MESH"
    }
