"""An object's origin stays, and its geometry is where the map has it."""

import math

import bpy
import pytest
from mathutils import Vector

from support.maps import box, entity
from support.reloading import (
    conflicts,
    door,
    hall,
    import_map,
    lamp,
    named,
    reload,
    select_only,
    span,
)


def add_prop(parent, location):
    prop = bpy.data.objects.new("prop", None)
    bpy.context.scene.collection.objects.link(prop)
    bpy.context.view_layer.update()
    prop.location, prop.parent = Vector(location) / 32, parent
    prop.matrix_parent_inverse = parent.matrix_world.inverted()
    return prop


def place_of(target):
    bpy.context.view_layer.update()
    return [round(32 * value, 2) for value in target.matrix_world.translation]


def hinged(x):
    hinge = box((x - 4, -4, 0), (x + 4, 4, 8), "origin")
    return entity("func_door", box((128, 0, 0), (144, 64, 64), "wood"), hinge, targetname="gate")


def test_a_door_with_keys_grows_and_moves_with_the_map(root, tmp_path):
    gate, scene = named("gate"), bpy.context.scene
    for frame in (1, 9):
        gate.keyframe_insert("location", frame=frame)
        gate.location.z += 2
    for x in (128, 256):
        hall(tmp_path, gate=door(x, height=128))
        reload()
        for frame, z in ((1, 0), (9, 64)):
            scene.frame_set(frame)
            assert span(gate) == [x, 0, z, x + 16, 64, z + 128]
    assert conflicts(root) == []


def test_a_prop_stays_when_its_wall_is_lengthened_and_goes_along_when_it_moves(tmp_path):
    def wall(low, high):
        return hall(tmp_path, gate=entity("func_wall", box((low, 0, 0), (high, 16, 64))))

    import_map(wall(0, 64))
    prop = add_prop(named("func_wall"), (16, 0, 0))
    for low, high, x in ((0, 256, 16), (-64, 256, 16), (36, 356, 116), (136, 999, 216)):
        wall(low, high)
        reload()
        assert (place_of(prop), span(named("func_wall"))[::3]) == ([x, 0, 0], [low, high])


def test_an_origin_that_the_map_names_is_taken_and_moves_nothing(root, tmp_path):
    prop = add_prop(named("gate"), (130, 0, 0))
    for x in (128, 144):
        hall(tmp_path, gate=hinged(x))
        reload()
        assert (place_of(named("gate")), place_of(prop)) == ([x, 0, 4], [130, 0, 0])
        assert span(named("gate")) == [128, 0, 0, 144, 64, 64]


def test_a_users_move_and_turn_stay_when_the_map_resizes(root, tmp_path):
    gate = named("gate")
    gate.location.y, gate.rotation_euler.z = 11, math.pi / 2
    hall(tmp_path, gate=door(height=128))
    reload()
    assert (span(gate), conflicts(root)) == ([104, 344, 0, 168, 360, 128], [])


CHANGES_OF_ORIGIN = {
    "set": lambda: bpy.ops.object.origin_set(type="ORIGIN_CURSOR"),
    "apply": lambda: bpy.ops.object.transform_apply(location=True, rotation=False, scale=False),
}


@pytest.mark.parametrize("is_reshaped", [False, True])
@pytest.mark.parametrize("how", CHANGES_OF_ORIGIN)
def test_after_a_change_of_origin_the_door_is_still_where_the_map_has_it(
    root, tmp_path, how, is_reshaped
):
    select_only(gate := named("gate"))
    bpy.context.scene.cursor.location = (0.3, -7.1, 2)
    CHANGES_OF_ORIGIN[how]()
    origin = place_of(gate)
    gate.data.vertices[0].co.z -= 0.5 * is_reshaped
    hall(tmp_path, gate=door(height=96))
    reload()
    assert len(conflicts(root)) == is_reshaped
    reload(prefer_map=True)
    assert (span(gate), place_of(gate)) == ([128, 0, 0, 144, 64, 96], origin)
    hall(tmp_path, gate=door(200, height=96))
    reload()
    assert (span(gate), conflicts(root)) == ([200, 0, 0, 216, 64, 96], [])


def test_a_door_that_was_moved_and_given_an_origin_keeps_both(root, tmp_path):
    select_only(gate := named("gate"))
    gate.location.y += 10
    CHANGES_OF_ORIGIN["apply"]()
    hall(tmp_path, gate=door(height=96))
    reload()
    assert (span(gate), place_of(gate)) == ([128, 320, 0, 144, 384, 96], [0, 0, 0])


def test_a_path_with_a_new_origin_is_still_where_the_map_has_it(tmp_path):
    def track(end):
        first = entity("path_corner", targetname="a", target="b", origin="200 0 0")
        return hall(tmp_path, a=first, b=entity("path_corner", targetname="b", origin=f"{end} 0 0"))

    import_map(track(264))
    select_only(path := named("a path"))
    CHANGES_OF_ORIGIN["apply"]()
    track(328)
    reload(prefer_map=True)
    assert [32 * (path.matrix_basis @ p.co.xyz).x for p in path.data.splines[0].points] == [
        200,
        328,
    ]


@pytest.mark.parametrize(
    ("gate_x", "lamp_x", "scale", "result"),
    [(640, 512, 1, 512), (640, 0, 1, 512), (128, 32, 2, 64)],
)
def test_a_light_that_is_parented_to_a_door_moves_once(
    root, tmp_path, gate_x, lamp_x, scale, result
):
    light = named("light")
    light.parent, light.matrix_parent_inverse = named("gate"), named("gate").matrix_world.inverted()
    root.brushwork.scale *= scale
    hall(tmp_path, gate=door(gate_x), lamp=lamp(lamp_x, light="200"))
    reload()
    assert place_of(light) == [result, 0, 96 * scale]


def test_a_door_whose_parent_has_no_inverse_follows_the_map(root, tmp_path):
    gate, parent = named("gate"), bpy.data.objects.new("parent", None)
    bpy.context.scene.collection.objects.link(parent)
    gate.parent, parent.location = parent, (5, 5, 0)
    gate.location -= parent.location
    hall(tmp_path, gate=door(200))
    reload()
    assert (span(gate), conflicts(root)) == ([200, 0, 0, 216, 64, 64], [])


def test_a_new_hinge_leaves_a_closed_door_in_place_whatever_the_frame(tmp_path):
    import_map(hall(tmp_path, gate=hinged(128)))
    gate, scene = named("gate"), bpy.context.scene
    for frame in (1, 9):
        gate.keyframe_insert("rotation_euler", frame=frame)
        gate.rotation_euler.z += math.pi / 2
    scene.frame_set(9)
    hall(tmp_path, gate=hinged(144))
    reload()
    scene.frame_set(1)
    assert span(gate) == [128, 0, 0, 144, 64, 64]
