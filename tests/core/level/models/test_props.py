import numpy as np
import pytest

from brushwork.core.geometry.rotations import euler
from brushwork.core.level.nodes import ClassBox
from support import models
from support.archives import indices, pak, plain_palette, rgba, tga, wad, write
from support.maps import box, entity, level_of, world
from support.model_fuzzing import DECLS
from support.models import CORNERS, UVS, corners_of, props, textures_of

ROOM = world(box(texture="__TB_empty"))


def shown(folder, files, *entities, **options):
    write(folder, files)
    return level_of(folder, ROOM, *entities, **options)


def warnings(level):
    return [problem.message for problem in (*level.problems, *level.texture_problems)]


def as_set(points):
    return sorted((np.round(points, 3) + 0.0).tolist())


@pytest.mark.parametrize(
    ("game", "model", "keys", "angles", "scale"),
    [
        ("QUAKE3", "a.md3", {"angle": 30, "modelscale": 2}, (0, 30, 0), 2),
        ("QUAKE3", "a.md3", {"angle": -1, "scale": 3, "mangle": "1 2 3"}, (0, -1, 0), 1),
        ("QUAKE3", "a.md3", {"angle": 30, "angles": "0 0 0", "modelscale": 0}, (0, 0, 0), 1),
        ("QUAKE3", "a.md3", {"angles": "10 20 30"}, (10, 20, 30), 1),
        ("QUAKE3", "a.md3", {"modelscale": 2, "modelscale_vec": "1 -2 3"}, (0, 0, 0), (1, -2, 3)),
        ("QUAKE", "a.mdl", {"angles": "10 20 30", "scale": 2}, (-10, 20, 30), 2),
        ("QUAKE", "a.mdl", {"mangle": "10 20 30"}, (-10, 20, 30), 1),
        ("QUAKE", "a.mdl", {"angles": "0 0 0", "angle": 45}, (0, 45, 0), 1),
        ("QUAKE", "a.bsp", {"angles": "10 20 30"}, (10, 20, 30), 1),
        ("QUAKE2", "a.md2", {"angles": "10 20 30"}, (10, 20, -30), 1),
        ("HALF_LIFE", "b.mdl", {"angles": "10 20 30"}, (-10, 20, 30), 1),
        ("DOOM3", "a.lwo", {"angle": 90, "scale": 2}, (0, 90, 0), 1),
    ],
)
def test_a_model_is_placed_as_its_game_does(tmp_path, game, model, keys, angles, scale):
    writers = {"a.mdl": models.mdl, "b.mdl": models.studio}
    data = writers.get(model, getattr(models, model[2:]))()
    thing = entity("misc_model", model=model, origin="100 0 50", **keys)
    (node,) = props(shown(tmp_path, {model: data}, thing, game=game))
    assert as_set(corners_of(node)) == as_set(CORNERS * scale @ euler(*angles).T + (100, 0, 50))


@pytest.mark.parametrize(
    "columns",
    ["0 1 0 -1 0 0 0 0 1", "0 2 0 -3 0 0 0 0 1", "-1 0 0 0 1 0 0 0 1", "1 0 0 0.5 1 0 0.2 0 2"],
    ids=["turned", "scaled", "mirrored", "sheared"],
)
def test_a_doom_3_rotation_may_be_any_matrix(tmp_path, columns):
    thing = entity("func_static", model="a.lwo", rotation=columns)
    level = shown(
        tmp_path, {"a.lwo": models.lwo(), "models/a/skin.tga": tga()}, thing, game="DOOM3"
    )
    wanted = CORNERS @ np.array(columns.split(), float).reshape(3, 3)
    assert (as_set(corners_of(*props(level))), warnings(level)) == (as_set(wanted), [])


def test_copies_share_a_model_unless_their_skin_or_frame_differs(tmp_path):
    keys = [{}, {"angle": 9, "modelscale": 2, "skin": 0}, {"skin": 1}, {"frame": 1}]
    things = [entity("misc_model", model=r"Progs\A.mdl", **each) for each in keys]
    nodes = props(shown(tmp_path, {"id1/pak0.pak": pak({"progs/a.mdl": models.mdl()})}, *things))
    assert [node.content is nodes[0].content for node in nodes] == [True, True, False, False]


@pytest.mark.parametrize(
    "path", ["C:/quake3/baseq3/models/a.md3", "../../models/a.md3", "res://models/a.md3"]
)
def test_a_path_from_the_authors_disk_is_found_by_its_end(tmp_path, path):
    assert props(shown(tmp_path, {"models/a.md3": models.md3()}, entity("prop", model=path)))


