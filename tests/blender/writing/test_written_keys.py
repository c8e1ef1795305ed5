"""The keys that collections, custom properties, names and copies give to written entities."""

import bpy
import pytest

from brushwork.core.formats.map.reader import read_map
from support.curves import add_curve
from support.maps import box, entity, group, layer, save, world
from support.reloading import import_map, lamp, named
from support.writing import export, keys, small_level


@pytest.mark.parametrize(
    ("before", "place", "wanted"),
    [
        ({"_tb_layer": 7}, "level", {}),
        ({"_tb_group": 8}, "level", {}),
        ({"_tb_group": 8}, "Upper", {"_tb_layer": "7"}),
        ({"_tb_layer": 7}, "Shed", {"_tb_group": "8"}),
    ],
)
def test_an_entity_loses_the_key_of_the_layer_or_group_that_it_leaves(
    tmp_path, before, place, wanted
):
    shed = group(8, box((99, 0, 0), (128, 8, 8)), name="Shed")
    import_map(
        path := save(tmp_path, world(box()), lamp(0, **before), layer(7, name="Upper"), shed)
    )
    light = named("light")
    light.users_collection[0].objects.unlink(light)
    bpy.data.collections[place].objects.link(light)
    assert keys(export(path), 1) == {"classname": "light", "origin": "0 0 96", **wanted}


def test_the_properties_of_a_new_empty_are_written_as_plain_numbers(tmp_path, capfd):
    root = import_map(path := save(tmp_path, world(box())))
    root.objects.link(empty := bpy.data.objects.new("Mark", None))
    empty.location = (1, -2, 3)
    given = {"a": True, "b": 123456789, "c": 1 / 3, "d": [1.5, -2.0], "e": float("inf")}
    for name, value in given.items():
        empty[name] = value
    wanted = {"a": "1", "b": "123456789", "c": "0.3333333", "d": "1.5 -2"}
    assert keys(export(path), 1) == {"classname": "info_notnull", "origin": "32 -64 96", **wanted}
    assert 'a property "e"' in capfd.readouterr().out


@pytest.mark.parametrize(("name", "stem"), [("Été Ride 2 path", "ete_ride"), ("문", "path")])
def test_path_corners_are_named_after_their_curve_in_ascii(tmp_path, name, stem):
    add_curve([(0, 0, 0), (4, 0, 0)]).name = name
    corners = read_map(export(tmp_path / "a.map")).entities[1:]
    assert [(each.get("targetname"), each.get("target")) for each in corners] == [
        (f"{stem}_1", f"{stem}_2"),
        (f"{stem}_2", ""),
    ]


def test_a_copy_in_doom_3_gets_a_name_and_a_model_of_its_own(tmp_path):
    root = import_map(path := small_level(tmp_path, "doom3"), game="DOOM3")
    root.objects.link(copy := named("gate").copy())
    copy.location.y += 16
    found = keys(export(path), -1)
    assert (found["name"], found["model"], found["origin"]) == ("gate_1", "gate_1", "520 512 8")


def test_a_copy_of_the_world_is_a_group_without_the_worlds_keys(tmp_path):
    root = import_map(path := save(tmp_path, world(box(), message="Hall")))
    root.objects.link(copy := named("worldspawn").copy())
    copy.location.y += 16
    assert keys(export(path), 1) == {"classname": "func_group"}


def test_the_offset_that_opens_a_door_is_not_written(tmp_path):
    import_map(path := save(tmp_path, world(), entity("func_door", box())))
    named("func_door").delta_location = (1, 2, 3)
    assert export(tmp_path / "out.map").read_bytes() == path.read_bytes()
