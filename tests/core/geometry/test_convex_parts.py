"""A closed surface is cut into convex solids that fill it, and bad solids name their fault."""

import numpy as np
import pytest

from brushwork.core.geometry.decomposition import convex_parts
from brushwork.core.geometry.polygons import Planes, Polygons
from brushwork.core.geometry.solids import Fault, build_solids

BOX = [(-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, -1, 0), (1, 0, 0, 2), (0, 1, 0, 3), (0, 0, 1, 5)]


def solids_of(parts):
    rows, owners = np.vstack(parts).astype(float), np.arange(len(parts))
    planes = Planes(rows[:, :3], rows[:, 3])
    return build_solids(planes, owners.repeat([len(each) for each in parts]), len(parts))


@pytest.mark.parametrize(
    ("ring", "count", "area"),
    [
        ([(0, 0), (4, 0), (4, 3), (0, 3)], 1, 12),
        ([(0, 0), (7, 0), (7, 2), (3, 2), (3, 5), (0, 5)], 2, 23),
    ],
    ids=["box", "L"],
)
def test_a_prism_is_cut_once_for_each_reflex_edge(ring, count, area):
    n = len(ring)
    points = np.array([(x + 10, y - 20, z) for z in (1, 3) for x, y in ring], float)
    faces = [f for i in range(1, n - 1) for f in ((0, i + 1, i), (n, n + i, n + i + 1))]
    for i in range(n):
        faces += [(i, (i + 1) % n, n + (i + 1) % n), (i, n + (i + 1) % n, n + i)]
    triangles = np.array(faces)
    planes = Polygons.uniform(points[triangles]).planes()
    planes = Planes(planes.normals.round() + 0.0, planes.distances.round() + 0.0)
    parts = list(convex_parts(points, triangles, planes, 0.01, 32))
    sides = solids_of(parts).surface.polygons()
    assert len(parts) == count
    assert (sides.area_vectors() * sides.centres()).sum() / 3 == pytest.approx(2 * area)


def test_each_solid_has_its_own_fault():
    parts = [BOX[:5], BOX, [*BOX, (0, 0, 1, -1)], BOX * 171]
    assert solids_of(parts).faults.tolist() == [
        Fault.OPEN,
        Fault.NONE,
        Fault.EMPTY,
        Fault.TOO_MANY_SIDES,
    ]


def test_of_two_equal_planes_the_first_gets_the_face():
    solids = solids_of([[*BOX, (0, 1, 0, 3.00001), (0, 1, 0, 3.01)]])
    assert np.flatnonzero(solids.repeated).tolist() == [6]
    assert solids.surface.sources.tolist() == [0, 1, 2, 3, 4, 5]
