"""The numbers that are written for sides, brushes, tracks and the poses of entities."""

import numpy as np
import pytest

from brushwork.core.formats.map.formatter import Dialect
from brushwork.core.formats.map.records import FaceFormat
from brushwork.core.games import doom3, quake, quake3
from brushwork.core.games.lights import LightKind
from brushwork.core.level.entities.game_map import interpret_map
from brushwork.core.level.lighting.lights import world_of
from brushwork.core.materials.textures import Texture
from brushwork.core.writing import entity_edits as edits
from brushwork.core.writing import path_tracks as tracks
from brushwork.core.writing import side_numbers as sides
from brushwork.core.writing.context import WritingContext, read_entity
from brushwork.core.writing.mesh_brushes import TriangleMesh, mesh_brushes
from support.maps import parsed, world

FLOOR = np.array([[16, 0, 8], [80, 0, 8], [80, 48, 8], [16, 48, 8]], float)
UP, COS, SIN = np.array([0, 0, 1.0]), 3**0.5 / 2, 0.5
QUARTER = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
# Quake's projection of a 64 by 32 floor texture: offsets 8 and -4, 30 degrees, scales 0.5, 2.
TURNED = np.array([[COS / 32, SIN / 32, 0, 8 / 64], [-SIN / 64, COS / 64, 0, 1 + 4 / 32]])


def context_for(game=quake, version=None):
    keys = world_of(interpret_map(parsed(world()), game.PROFILE).entities)
    dialect = Dialect(FaceFormat.VALVE, "", version)
    return WritingContext(game.PROFILE, dialect, keys, {}, lambda name: Texture(name, (64, 32)))


def floor_side(face_format, mapping, old=(), origin=(0, 0, 0)):
    side, space = sides.WorldSide(FLOOR, UP, "a", mapping), sides.EntitySpace(np.array(origin))
    return sides.side_numbers(side, face_format, space, context_for(), old)


@pytest.mark.parametrize(
    ("name", "mapping", "old", "wanted"),
    [
        ("STANDARD", None, (), [0, 0, 0, 1, 1]),
        ("STANDARD", TURNED, (), [8, -4, 30, 0.5, 2]),
        ("STANDARD", TURNED, (0, 0, 180, 1, 1), [8, -4, 210, -0.5, -2]),
        ("VALVE", None, (), [1, 0, 0, 0, 0, -1, 0, 0, 0, 1, 1]),
        ("VALVE", TURNED, (), [COS, SIN, 0, 8, SIN, -COS, 0, -4, 0, 0.5, 2]),
        (
            "VALVE",
            TURNED,
            (2, 0, 0, 0, 0, 1, 0, 0, 15, 1, -7),
            [2 * COS, 2 * SIN, 0, 8, -SIN, COS, 0, -4, 15, 1, -2],
        ),
    ],
)
def test_a_projection_stays_as_near_to_its_old_numbers_as_it_can(name, mapping, old, wanted):
    side, is_exact = floor_side(FaceFormat[name], mapping, old)
    assert (side.projection, is_exact) == (pytest.approx(wanted, abs=1e-3), True)


def test_only_quakes_projection_cannot_shear():
    sheared = np.array([[1 / 64, 1 / 64, 0, 0], [0, 1 / 32, 0, 0]])
    assert [each.name for each in FaceFormat if not floor_side(each, sheared)[1]] == ["STANDARD"]


def test_a_doom_3_plane_is_relative_to_its_entitys_origin():
    assert floor_side(FaceFormat.BRUSH_DEF3, None, origin=(5, 7, 3))[0].plane == [0, 0, 1, -5]


@pytest.mark.parametrize("direction", [(1, 2, 3), (-5, 2, 0), (3, -7, 1), (0, 0, -1)])
def test_whole_points_lie_on_their_plane_and_face_its_way(direction):
    normal = direction / np.linalg.norm(direction)
    corners = FLOOR + np.outer((11 - FLOOR @ direction) / np.linalg.norm(direction), normal)
    a, b, c = points = sides.whole_points(corners, normal)
    assert ((points % 1).any(), (points @ direction).tolist()) == (False, [11] * 3)
    assert np.cross(a - b, c - b) @ normal > 0
    assert sides.whole_points(corners + 0.01 * normal, normal) is None


def test_uvs_are_fitted_exactly_roughly_or_not_at_all():
    uvs = FLOOR @ TURNED[:, :3].T + TURNED[:, 3]
    assert sides.fit_mapping(FLOOR, uvs) == (pytest.approx(TURNED), True)
    assert sides.fit_mapping(FLOOR, uvs[:, [0, 0]]) == (None, False)
    uvs[0, 1] += 0.01
    assert not sides.fit_mapping(FLOOR, uvs)[1]


