"""The keys and files that choose a model's skin, scale and pose."""

import numpy as np
import pytest

from brushwork.core.games.entities import EntityRules, game_entities
from brushwork.core.level.models.external_maps import external_pose
from brushwork.core.level.nodes import placed_faces
from support import models
from support.archives import write
from support.maps import entity, level_of, parsed, world
from support.models import CORNERS, props, textures_of


def shown(folder, files, **keys):
    write(folder, {"a.md3": models.md3("x/a"), **files})
    thing = entity("misc_model", model="a.md3", **keys)
    return level_of(folder, world(), thing, game="QUAKE3")


@pytest.mark.parametrize(
    ("files", "keys", "wanted"),
    [
        ({"a_1.skin": "part0,y/b"}, {"_skin": 1, "skin": 2}, "y/b"),
        ({"a_1.skin": "part0,y/b", "a.md3_1.skin": "part0,y/c"}, {"skin": 1}, "y/c"),
        ({"a.md3_0.skin": "PART0,y/b"}, {"skin": 5}, "y/b"),
        ({"a_red.skin": 'replace "part0" "y/b"'}, {"skin": "red"}, "y/b"),
        ({"own.skin": "part0,y/b"}, {"skin": "own.skin"}, "y/b"),
        ({"a_default.skin": "part0,y/b"}, {}, "x/a"),
        ({"a_0.skin": "other,y/b"}, {}, "x/a"),
        ({}, {"_REMAP7": " *x/a ; y/b "}, "y/b"),
        ({}, {"_remap": "x/a;"}, "x/a"),
    ],
)
def test_a_skin_file_or_a_remap_gives_the_texture(tmp_path, files, keys, wanted):
    level = shown(tmp_path, files, **keys)
    assert [each.name for each in textures_of(level, *props(level))] == [wanted]


@pytest.mark.parametrize(
    ("text", "scale"), [("", [1, 1, 1]), ("2 3", [2, 2, 2]), ("2 0 -3 9", [2, 1, -3])]
)
def test_an_external_map_has_one_scale_or_three_and_none_of_zero(text, scale):
    records = parsed(world() + entity("misc_external_map", _external_map_scale=text)).entities
    assert external_pose(game_entities(records, EntityRules(), set())[1])[1].tolist() == scale


def test_a_mirrored_models_faces_are_scaled_then_turned_and_keep_their_front(tmp_path):
    (plain,) = props(shown(tmp_path, {}))
    (node,) = props(shown(tmp_path, {}, modelscale_vec="-2 3 4", angle=90, origin="5 6 7"))
    faces = placed_faces(node.content.meshes[0], node).polygons
    x, y, z = np.mean(CORNERS, axis=0)
    assert faces.centres()[0] == pytest.approx([5 - 3 * y, 6 - 2 * x, 7 + 4 * z])
    x, y, z = placed_faces(plain.content.meshes[0], plain).polygons.area_vectors()[0]
    assert faces.area_vectors()[0] == pytest.approx([-8 * y, -12 * x, 6 * z], abs=1e-6)


@pytest.mark.parametrize(
    ("scale", "wanted"),
    [("2", (2, 2, 2)), ('"2 3 4"', (2, 3, 4)), ("[2, 3, 4]", (2, 3, 4)), ('[0, "5"]', (5, 5, 5))],
)
def test_a_class_gives_one_scale_or_three_or_the_first_usable(tmp_path, scale, wanted):
    fgd = f'@PointClass model({{ "path": ":a.md3", "scale": {scale} }}) = thing []'
    write(tmp_path, {"a.md3": models.md3(), "a.fgd": fgd})
    (node,) = props(level_of(tmp_path, world(), entity("thing", scale=9)))
    assert node.scale == wanted


def test_a_missing_model_leaves_a_cube_as_wide_as_its_narrow_side(tmp_path):
    write(tmp_path, {"a.fgd": "@PointClass size(-9 -2 0, 11 4 1) = thing []"})
    level = level_of(tmp_path, world(), entity("thing", model="gone.mdl"))
    assert level.nodes[-1].content.corners == (-3, -3, -3, 3, 3, 3)
