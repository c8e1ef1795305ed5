"""A level as a .glb, from the command line and from a scene that the user has worked on."""

import math

import bpy
import numpy as np
import pytest

from brushwork.cli import main
from support import models
from support.archives import write
from support.curves import add_block, add_object
from support.glb import Glb, span, volume
from support.maps import box, entity, layer, post, save, world
from support.reloading import contents, door, hall, identities, import_map, named, open_fixture

TRIGGER = entity("trigger_once", box((0, 0, 64), (32, 32, 96), "trigger"), target="gate")


def convert(path, *flags):
    output = path.with_suffix(".glb")
    assert main(["convert", str(path), "-o", str(output), *flags]) == 0
    return Glb(output)


def for_godot(folder, *entities, flags=()):
    return convert(save(folder, *entities), "--engine", "godot", *flags)


def export(folder):
    assert bpy.ops.export_scene.brush_level(filepath=str(folder / "out.glb")) == {"FINISHED"}
    return Glb(folder / "out.glb")


@pytest.fixture(params=["NONE", "CONVEX", "MESH"])
def level(request, tmp_path):
    path = hall(tmp_path, trigger=TRIGGER, gate=door(angle=90, speed=56))
    return import_map(path, collision=request.param)


def test_the_station_is_a_tree_of_bodies(station):
    glb = convert(station, "--engine", "godot")
    assert {"Architecture", "Railway", "World", "Sky", "Liquids"} < {node.name for node in glb.top}
    assert glb["exit"].path == "Furniture/Furniture Brush Entities/exit"
    assert glb["trigger_multiple"].path == "Furniture/Furniture Triggers/trigger_multiple"
    names = "worldspawn", "worldspawn sky", "worldspawn water", "trigger_multiple", "exit", "engine"
    assert [glb[n].kind for n in names] == ["static"] * 2 + ["area"] * 2 + ["kinematic"] * 2
    assert [glb.textures_of(glb[name]) for name in names[1:4]] == [{"sky_day"}, {"*water"}, set()]
    assert not glb.textures_of(glb["worldspawn"]) & {"sky_day", "*water"}
    assert (glb["trigger_multiple"].keys["target"], glb["Railway"].keys["_tb_id"]) == ("exit", "3")
    assert len(glb["track1 path"].keys["brushwork"]["paths"][0]["points"]) == 12
    assert len({node.json["mesh"] for node in glb["Furniture Models"].drawn()}) == 2
    assert [name for name, each in glb.materials.items() if each["doubleSided"]] == ["*water"]
    assert "occlusionTexture" in glb.materials["sky_day"]


@pytest.mark.parametrize(("collision", "kind"), [("CONVEX", "convex"), ("MESH", "trimesh")])
def test_shapes_fill_the_brushes_and_know_their_textures(tmp_path, collision, kind):
    brushes = box(), box((64, 0, 0), (96, 64, 64), "clip"), box((0, 0, 64), (64, 64, 80), "*lava")
    glb = for_godot(tmp_path, world(*brushes), flags=["--collision", collision])
    solid, lava = glb["worldspawn"].shapes, glb["worldspawn lava"].shapes
    assert (volume(solid), volume(lava)) == pytest.approx((96 * 64 * 64, 64 * 64 * 16))
    assert (span(solid), span(lava)) == ([0, 0, 0, 96, 64, 64], [0, 0, 64, 64, 64, 80])
    assert {(each.shape["type"], each.keys["map_texture"]) for each in solid} == {
        (kind, "stone"),
        (kind, "clip"),
    }
    assert lava[0].shape["type"] == "convex"


def test_an_entity_faces_forward_and_its_model_stays(station):
    plain, glb = convert(station), convert(station, "--engine", "godot")
    yaw = math.radians(346)
    assert glb["info_player_start"].forward == pytest.approx(
        [math.cos(yaw), math.sin(yaw), 0], abs=1e-3
    )
    assert span(glb["misc_model.002"].drawn()) == span(plain["misc_model.002"].drawn())


