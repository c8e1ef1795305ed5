"""Values that the user has painted on old faces are found again on new ones."""

import numpy as np
import pytest

from brushwork.core.reload.paint import Layer, Paint, Triangles
from brushwork.core.reload.resampler import resample

SLOT, UV = Layer("slot", "FACE", "INT"), Layer("uv", "CORNER", "FLOAT2")
WEIGHT, SEAM = Layer("weight", "POINT", "FLOAT"), Layer("seam", "EDGE", "BOOLEAN")


def strips(*spans, side=0):
    """Make a face of two triangles for each span of X."""
    quads = np.array([[(a, 0, 0), (b, 0, 0), (b, 10, 0), (a, 10, 0)] for a, b in spans], float)
    points, faces = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3), np.arange(2 * len(spans)) // 2
    edges = np.tile([[True, True, False], [False, True, True]], (len(spans), 1))
    return Triangles(points, faces, np.full(len(faces), side), edges)


def paint_on(old, layers):
    is_set = ~np.isnan(next(iter(layers.values()))).all(axis=(1, 2))
    return Paint(old, old.points, np.zeros((len(is_set), 7)), is_set, is_set, layers)


def per_face(*values):
    return np.repeat(np.array(values, float), 6).reshape(-1, 3, 1)


def test_weights_are_blended_and_uvs_go_on_beyond_the_old_face():
    old, inner, outer = strips((0, 40)), strips((10, 30)), strips((-20, 90))
    paint = paint_on(old, {WEIGHT: old.points[..., :1] / 40, UV: old.points[..., :2] * (2, -3)})
    assert resample(paint, inner)[0][WEIGHT] == pytest.approx(inner.points[..., :1] / 40, abs=0.01)
    found = resample(paint, outer)[0]
    assert found[UV] == pytest.approx(outer.points[..., :2] * (2, -3))
    assert -1e-9 <= found[WEIGHT].min() < found[WEIGHT].max() <= 1 + 1e-9


def test_whole_numbers_are_not_blended():
    old, layer = strips((0, 40)), Layer("id", "POINT", "INT")
    found = resample(paint_on(old, {layer: old.points[..., :1]}), strips((3, 36)))[0]
    assert set(found[layer].ravel()) == {0, 40}


@pytest.mark.parametrize(
    ("values", "span", "wanted"),
    [
        ((1, 2), (0, 70), 1),
        ((1, 2), (30, 100), 2),
        ((1, np.nan), (25, 75), 1),
        ((1, np.nan), (300, 400), np.nan),
        ((1, 2), (-400, -300), 1),
    ],
)
def test_a_face_inherits_from_the_largest_overlap_but_painted_faces_come_first(
    values, span, wanted
):
    paint = paint_on(strips((0, 40), (40, 100)), {SLOT: per_face(*values)})
    np.testing.assert_array_equal(resample(paint, strips(span))[0][SLOT], per_face(wanted))


def test_a_sliver_of_a_painted_face_does_not_claim_its_neighbour():
    paint = paint_on(strips((0, 40), (40, 100)), {SLOT: per_face(1, np.nan)})
    found = resample(paint, strips((0, 30), (30, 100)))[0]
    np.testing.assert_array_equal(found[SLOT], per_face(1, np.nan))


def test_paint_stays_on_its_own_side_and_is_spent_only_where_it_is_used():
    paint = paint_on(strips((0, 40), (40, 100)), {SLOT: per_face(1, 2)})
    found, lives = resample(paint, strips((0, 40), side=1))
    assert (np.isnan(found[SLOT]).all(), lives.any()) == (True, False)
    assert resample(paint, strips((50, 90)))[1].tolist() == [False, False, True, True]


def test_a_seam_goes_only_to_the_edges_along_it():
    seams = np.full((2, 3, 1), np.nan)
    seams[0, 0] = 1
    found = resample(paint_on(strips((0, 40)), {SEAM: seams}), strips((10, 30), (50, 60)))[0]
    assert np.argwhere(found[SEAM] == 1).tolist() == [[0, 0, 0]]


def test_joined_paint_keeps_its_faces_apart_and_can_be_stored():
    first = paint_on(strips((0, 4), (4, 9)), {SLOT: per_face(1, 2)})
    second = paint_on(strips((9, 12)), {WEIGHT: per_face(0.5), SEAM: per_face(np.nan)})
    found = Paint.from_bytes(Paint.join([first, second]).to_bytes())
    assert (found.triangles.faces.tolist(), set(found.triangles.sides)) == (
        [0, 0, 1, 1, 2, 2],
        {-1},
    )
    assert set(found.layers) == {SLOT, WEIGHT}
    np.testing.assert_array_equal(found.layers[SLOT], per_face(1, 2, np.nan))
    np.testing.assert_array_equal(found.layers[WEIGHT], per_face(np.nan, np.nan, 0.5))
