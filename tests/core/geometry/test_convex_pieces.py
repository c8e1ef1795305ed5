import numpy as np
import pytest

from brushwork.core.arrays import starts_of
from brushwork.core.geometry.convex_pieces import are_convex, convex_pieces
from brushwork.core.geometry.polygons import Polygons
from brushwork.core.geometry.rotations import euler

SQUARE = [(0, 0), (4, 0), (8, 0), (8, 8), (0, 8)]
ELL = [(0, 0), (9, 0), (9, 2), (3, 2), (3, 7), (0, 7)]
# Two of its edges lie on one line and face opposite ways.
STEPS = [(0, 0), (4, 0), (4, 2), (6, 2), (6, 4), (2, 4), (2, 2), (0, 2)]
COMB = [(0, 0), (10, 0), (10, 5), (8, 1), (6, 5), (4, 1), (2, 5), (0, 1)]


@pytest.mark.parametrize("angles", [(0, 0, 0), (20, 50, 110)])
def test_the_pieces_are_convex_and_cover_their_faces(angles):
    rings = [ELL, SQUARE, STEPS, COMB]
    corners = np.pad(np.vstack(rings) * 16.0, ((0, 0), (0, 1))) @ euler(*angles).T + 300
    faces = Polygons(corners, starts_of(np.array([len(each) for each in rings])))
    pieces, sources = convex_pieces(faces)
    normals = faces.planes().normals[sources]
    assert are_convex(pieces, normals).all()
    assert pieces.planes().normals == pytest.approx(normals)
    assert np.bincount(sources, pieces.areas()) / 256 == pytest.approx([33, 64, 16, 30])
    assert np.bincount(sources)[:2].tolist() == [2, 1]
