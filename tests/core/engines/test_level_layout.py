"""A small glTF is laid out as a level: its bodies, and Godot's lights, materials and meshes."""

import math
import struct

import numpy as np
import pytest

from brushwork.core.engines.layout import build_level, find_engine
from brushwork.core.engines.scene import (
    Body,
    EngineScene,
    LightMapImage,
    SceneLamp,
    SceneMaterial,
    SceneObject,
    Shape,
)
from brushwork.core.formats.gltf import LIGHTS, Gltf, Primitive, add_mesh, read_primitives
from brushwork.core.games.movers import Travel
from brushwork.core.identity import GroupId, GroupKind
from brushwork.core.level.nodes import LampFalloff
from brushwork.core.materials.specs import BakedLight

CORNERS, TRIANGLE = np.array([[0.0, 0, 0], [2, 0, 0], [0, 4, 6]]), np.array([[0, 1, 2]])
PLAIN = SceneObject((), None, False)
LAYER = ((GroupId(GroupKind.LAYER, "1"), "Cellar"),)
GROUP = ((GroupId(GroupKind.GROUP, "2"), "Arch"),)
DETAIL = ((GroupId.category("detail"), "Detail"),)
PHYSICS = "OMI_physics_body"


def laid_out(nodes=(), primitives=(), items=(), engine="GODOT", **scene):
    gltf = Gltf(struct.pack("<4sIII4s", b"glTF", 2, 22, 2, b"JSON") + b"{}")
    gltf.json |= {"nodes": list(nodes), "materials": list(items)}
    gltf.add("scenes", {"nodes": list(range(len(nodes)))})
    if primitives:
        add_mesh(gltf, "shape", primitives)
    scene.setdefault("objects", {node["name"]: PLAIN for node in nodes})
    build_level(gltf, EngineScene(**scene), find_engine(engine))
    return gltf


def paths(gltf):
    def walk(indices, prefix):
        for node in (gltf.items("nodes")[index] for index in indices):
            yield prefix + node["name"], node
            yield from walk(node.get("children", ()), f"{prefix}{node['name']}/")

    return dict(walk(gltf.items("scenes")[0]["nodes"], ""))


def hints(owner):
    return owner.get("extras", {}).get("brushwork", {})


def body(*kinds, **fields):
    shapes = [Shape(kind, kind, "stone", CORNERS, TRIANGLE, True) for kind in kinds]
    usual = {"name": "b", "folder": (), "keys": {}, "matrix": np.eye(4), "drawn": ()}
    return Body(shapes=shapes, **usual | fields)


def triangle(material=None, corners=CORNERS, **attributes):
    return Primitive({"POSITION": corners, **attributes}, TRIANGLE, material)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (body("solid"), {"b": "static"}),
        (body("clip", "solid", is_world=True), {"World/b": "static"}),
        (body("solid", is_world=True, folder=DETAIL), {"Detail/b": "static"}),
        (body("solid", is_world=True, folder=LAYER), {"Cellar/Cellar World/b": "static"}),
        (body("solid", is_world=True, folder=GROUP), {"Arch/b": "static"}),
        (
            body("solid", is_world=True, keys={"_tb_type": "_tb_layer", "_tb_id": "1"}),
            {"b brushes": "static"},
        ),
        (body("clip", keys={"classname": "func_wall"}), {"Brush Entities/b": "static"}),
        (body("trigger"), {"Triggers/b": "trigger"}),
        (body("trigger", moves=True), {"b": "trigger"}),
        (body("slime", folder=DETAIL), {"Liquids/b": "trigger"}),
        (body("sky", is_world=True), {"Sky/b sky": "static"}),
        (body("lava", "solid"), {"b": "static", "Liquids/b lava": "trigger"}),
        (body("lava", "solid", moves=True), {"b": "kinematic", "b/b lava": "trigger"}),
        (body(moves=True), {"b": "kinematic"}),
        (body("solid", drawn=["absent"]), {}),
        (body(), {}),
    ],
)
def test_a_body_gets_the_folder_and_the_physics_of_its_kind(given, expected):
    found = {
        path: node["extensions"][PHYSICS].get("motion", {"type": "trigger"})["type"]
        for path, node in paths(laid_out(engine="", bodies=[given])).items()
        if "extensions" in node and not path.endswith(" shape")
    }
    assert found == expected


def test_bodies_of_one_name_are_numbered_and_share_a_centred_shape():
    gltf = laid_out(engine="", bodies=[body("clip"), body("clip")])
    shape = paths(gltf)["b 2/clip shape"]
    assert shape["translation"] == [1, 3, -2]
    assert shape["extras"] == {"map_collision": "clip", "map_texture": "stone"}
    (stored,) = gltf.json["extensions"]["OMI_physics_shape"]["shapes"]
    (hull,) = read_primitives(gltf, gltf.items("meshes")[stored["convex"]["mesh"]])
    assert hull.corners.tolist() == [[[-1, -3, 2], [1, -3, 2], [-1, 3, -2]]]


