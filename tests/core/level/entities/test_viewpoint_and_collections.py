"""The camera's entity, each class's collection, layer states and the keys that mark textures."""

import numpy as np
import pytest

from brushwork.core.games.entities import EntityRules, game_entities
from brushwork.core.games.movers import CORNER_GRAPH
from brushwork.core.level.entities.camera import camera_node, viewpoint
from brushwork.core.level.entities.layers import find_layers
from brushwork.core.level.entities.outliner import collection_for
from brushwork.core.level.entities.paths import spline_nodes
from brushwork.core.level.entities.texture_keys import texture_settings
from brushwork.core.materials.textures import Texture
from support.maps import box, entity, group, layer, level_of, parsed, world


def read(*texts):
    return game_entities(parsed(world() + "".join(texts)).entities, EntityRules(), set())


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ("info_player_deathmatch", "info_player_start"),
        ("info_intermission", "info_player_deathmatch"),
        ("info_player_intermission", "info_intermission"),
        ("info_player_coop", "info_player_intermission"),
        *[("player", n) for n in ("team_ctf_redspawn", "team_ctf_bluespawn", "a_player_spawn")],
        *[("spawn", n) for n in ("player_human", "actor_player", "char_player", "playerstart")],
        *[(f"player_{n}", "spawn_point") for n in ("trigger", "clip", "strip", "kill", "block")],
        ("audio_player", "info_start_position"),
    ],
)
def test_the_camera_takes_the_best_kind_of_spawn(worse, better):
    found = viewpoint(read(entity(worse, origin="1 2 3"), entity(better, origin="1 2 3")))
    assert found.classname == better


def test_a_named_start_comes_last_and_a_custom_one_needs_an_origin():
    starts = read(entity("info_player_start", targetname="a"), entity("info_player_start"))
    assert viewpoint(starts) is starts[2]
    assert viewpoint(read(entity("player"))) is None


@pytest.mark.parametrize(
    ("name", "z", "forward"),
    [("info_player_start", 25, (1, 0, 0)), ("info_intermission", 3, (0, 0.6, 0.8))],
)
def test_a_spawn_is_raised_and_an_intermission_faces_its_target(name, z, forward):
    target = entity("info_null", targetname="t", origin="1 5 7")
    matrix = camera_node(read(entity(name, origin="1 2 3", target="t"), target), 22).matrix
    assert [*matrix[:3, 3], *matrix[:3, 0]] == pytest.approx([1, 2, z, *forward])


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("Lights", "light light_spot worldspawn"),
        ("Player Starts", "info_intermission info_teleport_destination team_ctf_redplayer"),
        ("Monsters", "monster_dog msmonster_orc npc_a atdm:ai_guard"),
        ("Items", "item_a weapon_a ammo_a holdable_a key_a"),
        ("Paths", "path_corner func_splinemover"),
        ("Sounds", "ambient_drip speaker target_speaker"),
        ("Logic", "trigger_relay target_delay logic_a game_text multi_manager"),
        ("Models", "misc_model misc_external_map func_static env_model"),
        ("Other Entities", "info_null misc_model2"),
    ],
)
def test_a_point_class_goes_in_the_collection_of_its_kind(name, classes):
    assert {collection_for(each, None, has_faces=False).name for each in classes.split()} == {name}


def test_a_group_takes_its_layers_state_and_is_cut_with_that_layer():
    texts = [
        world(),
        layer(1, _tb_layer_hidden=1),
        group(2, _tb_layer=1, name=""),
        layer(3, _tb_layer_omit_from_export=1),
        entity("func_door", _tb_layer=3),
        layer(4, _tb_layer_locked=1),
    ]
    records = parsed("".join(texts)).entities
    found = find_layers(records, records[0], {"worldspawn", "func_group"})
    assert found.bodies.tolist() == [0, 1, 1, 3, 4, 0]
    assert found.is_hidden[[0, 1, 2, 5]].tolist() == [False, True, True, False]
    assert np.flatnonzero(found.is_omitted).tolist() == [3, 4]
    assert found.groups[2].name == "Group"


@pytest.mark.parametrize(
    ("name", "opacity"), [("*LAVA1", 0.2), ("*slime", 0.3), ("*teleport", 1), ("!pool", 0.6)]
)
def test_each_liquid_takes_its_own_opacity_key(name, opacity):
    keys = world(_lavaalpha=0.2, lavaalpha=0.9, slimealpha=0.3, telealpha=4, wateralpha=0.6)
    apply = texture_settings(read(keys), [], {})
    assert apply(Texture(name)).liquid_opacity == opacity
    assert not apply(Texture("lava")).liquid_opacity


