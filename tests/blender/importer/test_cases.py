"""Small maps that reproduce faults of other importers. They are stored beside the corpus."""

import csv
import json

import bmesh
import bpy
import pytest
from mathutils import Vector

from brushwork.api import import_map


def meshes(*, rendered_only=False):
    unrendered = {o for c in bpy.data.collections if c.hide_render for o in c.all_objects}
    return [
        o for o in bpy.data.objects if o.type == "MESH" and not (rendered_only and o in unrendered)
    ]


def whole():
    joined = bmesh.new()
    for each in meshes():
        placed = each.data.copy()
        placed.transform(each.matrix_basis)
        joined.from_mesh(placed)
    return joined


def corners_at(vertex, normal):
    return [
        (each.data, index)
        for each in meshes()
        for face in each.data.polygons
        for index, corner in zip(face.loop_indices, face.vertices, strict=True)
        if (each.matrix_basis @ each.data.vertices[corner].co - Vector(vertex)).length < 1e-3
        and face.normal.dot(normal) > 0.9
    ]


def texel(expected):
    ((mesh, corner),) = corners_at(expected["vertex"], expected["normal"])
    u, v = mesh.uv_layers[0].uv[corner].vector
    return [64 * u, 64 * (1 - v)] == pytest.approx(expected["st"], abs=1e-3)


def smooth_normal(expected):
    normals = [mesh.corner_normals[corner].vector for mesh, corner in corners_at(**expected)]
    return [normal.dot(expected["normal"]) > 0.9999 for normal in normals] == [True, True]


def tree(expected):
    *names, last = expected.split("/")
    collection = bpy.context.scene.collection.children[0]
    for name in names:
        collection = collection.children[name]
    return last in collection.objects


def closed(expected):
    joined = whole()
    return all(edge.is_manifold for edge in joined.edges) == expected


def having(key):
    return next(each for each in bpy.data.objects if key in each)


CHECKS = {
    "materials": lambda names: [m["map_texture"] for m in bpy.data.materials] == names,
    "keys": lambda pairs: all(having(key)[key] == value for key, value in pairs.items()),
    "closed": closed,
    "visible_area": lambda area: (
        sum(f.area for o in meshes() for f in o.data.polygons) == pytest.approx(area)
    ),
    "union_volume": lambda volume: whole().calc_volume() == pytest.approx(volume),
    "pivot": lambda point: list(bpy.data.objects["func_door_rotating"].location) == point,
    "drawn_faces": lambda n: sum(len(o.data.polygons) for o in meshes(rendered_only=True)) == n,
    "image": lambda size: [list(image.size) for image in bpy.data.images] == [size],
    "lights": lambda count: (
        sum("classname" in o for o in bpy.data.objects if o.type == "LIGHT") == count
    ),
    "texel": texel,
    "smooth_normal": smooth_normal,
    "tree": tree,
}


def test_each_case_gives_its_expected_values(corpus):
    with (corpus.parent / "cases" / "expected.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert cases
    for case in cases:
        path = corpus.parent / "cases" / f"{case['case']}.map"
        bpy.ops.wm.read_homefile(use_empty=True)
        imported = import_map(path, scale=1, surfaces="BRUSHES", tool_faces="KEEP")
        assert imported.counts.solids == int(case["brushes"]), path
        joined = whole()
        assert len(joined.faces) == int(case["faces"]), path
        assert joined.calc_volume(signed=True) == pytest.approx(float(case["volume"])), path

        checks = json.loads(case["checks_json"])
        bpy.ops.wm.read_homefile(use_empty=True)
        import_map(path, scale=1, surfaces="UNION" if "union_volume" in checks else "BRUSHES")
        for name, expected in checks.items():
            assert CHECKS[name](expected), (path, name)
