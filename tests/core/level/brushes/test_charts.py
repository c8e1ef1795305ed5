"""Which faces share a light map chart, and how the charts are packed."""

import numpy as np
import pytest

from brushwork.core.geometry.polygons import Polygons
from brushwork.core.level.brushes.atlas import find_charts, lightmap_uvs, pack_charts
from support.maps import box, level_of, world


@pytest.mark.parametrize(
    ("end", "groups", "patches", "count"),
    [
        ((20, 0), (0, 0), (-1, -1), 1),
        ((20, 0), (0, 1), (-1, -1), 2),
        ((20, 0), (0, 0), (0, 1), 1),
        ((20, 1), (0, 0), (-1, -1), 2),
        ((20, 5), (0, 0), (0, 0), 1),
        ((20, 5), (0, 0), (0, 1), 2),
        ((5, 20), (0, 0), (0, 0), 2),
        ((-20, 5), (0, 0), (0, 0), 2),
    ],
)
def test_faces_join_if_flat_or_on_one_side_of_a_patch(end, groups, patches, count):
    spans = ((-30, 0), (0, 0)), ((0, 0), end)
    rings = [[(a, 0, b), (c, 0, d), (c, 9, d), (a, 9, b)] for (a, b), (c, d) in spans]
    charts = find_charts(
        Polygons.uniform(np.array(rings, float)), np.array(groups), np.array(patches)
    )
    assert len(set(charts.owners)) == count


def packed(sizes, gap=2):
    rings = [[(0, 0, z), (x, 0, z), (x, y, z), (0, y, z)] for z, (x, y) in enumerate(sizes)]
    polygons, zeros = Polygons.uniform(np.array(rings, float)), np.zeros(len(rings), np.int64)
    return pack_charts(polygons, find_charts(polygons, zeros, zeros - 1), 16, gap, 20)


@pytest.mark.parametrize(
    ("size", "texels"),
    [((64, 32), [5, 3]), ((33, 70), [6, 4]), ((48, 3), [4, 2]), ((999, 32), [21, 3])],
)
def test_a_chart_has_a_texel_at_both_ends_of_every_step(size, texels):
    assert packed([size]).sizes.tolist() == [texels]


def test_charts_keep_their_gaps_and_areas_and_are_not_mirrored():
    steps = np.random.default_rng(1).integers(1, 9, (60, 2))
    atlas = packed(16 * steps)
    used = np.zeros(atlas.size, int)
    used[:3, :3] = 1
    for (x, y), (width, height) in zip(atlas.lows, atlas.sizes, strict=True):
        used[x - 1 : x + width + 1, y - 1 : y + height + 1] += 1
    assert (used.max(), used.sum()) == (1, 9 + (steps + 3).prod(axis=1).sum())
    rings = atlas.places.reshape(-1, 4, 2)
    assert rings.min(axis=1) == pytest.approx(atlas.lows)
    assert np.linalg.det(rings[:, [1, 3]] - rings[:, :1]) == pytest.approx(steps.prod(axis=1))


def test_lit_faces_have_one_density_and_unlit_faces_one_point(tmp_path):
    mesh = level_of(tmp_path, world(box(high=(96, 40, 24)))).nodes[0].content
    uvs = lightmap_uvs(mesh, np.arange(6) > 0).reshape(6, 4, 2)
    points = mesh.positions[mesh.corner_vertices].reshape(6, 4, 3)
    flat, whole = (np.linalg.norm(np.diff(each, axis=1), axis=2) for each in (uvs, points))
    assert not flat[0].any()
    assert (flat / whole)[1:] == pytest.approx(flat[1, 0] / whole[1, 0])
    assert 0 < uvs.min() < 0.5 < uvs.max() < 1
