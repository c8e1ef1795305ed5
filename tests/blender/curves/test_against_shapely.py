"""Thousands of rays at random regions and tracks, with Shapely as the judge."""

import math

import numpy as np
import pytest
from mathutils import Matrix

from support import seeds
from support.curves import add_curve, add_region, drawn_points, new_picker

shapely = pytest.importorskip("shapely")

SEEDS = seeds(9, thorough=26)
RAYS = 2000
# Blender's coordinates are single precision.
REGION_BAND = 1e-4
# Rays nearer an edge than this fraction of the width are skipped:
# round bends are drawn in steps, by Shapely and by us.
TRACK_BAND = 0.005


def put_on_a_plane(curve, random, seed):
    """Seeds 0 to 5 use the axis planes, from each side. Later seeds use a random plane."""
    if seed < 6:
        axes = np.roll(np.eye(3), seed, axis=0) * (1 if seed < 3 else -1)
    else:
        axes = np.linalg.qr(random.normal(size=(3, 3)))[0] * random.uniform(0.5, 2, 3)
    matrix = Matrix(axes.tolist()).to_4x4()
    matrix.translation = random.uniform(-50, 50, 3)
    curve.matrix_world = matrix


def wrong_answers(curve, shape, band, random):
    picker, matrix = new_picker(), np.array(curve.matrix_world)
    points = random.uniform(shape.bounds[:2], shape.bounds[2:], (2 * RAYS, 2))
    points = points[shapely.distance(shape.boundary, shapely.points(points)) > band][:RAYS]
    expected = shapely.contains_xy(shape, *points.T)
    assert len(points) == RAYS
    assert 0.1 < expected.mean() < 0.9

    # From both sides: half of them square to the plane, and half aslant.
    slants = random.normal(size=(RAYS, 2)) * random.integers(0, 2, (RAYS, 1))
    directions = np.column_stack([slants, random.choice([-1, 1], RAYS)]) @ matrix[:3, :3].T
    targets = points @ matrix[:3, :2].T + matrix[:3, 3]
    wrong = []
    for target, direction, inside in zip(targets, directions, expected, strict=True):
        hit = picker.cast(target - 20 * direction, direction)
        if bool(hit) != inside or (hit and np.abs(np.array(hit.location) - target).max() > 1e-4):
            wrong.append(target)
    return wrong


def star(random, centre, size):
    count = random.integers(6, 30)
    angles = (np.arange(count) + random.uniform(0, 0.9, count)) * 2 * np.pi / count
    radii = random.uniform(0.35, 1, (count, 1)) * size
    return shapely.Polygon(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_concave_region_with_holes(seed):
    random = np.random.default_rng(seed)
    shape = star(random, 0, 10) - star(random, 0, 2)
    for centre in random.uniform(-6, 6, (5, 2)):
        shape -= star(random, centre, 1.5)
    rings = shapely.get_rings(shapely.get_parts(shape))
    assert len(rings) > len(shapely.get_parts(shape))
    curve = add_region(*(ring.coords[:-1] for ring in rings))
    put_on_a_plane(curve, random, seed)
    assert wrong_answers(curve, shape, REGION_BAND, random) == []


def swept_by_a_bar(line, width):
    """A line's buffer, with square ends. Shapely's own simplifies the line first."""
    corners = np.array(line.coords)
    legs = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    parts = list(shapely.buffer(legs, width / 2, cap_style="flat"))
    headings = np.angle(np.diff(corners, axis=0) @ (1, 1j))
    for index in range(0 if line.is_closed else 1, len(legs)):
        turn = math.remainder(headings[index] - headings[index - 1], math.tau)
        angles = headings[index - 1] + np.linspace(0, turn, 64)
        arc = np.column_stack([-np.sin(angles), np.cos(angles)]) * width / 2
        parts += [shapely.Polygon(corners[index] + [(0, 0), *side]) for side in (arc, -arc)]
    return shapely.union_all(parts).buffer(1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_track_that_crosses_itself(seed):
    random = np.random.default_rng(100 + seed)
    kind, cyclic = ("POLY", "BEZIER", "NURBS")[seed % 3], seed % 2 == 0
    # A figure of eight, and a little more.
    angles = np.linspace(-1.5, 1.7 * np.pi, 11)[:, np.newaxis]
    points = np.sin(angles * (1, 2)) * 8 + random.uniform(-2.5, 2.5, (11, 2))
    width = random.uniform(0.7, 2.5)
    curve = add_curve(points, kind, width=width, spline={"use_cyclic_u": cyclic})
    curve.data.resolution_u = 256
    drawn = drawn_points(curve)[:, :2]
    curve.data.resolution_u = 2
    line = shapely.LinearRing(drawn) if cyclic else shapely.LineString(drawn)
    assert not line.is_simple

    put_on_a_plane(curve, random, seed)
    assert wrong_answers(curve, swept_by_a_bar(line, width), TRACK_BAND * width, random) == []
