"""Conflicts are settled object by object, and the loser is never thrown away."""

import bpy
import numpy as np
import pytest

from support.maps import box, world
from support.reloading import (
    conflicts,
    door,
    edit,
    faces_at,
    hall,
    identities,
    import_map,
    in_map,
    lamp,
    material_areas,
    named,
    paint,
    reload,
    reopen,
    said,
    select_only,
    set_aside,
    span,
)


@pytest.fixture
def conflicted(root, tmp_path):
    named("gate").data.vertices[0].co.z -= 1
    named("light").data.energy = 7
    hall(tmp_path, gate=door(height=128), lamp=lamp(0, light="300"))
    reload()
    return root


def test_each_conflict_is_listed_and_settled_alone(conflicted):
    assert conflicts(conflicted) == [("gate", "mesh"), ("light", "energy")]
    mine = span(named("gate"))
    reload(prefer_map=True, object="gate")
    assert conflicts(conflicted) == [("light", "energy")]
    assert (span(named("gate")), named("light").data.energy) == ([128, 0, 0, 144, 64, 128], 7)
    assert set_aside() == ["gate (mine)"]
    assert named("gate (mine)").data.vertices[0].co.z == mine[2] / 32 - 1
    reload(prefer_map=True)
    assert (named("light (mine)").data.energy, conflicts(conflicted)) == (7, [])
    reload()
    assert set_aside() == ["gate (mine)", "light (mine)"]


def test_what_is_kept_is_a_conflict_again_only_when_the_map_changes_it_again(conflicted, tmp_path):
    mine = span(named("gate"))
    reload(keep_mine=True)
    hall(tmp_path, gate=door(256, height=128), lamp=lamp(32, light="300"), new=lamp(900))
    reload()
    assert (conflicts(conflicted), set_aside(), named("light").data.energy) == ([], [], 7)
    assert np.subtract(span(named("gate")), mine).tolist() == [128, 0, 0] * 2
    hall(tmp_path, gate=door(256, height=96), lamp=lamp(32, light="100"))
    reload()
    assert len(conflicts(conflicted)) == 2
    reload(prefer_map=True)
    assert span(named("gate")) == [256, 0, 0, 272, 64, 96]


def test_a_deleted_object_can_stay_deleted(root, tmp_path):
    bpy.data.objects.remove(named("gate"))
    hall(tmp_path, gate=door(256))
    reload()
    assert conflicts(root) == [("gate", "deleted")]
    reload(keep_mine=True, object="gate")
    reload(prefer_map=True)
    assert (conflicts(root), "gate" in bpy.data.objects) == ([], False)


def test_an_object_of_another_type_gives_way_when_the_map_is_taken(root, tmp_path):
    select_only(named("gate"))
    edit(named("gate"), lambda: bpy.ops.mesh.delete(type="ONLY_FACE"))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.convert(target="CURVE")
    hall(tmp_path, gate=door(height=128))
    reload(prefer_map=True)
    assert [named(name).type for name in set_aside()] == ["CURVE"]
    assert span(named("gate.001")) == [128, 0, 0, 144, 64, 128]


@pytest.mark.parametrize(
    "option",
    [("scale", 1 / 16), ("surfaces", "BRUSHES"), ("lightmap_uvs", True), ("light_strength", 3.0)],
    ids=str,
)
def test_a_change_of_options_alone_is_no_conflict(tmp_path, option):
    two = world(box(), box((32, 0, 0), (96, 32, 32)))
    root = import_map(hall(tmp_path, world=two))
    named("worldspawn").data.vertices[0].co.z -= 1
    named("gate").location.y += 1
    named("light").data.energy = 7
    paint(named("gate"), faces_at(named("gate"), 2, 64))
    before = [in_map(named(name)) for name in ("worldspawn", "gate")]
    setattr(root.brushwork, *option)
    for _ in range(2):
        reload()
        assert (conflicts(root), named("light").data.energy) == ([], 7)
        hall(tmp_path, world=two, new=lamp(900))
    factor = root.brushwork.scale * 32
    for name, points in zip(("worldspawn", "gate"), before, strict=True):
        assert sorted(in_map(named(name)).tolist()) == sorted((factor * points).tolist())
    assert material_areas(named("gate"))["mine"] == 16 * 64 * factor**2


def test_the_maps_change_is_a_conflict_although_the_options_have_changed_too(root, tmp_path):
    named("light").data.energy = named("light.001").data.energy = 7
    root.brushwork.light_strength = 2
    hall(tmp_path, lamp=lamp(0, light="300"))
    reload()
    assert conflicts(root) == [("light", "energy")]
    assert 'the new options leave "light.001" (energy) as you made it' in said(root)


