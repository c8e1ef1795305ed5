"""Keyframes, parents and delta transforms are allowed for when a reload moves or lights objects."""

import bpy
import numpy as np
import pytest

from brushwork.blender.reload.report import ReloadReport
from support.maps import box, entity, save, world
from support.reloading import conflicts, hall, import_map, lamp, named, reload


def light_map_uvs(target):
    return np.array([each.vector[:] for each in target.data.uv_layers["Lightmap"].uv])


def test_a_copy_of_a_door_that_stands_open_is_lit_as_if_it_were_closed(tmp_path):
    floor, gate = (
        world(box((0, 0, -99), (64, 64, -90))),
        entity("func_door", box(high=(16, 48, 64))),
    )
    import_map(save(tmp_path, floor, gate, lamp(99)), lighting="LIGHTMAP")
    copy = named("func_door").copy()
    copy.data, copy.delta_location = copy.data.copy(), (1, -2, 3)
    bpy.context.scene.collection.objects.link(copy)
    for each in copy.data.uv_layers["Lightmap"].uv:
        each.vector = (0, 0)
    save(tmp_path, floor, gate, lamp(-99))
    reload()
    assert light_map_uvs(copy) == pytest.approx(light_map_uvs(named("func_door")), abs=1e-4)


def test_the_maps_moves_add_up_in_the_delta_of_a_keyed_object(tmp_path, root):
    named("light").keyframe_insert("location")
    for x in (64, 160):
        hall(tmp_path, lamp=lamp(x, light="200"))
        reload()
        assert (named("light").location.x, named("light").delta_location[:]) == (0, (x / 32, 0, 0))
    assert conflicts(root) == []


def test_a_report_lists_only_the_counts_that_are_not_zero():
    assert ReloadReport().describe() == "no object changed"
    assert ReloadReport(added=1, removed=3).describe() == "1 added, 3 removed"
    assert ReloadReport(updated=2, set_aside=4).describe() == "2 updated, 4 set aside"
