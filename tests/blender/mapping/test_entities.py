"""Adding entities, the Entity panel's widgets, and links."""

import math

import bpy
import pytest

from brushwork.blender.entities import find_links, keys_of
from brushwork.blender.mapping.active_map import catalogue_of
from brushwork.blender.mapping.entities import clear_of_walls
from brushwork.blender.ui.mapping.entity_panel import rows_of
from brushwork.core.games import GAMES
from support import SAMPLES
from support.archives import write
from support.mapping import add_brush, add_entity, entities_of, new_map, select, the_map, written
from support.maps import entity, save
from support.reloading import import_map, named, reload, reopen

FGD = """@PointClass size(-8 -8 0, 8 8 28) model({{ spawnflags & 2 -> "other.mdl", "churn.mdl" }})
= item_churn : "Opens a door" [
    spawnflags(flags) = [ 1 : "Full" : 1  2 : "Other" : 0 ]
    sounds(choices) : "What is heard" : 1 = [ 0 : "Nothing" 1 : "Bell" ]
    tint(color255) : "Paint" : "255 0 0"
    heavy(boolean) : "Sinks" : 0
    angle(float) : "Yaw"
]
@SolidClass = func_gate : "A gate" []"""


@pytest.fixture
def with_churns(tmp_path):
    model = (SAMPLES / "churn.mdl").read_bytes()
    write(tmp_path / "id1", {"a.fgd": FGD, "churn.mdl": model, "other.mdl": model})
    return new_map(tmp_path)


def widget(key, kind="text"):
    """Return the owner and the name of the property that the panel shows for a key."""
    names = [row.name for row in rows_of(bpy.context.object, the_map())]
    return the_map().root.brushwork_entity, f"{kind}_{names.index(key)}"


def type_key(key, value, kind="text"):
    setattr(*widget(key, kind), value)


def lamp_state(target):
    data = target.data
    direction = target.matrix_basis.col[2][:3] if data.type == "SPOT" else ()
    return data.type, pytest.approx([data.energy, *data.color, *direction], rel=1e-3, abs=1e-3)


def test_an_entity_is_added_at_the_cursor_with_its_model_and_default_flags(with_churns):
    added = add_entity("item_churn", (40, -8, 4))
    assert (added.instance_collection.name, added.location[:]) == (
        "churn.mdl",
        (1.25, -0.25, 0.125),
    )
    assert entities_of(written(), "item_churn") == [
        {"classname": "item_churn", "origin": "40 -8 4", "spawnflags": "1"}
    ]
    assert [
        each for each in bpy.data.objects if each.instance_collection == added.instance_collection
    ] == [added]


def test_an_entity_without_a_model_has_its_box(tmp_path):
    new_map(tmp_path)
    (box,) = add_entity("info_player_coop", (0, 0, 24)).instance_collection.objects
    assert (box.scale[:], box.location.z) == ((0.5, 0.5, 0.875), 0.125)
    assert add_entity("monster_army", (0, 0, 24)).empty_display_type == "CUBE"
    assert entities_of(written(), "monster_army") == [
        {"classname": "monster_army", "origin": "0 0 24"}
    ]


