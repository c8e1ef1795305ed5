"""Compiled levels as a source. The right values are those of the map that was compiled."""

import numpy as np
import pytest

from brushwork.core.files.maps import chosen_map, maps_in_archive
from brushwork.core.games.contents import Content
from brushwork.core.identity import Faces, Part
from brushwork.core.level.nodes import Lamp, Mesh
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import compiled, models
from support.archives import GREYS, indices, pak, pk3, plain_palette, rgba, tga, wad, write
from support.compiled import FOLDERS, VERSIONS, compiled_bytes, compiled_files, game_files, install
from support.measures import area, faces_of, open_edges, volume

each_version = pytest.mark.parametrize("name", VERSIONS)


def level_of(folder, name, **options):
    return load_level(install(folder, name), ImportOptions(**options))


def faces_named(level, name):
    return faces_of(level, lambda node: node.name == name)


def span(faces):
    points = np.vstack([face.points for face in faces]).round(2)
    return tuple(points.min(axis=0)), tuple(points.max(axis=0))


def messages(level):
    return [each.message for each in (*level.problems, *level.texture_problems)]


def floor_of(level):
    faces = faces_named(level, "worldspawn")
    return [face for face in faces if face.normal[2] > 0.99 and not face.points[:, 2].any()]


@each_version
def test_entities_get_their_models_keys_and_moves(tmp_path, name):
    level = level_of(tmp_path, name, animate_movers=True)
    nodes = {node.name: node for node in level.nodes}
    assert level.problems == ()
    assert span(faces_named(level, "gate")) == compiled.DOOR
    assert nodes["gate"].entity.get("angle") == "-1"
    # Quake 2 and 3 pad a door by 2 units, and every game leaves a lip. Half-Life's is 0 by default.
    lift = {"baseq2": 122, "baseq3": 122, "valve": 128}.get(FOLDERS[name], 120)
    assert nodes["gate"].travel.offsets[-1].tolist() == pytest.approx([0, 0, lift])
    assert span(faces_named(level, "fan")) == compiled.FAN
    assert nodes["fan"].matrix[:3, 3].tolist() == list(compiled.FAN_PIVOT)
    (trigger,) = [each for each in level.nodes if each.name.startswith("trigger")]
    assert (trigger.role.faces, span(faces_named(level, trigger.name))) == (
        Faces.TOOLS,
        compiled.TRIGGER,
    )
    assert nodes["Player View"].matrix[:2, 3].tolist() == [64, 64]
    assert {
        face.brush for face in faces_named(level, "worldspawn") if "fog" not in face.texture
    } == {-1}


@each_version
def test_faces_look_into_the_room_and_keep_the_maps_texture_alignment(tmp_path, name):
    level = level_of(tmp_path, name)
    (face,) = [each for each in floor_of(level) if each.holds(np.array([104.0, 52.0, 0.0]))]
    # The standard projection gives a floor s = x and t = -y, and the texture is 64 by 32.
    assert face.texture.endswith("wood")
    assert (face.uv_at([104, 52, 0]) % 1).tolist() == pytest.approx([40 / 64, 20 / 32], abs=1e-4)
    sky = [each for each in faces_named(level, "worldspawn") if each.surface_type.sky]
    assert {tuple(each.normal.round(3) + 0) for each in sky} == {(0, 0, -1)}


@pytest.mark.parametrize("name", ["bsp29", "bsp30", "bsp38"])
def test_the_compilers_cuts_are_merged_away_and_the_mesh_is_closed(tmp_path, name):
    level = level_of(tmp_path, name, lighting="LAMPS")
    walls = [each for each in faces_named(level, "worldspawn") if not each.surface_type.liquid]
    back = [each for each in walls if not each.points[:, 0].any()]
    assert [(each.area, len(each.points)) for each in back] == [(512 * 512, 4)]
    assert open_edges(walls) == []
    # The room, less its dividing wall with a doorway, and the wedge.
    wall, wedge = 8 * (512 * 512 - 64 * 128), 80 * 80 * 60 / 2
    assert volume(walls) == pytest.approx(-(512**3 - wall - wedge))


@pytest.mark.parametrize("name", ["bsp29", "bsp2", "bsp46"])
def test_a_wall_is_one_face_with_its_light_too(tmp_path, name):
    back = [
        each
        for each in faces_named(level_of(tmp_path, name), "worldspawn")
        if not each.points[:, 0].any()
    ]
    assert [each.area for each in back] == [512 * 512]


@each_version
def test_a_liquid_has_one_face_which_looks_at_the_air(tmp_path, name):
    faces = faces_named(level_of(tmp_path, name), "worldspawn")
    tops = [each for each in faces if each.surface_type.liquid and (each.points[:, 2] == 24).all()]
    assert (area(tops), {each.normal[2] for each in tops}) == (128 * 96, {1})


