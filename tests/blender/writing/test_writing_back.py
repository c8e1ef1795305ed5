"""An imported map is written back with the user's edits, and nothing else."""

import csv
import math
from collections import Counter

import bpy
import numpy as np
import pytest

from brushwork.blender.writing.map_export import MapSettings, selection_text
from brushwork.core.formats.map.reader import read_map
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import SAMPLES, models
from support.archives import write
from support.brushes import editing
from support.maps import (
    box,
    box_planes,
    entity,
    layer,
    numbers,
    parsed,
    points_on,
    post,
    save,
    world,
)
from support.reloading import (
    conflicts,
    door,
    faces_at,
    hall,
    import_map,
    lamp,
    material_areas,
    named,
    paint,
    reload,
    said,
    select_only,
    set_aside,
    span,
)
from support.writing import add_to, corner_points, export, keys, settles, solids


def pass_through_edit_brushes():
    if meshes := [each for each in bpy.context.selectable_objects if each.type == "MESH"]:
        with editing(*meshes, whole=True):
            assert bpy.context.mode == "EDIT_MESH"


def changed_lines(path, before):
    return [line for line in path.read_text().splitlines() if line not in before.splitlines()]


def duplicate(*targets, linked=False):
    select_only(targets[0])
    for each in targets:
        each.select_set(True)
    bpy.ops.object.duplicate(linked=linked)
    for each in bpy.context.selected_objects:
        each.location.y += 8
    return bpy.context.object


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split": "BRUSH", "collision": "CONVEX"},
        {"split": "WORLD", "tool_faces": "SKIP", "animate_movers": True},
    ],
)
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.map")), ids=lambda path: path.stem)
def test_an_unedited_sample_is_the_same_and_nothing_is_said(tmp_path, capfd, path, options):
    import_map(path, **options)
    capfd.readouterr()
    pass_through_edit_brushes()
    assert export(tmp_path / "out.map").read_bytes() == path.read_bytes()
    assert "Warning" not in capfd.readouterr().out