@pytest.mark.parametrize("x", [3, -3])
def test_a_scaled_or_mirrored_body_has_a_shape_that_faces_as_it_is_drawn(x):
    node = {"name": "b", "mesh": 0, "scale": [x, 1, 1]}
    gltf = laid_out(
        [node], [triangle()], engine="", bodies=[body(drawn=["b"], collides_as_drawn=True)]
    )
    (stored,) = gltf.json["extensions"]["OMI_physics_shape"]["shapes"]
    a, b, c = read_primitives(gltf, gltf.items("meshes")[stored["trimesh"]["mesh"]])[0].corners[0]
    assert np.cross(b - a, c - a) == pytest.approx([0, -36, 24])
    assert "scale" not in node
    assert paths(gltf)["b/b scaled"]["scale"] == [x, 1, 1]


@pytest.mark.parametrize(
    ("texture", "flag", "kind"),
    [
        ("*LAVA1", "liquid", "lava"),
        ("*slime", "liquid", "slime"),
        ("*goo", "liquid", "water"),
        ("lavarock", "two_sided", "solid"),
        ("night", "sky", "sky"),
        ("vine", "passable", "none"),
    ],
)
def test_drawn_faces_collide_as_their_texture_says(texture, flag, kind):
    node, materials = {"name": "b", "mesh": 0}, {"m": SceneMaterial(texture=texture, flags={flag})}
    bodies = [body(drawn=["b"], collides_as_drawn=True)]
    laid_out([node], [triangle(0)], [{"name": "m"}], "", bodies=bodies, materials=materials)
    assert node["extras"]["map_collision"] == kind


@pytest.mark.parametrize(
    ("engine", "loops", "name", "place"),
    [
        ("", True, "b go", [0, 0, 0]),
        ("GODOT", True, "b go-loop", [0, 0, 0]),
        ("", False, "b go", [0, 0, 0]),
        ("GODOT", False, "b go", [1, 3, -2]),
    ],
)
def test_a_mover_is_animated_with_y_up_and_turns_the_short_way(engine, loops, name, place):
    offsets, angles = (
        np.array([[1.0, 2, 3], [4, 5, 6], [0, 0, 0]]),
        np.outer([0, 120, 240], [0, 0, 1]),
    )
    travel = Travel(
        name="go", times=np.array([0, 0.5, 2]), offsets=offsets, angles=angles, loops=loops
    )
    gltf = laid_out(engine=engine, bodies=[body("solid", moves=True, travel=travel)])
    (animation,) = gltf.items("animations")
    moves, turns = animation["samplers"]
    assert animation["name"] == name
    assert paths(gltf)["b"].get("translation", [0, 0, 0]) == place
    assert gltf.array(moves["input"]).ravel().tolist() == [0, 0.5, 2]
    assert gltf.array(moves["output"]).tolist() == [[1, 3, -2], [4, 6, -5], [0, 0, 0]]
    sine = 0.75**0.5
    assert gltf.array(turns["output"]) == pytest.approx(
        np.array([[0, 0, 0, 1], [0, sine, 0, 0.5], [0, sine, 0, -0.5]])
    )


@pytest.mark.parametrize(
    "word",
    [
        "noimp",
        "col",
        "convcol",
        "colonly",
        "rigid",
        "navmesh",
        "occ",
        "occonly",
        "vehicle",
        "WHEEL",
        "alpha",
        "vcol",
        "loop",
        "cycle",
    ],
)
def test_only_a_whole_suffix_that_godot_obeys_loses_its_separator(word):
    nodes = [{"name": name} for name in (f"a-{word}", f"b_{word}.001", f"c${word} x", f"d_{word}s")]
    laid_out(nodes)
    assert [each["name"] for each in nodes] == [
        f"a {word}",
        f"b {word}.001",
        f"c {word} x",
        f"d_{word}s",
    ]


def test_an_object_tells_godot_its_tint_and_shadow():
    objects = {"Arch": SceneObject(GROUP, None, False, (1, 0.5, 0.25))}
    node = {"name": "Arch", "extras": {"brushwork": "a key"}}
    found = paths(laid_out([node], objects=objects, shadowless={"Arch"}, scale=0.25))
    assert hints(found["Environment"]) == {"environment": True, "unit": 0.25}
    assert hints(found["Arch/Arch object"]) == {
        "tint": [1, 0.5, 0.25],
        "casts_shadows": False,
    }


