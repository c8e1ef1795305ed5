"""Smoothed normals, clipping, subtraction, shells and bounds, on shapes worked out by hand."""

import numpy as np
import pytest

from brushwork.core.geometry import boxes, clipping, surfaces
from brushwork.core.geometry.bsp import build_tree, find_portals
from brushwork.core.geometry.normals import smooth_normals
from brushwork.core.geometry.polygons import Planes, Polygons
from brushwork.core.geometry.remesh import weld_and_merge, without_leftovers

TETRAHEDRON = np.array([(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)])


def rectangle(x0, y0, x1, y1):
    return [(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0)]


def polygons(*rings):
    return Polygons.join([Polygons.uniform(np.array([ring], float)) for ring in rings])


def planes(*rows):
    return Planes(np.array(rows, float)[:, :3], np.array(rows, float)[:, 3])


@pytest.mark.parametrize(
    ("angles", "groups", "gap", "is_smooth"),
    [
        ((100, 95), (0, 0), 0, True),
        ((100, 80), (0, 0), 0, False),
        ((80, 100), (0, 0), 0, False),
        ((100, 100), (0, 1), 0, False),
        ((100, 100), (0, 0), 0.005, True),
        ((100, 100), (0, 0), 0.05, False),
    ],
)
def test_an_edge_is_smooth_only_if_both_faces_allow_it(angles, groups, gap, is_smooth):
    # At the origin the top has a corner of 90 degrees, and the wall one of 45.
    faces = polygons(rectangle(0, 0, 4, 2), np.add([(0, 0, 0), (4, 0, -4), (4, 0, 0)], (0, gap, 0)))
    flat = np.array([(0, 0, 1.0)] * 4 + [(0, -1.0, 0)] * 3)
    normals = smooth_normals(faces, flat, np.array(groups), np.array(angles, float))
    wanted = np.array([(0, -1, 2)] * 2) / 5**0.5 if is_smooth else flat[[0, 4]]
    assert normals[[0, 4]] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("x", "areas"), [(1, [3]), (9, [12]), (-1, []), (0.005, []), (3.995, [12])]
)
def test_clipping_keeps_what_is_behind_and_cuts_no_slivers(x, areas):
    parts, _ = clipping.clip(polygons(rectangle(0, 0, 4, 3)), planes((1, 0, 0, x)), 0.01)
    assert parts.areas().tolist() == pytest.approx(areas)


def test_a_square_on_a_plane_lies_in_it_and_faces_its_way():
    square = clipping.squares_on(planes((0.6, 0, -0.8, 5)), 3)
    assert square.centres()[0] == pytest.approx((3, 0, -4))
    assert square.area_vectors()[0] == pytest.approx((21.6, 0, -28.8))


def test_a_cutter_takes_only_what_is_behind_all_its_planes():
    faces = polygons(rectangle(0, 0, 4, 3), rectangle(0, 0, 1, 1), rectangle(5, 0, 7, 1))
    cutters = clipping.Cutters(np.arange(3), np.full(3, 2), np.tile([0, 1], 3))
    parts, rows = clipping.subtract(faces, cutters, planes((1, 0, 0, 1), (0, 1, 0, 2)), 0.01)
    assert np.bincount(rows, parts.areas()) == pytest.approx([10, 0, 2])


def test_a_portal_fills_its_box_and_names_the_front_leaf_first():
    floor = polygons(rectangle(0, 0, 1, 1))
    tree = build_tree(floor, floor.planes(), 0.01)
    portals = find_portals(tree, np.array([-1.0, -2, -3]), np.array([4.0, 5, 6]))
    assert np.ravel(portals.polygons.bounds()) == pytest.approx([-1, -2, 0, 4, 5, 0])
    assert portals.cells.tolist() == [tree.locate(np.array([(0, 0, 1.0), (0, 0, -1)])).tolist()]


@pytest.mark.parametrize(
    ("sources", "groups", "sizes", "vertices"),
    [
        ((0, 0, 0), (0, 0, 0), [4], 4),
        ((0, 1, 2), (0, 0, 0), [4, 4, 5], 8),
        ((0, 1, 2), (0, 1, 1), [4, 4, 4], 10),
    ],
)
def test_fragments_merge_by_source_and_join_by_group(sources, groups, sizes, vertices):
    parts = polygons(rectangle(0, 0, 2, 3), rectangle(2, 0, 5, 1), rectangle(2, 1, 5, 3))
    mesh = without_leftovers(weld_and_merge(parts, np.array(sources), np.array(groups), 0.01), 0.01)
    assert (sorted(mesh.sizes), len(set(mesh.corners))) == (sizes, vertices)
    assert mesh.polygons().areas().sum() == pytest.approx(15)


@pytest.mark.parametrize(("width", "kept"), [(3, [7]), (0.02, [])])
def test_the_last_duplicate_face_is_kept_unless_it_is_a_sliver(width, kept):
    points = np.array(rectangle(0, 0, 4, width), float)
    mesh = surfaces.Surface(points, np.tile(range(4), 3), np.arange(4) * 4, np.array([2, 7, 5]))
    assert without_leftovers(mesh, 0.01).sources.tolist() == kept


@pytest.mark.parametrize(("place", "winding", "count"), [(1, -1, 1), (1, 1, 2), (6, -1, 2)])
def test_a_cavity_is_an_enclosed_shell_that_faces_inward(place, winding, count):
    small = np.vstack([np.zeros(3), np.eye(3)])[TETRAHEDRON]
    corners = np.vstack([10 * small, small[:, ::winding] + place])
    shells = [np.arange(4), np.arange(4, 8)]
    assert len(surfaces.with_cavities(corners, shells)) == count


def test_the_bounds_of_a_box_turn_and_move_with_it():
    matrix = np.array([(0, -1, 0, 10), (1, 0, 0, 20), (0, 0, 2, 30), (0, 0, 0, 1.0)])
    bounds = boxes.transformed_bounds(np.array([[(1.0, 2, 3), (4, 7, 9)]]), matrix)
    assert bounds.ravel().tolist() == [3, 21, 36, -8, -24, -48]