def test_every_small_map_of_the_corpus_is_the_same(tmp_path, corpus):
    with (corpus / "truth.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["solids"].isdigit()]
    paths = [corpus / row["map"] for row in rows if int(row["brushes"]) < 100]
    for number, path in enumerate(paths[::4]):
        bpy.ops.wm.read_homefile(use_empty=True)
        import_map(path)
        pass_through_edit_brushes()
        assert export(tmp_path / f"{number}.map").read_bytes() == path.read_bytes(), path


def test_only_the_numbers_that_change_are_written(tmp_path):
    text = '{\n  "classname"   "light" // mine\n  "Origin"\t"1.50 0 96"\n  "odd" "x"\n}\n'
    import_map(path := save(tmp_path, world(box()), text))
    named("light").location.z += 1
    named("light")["wait"] = 0.5
    del named("light")["odd"]
    wanted = text.replace("1.50 0 96", "1.5 0 128").replace('"odd" "x"', '"wait" "0.5"')
    assert export(path).read_text() == world(box()) + wanted


def test_a_quarter_turn_keeps_whole_numbers_and_the_objects_own_axes(tmp_path):
    root = import_map(path := hall(tmp_path))
    gate = named("gate")
    gate.rotation_euler.z, gate.location.x = math.pi / 2, 40
    bpy.ops.object.empty_add(location=(1, 2, 3))
    child = bpy.context.object
    child.parent = gate
    where, basis = span(gate), child.matrix_world.copy()
    assert (settles(root, path).sides.planes % 1 == 0).all()
    assert (span(gate), gate.rotation_euler.z) == (where, pytest.approx(math.pi / 2))
    assert np.array(child.matrix_world) == pytest.approx(np.array(basis), abs=1e-4)


def test_a_texture_that_cannot_be_locked_is_named(tmp_path, capfd):
    root = import_map(path := hall(tmp_path))
    named("gate").rotation_euler = (0.3, 0.4, 0.5)
    settles(root, path)
    assert '"gate" has UVs that this format can only come near' in capfd.readouterr().out


@pytest.mark.parametrize(
    ("game", "model"), [("QUAKE", "a.mdl"), ("QUAKE3", "a.md3"), ("DOOM3", "a.md3")]
)
def test_a_model_is_turned_and_scaled_as_its_game_reads_it(tmp_path, game, model):
    write(tmp_path, {"a.mdl": models.mdl(), "a.md3": models.md3("a")})
    prop = entity("misc_model", model=model, origin="0 0 0", angle=90)
    root = import_map(path := save(tmp_path, world(box()), prop), game=game)
    target = named("misc_model")
    target.rotation_euler, target.scale = (0.3, 0.4, 0.5), (1, 2, 3)
    settles(root, path)
    assert (*target.rotation_euler, *target.scale) == pytest.approx(
        (0.3, 0.4, 0.5, 1, 2, 3), abs=1e-4
    )
    assert len(changed_lines(path, world(box()) + prop)) == (1 if game == "DOOM3" else 2)


def test_turning_a_model_does_not_write_the_scale_that_its_class_gives_it(tmp_path):
    fgd = '@PointClass model({path: "a.mdl", scale: 3}) = statue []'
    write(tmp_path, {"a.mdl": models.mdl(), "a.fgd": fgd})
    path = save(tmp_path, world(box()), entity("statue", origin="0 0 0"))
    root = import_map(path, game="GENERIC")
    named("statue").rotation_euler.z = math.pi / 2
    settles(root, path)
    assert keys(path, 1) == {"classname": "statue", "origin": "0 0 0", "angle": "90"}


def test_a_deleted_entity_goes_but_the_world_and_a_layer_in_use_stay(tmp_path):
    layers = (
        layer(1, box((0, 0, 99), (8, 8, 108)), name="A"),
        layer(2, name="B"),
        lamp(9, _tb_layer=1),
    )
    root = import_map(path := save(tmp_path, world(box()), door(), *layers))
    for name in ("worldspawn", "gate", "A", "B"):
        bpy.data.objects.remove(named(name))
    source = settles(root, path)
    assert [each.classname for each in source.entities] == ["worldspawn", "func_group", "light"]
    assert len(source.brushes.lines) == 0


def test_duplicates_get_ids_of_their_own_and_keep_what_is_not_drawn(tmp_path):
    gate = entity(
        "func_door", box(), box((0, 0, 64), (64, 64, 80), "clip"), targetname="gate", _tb_layer=7
    )
    root = import_map(
        path := save(tmp_path, world(), layer(7), gate, post(3, 200), post(4, 300), lamp(0))
    )
    copies = [duplicate(named(name), linked=True) for name in ("gate", "Post", "light")]
    places = [span(each) for each in copies[:2]]
    source = settles(root, path)
    added = {each.classname: each for each in source.entities[6:]}
    assert (added["func_door"].get("_tb_layer"), len(source.brushes.lines)) == ("7", 7)
    assert (added["func_group"].get("_tb_id"), added["func_group"].get("_tb_linked_group_id")) == (
        "8",
        "",
    )
    assert (added["light"].get("origin"), [span(each) for each in copies[:2]]) == (
        "0 256 96",
        places,
    )
    assert sum(each.get("classname") == "light" for each in bpy.data.objects) == 2


def test_a_moved_copy_of_a_linked_group_takes_its_transformation_along(tmp_path):
    root = import_map(path := save(tmp_path, world(), post(1, 100), post(2, 200, 90)))
    next(each for each in bpy.data.objects if each.get("_tb_id") == "2").location.z += 1
    assert float(settles(root, path).entities[2].get("_tb_transformation").split()[11]) == 32
    assert len(bpy.data.meshes) == 1


def test_an_object_goes_to_the_layer_that_it_is_put_in(tmp_path):
    root = import_map(path := save(tmp_path, world(box()), layer(7, name="Upper"), lamp(0)))
    light = named("light")
    light.users_collection[0].objects.unlink(light)
    bpy.data.collections["Upper"].objects.link(light)
    assert settles(root, path).entities[2].get("_tb_layer") == "7"


def test_single_brushes_are_moved_copied_and_deleted(tmp_path):
    brushes = [box((128 * n, 0, 0), (128 * n + 64, 64, 16 + 16 * n)) for n in range(3)]
    root = import_map(path := save(tmp_path, world(*brushes)), split="BRUSH")
    named("worldspawn brush 1").location.z += 1
    duplicate(named("worldspawn brush 2"))
    bpy.data.objects.remove(named("worldspawn brush 0"))
    wanted = sorted(map(span, root.all_objects))
    assert (len(settles(root, path).entities), sorted(map(span, root.all_objects))) == (1, wanted)


@pytest.mark.parametrize("surfaces", ["UNION", "PLAYABLE"])
def test_a_rock_stays_the_users_and_can_be_written_again(station, surfaces):
    root, count = import_map(station, surfaces=surfaces), len(read_map(station).brushes.lines)
    bpy.ops.mesh.primitive_cube_add(location=(0, 6, 0), rotation=(0.3, 0.2, 0.1))
    rock = add_to(root)
    rock.modifiers.new("Bevel", "BEVEL")
    assert (
        len(settles(root, station).sides.lines)
        - len(read_map(station.with_suffix(".map.bak")).sides.lines)
        == 26
    )
    rock.location.x += 2
    settles(root, station)
    rock.modifiers.new("Array", "ARRAY").relative_offset_displace.x = 2
    source = settles(root, station)
    assert (len(source.brushes.lines) - count, len(rock.data.polygons), set_aside()) == (2, 6, [])
    assert (
        rock["classname"],
        not load_level(station, ImportOptions(surfaces="PLAYABLE")).leaks,
    ) == ("func_group", True)
    bpy.data.objects.remove(rock)
    assert settles(root, station).data == station.with_suffix(".map.bak").read_bytes()


def test_noise_in_the_uvs_of_a_written_mesh_is_no_edit_but_a_texel_is(tmp_path):
    root = import_map(path := hall(tmp_path))
    bpy.ops.mesh.primitive_cube_add(location=(0, 6, 0))
    rock, written = add_to(root), [export(path).read_bytes()]
    for shift in (-1e-7, 2e-7, 1 / 512):
        for point in rock.data.uv_layers[0].data:
            point.uv.x += shift
        written.append(export(path).read_bytes())
    assert [each == written[0] for each in written] == [True, True, True, False]
    assert len(list(tmp_path.glob("*.bak*"))) == 2


def test_what_merges_into_one_world_is_set_aside(tmp_path):
    root = import_map(path := hall(tmp_path), split="WORLD")
    bpy.ops.mesh.primitive_cube_add(location=(0, 6, 0))
    add_to(root)
    assert (len(settles(root, path).brushes.lines), set_aside()) == (3, ["Cube"])


def test_path_corners_follow_their_empties_and_their_curve(station):
    root = import_map(station)
    named("track2").location.z += 1
    before = corner_points(load_level(station, ImportOptions()))
    settles(root, station)
    points = named("track1 path").data.splines[0].points
    points[4].co.z += 2
    points.add(1)
    points[-1].co = (*points[-2].co[:2], 3, 1)
    settles(root, station)
    after = corner_points(load_level(station, ImportOptions()))
    assert (after[:12] - before)[:, 2].tolist() == [0, 32, 0, 0, 64, *[0] * 7]
    assert (len(after), named("track5").location.z) == (13, (before[4, 2] + 64) / 32)


def test_a_track_is_replaced_when_its_curve_is_written_again(tmp_path):
    root = import_map(path := hall(tmp_path))
    bpy.ops.curve.primitive_bezier_curve_add(radius=8, location=(0, 20, 0))
    curve = add_to(root)
    curve["track_width"] = 1.0
    settles(root, path)
    first = solids(path)[1] - 64**3 - 16 * 64**2
    curve["track_width"] = 2.0
    curve.location.z += 1
    source = settles(root, path)
    assert solids(path)[1] - 64**3 - 16 * 64**2 == pytest.approx(2 * first, rel=0.01)
    assert {
        each.get("origin").split()[2] for each in source.entities if each.classname == "path_corner"
    } == {"32"}
    assert (curve.data.splines[0].type, len(bpy.data.curves)) == ("BEZIER", 1)


def swap_material(target):
    target.data.materials[0] = bpy.data.materials.new("Fine Oak")


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        ("gate", lambda o: o.modifiers.new("", "WAVE"), "modifiers"),
        ("gate", lambda o: o.data.color_attributes.new("Dirt", "FLOAT_COLOR", "POINT"), "Dirt"),
        ("gate", lambda o: setattr(o.data.uv_layers[0].uv[0], "vector", (9, 9)), "no projection"),
        ("gate", swap_material, "names no texture"),
        ("gate", lambda o: setattr(o, "hide_render", True), "its settings"),
        ("gate", lambda o: setattr(o, "name", "portal"), "its name"),
        ("gate", lambda o: o.keyframe_insert("location"), "keyframes"),
        ("gate", lambda o: setattr(o.active_material, "diffuse_color", (1, 0, 0, 1)), "a material"),
        ("light", lambda o: setattr(o.data, "use_shadow", False), "use_shadow"),
        ("info_player_start", lambda o: setattr(o, "scale", (2, 2, 2)), "is scaled"),
        ("Player View", lambda o: setattr(o, "location", (2, 2, 2)), "its place"),
        ("Player View", lambda o: bpy.data.objects.remove(o), "is deleted"),
        ("light", lambda _: bpy.ops.mesh.primitive_cube_add(), "Outside the collection"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_edit_that_a_map_cannot_hold_is_named(tmp_path, capfd, name, edit, words):
    import_map(path := hall(tmp_path, start=entity("info_player_start", origin="0 0 99")))
    edit(named(name))
    capfd.readouterr()
    assert export(tmp_path / "out.map").read_bytes() == path.read_bytes()
    assert words in capfd.readouterr().out


def test_a_material_of_the_users_on_a_face_gives_its_name(tmp_path):
    root = import_map(path := hall(tmp_path))
    before = path.read_text()
    paint(named("gate"), named("gate").data.polygons[:1], "rusty iron")
    settles(root, path)
    (line,) = changed_lines(path, before)
    assert line.endswith(") rusty_iron 0 0 0 1 1")


def test_a_copied_entity_has_its_own_brushes(tmp_path):
    import_map(
        hall(
            tmp_path, gate=entity("func_door", box(), box((0, 0, 0), (8, 8, 99)), targetname="gate")
        )
    )
    source = parsed(selection_text([named("gate"), named("light")], MapSettings())[0])
    assert ([each.classname for each in source.entities], len(source.brushes.lines)) == (
        ["func_door", "light"],
        2,
    )


def test_a_key_that_is_named_like_a_lamps_setting_is_written(tmp_path):
    import_map(path := hall(tmp_path, lamp=lamp(0, color="1 0 0")))
    named("light")["color"] = "0 1 0"
    assert keys(export(path), 2)["color"] == "0 1 0"


def test_a_written_lamp_whose_data_has_another_name_gets_no_note(tmp_path, capfd):
    root = import_map(path := hall(tmp_path))
    bpy.ops.object.light_add()
    add_to(root).name = "Key"
    settles(root, path)
    assert "cannot hold" not in capfd.readouterr().out


def test_written_edits_are_the_maps_and_the_others_stay_the_users(tmp_path):
    root = import_map(path := hall(tmp_path))
    gate, light = named("gate"), named("light")
    for item in gate.data.attributes.new("wear", "INT", "FACE").data:
        item.value = 7
    paint(gate, faces_at(gate, 2, 64), "iron")
    gate.location.y += 2
    gate["speed"], light.data.use_shadow, light.data.color = 50, False, (1, 0.5, 0.25)
    settles(root, path)
    assert (gate["speed"], light.data.use_shadow, said(root).count("both")) == ("50", False, 0)
    assert [item.value for item in gate.data.attributes["wear"].data] == [7] * 6

    path.write_text(path.read_text().replace("iron", "gold").replace('"50"', '"60"'))
    reload()
    assert (gate["speed"], span(gate), conflicts(root)) == ("60", [128, 64, 0, 144, 128, 64], [])
    assert material_areas(gate)["gold"] == 16 * 64


def test_a_mirrored_mesh_is_right_side_out_and_its_child_stays(tmp_path):
    gate = entity("func_door", box(), box((64, 0, 0), (96, 8, 8)), targetname="gate")
    root = import_map(path := hall(tmp_path, gate=gate, lamp=lamp(8)))
    gate, light = named("gate"), named("light")
    light.parent, light.matrix_parent_inverse = gate, gate.matrix_world.inverted()
    gate.scale.x = -1
    settles(root, path)
    assert (gate.scale[:], {face.normal.x for face in faces_at(gate, 0, 32)}) == ((1, 1, 1), {-1})
    assert keys(path, 2)["origin"] == "88 0 96"
    assert (light.parent, light.matrix_world.translation.x * 32) == (gate, pytest.approx(88))


def test_a_moved_valve_side_changes_only_its_points_and_offsets(tmp_path):
    axes = {0: "[ 0 1 0 8 ] [ 0 0 -1 4 ]", 1: "[ 1 0 0 8 ] [ 0 0 -1 4 ]"}
    lines = []
    for normal, point in box_planes((0, 0, 0), (16, 32, 48)):
        points = " ".join(f"( {numbers(each)} )" for each in points_on(normal, point))
        own = axes.get(np.abs(normal).argmax(), "[ 1 0 0 8 ] [ 0 -1 0 4 ]")
        lines.append(f"{points} wood {own} 35 0.5 2")
    import_map(path := save(tmp_path, world("\n".join(["{", *lines, "}\n"]))))
    named("worldspawn").location.z += 1 / 4
    ends = Counter(line.partition(" 8 ] ")[2] for line in export(path).read_text().splitlines())
    # On the walls, v = -z / 2 + offset. So 8 units up need 4 more texels of offset.
    assert (ends["[ 0 0 -1 8 ] 35 0.5 2"], ends["[ 0 -1 0 4 ] 35 0.5 2"]) == (4, 2)


def test_a_moved_doom_3_light_takes_its_light_origin_along(tmp_path):
    light = entity("light", name="light", origin="8 16 96", light_origin="24 16 80")
    import_map(path := save(tmp_path, world(box()), light), game="DOOM3")
    named("light").location.y += 1
    written = keys(export(path), 1)
    assert (written["origin"], written["light_origin"]) == ("8 48 96", "24 48 80")


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", "ZXY"])
def test_an_empty_is_written_whatever_its_rotation_mode(tmp_path, mode):
    import_map(path := save(tmp_path, world(box()), entity("info_null", origin="0 0 99")))
    named("info_null").rotation_euler.z = math.radians(30)
    named("info_null").rotation_mode = mode
    assert keys(export(path), 1)["angle"] == "30"


def test_a_lamp_whose_colour_is_darkened_is_written_dimmer(tmp_path):
    import_map(path := hall(tmp_path))
    named("light").data.color = (0.25, 0.25, 0.25)
    assert float(keys(export(path), 2)["light"]) < 0.8 * 200
