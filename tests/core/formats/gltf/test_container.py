"""A .glb's accessors, meshes and lights follow the glTF specification."""

import math
import struct

import numpy as np
import pytest

from brushwork.core.formats.gltf import (
    Gltf,
    Primitive,
    add_mesh,
    clamp_lights,
    is_rigid,
    read_primitives,
    set_matrix,
    to_y_up,
)

POINTS = np.array([(1.0, 2, 3), (4, -5, 6), (7, 8, -9), (0, 0, 0)])


def empty():
    return Gltf(struct.pack("<4sIII4s", b"glTF", 2, 24, 4, b"JSON") + b"{}  ")


def test_a_used_mesh_is_written_and_an_unused_one_is_dropped():
    gltf = empty()
    attributes = {"POSITION": POINTS[:3], "COLOR_0": np.ones((3, 4), "u1")}
    for number, name in enumerate("ab"):
        gltf.add(
            "materials",
            {"name": name, "emissiveTexture": {"index": gltf.add_texture(name, name.encode())}},
        )
        mesh = add_mesh(gltf, name, [Primitive(attributes, np.array([(2, 0, 1)]), number)])
        gltf.add("nodes", {"mesh": mesh, "extras": {"mesh": 0}})
    gltf.add("scenes", {"nodes": [1]})
    data = gltf.to_bytes()
    assert (struct.unpack_from("<4sII", data), len(data) % 4) == ((b"glTF", 2, len(data)), 0)
    back = Gltf(data)
    assert [
        [each["name"] for each in back.json[kind]] for kind in ("meshes", "materials", "images")
    ] == [["b"]] * 3
    (found,) = read_primitives(back, back.json["meshes"][0])
    assert (found.corners.tolist(), found.material) == ([POINTS[[2, 0, 1]].tolist()], 0)
    accessors = back.json["accessors"]
    assert [(a["componentType"], a["type"], a.get("normalized")) for a in accessors] == [
        (5126, "VEC3", None),
        (5121, "VEC4", True),
        (5123, "SCALAR", None),
    ]
    assert (accessors[0]["min"], accessors[0]["max"]) == ([1, -5, -9], [7, 8, 6])
    assert [view.get("target") for view in back.json["bufferViews"]] == [None, 34962, 34962, 34963]


@pytest.mark.parametrize(("count", "component"), [(65534, 5123), (65537, 5125)])
def test_indices_are_wide_enough(count, component):
    gltf = empty()
    add_mesh(
        gltf, "a", [Primitive({"POSITION": np.zeros((count, 3))}, np.array([(0, 1, count - 1)]))]
    )
    assert gltf.json["accessors"][1]["componentType"] == component


def test_a_vertex_is_split_where_an_added_attribute_differs():
    whole = Primitive({"POSITION": POINTS}, np.array([(0, 1, 2), (2, 1, 3)]))
    values = np.array([[1], [2], [3], [4], [2], [9]])
    part = whole.take(np.array([1, 0]), X=values)
    assert part.corners.tolist() == POINTS[[[2, 1, 3], [0, 1, 2]]].tolist()
    assert part.attributes["X"][part.triangles.ravel()].tolist() == values.tolist()
    assert len(part.attributes["X"]) == 5


@pytest.mark.parametrize(
    "change", [{}, {"mode": 1}, {"targets": []}, {"attributes": {"JOINTS_0": 0}}]
)
def test_only_plain_triangles_are_rigid(change):
    assert is_rigid({"primitives": [{"attributes": {}}, {"attributes": {}} | change]}) == (
        not change
    )


def test_a_translation_turns_y_up_and_replaces_the_old_transform():
    matrix, node = np.eye(4), {"scale": [2, 2, 2]}
    matrix[:3, 3] = 1, 2, 3
    set_matrix(node, to_y_up(matrix))
    assert node == {"translation": [1, 3, -2]}


def test_lights_are_clamped_to_the_allowed_ranges():
    spot = {"innerConeAngle": 2, "outerConeAngle": 3}
    bad, plain = {"intensity": -1, "color": [-1, 0.5, 2], "range": 0, "spot": spot}, {}
    clamp_lights([bad, plain])
    assert (bad["intensity"], bad["color"], 0 < bad["range"] < 0.01) == (0, [0, 0.5, 1], True)
    assert 1.5 < spot["innerConeAngle"] < spot["outerConeAngle"] <= math.pi / 2
    assert plain == {"intensity": 1, "color": [1, 1, 1]}