def test_a_missing_or_damaged_model_leaves_its_empty_and_one_warning(tmp_path):
    things = [entity("prop", model=name, origin="1 2 3") for name in ("no.md3", "bad.md3") * 3]
    level = shown(tmp_path, {"bad.md3": models.md3()[:200]}, *things)
    assert [(n.role.to_text(), n.content) for n in level.nodes[1:]] == [("empty", None)] * 6
    assert warnings(level) == [
        f"{tmp_path / 'bad.md3'} is cut short or damaged",
        "1 of 2 models not found: no.md3",
    ]


def test_a_damaged_model_is_one_warning_whatever_its_skins(tmp_path):
    things = [entity("prop", model="bad.mdl", skin=skin) for skin in range(3)]
    assert len(warnings(shown(tmp_path, {"bad.mdl": models.mdl()[:99]}, *things))) == 1


@pytest.mark.parametrize("name", ["*3", "smoke.prt", "a_name", "icons/light.png"])
def test_what_is_no_model_file_is_passed_over(tmp_path, name):
    assert warnings(shown(tmp_path, {}, entity("prop", model=name))) == []


@pytest.mark.parametrize(
    ("game", "classname", "keys", "path"),
    [
        ("QUAKE", "item_health", {"spawnflags": 2}, "maps/b_bh100.bsp"),
        ("QUAKE", "item_shells", {}, "maps/b_shell0.bsp"),
        ("QUAKE", "item_key2", {}, "progs/m_g_key.mdl"),
        ("QUAKE", "Monster_Army", {}, "progs/soldier.mdl"),
        ("QUAKE2", "item_health", {}, "models/items/healing/medium/tris.md2"),
        ("QUAKE3", "weapon_railgun", {}, "models/weapons2/railgun/railgun.md3"),
        ("HALF_LIFE", "monster_barney", {}, "models/barney.mdl"),
    ],
)
def test_a_stock_class_finds_its_model(tmp_path, game, classname, keys, path):
    write(tmp_path, {path: models.mdl()})
    level = level_of(tmp_path, world(worldtype=1), entity(classname, **keys), game=game)
    assert [node.content.name for node in props(level)] == [path]


def test_stock_models_are_missed_only_if_the_game_is_there(tmp_path):
    things = entity("monster_army"), entity("monster_dog")
    level = shown(tmp_path, {}, *things)
    assert (warnings(level), level.nodes[1].content) == ([], ClassBox((-16,) * 3 + (16,) * 3))
    level = shown(tmp_path, {"progs/dog.mdl": models.mdl()}, *things)
    assert warnings(level) == ["1 of 2 models not found: progs/soldier.mdl"]


def test_a_torch_keeps_its_light_and_gains_an_empty_that_casts_no_shadow(tmp_path):
    torch = entity("light_torch_small_walltorch", origin="0 0 9", mangle="0 -90 0")
    level = shown(tmp_path, {"progs/flame.mdl": models.mdl()}, torch, entity("light"))
    (flame,) = props(level)
    assert [node.role.to_text() for node in level.nodes] == ["mesh", "model", "light", "light"]
    assert (flame.casts_shadows, as_set(corners_of(flame))) == (
        False,
        as_set(np.add(CORNERS, (0, 0, 9))),
    )


def test_a_quake_3_brush_entity_may_have_a_second_model(tmp_path):
    door = entity("func_door", box(), model2="a.md3", angle=90)
    (node,) = props(shown(tmp_path, {"a.md3": models.md3()}, door, game="QUAKE3"))
    assert as_set(corners_of(node)) == as_set(CORNERS + 32)


def test_no_start_shows_a_model_and_the_cameras_has_no_box(tmp_path):
    fgd = "".join(f'@PointClass model("a.mdl") = info_player_{n} []\n' for n in ("start", "coop"))
    starts = entity("info_player_start"), entity("info_player_coop")
    level = shown(tmp_path, {"a.mdl": models.mdl(), "a.fgd": fgd}, *starts)
    contents = [node.content for node in level.nodes if node.role.to_text() == "empty"]
    assert contents == [None, ClassBox((-16, -16, -24, 16, 16, 32))]


def test_with_models_off_an_entity_is_a_bare_empty(tmp_path):
    things = (
        entity("prop", model="a.mdl", scale=2),
        entity("info_player_coop"),
        entity("monster_dog"),
    )
    level = shown(tmp_path, {"a.mdl": models.mdl()}, *things, models=False)
    assert {(n.content, n.scale) for n in level.nodes if n.role.to_text() == "empty"} == {
        (None, (1, 1, 1))
    }


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({}, ["x/a", "x/b"]),
        ({"_remap": "textures/x/a;textures/y/c"}, ["y/c", "x/b"]),
        ({"_remap": "*;y/all", "_remap2": "x/B.tga;y/c"}, ["y/all", "y/c"]),
        ({"_remap": "x/a;common/caulk"}, ["x/b"]),
        ({"skin": 2}, ["y/second"]),
    ],
)
def test_shaders_are_remapped_and_tool_surfaces_left_out(tmp_path, keys, wanted):
    files = {
        "a.md3": models.md3("textures/x/a.tga", "x/b"),
        "a.md3_2.skin": "other,z\rpart1,y/second\r",
    }
    level = shown(tmp_path, files, entity("misc_model", model="a.md3", **keys), game="QUAKE3")
    assert [texture.name for texture in textures_of(level, *props(level))] == wanted