def test_a_move_loses_its_noise_but_not_its_pivot():
    matrix, pivot = np.eye(4), np.array([10_000.0, 0, 0])
    matrix[1, 0], matrix[:3, 3] = 4e-7, (8.001, 0.003, -0.25)
    wanted = np.eye(4)
    wanted[:3, 3] = (8, 0.01, -0.25)
    assert sides.snapped(matrix, pivot).tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("keys", "rotation", "wanted"),
    [
        ({}, QUARTER, {"angle": "90"}),
        ({}, QUARTER.T, {"angle": "270"}),
        ({}, np.eye(3), {}),
        ({"angles": "0 10 0"}, QUARTER, {"angles": "0 90 0"}),
        ({}, [[0, 0, -1], [0, 1, 0], [1, 0, 0]], {"angle": "-1"}),
        ({}, [[0, 0, 1], [0, 1, 0], [-1, 0, 0]], {"angle": "-2"}),
        ({}, [[1, 0, 0], [0, COS, -SIN], [0, SIN, COS]], {"angles": "0 0 30"}),
    ],
)
def test_a_rotation_is_written_in_the_keys_that_the_entity_has(keys, rotation, wanted):
    pairs, context = (("classname", "info_null"), *keys.items()), context_for(quake3)
    place = edits.Placement(rotation=np.array(rotation, float))
    found = dict(edits.with_placement(pairs, place, "a", context)[1:])
    assert (found, context.notes) == (wanted, {})


@pytest.mark.parametrize(
    ("name", "keys", "scale", "wanted"),
    [
        ("misc_model", {}, (2, 2, 2), {"modelscale": "2"}),
        ("misc_model", {"modelscale": "5"}, (1, 2, 3), {"modelscale_vec": "1 2 3"}),
        ("misc_model", {"modelscale_vec": "1 2 3"}, (4, 4, 4), {"modelscale": "4"}),
        ("misc_external_map", {}, (1, 2, 3), {"_external_map_scale": "1 2 3"}),
    ],
)
def test_a_scale_replaces_the_keys_of_the_old_one(name, keys, scale, wanted):
    place = edits.Placement(scale=np.array(scale, float), model="a.md3")
    pairs = edits.with_placement(
        (("classname", name), *keys.items()), place, "a", context_for(quake3)
    )
    assert dict(pairs[1:]) == wanted


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("1.0 2 3", (1, 2, 3.0001), "1.0 2 3"),
        ("1.0 2 3", (1, 2, 3.01), "1 2 3.01"),
        ("", (0, 0, 0), "0 0 0"),
    ],
)
def test_an_origin_is_written_only_if_it_has_moved_or_is_missing(old, new, wanted):
    pairs = (("classname", "a"), ("origin", old))
    assert dict(edits.with_origin(pairs, np.array(new), context_for()))["origin"] == wanted


@pytest.mark.parametrize(
    ("game", "name", "origin", "wanted", "pivot"),
    [
        (quake, "rotate_object", "1 2 3", {"origin": "8 21 33"}, [0, 0, 0]),
        (quake, "func_wall", "1 2 3", {}, [0, 0, 0]),  # The game adds this key to the brushes.
        (quake, "func_door", "0 0 0", {"angle": "90"}, [0, 0, 0]),
        (quake, "worldspawn", "1 2 3", {}, [0, 0, 0]),
        (doom3, "func_static", "0 0 0", {"origin": "10 20 30"}, [10, 20, 30]),
    ],
)
def test_a_brush_entitys_origin_follows_its_brushes_if_it_is_set(game, name, origin, wanted, pivot):
    context, move = context_for(game, 2 if game is doom3 else None), np.eye(4)
    move[:3] = np.c_[QUARTER, [10, 20, 30]]
    entity = read_entity((("classname", name), ("origin", origin)), context)
    keys, space = edits.keys_after_move(entity, sides.EntitySpace(), move, context)
    assert (keys, space.origin.tolist()) == (wanted, pivot)


def test_a_light_aims_at_a_point_along_its_forward_axis():
    keys = edits.aim_keys(np.array([1, 2, 3]), QUARTER, 10)
    assert keys == {"classname": "info_null", "origin": "1 12 3"}


