"""Which objects entities become: their places, pivots, collections, tool faces and paths."""

import numpy as np
import pytest

from brushwork.core.level.nodes import Curve, Mesh
from support.maps import box, brush, entity, layer, level_of, world
from support.measures import area, faces_of


@pytest.fixture
def nodes(tmp_path):
    def by_name(*entities, **options):
        return {node.name: node for node in level_of(tmp_path, *entities, **options).nodes}

    return by_name


def place_of(node):
    names, group = [], node.group
    while group:
        names, group = [group.name, *names], group.parent
    return "/".join(names)


@pytest.mark.parametrize(
    ("classname", "keys", "game", "forward"),
    [
        ("item_shells", {}, "QUAKE", (1, 0, 0)),
        ("item_shells", {"angle": 90}, "QUAKE", (0, 1, 0)),
        ("item_shells", {"angle": -1}, "QUAKE", (0, 0, 1)),
        ("item_shells", {"angle": -2, "angles": "0 0 0"}, "QUAKE", (0, 0, -1)),
        ("item_shells", {"angles": "90 0 0"}, "QUAKE", (0, 0, 1)),
        ("item_shells", {"angles": "90 0 0"}, "QUAKE2", (0, 0, -1)),
        ("info_null", {"mangle": "0 180 0"}, "QUAKE", (-1, 0, 0)),
        ("item_shells", {"rotation": "0 2 0 -2 0 0 0 0 2", "angle": 180}, "DOOM3", (0, 1, 0)),
    ],
)
def test_a_point_entity_is_an_oriented_empty(nodes, classname, keys, game, forward):
    node = nodes(world(), entity(classname, origin="1 2 3", **keys), game=game)[classname]
    assert node.role.to_text() == "empty"
    assert node.matrix[:3, 0] == pytest.approx(forward, abs=1e-9)
    assert tuple(node.matrix[:3, 3]) == (1, 2, 3)


@pytest.mark.parametrize(
    ("origin", "place"), [("1,5 2 3", (1, 2, 3)), ("7 8", (7, 8, 0)), ("nan 1e99 x", (0, 0, 0))]
)
def test_a_malformed_origin_is_reported_and_its_entity_kept(tmp_path, origin, place):
    level = level_of(tmp_path, entity("info_null", origin=origin), world(box()))
    assert [(p.line, origin in p.message) for p in level.problems] == [(1, True)]
    assert tuple(level.nodes[-1].matrix[:3, 3]) == place


@pytest.mark.parametrize(
    ("door", "pivot"),
    [
        (entity("door", box(), angle=90), (32, 32, 32)),
        (entity("door", box(), origin="0 0 0"), (32, 32, 32)),
        (entity("door", box(), origin="8 4 2"), (8, 4, 2)),
        (entity("door", box(), box((0, 0, 0), (8, 8, 8), "ORIGIN"), origin="1 1 1"), (4, 4, 4)),
        (entity("rotate_object", box(), targetname="door", target="hinge"), (5, 6, 7)),
    ],
)
def test_a_brush_entity_pivots_where_it_should_and_does_not_move(nodes, door, pivot):
    node = nodes(world(), door, entity("info_rotate", targetname="hinge", origin="5 6 7"))["door"]
    assert tuple(node.matrix[:3, 3]) == pivot
    assert {*(node.content.positions + pivot).ravel()} == {0, 64}


