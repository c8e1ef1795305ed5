"""Reads the light at points of the open scene, as a light map's values."""

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import barycentric_transform


def are_close(found, wanted):
    return np.abs(np.subtract(found, wanted)) <= np.maximum(0.2 * np.asarray(wanted), 8)


def rank_correlation(first, second):
    def ranks(values):
        _, rows, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - counts / 2)[rows]

    return float(np.corrcoef(ranks(first), ranks(second))[0, 1])


def baked_at(points, normals=None, scale=1.0):
    """Sample the baked light on the faces nearest the points, ignoring movers' offsets."""
    corners, uvs, image = [], [], None
    for each in (each for each in bpy.context.scene.objects if each.get("map_lightmap")):
        mesh, image, matrix = each.data, each["map_lightmap"], each.matrix_basis.copy()
        matrix.translation -= each.delta_location
        places, layer = (
            [matrix @ v.co / scale for v in mesh.vertices],
            mesh.uv_layers["Lightmap"].uv,
        )
        for triangle in mesh.loop_triangles:
            corners += [places[vertex] for vertex in triangle.vertices]
            uvs += [layer[corner].vector.to_3d() for corner in triangle.loops]
    tree = BVHTree.FromPolygons(corners, np.arange(len(corners)).reshape(-1, 3).tolist())
    pixels = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[..., :3] * 255
    values = []
    for point, normal in zip(
        points, [(0, 0, 1)] * len(points) if normals is None else normals, strict=True
    ):
        hits = tree.find_nearest_range(Vector(point), 1) or [tree.find_nearest(Vector(point))]
        place, _, face, _ = min(hits, key=lambda hit: hit[3] - 2 * hit[1].dot(Vector(normal)))
        rows = slice(3 * face, 3 * face + 3)
        uv = np.nan_to_num(barycentric_transform(place, *corners[rows], *uvs[rows])[:2])
        (x, right), (y, up) = (divmod(max(value, 0), 1) for value in uv * image.size[:] - 0.5)
        square = pixels[int(y) : int(y) + 2, int(x) : int(x) + 2]
        values.append(np.einsum("y,x,yxc", [1 - up, up], [1 - right, right], square))
    return np.array(values)


def lamp_light_at(points, normals=None, scale=1.0, samples=64):
    """Bake Cycles' direct light one unit off each point, and raise it to the power of 1 / 2.2."""
    corners = []
    for point, normal in zip(
        points, [(0, 0, 1)] * len(points) if normals is None else normals, strict=True
    ):
        rotation = Vector(normal).to_track_quat("Z", "Y")
        shape = ((0.1, 0, 1), (-0.05, 0.1, 1), (-0.05, -0.1, 1))
        corners += [(Vector(point) + rotation @ Vector(each)) * scale for each in shape]
    mesh, scene = bpy.data.meshes.new("probes"), bpy.context.scene
    mesh.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
    mesh.color_attributes.active_color = mesh.color_attributes.new("light", "FLOAT_COLOR", "CORNER")
    scene.collection.objects.link(probes := bpy.data.objects.new("probes", mesh))
    probes.select_set(True)
    bpy.context.view_layer.objects.active = probes
    scene.render.engine, scene.cycles.samples, scene.cycles.transparent_max_bounces = (
        "CYCLES",
        samples,
        32,
    )
    bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT"}, target="VERTEX_COLORS")
    light = np.reshape([each.color[:3] for each in mesh.color_attributes["light"].data], (-1, 3, 3))
    bpy.data.batch_remove([probes, mesh])
    return light.mean(axis=1).clip(min=0) ** (1 / 2.2)
