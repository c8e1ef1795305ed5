"""Small maps whose right values come from the real compilers."""

import csv
import json
import os
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector

from brushwork import api
from support.lighting import are_close, baked_at
from support.rendering import background_fraction


def rows():
    corpus = os.environ.get("BRUSHWORK_CORPUS")
    table = Path(corpus).parent / "cases/rules/expected.tsv" if corpus else None
    if table is None:
        return []
    with table.open(encoding="utf-8") as file:
        read = [
            (r["case"], json.loads(r["checks_json"])) for r in csv.DictReader(file, delimiter="\t")
        ]
    return [pytest.param(table.parent / case, checks, id=case) for case, checks in read]


def rendered_objects(kind):
    return [each for each in bpy.context.view_layer.objects if each.type == kind]


def drawn_faces(texture=None):
    return [
        (each, face)
        for each in rendered_objects("MESH")
        for face in each.data.polygons
        if texture in (None, each.data.materials[face.material_index]["map_texture"].lower())
    ]


def material_of(texture):
    owner, face = drawn_faces(texture)[0]
    return owner.data.materials[face.material_index]


def uv_span(texture):
    uvs = [
        o.data.uv_layers[0].uv[i].vector[:] for o, f in drawn_faces(texture) for i in f.loop_indices
    ]
    return np.ptp(uvs, axis=0).tolist()


def normals_at(vertex):
    """Return the face normal and the corner normal of each face corner at a point."""
    return [
        (face.normal, each.data.corner_normals[corner].vector)
        for each, face in drawn_faces()
        for corner, index in zip(face.loop_indices, face.vertices, strict=True)
        if (each.matrix_world @ each.data.vertices[index].co - Vector(vertex)).length < 0.01
    ]


def is_sharp(vertex, faces):
    corners = normals_at(vertex)
    first, second = (next(n for f, n in corners if f.dot(Vector(way)) > 0.99) for way in faces)
    return first.dot(second) < 0.9


def is_smooth(vertex, normal):
    corners = normals_at(vertex)
    return len(corners) > 1 and all(own.dot(Vector(normal)) > 0.999 for _, own in corners)


def emits(texture):
    inputs = material_of(texture).node_tree.nodes["Principled BSDF"].inputs
    return inputs["Emission Strength"].is_linked or inputs["Emission Strength"].default_value > 0


def forward(classname):
    (found,) = (each for each in bpy.data.objects if each.get("classname") == classname)
    return found.matrix_world.col[0].xyz[:]


@pytest.mark.parametrize(("path", "checks"), rows())
def test_case(tmp_path, path, checks):
    imported = api.import_map(path, scale=1)
    bpy.context.view_layer.update()
    lamps = [each for each in rendered_objects("LIGHT") if each.data.type in ("POINT", "SPOT")]
    pivots = [o.location[:] for o in rendered_objects("MESH") if o["classname"] != "worldspawn"]

    def behind(name):
        return background_fraction(material_of(name), tmp_path)

    def leaks():
        problems = api.import_map(path, surfaces="PLAYABLE").problems
        return any(problem.kind == "leak" for problem in problems)

    def is_lit(rows):
        api.import_map(path, scale=1, lighting="LIGHTMAP", bounce="OFF")
        points, values = np.hsplit(np.array(rows, float), 2)
        return are_close(baked_at(points), values).all()

    def each_of(measure, **tolerance):
        return lambda wanted: all(
            measure(k) == pytest.approx(v, **tolerance) for k, v in wanted.items()
        )

    holds = {
        "light": is_lit,
        "lamps": lambda count: len(lamps) == count,
        "cameras": lambda count: len(rendered_objects("CAMERA")) == count,
        "drawn_area": lambda area: (
            sum(f.area for _, f in drawn_faces()) == pytest.approx(area, abs=1)
        ),
        "not_drawn": lambda names: not any(map(drawn_faces, names)),
        "opacity": each_of(lambda name: 1 - behind(name), abs=0.03),
        "see_through": lambda names: all(behind(name) >= 0.3 for name in names),
        "unlit": lambda names: not any(map(emits, names)),
        "uv_span": each_of(uv_span, abs=1e-4),
        "image": each_of(lambda name: material_of(name).node_tree.nodes.active.image.size[:]),
        "smooth": lambda wanted: is_smooth(**wanted),
        "sharp": lambda wanted: is_sharp(**wanted),
        "pivot": lambda wanted: pivots == [tuple(wanted)],
        "forward": each_of(forward, abs=1e-3),
        "leaks": lambda wanted: leaks() == wanted,
    }
    names = sorted(checks, key="light".__eq__)  # The light check adds objects.
    assert [name for name in names if not holds[name](checks[name])] == [], imported.problems
