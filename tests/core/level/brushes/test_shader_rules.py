"""What q3map2 does to faces for their shaders, and for its own entities."""

import struct

import numpy as np
import pytest

from brushwork.core.level.nodes import Mesh
from support.archives import tga, write
from support.maps import box, entity, level_of, patch, room, world
from support.measures import area, faces_of, open_edges

FLOOR = box((-256, -256, -16), (256, 256, 0), "x/floor")
BLEND = "{ map x/floor } { map x/floor blendFunc blend alphaGen vertex }"


@pytest.fixture
def level(tmp_path):
    def run(shaders, *entities, **options):
        script = "".join(f"textures/x/{name}\n{{ {body} }}\n" for name, body in shaders.items())
        write(tmp_path, {"scripts/x.shader": script, "textures/x/floor.tga": tga((64, 64))})
        return level_of(tmp_path, *entities, game="QUAKE3", **options)

    return run


def top_of(level, texture="x/it"):
    return next(f for f in faces_of(level) if f.texture == texture and f.normal[2] > 0.99)


def sheet(z, half=32, texture="x/mark"):
    steps = (-1, 0, 1)
    return patch(
        [[(x * half, y * half, z, (x + 1) / 2, (y + 1) / 2) for y in steps] for x in steps], texture
    )


@pytest.mark.parametrize(
    ("body", "st"),
    [
        ("q3map_tcGen ivector ( 128 0 0 ) ( 0 32 0 )", (0.25, 0.5)),
        ("q3map_tcGen vector ( 0 0 0.5 ) ( 1 0 0 ) q3map_tcMod shift 1 2", (33, 34)),
        ("q3map_tcMod rotate 90", (0.25, 0.5)),
        # Unlike the game's tcMod, the compiler's scale does not affect an earlier shift.
        ("q3map_tcMod translate 1 0 q3map_tcMod scale 2 4", (2, -1)),
        ("q3map_baseShader textures/x/base", (1, -0.5)),
    ],
)
def test_uvs_are_made_and_changed_by_the_shader(level, body, st):
    shaders = {"it": body, "base": "q3map_tcMod scale 2 2 q3map_baseShader textures/x/it"}
    top = top_of(level(shaders, world(box(texture="x/it"))))
    assert top.uv_at((32, 16, 64)) == pytest.approx((st[0], 1 - st[1]))


@pytest.mark.parametrize(
    ("body", "keys", "is_smooth"),
    [
        ("q3map_shadeAngle 91", {}, True),
        ("q3map_shadeAngle 89", {}, False),
        ("", {"_smoothnormals": 91}, True),
    ],
)
def test_the_shade_angle_smooths(level, body, keys, is_smooth):
    top = top_of(level({"it": body}, world(), entity("func_group", box(texture="x/it"), **keys)))
    assert top.normals[:, 2] == pytest.approx([3**-0.5 if is_smooth else 1] * 4)


def test_an_alpha_volume_sets_the_vertices_in_it(level):
    shaders = {
        "it": BLEND,
        "half": "surfaceparm nodraw surfaceparm trans q3map_alphaMod volume q3map_alphaMod set 0.5",
    }
    volume = box((60, -8, -8), (72, 72, 72), "x/half")
    mesh = level(shaders, world(box(texture="x/it"), volume)).nodes[0].content
    assert mesh.alphas == pytest.approx(
        np.where(mesh.positions[mesh.corner_vertices, 0] > 32, 0.5, 1)
    )


@pytest.mark.parametrize("surfaces", ["UNION", "PLAYABLE"])
def test_a_fog_is_a_closed_volume_that_touches_no_wall(level, surfaces):
    fog = box((0, 0, 0), (256, 256, 64), ["x/floor"] * 5 + ["x/fog"])
    start = entity("info_player_start", origin="9 9 99")
    shaders = {"fog": "surfaceparm fog fogparms ( 1 1 1 ) 99"}
    made = level(shaders, world(*room(texture="x/floor"), fog), start, surfaces=surfaces)
    faces = [face for face in faces_of(made) if face.texture == "x/fog"]
    assert (len(faces), open_edges(faces), made.texture_problems) == (6, [], ())
    assert 0 < min(face.points.min() for face in faces) < 0.2