@pytest.mark.parametrize("model", ["a.md3", "a.obj"])
def test_a_solid_model_collides_where_it_is_drawn(tmp_path, model):
    write(tmp_path, {"a.md3": models.md3("a/rock"), "a.obj": models.obj()})
    keys = {"model": model, "origin": "100 0 0", "angles": "20 50 0", "modelscale_vec": "1 2 3"}
    placed = [entity("misc_model", targetname=f"m{n}", spawnflags=n, **keys) for n in (0, 2)]
    glb = for_godot(tmp_path, world(), *placed, flags=["--game", "quake3"])
    assert (glb["m0"].kind, glb["m2"].kind) == (None, "static")
    assert span(glb["m2"].shapes) == pytest.approx(span(glb["m0"].drawn()), abs=0.02)


@pytest.mark.parametrize(("kind", "bevel"), [("bezier_circle", 0), ("nurbs_circle", 0.1)])
def test_a_curve_of_the_users_is_a_path(tmp_path, kind, bevel):
    getattr(bpy.ops.curve, f"primitive_{kind}_add")()
    bpy.context.object.scale, bpy.context.object.data.bevel_depth = (3, 3, 3), bevel
    (node,) = (each for each in export(tmp_path).nodes if "paths" in each.keys.get("brushwork", ()))
    (path,) = node.keys["brushwork"]["paths"]
    radii = np.linalg.norm(np.array(path["points"])[:, :3] + path["origin"], axis=1)
    assert (path["closed"], radii) == (True, pytest.approx(3, rel=0.05))


def test_many_groups_leave_the_top_short_and_share_a_mesh(tmp_path):
    glb = for_godot(tmp_path, world(box()), *(post(n, 100 * n, 90 * n) for n in range(1, 51)))
    assert len(glb.top) < 5
    drawn, bodies = glb["Groups"].drawn(), [n for n in glb["Groups"].below() if n.kind]
    assert (len(drawn), len({node.json["mesh"] for node in drawn})) == (50, 1)
    assert all(span(body.shapes) == span(body.drawn()) for body in bodies)


def test_a_name_from_the_map_is_no_order_to_godot(tmp_path):
    wheel = entity("func_wall", box(), targetname="big_wheel2")
    assert for_godot(tmp_path, world(), wheel)["big wheel2"].keys["targetname"] == "big_wheel2"


def test_a_trigger_stays_in_its_layer_and_an_omitted_one_goes(tmp_path):
    layers = layer(1, name="Logic"), layer(2, box(), _tb_layer_omit_from_export=1)
    triggers = [entity("trigger_once", box(), targetname=f"t{n}", _tb_layer=n) for n in (1, 2)]
    glb = for_godot(tmp_path, world(), *layers, *triggers, flags=["--tool-faces", "skip"])
    assert [(n.path.split("/")[0], n.keys["targetname"]) for n in glb.nodes if n.kind] == [
        ("Logic", "t1")
    ]


ODD_LIGHTS = (
    entity("light", origin="0 0 96", light=-200),
    entity("light", origin="8 0 96", mangle="0 -90 0", angle=180),
    entity("light", origin="16 0 96", light=5000, delay=2),
)


@pytest.mark.parametrize("flags", [(), ("--engine", "godot")])
def test_lights_are_within_what_gltf_allows(tmp_path, flags):
    lights = convert(save(tmp_path, world(box()), *ODD_LIGHTS), *flags).lights
    assert (len(lights), min(light["intensity"] for light in lights)) == (3, 0)
    (spot,) = (light["spot"] for light in lights if "spot" in light)
    assert 0 <= spot["innerConeAngle"] < spot["outerConeAngle"] <= math.pi / 2
    assert (max(light["intensity"] for light in lights) <= 16) == bool(flags)