@pytest.mark.parametrize(("split", "meshes"), [("ENTITY", 4), ("WORLD", 2), ("BRUSH", 5)])
def test_split(tmp_path, split, meshes):
    a, b, c, d, e = (box((x, 0, 0), (x + 64, 64, 64)) for x in range(0, 500, 100))
    entities = world(a, b), entity("func_group", c), entity("func_detail", d), entity("door", e)
    level = level_of(tmp_path, *entities, split=split)
    assert [type(node.content) for node in level.nodes] == [Mesh] * meshes
    assert all(face.points[:, 0].min() // 100 == face.brush for face in faces_of(level))


@pytest.mark.parametrize(
    ("game", "texture", "flags"),
    [
        *[("QUAKE", name, "") for name in ("clip", "SKIP", "hint", "*waterskip")],
        *[("HALF_LIFE", name, "") for name in ("AAATRIGGER", "NULL", "ORIGIN")],
        *[("QUAKE2", "e1u1/wall", flags) for flags in ("0 128 0", "0 256 0", "65536 0 0")],
        ("QUAKE2", "e1u1/clip", "0 0 0"),
        *[("QUAKE3", f"common/{name}", "0 0 0") for name in ("caulk", "nodraw", "weapclip")],
        *[("DOOM3", f"textures/{name}", "") for name in ("common/player_clip", "editor/visportal")],
    ],
)
def test_tool_faces_are_told_face_by_face(tmp_path, game, texture, flags):
    *others, last, end = box().splitlines(keepends=True)
    last = last.replace("stone 0 0 0 1 1", f"{texture} 0 0 0 1 1 {flags}")
    text = world("".join([*others, last, end]))

    def faces(tool_faces):
        level = level_of(tmp_path, text, game=game, tool_faces=tool_faces)
        return sorted((place_of(face.node), face.texture) for face in faces_of(level))

    assert faces("SKIP") == [("", "stone")] * 5
    assert faces("HIDE") == [*faces("SKIP"), ("Tool Faces", texture)]
    assert faces("KEEP") == sorted([*faces("SKIP"), ("", texture)])


def test_names_that_only_resemble_tools_are_drawn(tmp_path):
    names = ["clipper", "skipping", "origin2", "hinterland", "triggered", "base/clipboard"]
    faces = faces_of(level_of(tmp_path, world(box(texture=names)), tool_faces="SKIP"))
    assert len(faces) == 6


def test_a_quake2_sky_is_drawn_despite_its_nodraw_flag_and_its_back_lets_the_sun_in(tmp_path):
    text = box(texture="e1u1/wall").replace("wall 0 0 0 1 1", "sky1 0 0 0 1 1 0 133 100", 1)
    faces = faces_of(level_of(tmp_path, world(text), tool_faces="SKIP"))
    assert [face.surface_type.sky for face in faces] == [True, False, False, True, False, False]
    assert faces[3].texture == "e1u1/wall"


def test_a_trigger_is_hidden_whatever_its_texture_and_keeps_its_keys_when_skipped(nodes):
    entities = world(box()), entity("trigger_once", box(), target="t1")
    assert place_of(nodes(*entities)["trigger_once tools"]) == "Tool Faces"
    skipped = nodes(*entities, tool_faces="SKIP")["trigger_once"]
    assert (skipped.content, skipped.entity.get("target")) == (None, "t1")


def test_layers_and_groups_nest_whatever_their_order(nodes):
    found = nodes(
        world(box()),
        entity("light", targetname="lamp", _tb_group=2),
        entity("func_group", box(), _tb_type="_tb_group", _tb_name="Desk", _tb_id=2, _tb_layer=1),
        layer(1, box(), name="Upstairs", _tb_layer_hidden=1),
        entity("monster_dog", _tb_layer=1),
        entity("weapon_nailgun"),
    )
    assert {name: place_of(node) for name, node in found.items()} == {
        "worldspawn": "",
        "lamp": "Upstairs/Desk",
        "Desk": "Upstairs/Desk",
        "Upstairs": "Upstairs",
        "monster_dog": "Upstairs/Monsters (Upstairs)",
        "weapon_nailgun": "Items",
    }
    assert found["Upstairs"].group.hidden


@pytest.mark.parametrize("surfaces", ["BRUSHES", "UNION"])
@pytest.mark.parametrize(("angle", "is_shared"), [(45, True), (20, False)])
def test_phong_smooths_across_brushes_up_to_its_angle(tmp_path, surfaces, angle, is_shared):
    def wedge(y):
        walls = [((0, -y, 0), (0, 0, 0)), ((4, y, 0), (64, 0, 0)), ((-1, 0, 0), (0, 0, 0))]
        return brush([*walls, ((0, 0, 1), (0, 0, 64)), ((0, 0, -1), (0, 0, 0))])

    pillar = entity("func_detail", wedge(1), wedge(-1), _phong=1, _phong_angle=angle)
    faces = faces_of(level_of(tmp_path, world(), pillar, surfaces=surfaces))
    walls = [face for face in faces if face.normal[0] > 0.9]
    assert area(walls) == pytest.approx(2 * 64 * np.hypot(64, 256))
    for wall in walls:
        at_seam = wall.normals[wall.points[:, 0] == 64]
        assert np.allclose(at_seam, [(1, 0, 0) if is_shared else wall.normal] * 2)


def routes(found):
    """List each curve's splines, as the X of their points and whether they are closed."""
    return [
        sorted(
            ((s.points[:, 0] + node.matrix[0, 3]).tolist(), s.closed) for s in node.content.splines
        )
        for node in found.values()
        if isinstance(node.content, Curve)
    ]


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ({3: 9, 1: 2, 2: 3}, [[([1, 2, 3], False)]]),
        ({1: 2, 2: 3, 3: 1}, [[([1, 2, 3], True)]]),
        ({1: 2, 2: 3, 3: 4, 4: 2}, [[([1, 2, 3, 4, 2], False)]]),
        ({1: 3, 2: 3, 3: 4, 4: ""}, [[([1, 3, 4], False), ([2, 3], False)]]),
        ({1: 2, 2: "", 3: 4, 4: ""}, [[([1, 2], False)], [([3, 4], False)]]),
        ({1: 1, 2: ""}, []),
    ],
    ids=["dangling", "loop", "into itself", "merging", "two", "lone"],
)
def test_path_corners_become_curves(nodes, links, expected):
    stops = [
        entity("path_corner", targetname=name, target=target, origin=f"{name} 0 0")
        for name, target in links.items()
    ]
    assert routes(nodes(world(), *stops)) == expected


def test_a_track_branches_at_its_altpath(nodes):
    stops = [
        entity("path_track", targetname=1, target=2, altpath=3, origin="1 0 0"),
        *(entity("path_track", targetname=name, origin=f"{name} 0 0") for name in (2, 3)),
    ]
    assert routes(nodes(world(), *stops)) == [[([1, 2], False), ([1, 3], False)]]


@pytest.mark.parametrize(
    ("key", "middle"), [("curve_CatmullRomSpline", (60, 0, 0)), ("curve_Nurbs", (50, 10, 0))]
)
def test_doom3_splines_become_bezier_curves(nodes, key, middle):
    mover = entity("func_splinemover", name="ride", **{key: "3 (0 0 0 60 0 0 60 60 0)"})
    (spline,) = nodes("Version 2\n", world(), mover)["ride path"].content.splines
    assert np.allclose(spline.points, [(0, 0, 0), middle, (60, 60, 0)])
    assert np.allclose(spline.handles[1] - middle, [(-10, -10, 0), (10, 10, 0)])
