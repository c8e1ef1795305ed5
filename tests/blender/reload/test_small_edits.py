"""A reload after a small edit takes a shortcut, and gives the scene that the long way gives."""

import random
import shutil

import bpy
import pytest

from brushwork.api import import_map as import_by_script
from brushwork.blender import map_import
from brushwork.blender.stored import StoredMap
from support import SAMPLES, seeds
from support.maps import box, edited_in_place, entity, world
from support.reloading import (
    contents,
    door,
    edit,
    hall,
    import_map,
    lamp,
    named,
    paint,
    reload,
    select_only,
    span,
)


@pytest.fixture
def loads(monkeypatch):
    """Lists the whole loads of a map."""
    calls, load = [], map_import.load_level
    monkeypatch.setattr(map_import, "load_level", lambda *a: calls.append(a[0]) or load(*a))
    return calls


def test_a_moved_light_and_a_moved_door_need_no_load(tmp_path, loads, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import_by_script(hall(tmp_path).name)
    hall(tmp_path, lamp=lamp(32, light="200"))
    reload()
    hall(tmp_path, lamp=lamp(32, light="200"), gate=door(256))
    (tmp_path / "level.bak").write_text("An editor's backup")
    reload()
    assert (named("light").location.x, span(named("gate"))[0]) == (1, 256)
    assert len(loads) == 1


def test_a_texture_that_changed_with_the_map_is_read_again(tmp_path):
    def save_image(width):
        image = bpy.data.images.new("new", width, 64)
        image.save(filepath=str(tmp_path / "wood.png"))
        bpy.data.images.remove(image)

    def width_in_tiles():
        return max(abs(each.vector.x) for each in named("gate").data.uv_layers[0].uv)

    import_map(hall(tmp_path))
    for x, width in ((16, 32), (32, 16)):
        save_image(width)
        hall(tmp_path, lamp=lamp(x, light="200"))
        reload()
        assert width_in_tiles() == 144 / width


def test_an_older_blend_gets_every_edit_since_it_was_saved(root, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "older.blend"), copy=True)
    hall(tmp_path, gate=door(256))
    reload()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "older.blend"))
    hall(tmp_path, gate=door(256), lamp=lamp(32, light="200"))
    reload()
    assert (named("light").location.x, span(named("gate"))[0]) == (1, 256)


def test_another_entitys_problem_keeps_its_place(tmp_path, loads):
    faulty = entity("light", origin="64 32 0", light="1,5")
    root = import_map(hall(tmp_path, faulty=faulty))
    hall(tmp_path, faulty=faulty, lamp=lamp(32, light="200"))
    reload()
    assert [each.position for each in StoredMap(root).report.problems if each.line] == [(2, 1, 0)]
    assert len(loads) == 1


def test_entities_that_share_a_line_all_stay(tmp_path, loads):
    row = '{ "classname" "light" "origin" "%d 0 0" } { "classname" "info_null" }\n'
    path = tmp_path / "row.map"
    path.write_text(world(box()) + row % 0)
    import_map(path)
    path.write_text(world(box()) + row % 64)
    reload()
    assert (named("light").location.x, named("info_null").type, len(loads)) == (2, "EMPTY", 1)


def work_on(target, dice):
    """Do one of the things that users do to an object."""
    action = dice.randrange(6)
    if action == 0:
        target.location.z += 1
    elif action == 1:
        target["note"] = "mine"
    elif action == 2:
        bpy.data.objects.remove(target)
    elif action == 3:
        select_only(target)
        bpy.ops.object.duplicate()
    elif target.type == "MESH" and action == 4:
        paint(target, target.data.polygons[:1])
    elif target.type == "MESH":
        edit(target, lambda: bpy.ops.transform.translate(value=(0, 0, 0.5)))


@pytest.mark.parametrize("seed", seeds(3, 30))
def test_the_shortcut_gives_what_the_long_way_gives(tmp_path, seed, loads, monkeypatch):
    def play():
        dice, states = random.Random(seed), []
        bpy.ops.wm.read_homefile(use_empty=True)
        root = import_map(shutil.copy(SAMPLES / "relatives.map", tmp_path))
        path = tmp_path / "relatives.map"
        for _ in range(12):
            shown = [each for each in bpy.context.visible_objects if "classname" in each]
            if dice.random() < 0.4:
                work_on(dice.choice(sorted(shown, key=lambda each: each.name)), dice)
            path.write_bytes(edited_in_place(path.read_bytes(), dice))
            reload(keep_mine=dice.random() < 0.7)
            stored = StoredMap(root)
            records = [(r.state, r.line, r.checksum) for r in stored.read_manifest().records]
            # Only the long way removes a collection that the user has emptied.
            objects, _, counts = contents()
            states.append(
                (objects, counts | {"collections": 0}, stored.report, sorted(map(repr, records)))
            )
        return states

    quick = play()
    assert len(loads) < 11
    monkeypatch.setattr(map_import, "amend_last_load", lambda *_: None)
    assert play() == quick


def test_a_moved_glowing_face_takes_its_lamps_along(tmp_path, loads):
    def lit_hall(x):
        glow = entity("light", origin="0 0 96", _surface="glow")
        return hall(tmp_path, world=world(box((x, 0, 0), (x + 64, 64, 8), "glow")), glow=glow)

    import_map(lit_hall(0))
    path = lit_hall(256)
    reload()
    found = contents()
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path)
    assert (found, len(loads)) == (contents(), 2)
