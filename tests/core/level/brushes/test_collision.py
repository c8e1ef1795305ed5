"""What stops the player, and what is a volume."""

import numpy as np
import pytest

from support import models
from support.archives import write
from support.maps import box, brush, entity, layer, level_of, patch, world
from support.measures import area, faces_of, open_edges, volume

SHADERS = b"""
textures/a/beam { surfaceparm nonsolid { map a.tga } }
textures/a/glass { surfaceparm trans { map a.tga blendfunc add } }
textures/a/pool { surfaceparm nonsolid surfaceparm water { map a.tga } }
textures/a/fog { surfaceparm fog fogparms ( 1 1 1 ) 100 }
textures/a/leaf { q3map_clipModel surfaceparm nonsolid { map a.tga } }
textures/a/hull { q3map_clipModel surfaceparm nodraw }
textures/a/bots { surfaceparm nodraw surfaceparm botclip }
textures/a/players { surfaceparm nodraw surfaceparm nonsolid surfaceparm playerclip }
"""
FLAT = [[(x, y, 100) for y in (0, 32, 64)] for x in (0, 32, 64)]


def shapes(folder, *entities, collision="CONVEX", **options):
    write(folder, {"scripts/a.shader": SHADERS})
    level = level_of(folder, *entities, collision=collision, **options)
    return level, [node for node in level.nodes if node.collision]


def kinds(*arguments, **options):
    return [node.collision.content.name for node in shapes(*arguments, **options)[1]]


@pytest.mark.parametrize(
    ("game", "texture", "kind"),
    [
        *[("QUAKE", "stone", "SOLID"), ("QUAKE", "{fence", "SOLID"), ("QUAKE", "sky1", "SKY")],
        *[("QUAKE", "clip", "CLIP"), ("QUAKE", "skip", None), ("QUAKE", "hint", None)],
        *[("QUAKE", "*water", "WATER"), ("QUAKE", "*lava1", "LAVA"), ("QUAKE", "origin", None)],
        ("QUAKE", ["skip"] * 5 + ["stone"], "SOLID"),
        *[
            ("HALF_LIFE", "NULL", "SOLID"),
            ("HALF_LIFE", "SKIP", None),
            ("HALF_LIFE", "!a", "WATER"),
        ],
        *[("QUAKE2", "e1u1/clip", "CLIP"), ("QUAKE2", "e1u1/clip_mon", None)],
        *[("QUAKE3", "common/caulk", "SOLID"), ("QUAKE3", "common/clip", "CLIP")],
        *[("QUAKE3", "common/nodraw", None), ("QUAKE3", "common/botclip", None)],
        *[("QUAKE3", "common/nodrop", None), ("QUAKE3", "common/hint", None)],
        *[("QUAKE3", "a/beam", None), ("QUAKE3", "a/glass", "SOLID"), ("QUAKE3", "a/fog", None)],
        *[("QUAKE3", "a/bots", None), ("QUAKE3", "a/players", "CLIP")],
        ("QUAKE3", ["common/nodraw"] * 5 + ["a/pool"], "WATER"),
        ("QUAKE3", ["common/caulk"] * 5 + ["a/beam"], None),
        *[("GENERIC", "tools/clip", "CLIP"), ("GENERIC", "tools/skip", None)],
    ],
)
def test_a_brush_collides_by_its_textures(tmp_path, game, texture, kind):
    assert kinds(tmp_path, world(box(texture=texture)), game=game) == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("contents", "kind"),
    [(0x10000, "CLIP"), (0x20000, None), (0x30000, "CLIP"), (0x40, None), (2, "SOLID")],
)
def test_a_brush_collides_by_its_flags(tmp_path, contents, kind):
    flagged = world(box(texture="a/wall", rest=f"0 0 0 1 1 {contents} 0 0"))
    assert kinds(tmp_path, flagged, game="QUAKE2") == [kind] * bool(kind)