@pytest.mark.parametrize(
    ("pattern", "is_tool"),
    [("Wall1", True), ("wall?", True), ("textures/b*", True), ("all1", False), ("wall", False)],
)
def test_a_tool_pattern_matches_whole_parts_of_the_path(pattern, is_tool):
    assert texture_settings([], [pattern], {})(Texture("base/WALL1")).is_tool == is_tool


@pytest.mark.parametrize(
    ("text", "light"),
    [
        ("", 7),
        (entity("info_texlights", LAMP=40), 40),
        (entity("light_surface", _tex="LAMP", _light=50), 50),
        (entity("light", _surface="LAMP", light=60), 60),
        (entity("light", _surface="lamp"), 300),
        (entity("light", _surface="lamp", light=-5), 0),
        (entity("info_null", _surface="lamp", light=60), 7),
    ],
)
def test_an_entity_overrides_a_textures_listed_light(text, light):
    assert texture_settings(read(text), [], {"lamp": [7.0]})(Texture("Lamp")).light == light


def test_a_corner_links_once_to_the_first_of_a_name_and_to_its_altpath_last():
    first = entity("path_corner", altpath="a", target2="b", target="c", target3="c")
    others = [entity("path_corner", targetname=name) for name in "abca"]
    corners = read(first, *others)[1:]
    assert [link.end for link in CORNER_GRAPH.links_from(corners[0])] == [*corners[3:0:-1]]


def test_a_spline_needs_two_points_and_the_right_count():
    values = "1 ( 1 2 3 )", "3 ( 1 2 3 7 2 3 )", "2 ( 1 2 3 7 2 3 )"
    (node,) = spline_nodes(read(*(entity("mover", curve_nurbs=each) for each in values)))
    assert node.matrix[:3, 3].tolist() == [1, 2, 3]
    assert node.content.splines[0].handles[..., 0].tolist() == [[-2, 2], [4, 8]]


@pytest.mark.parametrize(("count", "name"), [(15, "G0"), (16, "Small Groups")])
def test_sixteen_small_groups_share_a_collection(tmp_path, count, name):
    groups = [group(n + 1, name=f"G{n}") + entity("a", _tb_group=n + 1) for n in range(count)]
    nodes = level_of(tmp_path, world(box()), *groups, outliner="COMPACT").nodes
    assert next(node for node in nodes if node.name == "a").group.name == name


def test_a_group_without_brushes_stands_at_the_median_of_its_members(tmp_path):
    things = [entity("a", _tb_group=1, origin=each) for each in ("1 50 3", "2 5 9", "90 4 7")]
    nodes = level_of(tmp_path, world(box()), group(1), *things, outliner="COMPACT").nodes
    (node,) = (node for node in nodes if node.name == "Group")
    assert (node.matrix[:3, 3].tolist(), node.has_origin) == ([2, 5, 7], False)


def test_groups_of_one_name_merge_under_the_lowest_id(tmp_path):
    nodes = level_of(tmp_path, world(), group(10, box()), group(9, box()), outliner="COMPACT").nodes
    assert {node.group.id.key for node in nodes if node.name == "Group"} == {"9"}


def test_unnamed_world_meshes_are_named_for_their_main_texture(tmp_path):
    first = entity("func_detail", box(texture=["a/trim"] + ["a/wall"] * 5))
    second = entity("func_detail", box((99, 0, 0), (128, 8, 8), "rock"))
    nodes = level_of(tmp_path, world(), first, second, outliner="COMPACT", split="ENTITY").nodes
    assert {n.name: n.group.name for n in nodes if n.content} == dict.fromkeys(
        ["wall detail", "rock detail"], "Detail"
    )


def test_a_single_brush_pivots_on_its_centre_unless_its_entity_has_an_origin(tmp_path):
    door = entity("door", box(), origin="8 4 2")
    nodes = level_of(tmp_path, world(box(high=(2, 4, 6))), door, split="BRUSH").nodes
    assert [(n.name, n.primitive, n.matrix[:3, 3].tolist(), n.has_origin) for n in nodes] == [
        ("worldspawn brush 0", 0, [1, 2, 3], False),
        ("door brush 1", 1, [8, 4, 2], True),
    ]
