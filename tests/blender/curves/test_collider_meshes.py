"""Colliders as meshes for an engine."""

import math

import bmesh
import bpy
import numpy as np
import pytest

from support.curves import add_block, add_curve, add_helix, add_instancer, add_region


def create(*chosen, **options):
    for each in chosen:
        each.select_set(True)
    assert bpy.ops.object.create_collider_mesh(**options) == {"FINISHED"}
    return bpy.context.active_object


def area(collider):
    return sum(face.area for face in collider.data.polygons)


def test_collider_meshes_have_the_colliders_area_and_face_up():
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    track = add_curve([(0, 0), (10, 0), (10, 10), (20, 10)], name="Track", width=2)
    track.location.z = 3
    for curve in (track, add_region(square * 3, square, name="Yard"), add_curve(square)):
        curve.select_set(True)
    assert bpy.ops.object.create_collider_mesh() == {"FINISHED"}

    areas = {}
    for collider in bpy.context.scene.objects:
        if collider.type == "MESH":
            assert not collider.data.validate()
            assert all(len(face.vertices) == 3 for face in collider.data.polygons)
            areas[collider.name] = sum(face.area * face.normal.z for face in collider.data.polygons)
    assert areas == pytest.approx(
        {"Track_collider": 58 + math.pi / 2, "Yard_collider": 32}, rel=1e-3
    )
    assert bpy.data.objects["Track_collider"].matrix_world.translation.z == 3


def test_a_bare_line_makes_no_collider_mesh_until_it_has_a_width():
    curve = bpy.context.view_layer.objects.active = add_curve([(0, 0), (10, 0)])
    curve.select_set(True)
    assert bpy.ops.object.create_collider_mesh() == {"CANCELLED"}
    bpy.ops.object.add_track_width()
    bpy.ops.object.create_collider_mesh()
    assert sum(face.area for face in bpy.context.object.data.polygons) == pytest.approx(10)


@pytest.mark.parametrize(
    ("build", "volume"),
    [
        (lambda: add_curve([(0, 0), (10, 0)], width=2), 10),
        (lambda: add_helix(width=2), 128),
        (
            lambda: add_region([(0, 0), (9, 0), (9, 9), (0, 9)], [(1, 1), (2, 1), (2, 2), (1, 2)]),
            40,
        ),
        (
            lambda: add_curve(
                [(0, 0), (9, 0), (9, 9), (0, 9)], width=2, spline={"use_cyclic_u": True}
            ),
            35.6,
        ),
        (lambda: add_curve([(0, 0), (10, 0), (10, 0.2), (0, 1)], width=2), None),
        (lambda: add_curve([(0, 0), (10, 0)], bevel_depth=1), None),
    ],
    ids=["straight", "helix", "yard", "loop", "hairpin", "pipe"],
)
def test_a_thickness_gives_a_closed_mesh(build, volume):
    solid = bmesh.new()
    solid.from_mesh(create(build(), thickness=0.5).data)
    assert all(edge.is_contiguous for edge in solid.edges)
    assert {len(face.verts) for face in solid.faces} == {3}
    assert solid.calc_volume(signed=True) > 0
    if volume:
        assert solid.calc_volume(signed=True) == pytest.approx(volume, rel=0.02)


def test_the_thickness_lies_beneath_the_track():
    collider = create(add_curve([(0, 0), (10, 0)], width=2), thickness=0.5)
    assert {round(vertex.co.z, 5) for vertex in collider.data.vertices} == {0, -0.5}


@pytest.mark.parametrize("from_collider", [False, True])
def test_running_it_again_updates_the_mesh(from_collider):
    track = add_curve([(0, 0), (10, 0)], name="Track", width=2)
    collider = create(track)
    collider.name, collider["layer"] = "Track-colonly", 3
    track.data.splines[0].points[1].co.x, track.location.z = 20, 4
    assert create(*([] if from_collider else [track])) == collider
    assert (area(collider), collider.location.z, collider["layer"]) == (pytest.approx(40), 4, 3)
    assert (len(bpy.data.objects), bpy.data.meshes.keys()) == (2, ["Track_collider"])


def test_each_instance_keeps_its_own_collider():
    first = add_instancer("First", add_curve([(0, 0), (10, 0)], width=2))
    bpy.context.scene.collection.objects.link(second := first.copy())
    second.location.y = 9
    for _ in range(2):
        create(first, second)
    assert sorted(each.location.y for each in bpy.data.objects if each.type == "MESH") == [0, 9]


def test_a_mesh_that_was_edited_is_kept():
    track = add_curve([(0, 0), (10, 0)], name="Track", width=2)
    create(track).data.vertices[0].co.z = 7
    assert area(create(track)) == pytest.approx(20)
    kept = bpy.data.meshes["Track_collider edited"]
    assert (kept.vertices[0].co.z, kept.use_fake_user) == (7, True)


def test_an_untagged_collider_is_updated_but_no_other_object_of_its_name():
    old, own = (
        add_curve([(0, 0), (10, 0)], name="Old", width=2),
        add_curve([(0, 0), (9, 0)], name="Own", width=2),
    )
    collider = create(old)
    del collider["brushwork_collider"]
    block = add_block("Own_collider", (0, 0, 0), (1, 1, 1))
    assert create(old) == collider
    assert create(own) != block
    assert area(block) == pytest.approx(6)