def test_a_patch_is_curved_smooth_and_faces_as_in_the_map(tmp_path):
    faces = [
        each
        for each in faces_named(level_of(tmp_path, "bsp46"), "worldspawn")
        if 199 < each.points[:, 2].min() < 230 > each.points[:, 2].max()
    ]
    # The middle of a quadratic curve is halfway to its middle control point.
    low, high = span(faces)
    assert (low, high[:2]) == ((340, 200, 200), (460, 300))
    assert high[2] == pytest.approx(220, abs=0.5)
    assert min(each.normal[2] for each in faces) > 0.4
    assert (
        np.ptp([each.normals[:, 0] for each in faces if len(each.points) == 4], axis=1).min() > 0.01
    )


def test_a_sky_room_shows_in_place_of_the_levels_own_sky(tmp_path):
    faces = faces_named(level_of(tmp_path, "sky_room"), "worldspawn")
    # The room is 128 units wide, and is enlarged 64 times about its middle.
    assert {np.abs(each.points).max() for each in faces if each.surface_type.sky} == {64 * 64}


def test_a_fog_is_its_whole_brush(tmp_path):
    fog = [each for each in faces_of(level_of(tmp_path, "bsp46")) if each.texture == "t/fog"]
    assert open_edges(fog) == []
    assert np.ravel(span(fog)) == pytest.approx(np.ravel(compiled.FOG), abs=0.3)


@each_version
def test_convex_collision_fills_the_walls_and_nothing_else(tmp_path, name):
    level = level_of(tmp_path, name, collision="CONVEX")
    hulls = [
        (n.collision, faces_of(level, lambda e, n=n: e is n))
        for n in level.nodes
        if n.role.part is Part.BRUSH
    ]

    def at(*point):
        return {
            (kind.content, kind.texture)
            for kind, faces in hulls
            if all(f.normal @ (point - f.points[0]) < 0 for f in faces)
        }

    def contents_at(*point):
        return {content for content, _ in at(*point)}

    ((content, texture),) = at(100, 100, -3)
    assert (content, texture.rpartition("/")[2]) == (Content.SOLID, "wood")
    for point in ((256, 100, 300), (370, 100, 40), (256, 220, 60), (150, 96, 404)):
        assert contents_at(*point) == {Content.SOLID}, point
    assert (
        contents_at(100, 100, 3) == contents_at(310, 100, 40) == contents_at(500, 500, 30) == set()
    )
    assert contents_at(100, 100, 516) == {Content.SKY}
    assert contents_at(100, 400, 10) == {Content.WATER}
    assert contents_at(300, 200, 10) == {Content.TRIGGER}
    # Without its brushes, Quake's kind of level has clip only in the hulls for the player's box.
    assert contents_at(450, 20, 50) == ({Content.CLIP} if level.counts.brushes else set())


def test_mesh_collision_has_the_rooms_skin_and_the_patch(tmp_path):
    faces = faces_named(level_of(tmp_path, "bsp46", collision="MESH"), "worldspawn collision")
    assert any(each.holds(np.array([100.0, 100.0, 0.0])) for each in faces)
    assert any(each.points[:, 2].min() > 205 and each.points[:, 2].max() < 221 for each in faces)


def test_lamps_come_from_the_light_entities_that_remain(tmp_path):
    level = level_of(tmp_path, "bsp29", lighting="LAMPS")
    lamps = [n for n in level.nodes if isinstance(n.content, Lamp) and n.role.part is Part.LIGHT]
    places = {tuple(each.matrix[:3, 3]) for each in lamps}
    assert (places, level.light_map) == ({compiled.LAMP, compiled.BLINKER, compiled.SWITCHED}, None)


@pytest.mark.parametrize(
    ("name", "tint"), [("bsp29", (102, 51, 25)), ("bsp2", None), ("bsp46", None), ("raven", None)]
)
def test_models_take_the_light_of_the_floor_or_the_grid(tmp_path, name, tint):
    write(tmp_path / FOLDERS[name], {"a.md3": models.md3()})
    tints = {n.name: np.array(n.tint) * 255 for n in level_of(tmp_path, name).nodes if n.tint}
    red, green, blue = tints["bright"]
    assert red > 1.4 * green > 1.8 * blue
    assert tints["dark"].max() < red / 2
    if tint:
        # ericw-tools gives half of 300 less the distance, which is 96 to the floor.
        assert tints["bright"] == pytest.approx(tint, abs=1.5)
    elif name == "bsp2":
        # The grid's point is in the air, 72 from the light. The floor under it has 102.
        assert 104 < red < 122


def test_embedded_textures_take_the_games_palette_and_beat_its_wads(tmp_path):
    path = install(tmp_path, "bsp29")
    write(path.parents[1], {"gfx/palette.lmp": GREYS, "t.wad": wad({"stone": indices(200)})})
    write(path.parents[1], {"textures/bsp29/wood.tga": tga((256, 128))})
    textures = {e.texture.name: e.texture for e in load_level(path, ImportOptions()).surface_types}
    assert rgba(textures["stone"].image)[0, 0].tolist() == [7, 7, 7, 255]
    assert (textures["wood"].image.size, textures["wood"].size) == ((256, 128), (64, 32))