def test_a_lamp_is_as_bright_in_godot_as_in_blender(tmp_path):
    import_map(save(tmp_path, world(box()), entity("light", origin="0 0 96", light=200)))
    bpy.ops.object.light_add(type="AREA", rotation=(math.pi / 2, 0, 0))
    bpy.context.object.data.energy = 50
    watts, glb = named("light").data.energy, export(tmp_path)

    def brightness(node, distance):
        hints, window = node.keys["brushwork"], 1 - (distance / node.light["range"]) ** 4
        return hints["energy"] * window**2 * distance ** -hints["decay"]

    # The lamp's watts match the inverse-square law at half its range.
    half = 100 / 32
    assert brightness(glb["light"], half) == pytest.approx(
        watts / (2 * math.pi * half) ** 2, rel=0.25
    )
    assert brightness(glb["Area"], 3) == pytest.approx(50 / (3 * math.pi) ** 2, rel=0.1)
    assert (glb["Area"].forward, glb["light"].keys["brushwork"]["shadows"]) == ([0, 1, 0], True)


def test_a_spots_cone_and_a_suns_energy_are_exact(tmp_path):
    bpy.ops.object.light_add(type="SPOT")
    spot = bpy.context.object.data
    spot.spot_size, spot.spot_blend = math.radians(50), 0.2
    bpy.ops.object.light_add(type="SUN")
    bpy.context.object.data.energy = 2
    glb = export(tmp_path)
    # Blender's size is the whole cone. glTF measures from the axis.
    assert glb["Spot"].light["spot"] == pytest.approx(
        {"outerConeAngle": math.radians(25), "innerConeAngle": math.radians(20)}
    )
    # A white Lambertian wall reflects its irradiance divided by pi.
    assert glb["Sun"].keys["brushwork"]["energy"] == pytest.approx(2 / math.pi)


def test_a_paths_handles_are_offsets_with_y_up(tmp_path):
    bpy.ops.curve.primitive_bezier_curve_add()
    point = bpy.context.object.data.splines[0].bezier_points[0]
    point.handle_left_type = point.handle_right_type = "FREE"
    point.co, point.handle_left, point.handle_right = (-9, 2, 0), (0, 0, 0), (-5, 3, 0)
    (path,) = export(tmp_path)[bpy.context.object.name].keys["brushwork"]["paths"]
    # As `Curve3D.add_point` takes them: the position, the handle in, and the handle out.
    position, handles = np.add(path["origin"], path["points"][0][:3]), path["points"][0][6:]
    assert (position, handles) == (pytest.approx([-9, 0, -2]), pytest.approx([4, 0, -1]))


# In Half-Life a rotating door yaws about Z, or with spawnflag 64 rolls about X. glTF has Y up.
@pytest.mark.parametrize(("spawnflags", "axis"), [(0, (0, 1, 0)), (64, (1, 0, 0))])
def test_a_rotating_door_swings_about_its_axis(tmp_path, spawnflags, axis):
    brushes = box((0, 0, 0), (64, 8, 96)), box((-4, -4, -4), (4, 4, 4), "origin")
    gate = entity("func_door_rotating", *brushes, distance=30, spawnflags=spawnflags)
    glb = for_godot(tmp_path, world(), gate, flags=["--game", "half_life"])
    (animation,) = glb.json["animations"]
    (channel,) = (each for each in animation["channels"] if each["target"]["path"] == "rotation")
    end, half = glb.array(animation["samplers"][channel["sampler"]]["output"])[-1], math.radians(15)
    assert end == pytest.approx([*np.multiply(axis, math.sin(half)), math.cos(half)], abs=1e-6)


def test_each_piece_has_uvs_for_the_baker_that_do_not_overlap(station):
    drawn = [n for n in convert(station, "--engine", "godot").nodes if "mesh" in n.json]
    for node in (node for node in drawn if "sky" not in node.name):
        array = node.glb.array
        uvs = np.vstack(
            [array(p["attributes"]["TEXCOORD_1"])[array(p["indices"])] for p in node.primitives]
        )
        assert 0 < uvs.min() < uvs.max() < 1
        corners = uvs.reshape(-1, 3, 2).astype(float)
        edges, spokes = (
            np.roll(corners, 1, axis=1) - corners,
            corners.mean(axis=1)[:, None, None] - corners,
        )
        sides = edges[..., 0] * spokes[..., 1] - edges[..., 1] * spokes[..., 0]
        assert ((sides > 1e-9).all(axis=2) | (sides < -1e-9).all(axis=2)).sum(axis=1).max() == 1
        assert min(node.keys["brushwork"]["lightmap_size"]) > 4