@pytest.mark.parametrize("game", GAMES)
def test_every_built_in_class_can_be_added_and_written(tmp_path, game):
    path = new_map(tmp_path, game)
    classes = list(catalogue_of(the_map()).classes)
    # Monsters and items differ only in their models.
    classes = [
        *{
            name.partition("_")[0]
            if name.startswith(("monster", "item", "weapon", "ammo", "misc"))
            else name: name
            for name in classes
        }.values()
    ]
    for index, name in enumerate(classes):
        add_entity(name, (index % 8 * 40 - 140, index // 8 * 40 - 140, 48))
    before = {each.name for each in the_map().root.all_objects}
    bpy.ops.export_scene.brush_map(filepath=str(path))
    names = [each.classname for each in written().entities[3:]]
    assert sorted(names) == sorted(classes)
    assert before <= {each.name for each in the_map().root.all_objects}


def test_a_torch_is_one_entity_with_a_lamp_and_a_model(tmp_path):
    write(tmp_path, {"id1/progs/flame.mdl": (SAMPLES / "churn.mdl").read_bytes()})
    new_map(tmp_path)
    lamp = add_entity("light_torch_small_walltorch", (0, 0, 64))
    (model,) = lamp.children
    lamp.location.x += 1
    assert entities_of(written(), lamp["classname"]) == [
        {"classname": "light_torch_small_walltorch", "origin": "32 0 64"}
    ]
    bpy.context.view_layer.update()
    assert [
        each for each in bpy.data.objects if each.instance_collection == model.instance_collection
    ] == [model]
    assert model.matrix_world.translation[:] == (1, 0, 2)


def test_a_clicked_place_is_moved_clear_of_the_floor_and_the_wall(tmp_path):
    new_map(tmp_path)
    assert clear_of_walls(the_map(), "monster_army", (192, 16, 0)) == [176, 16, 24]
    assert clear_of_walls(the_map(), "monster_army", (64, 16, 96)) == [64, 16, 96]


@pytest.mark.parametrize("classname", ["", "worldspawn", 'a"b', "two words"])
def test_a_name_that_is_no_class_is_refused(tmp_path, classname):
    new_map(tmp_path)
    with pytest.raises(RuntimeError, match="cannot be the class"):
        bpy.ops.object.add_map_entity(classname=classname)


def test_the_active_objects_map_gets_the_entity(tmp_path):
    new_map(tmp_path / "a")
    first = the_map().root
    new_map(tmp_path / "b")
    select(next(each for each in first.objects if each.type == "MESH"))
    assert add_entity("info_null", (0, 0, 8)).name in first.all_objects


def test_the_panel_lists_every_key_and_each_widget_writes_its_key(with_churns):
    added = add_entity("item_churn", (0, 0, 0))
    added["own"] = 7
    rows = [(r.name, r.widget, r.value, *r.definition[:2]) for r in rows_of(added, the_map())]
    assert rows == [
        ("angle", "text", "", "Yaw", ""),
        ("sounds", "choice", "", "What is heard", "1"),
        ("tint", "colour", "", "Paint", "255 0 0"),
        ("heavy", "switch", "", "Sinks", "0"),
        ("own", "text", "7", "", ""),
    ]
    assert (getattr(*widget("sounds", "choice")), getattr(*widget("tint", "colour"))[:]) == (
        "=1",
        (1, 0, 0),
    )
    type_key("sounds", "=0", "choice")
    type_key("tint", (0, 0.2, 1), "colour")
    type_key("heavy", True, "switch")
    type_key("own", "seven")
    the_map().root.brushwork_entity.flags[9] = True
    bpy.ops.object.set_map_entity_key(key="More", value="a b")
    assert entities_of(written(), "item_churn") == [
        {"classname": "item_churn", "origin": "0 0 0", "spawnflags": "513", "own": "seven"}
        | {"sounds": "0", "tint": "0 51 255", "heavy": "1", "More": "a b"}
    ]
    bpy.ops.object.set_map_entity_key(key="more")
    assert "More" not in entities_of(written(), "item_churn")[0]


@pytest.mark.parametrize("is_written", [False, True])
def test_a_changed_model_and_angle_show_at_once(with_churns, is_written):
    added = add_entity("item_churn", (0, 0, 0))
    if is_written:
        written()
    added.location.x = 1
    the_map().root.brushwork_entity.flags[1] = True
    type_key("angle", "135")
    assert added.instance_collection.name == "other.mdl"
    assert (added.location.x, math.degrees(added.rotation_euler.z)) == pytest.approx((1, 135))
    (keys,) = entities_of(written(), "item_churn")
    assert keys == {
        "classname": "item_churn",
        "origin": "32 0 0",
        "spawnflags": "3",
        "angle": "135",
    }
    assert added.instance_collection.name == "other.mdl"


def test_a_turn_shows_in_the_panel_and_outlasts_other_keys(with_churns):
    added = add_entity("item_churn", (0, 0, 0))
    added.rotation_euler.z = math.radians(-90)
    type_key("heavy", True, "switch")
    assert getattr(*widget("angle")) == "270"
    assert entities_of(written(), "item_churn")[0]["angle"] == "270"


@pytest.mark.parametrize("is_written", [False, True])
@pytest.mark.parametrize(
    ("game", "keys"),
    [
        ("QUAKE", {"light": "450"}),
        ("QUAKE", {"_color": "1 0.5 0.25", "wait": "2"}),
        ("QUAKE", {"delay": "2", "style": "4"}),
        ("QUAKE", {"mangle": "90 -30 0", "angle": "60"}),
        ("QUAKE2", {"light": "120", "_color": "0.2 0.4 0.8"}),
        ("HALF_LIFE", {"_light": "255 128 0 90"}),
        ("QUAKE3", {"light": "70", "_color": "1 0 1"}),
        ("DOOM3", {"_color": "0.5 0.25 0.5", "light_radius": "100 100 100"}),
    ],
)
def test_a_changed_light_shows_at_once_as_an_import_would(tmp_path, game, keys, is_written):
    path = new_map(tmp_path, game)
    lamp = add_entity("light", (64, 0, 64))
    if is_written:
        written()
    before = keys_of(lamp)
    for key, value in keys.items():
        type_key(key, value)
    shown = lamp_state(lamp)
    found = entities_of(written(), "light")[1]
    assert found == {k: v for k, v in before.items() if isinstance(v, str)} | keys | {
        k: found[k] for k in found.keys() & {"name"}
    }
    lamps = [each for each in import_map(path).all_objects if each.get("origin") == "64 0 64"]
    assert lamp_state(lamps[0])[0] == shown[0]
    assert lamp_state(lamps[0])[1].expected == shown[1]


def test_a_colour_keeps_the_power_that_the_user_has_set(tmp_path):
    new_map(tmp_path)
    select(lamp := named("light"))
    lamp.data.energy *= 0.5
    power = lamp.data.energy
    type_key("_color", (1, 0.5, 0.5), "colour")
    assert lamp.data.energy == pytest.approx(power)


def test_the_panel_describes_a_key_without_the_definition_file(tmp_path):
    write(tmp_path, {"a.fgd": FGD})
    import_map(save(tmp_path, entity("item_churn", origin="0 0 0", sounds=0, targetname="r")))
    (tmp_path / "a.fgd").unlink()
    reopen(tmp_path)
    bpy.ops.view3d.brush_map_refresh_textures()
    row = next(each for each in rows_of(named("r"), the_map()) if each.name == "sounds")
    assert (row.definition.description, row.choices) == (
        "What is heard",
        [("0", "Nothing"), ("1", "Bell")],
    )


def make(classname, x):
    add_brush((x, 0, 0), (x + 16, 64, 96))
    bpy.ops.object.make_map_entity(classname=classname)
    return bpy.context.object


def test_link_names_the_target_and_keeps_earlier_links(tmp_path):
    new_map(tmp_path)
    trigger, door, other = make("trigger_once", 0), make("func_door", 32), make("func_door", 64)
    for target in (door, other):
        select(trigger, target)
        bpy.ops.object.link_map_entities()
    links = find_links(the_map().root.all_objects)
    assert links == [(trigger.name, "target", "door1", [door.name, other.name])]
    file = written()
    assert entities_of(file, "trigger_once") == [{"classname": "trigger_once", "target": "door1"}]
    assert entities_of(file, "func_door") == [{"classname": "func_door", "targetname": "door1"}] * 2


def test_in_doom_3_each_target_has_a_key_and_a_name_of_its_own(tmp_path):
    new_map(tmp_path, "DOOM3")
    trigger, *doors = make("trigger_once", 0), make("func_door", 32), make("func_door", 64)
    for door in doors:
        select(trigger, door)
        bpy.ops.object.link_map_entities()
    file = written()
    (keys,) = entities_of(file, "trigger_once")
    assert [keys["target"], keys["target0"]] == [e["name"] for e in entities_of(file, "func_door")]


def test_a_light_that_is_linked_becomes_a_spot_at_once(tmp_path):
    new_map(tmp_path)
    select(named("light"), add_entity("info_null", (0, 64, 128)))
    bpy.ops.object.link_map_entities()
    assert lamp_state(named("light"))[0] == "SPOT"
    assert named("light").matrix_basis.col[2][:3] == pytest.approx((0, -1, 0), abs=1e-5)
    assert entities_of(written(), "light")[0].keys() == {
        "classname",
        "origin",
        "light",
        "wait",
        "target",
    }


def test_what_the_tools_made_outlasts_a_save_by_a_level_editor(tmp_path):
    path = new_map(tmp_path)
    make("func_door", 32)
    add_entity("monster_army", (0, 64, 24))
    select(named("light"))
    type_key("light", "200")
    path.write_text(path.read_text() + entity("item_health", origin="0 0 0"))
    reload()
    file = written()
    assert [each.classname for each in file.entities[3:]] == [
        "item_health",
        "func_door",
        "monster_army",
    ]
    assert entities_of(file, "light")[0]["light"] == "200"


def test_the_panel_edits_every_selected_entity_of_the_class(with_churns):
    first, second = (add_entity("item_churn", (x, 0, 0)) for x in (0, 64))
    first["spawnflags"] = "4"
    select(named("light"), first, second)
    setattr(*widget("heavy", "switch"), True)
    the_map().root.brushwork_entity.flags[1] = True
    found = [(e.get("heavy"), e.get("spawnflags")) for e in (first, second, named("light"))]
    assert found == [("1", "6"), ("1", "3"), (None, None)]


def test_make_entity_changes_a_point_entitys_class_but_not_its_kind(tmp_path):
    new_map(tmp_path)
    add_entity("monster_army", (64, 0, 24))
    with pytest.raises(RuntimeError, match="is a brush entity"):
        bpy.ops.object.make_map_entity(classname="func_door")
    bpy.ops.object.make_map_entity(classname="monster_dog")
    assert entities_of(written(), "monster_dog")[0]["origin"] == "64 0 24"
    add_brush((0, 0, 0), (32, 32, 32))
    with pytest.raises(RuntimeError, match="is a point entity"):
        bpy.ops.object.make_map_entity(classname="monster_dog")