def lit(kind, watts, **fields):
    lamp = SceneLamp(kind, (1, 1, 1), watts, None, None, 0, 0, True)._replace(**fields)
    gltf = laid_out([{"name": "lamp"}], lamps={"lamp": lamp})
    return gltf.json["extensions"][LIGHTS]["lights"], paths(gltf)


@pytest.mark.parametrize(
    ("strength", "shadows", "energy", "intensity"),
    [(2, True, 1, 1), (8, True, 4, 1.5), (8, False, 4, 4), (99, False, 16, 16), (-2, True, 1, 0)],
)
def test_a_suns_energy_includes_its_colours_peak_and_is_limited(
    strength, shadows, energy, intensity
):
    (light,), nodes = lit("SUN", strength * math.pi, colour=(0.1, 0.5, 0.25), shadows=shadows)
    assert (light["type"], light["intensity"]) == ("directional", pytest.approx(intensity))
    assert light["color"] == pytest.approx([0.2, 1, 0.5])
    assert hints(nodes["lamp"]) == {
        "shadows": shadows,
        "darkens": strength < 0,
        "energy": pytest.approx(energy),
    }


@pytest.mark.parametrize(("degrees", "count"), [(59, 1), (60, 3), (180, 3)])
def test_a_wide_sun_is_three_that_balance_and_light_the_floor_as_much(degrees, count):
    lights, nodes = lit("SUN", math.pi, angle=math.radians(degrees), shadows=False)
    assert len(lights) == count
    rotations = [n.get("rotation", (0, 0, 0, 1)) for n in nodes.values() if n.get("extensions")]
    ways = np.array(
        [
            [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)]
            for x, y, z, w in rotations
        ]
    )
    assert [each["intensity"] for each in lights] @ ways == pytest.approx([0, 0, 1], abs=1e-5)
    assert ways[0, 2] == pytest.approx(math.cos(math.radians(degrees / 4)) if count > 1 else 1)


@pytest.mark.parametrize(
    ("kind", "cone", "outer", "inner"),
    [("SPOT", 80, 40, 30), ("SPOT", 180, 85, 63.75), ("AREA", 0, 85, 51)],
)
def test_spots_and_area_lamps_get_half_angles(kind, cone, outer, inner):
    (light,), _ = lit(kind, 50, angle=math.radians(cone), softness=0.25)
    assert light["spot"] == pytest.approx(
        {"outerConeAngle": math.radians(outer), "innerConeAngle": math.radians(inner)}
    )


@pytest.mark.parametrize(
    ("kind", "fields", "at_four"),
    [
        ("POINT", {}, 4 / 16),
        ("AREA", {}, 16 / 16),
        ("POINT", {"range": 10, "falloff": LampFalloff(-0.1, 1, 1, 9, 2)}, 0.6),
        ("POINT", {"range": 10, "falloff": LampFalloff(-0.1, 1, 2, 9, 4)}, 0.36 / 4),
    ],
)
def test_godots_attenuation_gives_about_the_lamps_brightness(kind, fields, at_four):
    (light,), nodes = lit(kind, 16 * math.pi**2, **fields)
    hint = hints(nodes["lamp"])
    shown = hint["energy"] * (1 - (4 / light["range"]) ** 4) ** 2 / 4 ** hint["decay"]
    assert shown == pytest.approx(at_four, rel=0.25)


def adapted(item, **fields):
    item, material = (
        {"name": "m", **item},
        SceneMaterial(texture="t", **{"is_imported": True} | fields),
    )
    laid_out(items=[item], materials={"m": material})
    return item


@pytest.mark.parametrize(
    ("item", "fields", "sided", "mode"),
    [
        ({"doubleSided": True}, {}, False, None),
        ({"doubleSided": True}, {"is_imported": False}, True, None),
        ({"alphaMode": "MASK"}, {}, False, "MASK"),
        ({"alphaMode": "BLEND"}, {}, True, "BLEND"),
        ({}, {"is_additive": True}, True, "BLEND"),
        ({}, {"flags": {"two_sided"}}, True, None),
        ({"alphaMode": "MASK"}, {"flags": {"sky"}}, False, None),
    ],
)
def test_only_clear_and_two_sided_materials_show_their_backs(item, fields, sided, mode):
    found = adapted(item, **fields)
    assert (found["doubleSided"], found.get("alphaMode")) == (sided, mode)


@pytest.mark.parametrize(("factor", "adds"), [(0, False), (0.5, True)])
def test_a_material_without_specular_is_matte(factor, adds):
    item = {"extensions": {"KHR_materials_specular": {"specularFactor": factor}}}
    assert hints(adapted(item, is_additive=adds)) == {"matte": factor == 0, "adds": adds}