@pytest.mark.parametrize(
    ("game", "classname", "keys", "kind"),
    [
        ("QUAKE", "func_wall", {}, "SOLID"),
        ("QUAKE", "func_illusionary", {}, None),
        ("QUAKE", "func_detail_illusionary", {}, None),
        ("QUAKE", "func_detail_fence", {}, "SOLID"),
        ("QUAKE", "trigger_once", {}, "TRIGGER"),
        ("HALF_LIFE", "func_water", {"skin": -5}, "LAVA"),
        ("HALF_LIFE", "func_door", {"spawnflags": 8}, None),
        ("HALF_LIFE", "func_wall", {"rendermode": 2, "renderamt": 0}, "SOLID"),
        ("HALF_LIFE", "func_ladder", {}, "TRIGGER"),
        ("DOOM3", "func_static", {"solid": 0}, None),
    ],
)
def test_an_entity_collides_by_its_class(tmp_path, game, classname, keys, kind):
    for collision in ("CONVEX", "MESH"):
        text = world(), entity(classname, box(), **keys)
        assert kinds(tmp_path, *text, game=game, collision=collision) == [kind] * bool(kind)


def test_an_omitted_layer_has_none(tmp_path):
    assert kinds(tmp_path, world(), layer(1, box(), _tb_layer_omit_from_export=1)) == []


@pytest.mark.parametrize(
    "options", [{"surfaces": "PLAYABLE"}, {"tool_faces": "SKIP", "split": "WORLD"}]
)
def test_a_hull_is_its_whole_brush_with_the_texture_on_top(tmp_path, options):
    planes = [(-axis, (0, 0, 0)) for axis in np.eye(3)] + [((1, 1, 1), (60, 0, 0))]
    brushes = box(texture=["stone"] * 5 + ["grass"]), brush(planes, ["moss"] + ["skip"] * 3)
    level, nodes = shapes(tmp_path, world(*brushes), **options)
    assert [node.collision.texture for node in nodes] == ["grass", "moss"]
    hulls = [faces_of(level, lambda each, node=node: each is node) for node in nodes]
    assert list(map(volume, hulls)) == pytest.approx([64**3, 60**3 / 6])
    assert all(node.is_omitted for node in nodes)


def test_a_mesh_is_the_closed_skin_of_solid_and_clip_together(tmp_path):
    clip, pool = box((32, 0, 0), (96, 64, 64), "clip"), box((0, 0, 64), (64, 64, 80), "*water")
    detail = entity("func_detail", box((-32, 0, 0), (0, 64, 32), "wood"))
    level, (body, _) = shapes(tmp_path, world(box(), clip, pool), detail, collision="MESH")
    faces = faces_of(level, lambda node: node is body)
    assert (volume(faces), open_edges(faces)) == (pytest.approx(96 * 64 * 64 + 32 * 64 * 32), [])
    assert area(faces, "clip") == pytest.approx(64 * 64 + 4 * 32 * 64)


@pytest.mark.parametrize("collision", ["CONVEX", "MESH"])
def test_a_patch_collides_unless_its_shader_says_not(tmp_path, collision):
    text = world(patch(FLAT, "a/rock"), patch(FLAT, "a/beam"))
    level, _ = shapes(tmp_path, text, game="QUAKE3", collision=collision)
    faces = faces_of(level, lambda node: node.collision)
    assert (area(faces), area(faces, "a/rock")) == pytest.approx((64 * 64, 64 * 64))


def test_only_a_solid_model_collides(tmp_path):
    write(tmp_path, {"a.md3": models.md3("a/rock")})
    placed = {"model": "a.md3", "origin": "100 0 0", "angle": 90, "modelscale": 2}
    text = world(), entity("misc_model", **placed), entity("misc_model", spawnflags=2, **placed)
    level, (node,) = shapes(tmp_path, *text, game="QUAKE3")
    points = np.vstack([face.points for face in faces_of(level, lambda each: each is node)])
    assert points == pytest.approx(np.reshape(models.corners_of(models.props(level)[0]), (-1, 3)))


@pytest.mark.parametrize(("shader", "is_drawn"), [("a/leaf", True), ("a/hull", False)])
def test_a_shader_makes_its_own_triangles_of_a_model_collide(tmp_path, shader, is_drawn):
    write(tmp_path, {"a.md3": models.md3("textures/a/rock", f"textures/{shader}")})
    text = world(), entity("misc_model", model="a.md3"), entity("misc_gamemodel", model="a.md3")
    level, (node,) = shapes(tmp_path, *text, game="QUAKE3")
    faces = faces_of(level, lambda each: each is node)
    assert (node.entity.classname, len(faces)) == ("misc_model", 1)
    assert faces[0].texture.endswith(shader)
    assert len(models.textures_of(level, models.props(level)[0])) == 1 + is_drawn