@pytest.mark.parametrize(
    ("bitmap", "file"),
    [
        (r"C:\game\models\a\skin.tga", "models/a/skin.jpg"),
        ("//base/art/skin", "art/skin.tga"),
        (r"D:\work\skin.bmp", "props/skin.tga"),
    ],
)
def test_an_exporters_path_leads_to_the_image(tmp_path, bitmap, file):
    files = {"props/a.ase": models.ase(bitmap), file: tga((4, 2))}
    level = shown(tmp_path, files, entity("prop", model="props/a.ase"))
    assert (textures_of(level, *props(level))[0].size, warnings(level)) == ((4, 2), [])


def test_a_models_textures_are_in_the_maps_one_warning(tmp_path):
    write(tmp_path, {"a.md3": models.md3("textures/x/wall", "x/other")})
    level = level_of(tmp_path, world(box(texture="X/Wall")), entity("prop", model="a.md3"))
    assert [each.partition(". Looked")[0] for each in warnings(level)] == [
        "2 of 2 textures not found: X/Wall, x/other"
    ]


@pytest.mark.parametrize(
    ("files", "colour"),
    [
        ({"a": models.mdl(), "gfx/palette.lmp": plain_palette((9, 8, 7))}, [9, 8, 7, 255]),
        ({"a": models.md2(), "models/a/skin.pcx": models.pcx((1, 2, 3))}, [1, 2, 3, 255]),
        ({"a": models.spr(2)}, [255, 255, 255, 1]),
        ({"a": models.bsp(has_pixels=False), "level.wad": wad({"crate": indices(15)})}, [235] * 3),
    ],
    ids=["mdl", "md2", "spr", "bsp"],
)
def test_a_skin_has_its_games_colours(tmp_path, files, colour):
    level = shown(tmp_path, files, entity("prop", model="a"))
    assert rgba(textures_of(level, *props(level))[0].image)[0, 0, : len(colour)].tolist() == colour


@pytest.mark.parametrize(("game", "repeats"), [("QUAKE3", 1), ("DOOM3", 2)])
def test_only_doom_3_tiles_an_ase_material(tmp_path, game, repeats):
    files = {"a.ase": models.ase(material="*UVW_U_TILING 2")}
    (node,) = props(shown(tmp_path, files, entity("prop", model="a.ase"), game=game))
    assert node.content.meshes[0].uvs == pytest.approx(UVS * (repeats, 1))


def test_a_shader_may_lay_its_texture_by_the_place_in_the_world(tmp_path):
    shader = "textures/x/a { q3map_tcGen ivector ( 16 0 0 ) ( 0 16 0 ) { map x/a } }"
    things = [entity("misc_model", model="a.md3", origin=f"{x} 0 0") for x in (0, 8)]
    files = {"a.md3": models.md3("x/a"), "scripts/a.shader": shader}
    nodes = props(shown(tmp_path, files, *things, game="QUAKE3"))
    assert [node.content.meshes[0].uvs[0, 0] for node in nodes] == [2 / 16, 10 / 16]


def test_the_two_sides_of_a_leaf_are_kept_apart(tmp_path):
    data = models.md5().replace(b"tri 0 2 1 0", b"tri 0 2 1 0 tri 1 0 1 2 tri 2 0 0 1")
    (node,) = props(shown(tmp_path, {"a": data}, entity("prop", model="a")))
    front, back = np.split(corners_of(node), 2)
    assert np.linalg.norm(front - back[::-1], axis=1) == pytest.approx([0.02] * 3)


def test_doom_3_declarations_give_the_mesh_its_skin_and_its_offset(tmp_path):
    files = {"a.md3": models.md3(), "def/a.def": DECLS, "skins/a.skin": "skin blue { * c }"}
    level = shown(tmp_path, files, entity("thing"), entity("thing", skin="blue"), game="DOOM3")
    assert [textures_of(level, node)[0].name for node in props(level)] == ["b", "c"]
    assert as_set(corners_of(props(level)[0])) == as_set(np.add(CORNERS, (0, 0, 4)))
    assert level.classes["thing"].box == (-8, -8, 0, 8, 8, 16)