def test_a_skys_emission_becomes_its_unlit_colour():
    item = {"emissiveFactor": [0.1, 0.2, 0.3], "emissiveTexture": {"index": 7}}
    found = adapted(item, flags={"sky"}, bake_panorama=lambda: b"png")
    assert found["pbrMetallicRoughness"] == {
        "metallicFactor": 0,
        "baseColorFactor": [0.1, 0.2, 0.3, 1],
        "baseColorTexture": {"index": 7},
    }
    assert found["occlusionTexture"] == {"index": 0, "texCoord": 0}
    assert found["extensions"] == {"KHR_materials_unlit": {}}
    assert hints(found)["sky"]


@pytest.mark.parametrize(("glow", "least"), [(0, 0.3), (1, 0)])
def test_a_baked_material_that_emits_its_own_texture_has_a_least_light(glow, least):
    item = {"name": "m", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    item |= {"emissiveTexture": {"index": glow}, "emissiveFactor": [0.1, 0.3, 0.2]}
    gltf = laid_out(items=[item])
    gltf.json["textures"] = [{"source": 0}, {"source": 1}]
    materials = {"m": SceneMaterial(texture="t", is_imported=True, baked=BakedLight("", 2, 5))}
    build_level(gltf, EngineScene(objects={}, materials=materials), find_engine("GODOT"))
    assert [hints(item)[key] for key in ("baked", "gain", "peak", "least")] == [True, 2, 5, least]
    assert ("emissiveTexture" in item) == bool(glow)


@pytest.mark.parametrize(
    ("u", "v", "red"), [(0.05, 0.05, 0.4), (0.7, 0.05, 0.6), (0.4, 0.6, 0.2), (1.5, 1.5, 0.3)]
)
def test_vertex_colours_come_from_the_light_map_with_v_down(u, v, red):
    reds = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]])
    image = LightMapImage(b"png", np.dstack([reds, reds / 2, np.ones((2, 3))]))
    material = SceneMaterial(texture="t", baked=BakedLight("map", 2, 5), light_map=image)
    uvs, node = np.array([[u, v], [u + 0.1, v], [u, v + 0.1]]), {"name": "a", "mesh": 0}
    gltf = laid_out(
        [node], [triangle(0, TEXCOORD_1=uvs)], [{"name": "m"}], materials={"m": material}
    )
    colours = read_primitives(gltf, gltf.items("meshes")[node["mesh"]])[0].attributes["COLOR_0"]
    assert colours == pytest.approx(
        np.tile([2 * red**2.2, 2 * (red / 2) ** 2.2, 1], (3, 1)), rel=1e-5
    )
    assert "lightmap_size" not in hints(node)


@pytest.mark.parametrize(("width", "side"), [(1, 16), (201, 100), (99999, 2048)])
def test_a_light_map_for_existing_uvs_has_a_texel_for_eight_units(width, side):
    uvs, node = np.array([[0, 0], [0.5, 0], [0, 0.5]]), {"name": "a", "mesh": 0}
    laid_out([node], [triangle(None, np.diag([width, width, 0.0]), TEXCOORD_1=uvs)], scale=0.5)
    assert hints(node)["lightmap_size"] == [side, side]


@pytest.mark.parametrize(
    ("count", "length", "sizes"), [(48, 2000, [48]), (50, 380, [50]), (50, 390, [25, 25])]
)
def test_a_mesh_is_halved_only_if_it_is_both_wide_and_detailed(count, length, sizes):
    points = np.vstack([CORNERS + np.array([0, 0, z]) for z in np.linspace(0, length, count)]) / 2
    whole = Primitive({"POSITION": points}, np.arange(3 * count).reshape(-1, 3))
    gltf = laid_out([{"name": "a", "mesh": 0}], [whole], scale=0.5)
    meshes = [gltf.items("meshes")[n["mesh"]] for n in paths(gltf).values() if "mesh" in n]
    pieces = [read_primitives(gltf, mesh)[0] for mesh in meshes]
    assert [len(each.triangles) for each in pieces] == sizes
    assert set(pieces[0].attributes) == {"POSITION", "TEXCOORD_0", "TEXCOORD_1"}


@pytest.mark.parametrize(
    "line",
    [
        "meshes/generate_lods=false",
        "meshes/force_disable_compression=true",
        "gltf/embedded_image_handling=3",
        'import_script/path="brushwork_import.gd"',
    ],
)
def test_godots_import_settings_keep_walls_and_images_intact(tmp_path, line):
    files, _ = find_engine("GODOT").companions(tmp_path / "a.glb")
    assert line in files["a.glb.import"].splitlines()