def test_half_lifes_textures_come_from_the_level_or_else_from_its_wads(tmp_path):
    colours = {}
    for name in ("bsp30", "wad30"):
        path = install(tmp_path, name)
        pixels = {"stone": indices(0, (64, 32))}
        write(
            path.parents[1], {"t.wad": wad(pixels, palette=plain_palette((9, 8, 250)), version=3)}
        )
        types = load_level(path, ImportOptions()).surface_types
        colours[name] = next(
            rgba(e.texture.image)[0, 0, :3].tolist() for e in types if e.texture.name == "stone"
        )
    assert colours == {"bsp30": [7, 7, 7], "wad30": [9, 8, 250]}


def test_quake_3s_flags_serve_where_the_shaders_are_missing(tmp_path):
    write(tmp_path, compiled_files("bsp46"))
    types = {
        e.texture.name: e
        for e in load_level(tmp_path / "maps/bsp46.bsp", ImportOptions()).surface_types
    }
    assert (types["t/sky"].sky, types["t/water"].liquid, types["t/clip"].tool) == (True, True, True)


ENT = (
    '{"classname" "worldspawn"}\n'
    '{"classname" "func_wall" "model" "*1" "origin" "0 0 100" "targetname" "%s"}\n'
)


def test_an_ent_file_replaces_the_entities_even_of_a_level_in_an_archive(tmp_path):
    write(
        tmp_path / "id1",
        {
            "pak0.pak": pak(compiled_files("bsp29")),
            "maps/bsp29.ent": ENT % "a" + ENT.split("\n")[1] % "b",
        },
    )
    level = load_level(tmp_path / "id1/pak0.pak/maps/bsp29.bsp", ImportOptions())
    assert [each.name for each in level.nodes if isinstance(each.content, Mesh)] == [
        "worldspawn",
        "a",
        "b",
    ]
    assert span(faces_named(level, "b")) == ((252, 192, 100), (260, 256, 228))
    assert np.ptp(level.light_map.values, axis=2).max() > 50, "the .lit in the archive gives colour"


def test_a_mods_level_ignores_the_files_of_its_namesake_in_the_base_game(tmp_path):
    write(
        tmp_path, {"id1/maps/bsp29.ent": ENT % "a", "mod/maps/bsp29.bsp": compiled_bytes("bsp29")}
    )
    assert load_level(tmp_path / "mod/maps/bsp29.bsp", ImportOptions()).counts.entities == 10


def test_a_lit_file_from_another_compile_is_ignored_and_reported(tmp_path):
    path = install(tmp_path, "bsp29")
    path.with_suffix(".lit").write_bytes(compiled_files("recompiled")["maps/recompiled.lit"])
    level = load_level(path, ImportOptions(models=False))
    assert np.ptp(level.light_map.values, axis=2).max() == 0
    assert ["from another compile" in each for each in messages(level)] == [True]


def test_a_model_that_the_level_lacks_is_reported_with_its_entity(tmp_path):
    path = install(tmp_path, "bsp29")
    path.with_suffix(".ent").write_text((ENT % "a").replace("*1", "*9"))
    (problem,) = load_level(path, ImportOptions()).problems
    assert (problem.line, problem.message) == (2, '"model" is "*9", which the level does not have')


def test_a_misc_model_that_is_left_among_the_entities_is_not_shown_twice(tmp_path):
    path = install(tmp_path, "bsp46")
    prop = '{"classname" "%s" "model" "a.md3" "origin" "9 9 9"}'
    write(
        path.parents[1],
        {
            "a.md3": models.md3(),
            "maps/bsp46.ent": '{"classname" "worldspawn"}' + prop % "misc_model" + prop % "item",
        },
    )
    assert [n.entity.classname for n in load_level(path, ImportOptions()).nodes if n.tint] == [
        "item"
    ]


def test_a_later_archive_of_the_game_patches_the_levels_textures(tmp_path):
    files = game_files("baseq3") | compiled_files("bsp46")
    write(
        tmp_path / "baseq3",
        {"pak0.pk3": pk3(files), "pak1.pk3": pk3({"textures/t/stone.tga": tga((8, 4))})},
    )
    level = load_level(tmp_path / "baseq3/pak0.pk3", ImportOptions())
    assert {e.texture.image.size for e in level.surface_types if e.texture.name == "t/stone"} == {
        (8, 4)
    }


def test_an_archive_lists_its_levels_and_still_stands_for_its_only_map(tmp_path):
    path = tmp_path / "a.pak"
    path.write_bytes(pak(dict.fromkeys(["maps/e1m1.bsp", "maps/b_bh25.bsp", "maps/e1m1.map"], b"")))
    assert [each.name for each in maps_in_archive(path)] == ["e1m1.bsp", "e1m1.map"]
    assert chosen_map(path).name == "e1m1.map"
