"""Scenes that earlier releases saved."""

import bpy
import pytest

from brushwork.blender.importer.lights import read_falloff
from brushwork.blender.map_import import import_in_steps
from brushwork.blender.stored import VERSION, StoredMap
from brushwork.core.progress import run
from brushwork.core.reload.map_file import stamp_of
from support.maps import box, world
from support.reloading import (
    conflicts,
    contents,
    door,
    faces_at,
    hall,
    identities,
    lamp,
    material_areas,
    named,
    open_fixture,
    paint,
    reload,
    select_only,
    set_aside,
    span,
)

each_format = pytest.mark.parametrize("version", range(1, VERSION + 1))


@each_format
def test_an_unchanged_map_changes_only_how_it_is_lit(tmp_path, version):
    root = open_fixture(tmp_path, version)

    def unlit():
        objects, *rest = contents()
        return identities(), [each for each in objects if "POINT" not in each], rest

    before = unlit()
    hall(tmp_path)
    # The older files differ in two lights, and in the door's shadow.
    for said in ["3 updated"] * (version < 3) + ["no object changed"]:
        (outcome,), _ = run(import_in_steps([StoredMap(root)]))
        assert outcome.changes.describe() == said
    assert (unlit(), named("light").data.energy, conflicts(root)) == (before, 7, [])
    assert root["brushwork_map"]["version"] == VERSION


@each_format
def test_a_changed_map_arrives_around_the_users_work(tmp_path, version):
    open_fixture(tmp_path, version)
    before = identities()["objects"]
    hall(tmp_path, gate=door(height=128), lamp=lamp(32, light="200"), new=lamp(900))
    reload()
    assert len(identities()["objects"] ^ before) == 1
    assert (named("light").data.energy, named("light").location.x) == (7, 1)
    assert (span(named("gate"))[2::3], len(named("worldspawn").modifiers)) == ([0, 128], 1)
    assert named("gate").location.z == 1


@each_format
def test_what_was_not_worked_on_is_removed(tmp_path, version):
    open_fixture(tmp_path, version)
    hall(tmp_path, gate="", lamp="", far="")
    reload()
    assert (set_aside(), len(bpy.data.objects)) == (["light"], 2)


@pytest.mark.parametrize("has_new_uvs", [False, True])
def test_paint_that_was_made_in_format_1_follows_its_side(tmp_path, has_new_uvs):
    root = open_fixture(tmp_path, 1)
    level, gate = named("worldspawn"), named("gate")
    for target in (level, gate):
        paint(target, faces_at(target, 2, 64))
        target.data.edges[0].use_seam = True
    level.data.uv_layers[0].uv[0].vector.x += 9 * has_new_uvs
    uv = level.data.uv_layers[0].uv[0].vector[:]
    hall(tmp_path, world=world(box((-99, 0, 0), (-91, 8, 8)), box()), gate=door(256, 128))
    reload()
    assert (conflicts(root), span(level)[0], span(gate)[::5]) == ([], -99, [256, 128])
    assert material_areas(level, gate)["mine"] == 64 * 64 + 16 * 64
    assert [sum(edge.use_seam for edge in each.data.edges) for each in (level, gate)] == [1, 1]
    assert level.data.uv_layers[0].uv[24].vector[:] == uv


@pytest.mark.parametrize("vertices", [[0], [0, 1, 2, 3]], ids=["corner", "face"])
def test_a_mesh_that_was_reshaped_in_format_1_is_a_conflict(tmp_path, vertices):
    root = open_fixture(tmp_path, 1)
    for index in vertices:
        named("gate").data.vertices[index].co.x -= 1
    hall(tmp_path, gate=door(height=128))
    reload()
    assert (conflicts(root), span(named("gate"))) == ([("gate", "mesh")], [96, 0, 0, 144, 64, 64])


@pytest.mark.parametrize("depth", [0, 0.5])
def test_a_location_that_was_applied_in_format_1_is_noticed(tmp_path, depth):
    open_fixture(tmp_path, 1)
    select_only(named("gate"))
    bpy.ops.object.transform_apply()
    named("gate").data.vertices[0].co.z -= depth
    hall(tmp_path, gate=door(200, height=128))
    reload(prefer_map=True)
    assert (span(named("gate")), len(set_aside())) == ([200, 0, 0, 216, 64, 128], bool(depth))


def test_a_new_scale_in_format_1_is_no_conflict(tmp_path):
    root = open_fixture(tmp_path, 1)
    root["brushwork_map"]["stamp"] = stamp_of(hall(tmp_path))
    named("gate").location.y += 1
    root.brushwork.scale = 1 / 16
    reload()
    assert (conflicts(root), span(named("gate"))) == ([], [256, 64, 0, 288, 192, 128])


def test_a_lamp_of_format_1_gets_its_falloff_although_it_has_a_linked_duplicate(tmp_path):
    root = open_fixture(tmp_path, 1)
    root.objects.link(named("light.001").copy())
    hall(tmp_path)
    reload()
    assert read_falloff(named("light.001").data) != []