def test_a_baked_level_is_unlit_with_its_light_map_and_vertex_colours(station):
    glb = convert(station, "--engine", "godot", "--lighting", "lightmap")
    brick = glb.materials["brick"]
    assert ("KHR_materials_unlit" in brick["extensions"], glb.lights) == (True, [])
    assert (brick["occlusionTexture"]["texCoord"], brick["extras"]["brushwork"]["baked"]) == (
        1,
        True,
    )
    (mesh,) = glb["Architecture brushes"].drawn()
    colours = np.vstack([glb.array(each["attributes"]["COLOR_0"]) for each in mesh.primitives])
    assert 0 <= colours.min() < 0.05 < 0.2 < colours.max() <= 1
    assert max(glb["misc_model"].keys["brushwork"]["tint"]) < 1


def test_a_plain_glb_has_the_tree_and_nothing_of_an_engines(tmp_path):
    wheel = entity("func_wall", box(), targetname="big_wheel", _tb_layer=1)
    lamp = entity("light", origin="0 0 96", _tb_layer=2)
    layers = layer(1, box((0, 0, 64), (8, 8, 72)), name="Yard"), layer(2, name="Roof")
    glb = convert(save(tmp_path, world(box()), *layers, wheel, lamp, TRIGGER))
    assert sorted(node.path for node in glb.nodes if "mesh" in node.json) == [
        "Yard/Yard",
        "Yard/Yard Brush Entities/big_wheel",
        "worldspawn",
    ]
    assert (glb["light"].path, glb["Roof"].keys["_tb_id"]) == ("Roof/Roof Lights/light", "2")
    assert glb["big_wheel"].keys["classname"] == "func_wall"
    # The exporter gives 683 lumens for a watt, and a point light spreads them over a sphere.
    candela = named("light").data.energy * 683 / (4 * math.pi)
    assert glb["light"].light["intensity"] == pytest.approx(candela)
    assert not any(node.physics or "brushwork" in node.keys for node in glb.nodes)
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".glb", ".map"]


def test_a_plain_glb_with_collision_has_the_bodies_and_animations_of_an_engines(tmp_path):
    path = hall(tmp_path, trigger=TRIGGER, gate=door(angle=90, speed=56))
    plain, godot = convert(path, "--collision", "convex"), convert(path, "--engine", "godot")

    def bodies(glb):
        return {n.path: (n.kind, span(n.shapes), n.travel()) for n in glb.nodes if n.kind}

    assert bodies(plain) == bodies(godot)
    assert span(plain["trigger_once"].shapes) == [0, 0, 64, 32, 32, 96]
    assert [each["name"] for each in plain.json["animations"]] == ["gate open"]
    assert not any("brushwork" in node.keys for node in plain.nodes)


def test_only_an_engine_renames_an_object(tmp_path):
    trigger = entity("trigger_once", box(texture="trigger"), targetname="gate")
    path = save(tmp_path, world(), layer(1, box(), name="Yard"), trigger, door())
    for flags, names in (
        (("--collision", "convex"), ["Yard mesh", "gate mesh"]),
        (("--engine", "godot"), ["Yard brushes mesh", "gate 2 mesh"]),
    ):
        assert sorted(n.name for n in convert(path, *flags).nodes if "mesh" in n.json) == names


def test_only_an_engine_takes_a_keyframed_train_off_its_first_corner(tmp_path):
    train = entity("func_train", box((0, 0, 0), (16, 16, 16)), targetname="train", target="a")
    a = entity("path_corner", targetname="a", target="b", origin="100 20 3")
    b = entity("path_corner", targetname="b", origin="200 20 3")
    path = save(tmp_path, world(), train, a, b)
    for flags, corner in (("--collision convex", [100, 20, 3]), ("--engine godot", [0, 0, 0])):
        node = convert(path, "--animate-movers", *flags.split())["train"]
        assert span(node.drawn())[:3] == span(node.shapes)[:3] == pytest.approx(corner, abs=1)