@pytest.mark.parametrize("strength", ["35", "450", "-120"])
def test_the_strength_of_one_light_is_found_for_another(strength):
    lights = edits.LightKeys(context := context_for(), 1.0)
    old, new = ((("classname", "light"), ("light", each)) for each in ("200", strength))
    wanted = edits.WantedLamp(LightKind.POINT, intensity=lights.lamp_of(new).intensity)
    found = float(dict(lights.with_lamp(old, wanted, "a"))["light"])
    assert (found, context.notes) == (pytest.approx(float(strength), rel=2e-3), {})


def line(points, *, closed=False, is_smooth=False):
    return tracks.Line(
        np.array(points, float), np.tile([0, 4.0, 0], (len(points), 1)), closed, is_smooth
    )


@pytest.mark.parametrize(
    ("gap", "is_smooth", "count"), [(0.9, True, 2), (1.1, True, 3), (0, False, 3)]
)
def test_a_smooth_path_drops_the_corners_within_a_unit_of_it(gap, is_smooth, count):
    points = [(5, 0, 0), (30, 0, gap), (99, 0, 0)]
    assert len(tracks.corners_of(line(points, is_smooth=is_smooth))) == count


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        ([9, 8, 7, 6], [0, 1, 2, 3]),
        ([0, 2, 3], [0, 2, 3]),
        ([1, 2, 3], [0, 2, 3]),
        ([0, 1, 1.25, 2, 3], [0, 1, None, 2, 3]),
        ([0, 1, 7, 8, 3], [0, 1, 2, None, 3]),
    ],
)
def test_path_corners_keep_their_identity_when_points_come_and_go(new, wanted):
    assert tracks.pair_corners(np.outer(range(4), UP), np.outer(new, UP)) == wanted


def test_a_track_faces_up_with_its_texture_running_from_left_to_right():
    mesh = tracks.track_mesh(line([(0, 0, 0), (24, 0, 0)]), "a")
    assert mesh.corners[0].tolist() == [[0, 4, 0], [0, -4, 0], [24, -4, 0]]
    assert mesh.uvs.tolist() == [[[0, 0], [1, 0], [1, 3]], [[0, 0], [1, 3], [0, 3]]]


def patches_of(track):
    texts = tracks.track_patches(track, "a", context_for(quake3))
    return [each.points for each in parsed(world(*(f"{text}\n" for text in texts))).patches]


def test_a_smooth_patch_passes_through_its_middle_point():
    (points,) = patches_of(line([(0, 0, 0), (12, 0, 5), (24, 0, 0)], is_smooth=True))
    assert points[1, :, :4].tolist() == [[12, -4, 10, 1], [12, 0, 10, 0.5], [12, 4, 10, 0]]
    assert points[:, 0, 4].tolist() == [1, 1 - 13 / 8, 1 - 26 / 8]


def test_a_long_track_is_cut_into_patches_of_31_rows_that_meet():
    first, second = patches_of(line([(8 * n, 0, 0) for n in range(18)]))
    assert first[:, 1, 0].tolist() == list(range(0, 121, 4))
    assert second[:, 1, 0].tolist() == list(range(120, 137, 4))


def brushes_of(corners, textures="aa", game=quake3):
    context, count = context_for(game), len(corners)
    uvs, faces = np.full((count, 3, 2), np.nan), np.zeros(count, np.int64)
    vertices = np.arange(3 * len(faces)).reshape(-1, 3)
    mesh = TriangleMesh(
        np.array(corners, float), vertices, uvs, faces, np.array(list(textures), object)
    )
    return mesh_brushes(mesh, "rock", sides.EntitySpace(), context), " ".join(
        context.notes.get("rock", ())
    )


def test_a_face_gets_a_hidden_back_and_the_texture_of_its_larger_triangle():
    corners = np.array([[0, 0, 8], [16, 0, 8], [16, 16, 8], [0, 64, 8]])
    (text,), notes = brushes_of(corners[[[0, 1, 2], [0, 2, 3]]], "ab")
    source = parsed(world(text + "\n"))
    assert [source.textures[n] for n in source.sides.textures] == ["b", *["common/caulk"] * 5]
    assert source.sides.planes[:2, 2::3].tolist() == [[8] * 3, [0] * 3]
    assert "several textures" in notes


@pytest.mark.parametrize(
    ("corners", "words"),
    [
        ([FLOOR[:3] - 1e9], "outside any game's world"),
        ([FLOOR[:3] * np.nan], "outside any game's world"),
        ([FLOOR[:3] * (1, 1e-4, 1)], "no faces that make a brush"),
        (np.zeros((20_001, 3, 3)), "over 20,000 triangles"),
    ],
)
def test_a_mesh_that_makes_no_brush_is_named(corners, words):
    texts, notes = brushes_of(corners)
    assert (texts, words in notes) == ([], True)