def test_a_decal_is_offset_from_the_wall_that_it_lies_on(level):
    flush = box((64, 64, -1), (96, 96, 0), ["common/nodraw"] * 5 + ["x/mark"])
    made = level({"mark": "polygonOffset surfaceparm trans"}, world(FLOOR, sheet(0), flush))
    marks = [face for face in faces_of(made) if face.texture == "x/mark"]
    assert area(marks) == pytest.approx(64**2 + 32**2)
    assert np.vstack([face.points for face in marks])[:, 2] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("aim", "expected"), [("0 0 -8", 64**2), ("0 0 16", 32 * 64), ("0 0 40", 0)]
)
def test_a_decal_entity_marks_what_faces_it_up_to_its_target(level, aim, expected):
    step = box((0, -64, 0), (64, 64, 32), "x/floor")
    decal, target = (
        entity("_decal", sheet(64), target="t"),
        entity("info_null", targetname="t", origin=aim),
    )
    marks = [
        f for f in faces_of(level({}, world(FLOOR, step), decal, target)) if f.texture == "x/mark"
    ]
    seen = [face for face in marks if face.points[0, 2] > 32 or face.points[:, 0].max() < 0.1]
    on_top = [face for face in marks if face.points[0, 2] > 32]
    assert area(on_top) == pytest.approx(min(expected, 32 * 64))
    assert area(marks) - area(on_top) == pytest.approx(expected if expected == 64**2 else 0)
    for face in seen:
        assert face.uvs == pytest.approx(face.points[:, :2] / [64, -64] + 0.5)


def test_a_decal_without_a_target_is_reported_and_not_drawn(level):
    made = level({}, world(FLOOR), entity("_decal", sheet(64), target="gone"))
    assert area(faces_of(made), "x/mark") == 0
    assert ["needs an entity to aim at" in problem.message for problem in made.problems] == [True]


def test_the_skys_room_is_enlarged_round_the_level_and_the_sky_opens(level):
    far = [box(low, high, "x/far") for low, high in boxes_round((1000, 0, 0), 32)]
    things = world(*room(texture="skies/blue"), *far), entity("info_player_start", origin="9 9 9")
    made = level({}, *things, entity("_skybox", origin="1000 0 0", _scale=100))
    (sky,) = (n for n in made.nodes if n.name == "_skybox")
    assert isinstance(sky.content, Mesh)
    assert sky.content.box == pytest.approx((-3200,) * 3 + (3200,) * 3)
    assert {f.node.role.to_text() for f in faces_of(made) if f.texture == "skies/blue"} == {
        "mesh tools"
    }

    shared = level({}, *things, entity("_skybox", origin="99 99 99"))
    assert "no sealed room of its own" in shared.problems[0].message
    assert {f.node.role.to_text() for f in faces_of(shared)} == {"mesh"}


def boxes_round(centre, half):
    for axis in np.eye(3):
        for way in (-1, 1):
            size = np.where(axis, 4, half + 8)
            middle = centre + way * axis * (half + 4)
            yield middle - size, middle + size


def pcx(rows):
    header = struct.pack(
        "<BBBB4H53xBH60x", 10, 5, 1, 8, 0, 0, len(rows[0]) - 1, len(rows) - 1, 1, len(rows[0])
    )
    return header + b"".join(bytes([0xC1, value]) for row in rows for value in row)


def packed_tga(rows):
    """Encode a grey, top-down, run-length TGA in which each pixel is one run."""
    header = struct.pack("<2xB9xHHBB", 11, len(rows[0]), len(rows), 8, 0x20)
    return header + b"".join(bytes([128, value * 86]) for row in rows for value in row)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.pcx", pcx),
        ("a.tga", packed_tga),
        ("b.tga", lambda rows: tga((3, 2), [[(86 * n, 0, 0, 255) for n in row] for row in rows])),
    ],
)
def test_an_index_map_chooses_each_faces_layers_and_blends_them(tmp_path, level, name, encode):
    shaders = {"terrain": "q3map_terrain surfaceparm nodraw", "t_0": "", "t_0to2": BLEND, "t_1": ""}
    tiles = [box((x, 0, 0), (x + 64, 64, 8), ["common/caulk"] * 5 + ["x/terrain"]) for x in (0, 64)]
    text = entity("func_group", *tiles, _indexmap=f"maps/{name}", _layers=3, _shader="x/t")
    write(tmp_path, {f"maps/{name}": encode([[0, 0, 2], [0, 0, 2]])})
    made = level(shaders, world(), text)
    mesh = next(node.content for node in made.nodes if node.role.to_text() == "mesh")
    assert [face.texture for face in faces_of(made, lambda n: n.role.to_text() == "mesh")] == [
        "x/t_0",
        "x/t_0to2",
    ]
    assert mesh.alphas[4:] == pytest.approx(mesh.positions[mesh.corner_vertices[4:], 0] / 64)
    assert top_of(made, "x/t_0").uv_at((32, 16, 8)) == pytest.approx((1, 0.5))

    write(tmp_path, {f"maps/{name}": encode([[0, 0, 2], [0, 0, 2]])[:-5]})
    problems = level(shaders, world(), text).texture_problems
    assert sum(each.message.endswith("is cut short") for each in problems) == 1
