"""The shapes of Add > Brush, and alignment numbers, on seeded random input."""

import numpy as np
import pytest

from brushwork.core.geometry.polygons import Polygons
from brushwork.core.level.brushes.uvs import _standard
from brushwork.core.mapping import SHAPES
from brushwork.core.mapping.alignment import Alignment, alignment_of, fitted, flattened, uvs_of
from brushwork.core.mapping.shapes import Dimensions, shape_solids


@pytest.mark.parametrize("shape", SHAPES)
def test_every_brush_is_convex_closed_and_inside_its_box(shape):
    random = np.random.default_rng(1)
    for _ in range(40):
        wanted = Dimensions(
            tuple(random.integers(8, 90, 3).tolist()), *random.integers(1, 40, 2).tolist()
        )
        for solid in shape_solids(shape, wanted):
            planes, corners = solid.planes().rows(), solid.corners
            assert (corners @ planes[:, :3].T - planes[:, 3]).max() < 1e-9
            assert solid.area_vectors().sum(axis=0) == pytest.approx([0, 0, 0])
            assert solid.areas().min() > 0
            assert (corners == corners.round().clip(0, wanted.size)).all()


@pytest.mark.parametrize("seed", range(20))
def test_the_numbers_are_those_that_a_map_would_have(seed):
    random = np.random.default_rng(seed)
    face, size = Polygons.uniform(random.uniform(-300, 300, (1, 3, 3))), (128, 32)
    offsets, angle = random.integers(-99, 99, 2).tolist(), int(random.integers(-89, 89))
    scales = [float(random.choice([-2, 0.5])), 0.25]
    (matrix,) = _standard(np.array([[*offsets, angle, *scales]]), face.planes().normals, 0)
    uvs = (face.corners @ matrix[:, :3].T + matrix[:, 3]) / size * (1, -1) + (0, 1)
    flat, wanted = flattened(face, 0), Alignment(*offsets, *scales, angle)
    assert uvs_of(flat, wanted, size) == pytest.approx(uvs)
    assert alignment_of(flat, uvs, size) == pytest.approx(wanted, abs=0.01)
    covering = uvs_of(flat, fitted(flat, wanted, size, (2, 3)), size)
    assert np.ptp(covering, axis=0) == pytest.approx((2, 3))
    assert covering.min(axis=0) == pytest.approx(covering.min(axis=0).round())
