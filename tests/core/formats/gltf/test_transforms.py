"""A node's transform survives being split into parts and multiplied again."""

import numpy as np
import pytest

from brushwork.core.formats.gltf import node_matrix, set_matrix
from brushwork.core.geometry.rotations import euler, transform
from support.glb import rotation


def test_any_turn_and_scale_comes_back():
    random = np.random.default_rng(1)
    for angles in [*random.uniform(-180, 180, (50, 3)), *random.integers(0, 4, (50, 3)) * 90]:
        scale = random.uniform(0.1, 5, 3) * random.choice([-1, 1], 3)
        matrix, node = transform(euler(*angles) * scale, random.normal(size=3)), {}
        set_matrix(node, matrix)
        assert node_matrix(node) == pytest.approx(matrix, abs=1e-5)
        turn = rotation(*node.get("rotation", (0, 0, 0, 1)))
        assert turn * node["scale"] == pytest.approx(matrix[:3, :3], abs=1e-5)