def test_an_engine_needs_a_glb(tmp_path, capfd):
    path = str(hall(tmp_path))
    assert main(["convert", path, "-o", str(tmp_path / "a.obj"), "--engine", "godot"]) == 2
    assert "--engine writes a .glb" in capfd.readouterr().err
    assert main(["convert", path, "-o", str(tmp_path / "out"), "--engine", "godot"]) == 0
    assert (tmp_path / "out/level.glb.import").is_file()


def test_the_users_scripts_and_settings_are_never_replaced(tmp_path, capfd):
    for_godot(tmp_path, world(box()))
    script, walk, settings = (
        tmp_path / n for n in ("brushwork_import.gd", "brushwork_walk.gd", "level.glb.import")
    )
    script.write_text(mine := script.read_text() + "# Mine\n")
    walk.write_bytes(walk.read_bytes().replace(b"\n", b"\r\n"))
    settings.write_text('import_script/path=""')
    for_godot(tmp_path, world(box()))
    assert (script.read_text(), settings.read_text()) == (mine, 'import_script/path=""')
    notes = [line.split(": ")[1].split()[0] for line in capfd.readouterr().out.splitlines()[2:]]
    assert notes == [script.name, settings.name]


def test_an_export_leaves_the_scene_as_it_was(station):
    import_map(station)
    before = (
        contents(),
        identities(),
        len(bpy.data.scenes),
        len(named("light").data.node_tree.links),
    )
    assert volume(export(station.parent)["exit"].shapes) == pytest.approx(8 * 64 * 96)
    assert (
        contents(),
        identities(),
        len(bpy.data.scenes),
        len(named("light").data.node_tree.links),
    ) == before


def test_a_door_that_was_moved_takes_its_shape_and_its_direction_along(level, tmp_path):
    gate = named("gate")
    gate.location.z += 1
    gate.rotation_euler.z, gate.scale.z, gate["speed"] = math.pi / 2, 2, "28"
    node = export(tmp_path)["gate"]
    assert span(node.shapes) == span(node.drawn()) == [104, 24, 0, 168, 40, 128]
    assert (node.travel(), "scale" in node.json) == (([0, 2], [[136, 32, 64], [80, 32, 64]]), False)


def test_a_trigger_follows_its_tool_faces_and_what_is_deleted_goes(level, tmp_path):
    named("trigger_once tools").location.x += 1
    bpy.data.objects.remove(named("gate"))
    glb = export(tmp_path)
    assert span(glb["trigger_once"].shapes) == [32, 0, 64, 64, 32, 96]
    assert sorted(node.name for node in glb.nodes if node.kind) == ["trigger_once", "worldspawn"]


def test_a_reshaped_wall_collides_as_it_is_drawn(level, tmp_path):
    for vertex in named("worldspawn").data.vertices:
        vertex.co.z *= 0.5
    assert span(export(tmp_path)["worldspawn"].shapes) == [0, 0, 0, 64, 64, 32]


def test_a_hull_that_the_user_has_changed_counts(tmp_path):
    import_map(save(tmp_path, world(box(), box((64, 0, 0), (96, 64, 64)))), collision="CONVEX")
    bpy.data.objects.remove(named("worldspawn brush 0 collision"))
    named("worldspawn brush 1 collision").location.z += 1
    assert span(export(tmp_path)["worldspawn"].shapes) == [64, 0, 32, 96, 64, 96]


@pytest.mark.parametrize(
    ("keys", "kind", "is_drawn"),
    [
        ({}, "static", True),
        ({"map_collision": "none"}, None, True),
        ({"map_collision": "Clip"}, "static", False),
        ({"map_collision": "water"}, "area", True),
        ({"classname": "trigger_hurt"}, "area", False),
        ({"classname": "func_door", "angle": -1}, "kinematic", True),
    ],
)
def test_the_users_own_objects_go_with_it(tmp_path, keys, kind, is_drawn):
    import_map(hall(tmp_path))
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 4))
    bpy.context.object.scale = (-2, 1, 1)
    bpy.context.object.id_properties_ensure().update(keys)
    cube = export(tmp_path)["Cube"]
    assert (cube.kind, bool(cube.drawn()), bool(cube.travel())) == (
        kind,
        is_drawn,
        kind == "kinematic",
    )
    assert volume(cube.shapes) == pytest.approx(2 * 32**3 * bool(kind))


