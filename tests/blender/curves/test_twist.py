"""`up` is where Blender's bevel, Curve modifier, Follow Path and nodes have it."""

import bpy
import numpy as np
import pytest

from support.curves import (
    activate,
    add_curve,
    add_helix,
    add_object,
    add_spline,
    as_curves_object,
    degrees_between,
    drawn_points,
    new_picker,
    world_matrix,
)
from support.nodes import Tree


def knot(count):
    angles = np.linspace(0.3, 0.3 + 2 * np.pi, count, endpoint=False)
    radii = 8 * (2 + np.cos(3 * angles))
    return np.column_stack(
        [radii * np.cos(2 * angles), radii * np.sin(2 * angles), 7 * np.sin(3 * angles)]
    )


def add_knot(kind, **settings):
    points = knot(800 if kind == "POLY" else 48)
    return add_curve(points, kind, spline={"use_cyclic_u": True, "tilt": 0.2}, **settings)


def add_tilted_helix(kind, **settings):
    count = 200 if kind == "POLY" else 17
    return add_helix(kind, count=count, spline={"tilt": np.linspace(0.1, -0.6, count)}, **settings)


def worst_difference(picker, points, ups):
    """The largest angle, in degrees about the tangent, between a hit's up and Blender's."""
    hits = [
        picker.cast(p + 0.3 * u / np.linalg.norm(u), -u, radius=0.2)
        for p, u in zip(points, ups, strict=True)
    ]
    square = [
        up - np.dot(up, hit.tangent) * np.array(hit.tangent)
        for hit, up in zip(hits, ups, strict=True)
    ]
    assert len(hits) > 20
    return max(degrees_between(hit.up, up) for hit, up in zip(hits, square, strict=True))


@pytest.mark.parametrize("twist", ["MINIMUM", "Z_UP"])
@pytest.mark.parametrize("kind", ["BEZIER", "NURBS", "POLY"])
@pytest.mark.parametrize("build", [add_tilted_helix, add_knot])
def test_up_is_that_of_the_bevel(build, kind, twist):
    curve = build(kind, twist_mode=twist, extrude=0.01)
    # The end rings of a NURBS are square to its control polygon, and not to the curve.
    rings = drawn_points(curve).reshape(-1, 2, 3)[slice(1, -1) if kind == "NURBS" else slice(None)]
    below, above = rings.swapaxes(0, 1)
    assert worst_difference(new_picker(), (below + above) / 2, above - below) < 0.5


@pytest.mark.parametrize("build", [add_tilted_helix, add_knot])
def test_up_follows_tangent_twist(build):
    curve = build("BEZIER", twist_mode="TANGENT", extrude=0.01)
    below, above = drawn_points(curve).reshape(-1, 2, 3)[1:-14].swapaxes(0, 1)
    assert worst_difference(new_picker(), (below + above) / 2, above - below) < 0.5


def test_each_spline_has_its_own_twist():
    curve = add_knot("BEZIER", extrude=0.01)
    add_spline(curve, np.add(knot(48)[:30], 100), "BEZIER")
    add_spline(curve, np.subtract(knot(48)[::-1], 100), "BEZIER", use_cyclic_u=True)
    below, above = drawn_points(curve).reshape(-1, 2, 3).swapaxes(0, 1)
    assert worst_difference(new_picker(), (below + above) / 2, above - below) < 0.5


def test_up_is_that_of_the_curve_modifier():
    curve, pins = add_tilted_helix("BEZIER"), add_object("Pins", bpy.data.meshes.new("Pins"))
    pins.data.from_pydata([(x, 0, z) for x in range(1, 120, 3) for z in (0, 1)], [], [])
    pins.modifiers.new("Curve", "CURVE").object = curve
    feet, heads = drawn_points(pins).reshape(-1, 2, 3).swapaxes(0, 1)
    assert worst_difference(new_picker(), feet, heads - feet) < 0.5


@pytest.mark.parametrize("build", [add_tilted_helix, add_knot])
def test_a_placed_object_leans_as_one_that_follows_the_path(build):
    curve, rider, placed = build("BEZIER"), add_object("Rider", None), add_object("Placed", None)
    follow = rider.constraints.new("FOLLOW_PATH")
    follow.target, follow.use_fixed_location, follow.use_curve_follow = curve, True, True
    picker = new_picker()
    activate(placed)
    for follow.offset_factor in np.linspace(0.05, 0.95, 10):
        theirs = world_matrix(rider)
        up = theirs.col[2].xyz
        along = picker.cast(theirs.translation + up / 2, -up, radius=0.2).along
        bpy.ops.object.place_on_curve(curve=curve.name, along=along)
        assert degrees_between(world_matrix(placed).col[2].xyz, up) < 0.5


@pytest.mark.parametrize("convert", [lambda curve: curve, as_curves_object])
@pytest.mark.parametrize("build", [add_tilted_helix, add_knot])
def test_up_is_that_of_a_mesh_that_nodes_sweep(build, convert):
    curve = convert(build("BEZIER"))
    tree = Tree(curve)
    # A profile's Y points down.
    fin = tree.add("CurvePrimitiveLine", (0, 0, 0), (0, -0.01, 0))
    tree.output(tree.add("CurveToMesh", tree.given, fin))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    meshes = (each.object for each in depsgraph.object_instances if each.object.type == "MESH")
    feet, heads = (
        np.array([v.co for v in next(meshes).data.vertices]).reshape(-1, 2, 3).swapaxes(0, 1)
    )
    assert worst_difference(new_picker(), feet, heads - feet) < 0.5


def test_a_ribbon_stays_level_where_a_bare_curve_twists():
    ribbon, bare = add_helix(width=2), add_helix()
    picker = new_picker()
    assert picker.at(ribbon, 100).bank == pytest.approx(0, abs=1e-6)
    assert abs(picker.at(bare, 100).bank) > 1
