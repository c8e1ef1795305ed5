"""Collision, movers' keyframes and shared meshes follow a reload."""

import bpy
import pytest

from support.maps import box, entity, post, save, world
from support.reloading import (
    conflicts,
    contents,
    door,
    edit,
    hall,
    identities,
    import_map,
    material_areas,
    named,
    paint,
    reload,
    set_aside,
    span,
)


def fresh(path, **options):
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, **options)
    return contents()


def hulls():
    return list(bpy.data.collections["Collision"].objects)


def posts():
    return sorted(
        (each for each in bpy.data.objects if "_tb_id" in each), key=lambda o: o["_tb_id"]
    )


def meshes():
    return len({each.data for each in posts()})


def test_collision_is_hidden_and_says_what_it_is(tmp_path):
    trigger = entity("trigger_once", box(texture="trigger"), target="gate")
    import_map(hall(tmp_path, trigger=trigger), collision="CONVEX")
    marks = [(each["map_collision"], each["map_texture"]) for each in hulls()]
    assert sorted(marks) == [("solid", "stone"), ("solid", "wood")]
    (volume,) = bpy.data.collections["Volumes"].objects
    assert (volume["map_collision"], volume["target"]) == ("trigger", "gate")
    assert not {volume, *hulls()} & set(bpy.context.view_layer.objects)


@pytest.mark.parametrize("collision", ["CONVEX", "MESH"])
def test_collision_follows_the_map_and_the_option(tmp_path, collision):
    root = import_map(hall(tmp_path))
    plain, root.brushwork.collision = contents(), collision
    reload()
    path = hall(
        tmp_path, world=world(box((-64, 0, 0), (0, 8, 8), "clip"), box()), gate=door(256, 96)
    )
    reload()
    changed, root.brushwork.collision = contents(), "NONE"
    hall(tmp_path)
    reload()
    assert contents() == plain
    hall(tmp_path, world=world(box((-64, 0, 0), (0, 8, 8), "clip"), box()), gate=door(256, 96))
    assert changed == fresh(path, collision=collision)


def test_paint_goes_neither_to_a_hull_nor_is_lost_from_one(tmp_path):
    root = import_map(hall(tmp_path))
    paint(named("gate"), named("gate").data.polygons[:1])
    root.brushwork.collision = "CONVEX"
    hall(tmp_path, gate=door(height=96))
    reload()
    assert set(material_areas(*hulls())) == {"stone", "wood"}
    hull = next(each for each in hulls() if each["classname"] == "func_door")
    paint(hull, hull.data.polygons[:1], "ice")
    hall(tmp_path, gate=door(height=128))
    reload()
    assert ("ice" in material_areas(hull), conflicts(root)) == (True, [(hull.name, "mesh")])


def gate_at(frame):
    bpy.context.scene.frame_set(frame)
    return span(named("gate"))[1]


def test_a_door_opens_with_the_timeline_only_if_asked(tmp_path):
    root = import_map(hall(tmp_path, gate=door(angle=90, speed=56)))
    assert gate_at(25) == 0
    root.brushwork.animate_movers = True
    reload()
    assert [gate_at(frame) for frame in (1, 25, 99, 13)] == [0, 56, 56, 28]
    hall(tmp_path, gate=door(angle=90, speed=28, spawnflags=1))
    reload()
    assert ([gate_at(frame) for frame in (1, 49, 25)], conflicts(root)) == ([56, 0, 28], [])
    root.brushwork.animate_movers = False
    reload()
    assert (gate_at(30), len(bpy.data.actions)) == (56, 0)


def test_a_fan_goes_on_turning(tmp_path):
    fan = entity("func_rotating", box(), targetname="fan", speed=360)
    import_map(save(tmp_path, world(), fan), game="QUAKE2", animate_movers=True)
    bpy.context.scene.frame_set(1 + 24 * 3 + 6)
    assert named("fan").matrix_world.col[0][:3] == pytest.approx((0, 1, 0), abs=1e-5)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_mover_that_is_gone_stays_only_if_its_keyframes_were_edited(tmp_path, is_edited):
    import_map(hall(tmp_path), animate_movers=True)
    if is_edited:
        named("gate").keyframe_insert("delta_location", frame=100)
    hall(tmp_path, gate="")
    reload()
    assert set_aside() == ["gate"] * is_edited


def row(folder, *numbers, top="", **changes):
    return save(folder, world(), top, *(post(n, 100 * n, 90 * n, **changes) for n in numbers))


def test_copies_go_on_sharing_through_edits_of_the_map(tmp_path):
    root = import_map(row(tmp_path, 1, 2, 3))
    before = identities()
    reload()
    assert (identities(), meshes()) == (before, 1)
    for numbers, changes in [
        ((1, 2, 3), {"top": entity("func_wall", box((0, 0, 200), (8, 8, 208)))}),
        ((1, 2, 3, 4), {}),
        ((1, 2, 3, 4), {"height": 96}),
        ((2, 3), {"height": 96}),
        ((3,), {}),
        ((1, 3), {}),
    ]:
        path = row(tmp_path, *numbers, **changes)
        reload()
        assert (meshes(), conflicts(root), set_aside()) == (1, [], [])
        assert len(bpy.data.meshes) == 1 + ("top" in changes)
    assert contents() == fresh(path)


def test_work_on_the_shared_mesh_stays_on_all(tmp_path):
    root = import_map(row(tmp_path, 1, 2, 3))
    paint(posts()[0], [face for face in posts()[0].data.polygons if face.normal.z > 0.9])
    row(tmp_path, 1, 2, 3, height=96)
    reload()
    assert (meshes(), material_areas(*posts())["mine"], conflicts(root)) == (1, 3 * 16 * 32, [])


def test_a_reshaped_mesh_goes_on_being_shared(tmp_path):
    root = import_map(row(tmp_path, 1, 2, 3))
    edit(posts()[0], bpy.ops.mesh.subdivide)
    bpy.ops.object.mode_set(mode="OBJECT")
    posts()[0].shape_key_add()
    row(tmp_path, 1, 2, 3, top=entity("func_wall", box((0, 0, 200), (8, 8, 208))))
    reload()
    assert (meshes(), len(posts()[2].data.polygons), conflicts(root)) == (1, 24, [])


def test_a_copy_that_the_user_has_made_single_stays_so(tmp_path):
    import_map(row(tmp_path, 1, 2, 3))
    posts()[0].data = posts()[0].data.copy()
    reload()
    assert [each.data.users for each in posts()] == [1, 2, 2]


def test_a_moved_copy_stays_moved_when_the_sharing_starts_and_ends(tmp_path):
    root = import_map(row(tmp_path, 1))
    posts()[0].location.z += 1
    where = span(posts()[0])
    for numbers in ((1, 2), (2, 1), (1,)):
        row(tmp_path, *numbers)
        reload()
        assert (span(posts()[0]), conflicts(root)) == (where, [])


def test_a_baked_level_gives_each_copy_its_own_mesh(tmp_path):
    root = import_map(row(tmp_path, 1, 2))
    for lighting, scale, count in (
        ("LIGHTMAP", 1 / 32, 2),
        ("LAMPS", 1 / 16, 1),
        ("LAMPS", 1 / 32, 1),
    ):
        root.brushwork.lighting, root.brushwork.scale = lighting, scale
        reload()
        assert (meshes(), conflicts(root)) == (count, [])
    assert span(posts()[1]) == [184, -32, 0, 200, 0, 64]