def excluded_kit():
    """Add a collection that holds a crate and is unticked in the Outliner."""
    kit, scene = bpy.data.collections.new("Kit"), bpy.context.scene
    kit.objects.link(crate := add_block("Crate", (0, 0, 0), (1, 1, 1)))
    scene.collection.objects.unlink(crate)
    scene.collection.children.link(kit)
    bpy.context.view_layer.layer_collection.children["Kit"].exclude = True
    return kit


def drawn_and_solid(glb):
    return span(n for n in glb.nodes if "mesh" in n.json), span(n for n in glb.nodes if n.shape)


def test_an_excluded_collection_is_exported_only_where_it_is_instanced(tmp_path):
    kit, prop = excluded_kit(), add_object("Prop", None)
    prop.instance_type, prop.instance_collection, prop.location.x = "COLLECTION", kit, 4
    assert drawn_and_solid(export(tmp_path)) == ([128, 0, 0, 160, 32, 32],) * 2


@pytest.mark.parametrize("is_parent", [False, True])
def test_an_excluded_parent_or_child_is_left_out(tmp_path, is_parent):
    (crate,), wall = excluded_kit().objects, add_block("Wall", (4, 0, 0), (5, 1, 1))
    child, parent = (wall, crate) if is_parent else (crate, wall)
    child.parent = parent
    assert drawn_and_solid(export(tmp_path)) == ([128, 0, 0, 160, 32, 32],) * 2


def test_an_excluded_lamp_and_its_animation_are_left_out(tmp_path):
    lamp = bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    excluded_kit().objects.link(lamp)
    for frame in (0, 24):
        lamp.location.x = frame
        lamp.keyframe_insert("location", frame=frame)
    glb = export(tmp_path)
    assert [node["name"] for node in glb.json["nodes"]] == ["Environment"]
    assert "animations" not in glb.json


def test_the_users_own_animation_and_children_stay(tmp_path):
    import_map(hall(tmp_path), animate_movers=True)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 4))
    cube = bpy.context.object
    for frame in (0, 24):
        cube.location.x = frame
        cube.keyframe_insert("location", frame=frame)
    named("light").parent = named("gate")
    glb = export(tmp_path)
    assert (glb["Cube"].kind, glb["Cube"].travel()[1][-1]) == ("kinematic", [24 * 32, 0, 128])
    assert (glb["light"].parent.name, len(glb.json["animations"])) == ("gate", 2)


def test_a_train_takes_the_corners_where_they_now_are(station):
    import_map(station, animate_movers=True)
    before = np.array(export(station.parent)["engine"].travel()[1])
    named("track12").location.z += 1
    after = export(station.parent)["engine"]
    assert (after.travel()[1] - before)[[0, -1]] == pytest.approx(
        np.array([[0, 0, 0], [0, 0, 32]]), abs=0.02
    )
    assert span(after.drawn()) == span(after.shapes)


@pytest.mark.parametrize("is_gone", [False, True])
def test_without_its_file_a_map_collides_as_it_is_drawn_and_says_so(tmp_path, capfd, is_gone):
    import_map(path := hall(tmp_path, trigger=TRIGGER))
    path.unlink() if is_gone else hall(tmp_path, gate=door(512))
    glb = export(tmp_path)
    assert (span(glb["gate"].shapes), glb["trigger_once"].kind) == (
        [128, 0, 0, 144, 64, 64],
        "area",
    )
    assert "level.map has changed or is gone" in capfd.readouterr().out


def test_a_scene_of_the_first_format_is_exported(tmp_path):
    open_fixture(tmp_path, 1).brushwork.filepath = str(hall(tmp_path))
    assert [each.shape["type"] for each in export(tmp_path)["gate"].shapes] == ["convex"]


def test_an_empty_scene_gives_an_empty_level(tmp_path):
    assert [node.name for node in export(tmp_path).nodes] == ["Environment"]
