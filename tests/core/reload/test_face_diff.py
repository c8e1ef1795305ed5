"""What has become of each brush in a joined, separated, duplicated or reshaped mesh."""

from dataclasses import replace

import numpy as np
import pytest

from brushwork.core.geometry.rotations import euler, transform, transformed
from brushwork.core.geometry.surfaces import Surface
from brushwork.core.reload.face_diff import NEW_FACE, ImportedFaces, PieceKind, diff_faces

CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
QUADS = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
STILL = np.eye(4)


def cuboid(brush, low, size=(32, 48, 64)):
    return Surface(CORNERS * size + low, QUADS.ravel(), 4 * np.arange(7), 6 * brush + np.arange(6))


def moved(surface, move):
    return replace(surface, vertices=transformed(move, surface.vertices))


# Object 1 has two brushes, and object 2 has one.
A, B, C = cuboid(0, (0, 0, 0)), cuboid(1, (100, 0, 0)), cuboid(2, (0, 200, 0))
IMPORTED = ImportedFaces(
    Surface.join([A, B, C]), np.zeros((72, 2)), np.repeat([1, 1, 2], 6), np.repeat([0, 1, 2], 6), 18
)
SHIFT = transform(None, np.array([0, 0, 500.0]))
TURN = transform(euler(0, 30, 0), np.array([400, 16, 8.0]))


def pieces(*parts, own=1):
    """List each piece's kind, brushes and move."""
    mesh = Surface.join(parts)
    return [
        (each.kind, sorted(set((mesh.sources[each.faces] // 6).tolist())), pytest.approx(each.move))
        for each in diff_faces(IMPORTED, mesh, own, 0.002).pieces
    ]


def test_an_untouched_mesh_is_one_piece_in_place():
    assert pieces(A, B) == [(PieceKind.BRUSHES, [0, 1], STILL)]


def test_a_joined_mesh_has_the_brushes_of_both_objects():
    assert pieces(A, B, C) == [(PieceKind.BRUSHES, [0, 1, 2], STILL)]


def test_an_object_that_was_moved_and_then_joined_keeps_its_move():
    found = pieces(A, B, moved(C, TURN))
    assert found == [(PieceKind.BRUSHES, [0, 1], STILL), (PieceKind.BRUSHES, [2], TURN)]


def test_each_part_of_a_separated_mesh_has_only_its_own_brush():
    assert pieces(A) == [(PieceKind.BRUSHES, [0], STILL)]
    assert pieces(B, own=-1) == [(PieceKind.BRUSHES, [1], STILL)]


@pytest.mark.parametrize("move", [STILL, SHIFT, TURN], ids=["in place", "moved", "turned"])
def test_a_brush_that_is_duplicated_inside_its_mesh_is_a_second_piece(move):
    found = pieces(A, B, moved(B, move))
    assert found == [(PieceKind.BRUSHES, [0, 1], STILL), (PieceKind.BRUSHES, [1], move)]


def test_an_applied_transform_is_the_move_of_the_whole_mesh():
    move = TURN @ np.diag([2, 1, 0.5, 1])
    assert pieces(moved(A, move), moved(B, move)) == [(PieceKind.BRUSHES, [0, 1], move)]


def test_rounding_to_32_bits_leaves_every_face_its_twin():
    mesh = Surface.join([moved(A, TURN), moved(B, TURN)])
    mesh = replace(mesh, vertices=mesh.vertices.astype(np.float32).astype(float))
    assert diff_faces(IMPORTED, mesh, 1, 0.002).face_twins.tolist() == list(range(12))


def test_a_closed_brush_with_a_moved_vertex_is_a_solid():
    bent = replace(B, vertices=B.vertices + 8 * (np.arange(8) == 7)[:, np.newaxis])
    assert pieces(A, bent) == [(PieceKind.BRUSHES, [0], STILL), (PieceKind.SOLID, [1], STILL)]


def test_faces_without_an_id_are_new():
    cube = replace(cuboid(0, (500, 0, 0)), sources=np.full(6, NEW_FACE))
    assert pieces(A, B, cube)[1] == (PieceKind.NEW, [-1], STILL)