@pytest.mark.parametrize("how", ["slot", "nodes", "operation"])
def test_a_users_material_outlives_its_texture_and_a_save(root, tmp_path, how):
    material = bpy.data.materials["wood"]
    if how == "slot":
        material = named("gate").data.materials[0] = bpy.data.materials.new("mine")
    elif how == "nodes":
        material.node_tree.nodes.new("ShaderNodeInvert")
    else:
        material.pass_index = 3
    name = material.name
    hall(tmp_path, gate=door(texture="iron"))
    reload()
    assert (list(material_areas(named("gate"))), f'"{name}"' in said(root)) == (["iron"], True)
    reopen(tmp_path)
    assert name in bpy.data.materials


def test_an_edited_material_outlives_the_last_object_that_used_it(root, tmp_path):
    bpy.data.materials["wood"].diffuse_color = (1, 0, 0, 1)
    hall(tmp_path, gate="")
    reload()
    reopen(tmp_path)
    assert bpy.data.materials["wood"].diffuse_color[:] == (1, 0, 0, 1)


def garbled(text):
    return text.replace("( 0", "( x", 1).replace("( 128", "( x", 1)


def test_a_new_fault_is_refused_although_it_reads_like_an_old_one(tmp_path):
    bad_world, bad_door = world(garbled(box()), box((0, 0, 99), (8, 8, 108))), garbled(door())
    root = import_map(hall(tmp_path, world=bad_world))
    for still_there in (bad_world, world(box())):
        hall(tmp_path, world=still_there, gate=bad_door)
        with pytest.raises(RuntimeError, match="face skipped: expected a number but found 'x'"):
            reload()
    hall(tmp_path, world="// Now lower down.\n" + bad_world, gate=door(256))
    reload()
    assert (span(named("gate"))[0], "face skipped" in said(root)) == (256, True)


def test_a_file_whose_end_is_not_yet_written_is_refused(root, tmp_path):
    path = tmp_path / "level.map"
    data, before = path.read_bytes(), identities()
    path.write_bytes(data[: data.rindex(b"{")].ljust(len(data), b"\0"))
    with pytest.raises(RuntimeError, match="cut short"):
        reload()
    assert identities() == before


def test_a_light_that_shares_its_data_does_not_change_the_other(root, tmp_path):
    named("light").data = shared = named("light.001").data
    energy = shared.energy
    hall(tmp_path, far=lamp(512, light="900"))
    reload()
    assert (shared.energy, conflicts(root)[0][0]) == (energy, "light.001")
    reload(prefer_map=True)
    assert named("light").data.energy == energy < named("light.001").data.energy


def test_a_change_that_keys_or_a_kept_mesh_hide_is_named(conflicted, tmp_path):
    reload(keep_mine=True)
    named("light.001").data.keyframe_insert("energy")
    hall(tmp_path, gate=door(height=128, texture="iron"), far=lamp(512, light="900"))
    reload()
    for change in ('"gate" (textures)', '"light.001" (energy)'):
        assert f"the map changed {change}, but your work" in said(conflicted)


def test_a_key_that_is_named_like_a_lamps_setting_can_be_in_conflict(tmp_path):
    root = import_map(hall(tmp_path, lamp=lamp(0, color="1 0 0"), far=lamp(512, color="0 0 1")))
    named("light")["color"] = named("light.001")["color"] = "0 1 0"
    hall(tmp_path, lamp=lamp(0, color="1 1 0"), far="")
    reload()
    assert (named("light")["color"], conflicts(root)) == ("0 1 0", [("light", "key color")])
    assert set_aside() == ["light.001"]


def test_a_keyframed_door_that_starts_open_does_not_lose_the_maps_move(tmp_path):
    import_map(hall(tmp_path, gate=door(angle=90, spawnflags=1)))
    named("gate").keyframe_insert("location")
    hall(tmp_path, gate=door(256, angle=90, spawnflags=1, lip=32))
    reload()
    assert span(named("gate"))[0] == 256


def test_a_conflict_of_location_ends_when_the_map_moves_back_after_a_new_scale(tmp_path):
    root = import_map(hall(tmp_path, lamp=lamp(32)))
    named("light").location.y = 5
    hall(tmp_path, lamp=lamp(64))
    reload()
    root.brushwork.scale *= 2
    reload()
    assert conflicts(root) == [("light", "location")]
    hall(tmp_path, lamp=lamp(32))
    reload()
    assert (conflicts(root), named("light").location[:]) == ([], (2, 10, 6))
