"""Curves that geometry nodes change or make, and NURBS with knots of their own."""

import math

import bpy
import numpy as np
import pytest

from brushwork.blender.curves.modifiers import set_modifier_input
from support.curves import (
    activate,
    add_curve,
    add_instancer,
    as_curves_object,
    drawn_points,
    from_above,
    new_picker,
)
from support.nodes import Tree, add_maker

LINE = [(0, 0, 0), (10, 0, 0), (20, 0, 0)]
BANK = math.radians(15)
each_kind = pytest.mark.parametrize("convert", [lambda curve: curve, as_curves_object])


def lifted(tree, geometry):
    return tree.add("Transform", geometry, Translation=(0, 0, 5))


def data_blocks():
    kinds = ("objects", "curves", "hair_curves", "node_groups", "meshes", "scenes")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


@each_kind
@pytest.mark.parametrize(
    "nodes",
    [
        lambda tree: [lifted(tree, tree.given)],
        lambda tree: [tree.tube(lifted(tree, tree.given))],
        lambda tree: [lifted(tree, tree.tube(tree.given))],
        lambda tree: [tree.tube(tree.add("SetPosition", tree.given, Offset=(0, 0, 5)))],
        lambda tree: [line := lifted(tree, tree.given), tree.tube(line)],
        lambda tree: [tree.tube(line := lifted(tree, tree.given)), tree.tube(line, 0.2)],
        lambda tree: [lifted(tree, tree.add("GeometryToInstance", tree.given))],
    ],
    ids=["line", "tube", "lifted tube", "set position", "both", "branches", "instance"],
)
def test_a_lifted_curve_keeps_its_bank_and_has_its_height(convert, nodes):
    curve = convert(add_curve(LINE, "BEZIER", spline={"tilt": BANK}))
    tree = Tree(curve)
    tree.output(*nodes(tree))
    before = data_blocks()
    (hit,) = new_picker().cast_all((7, 0, 100), (0, 0, -1))
    assert hit.object == curve
    assert (hit.along, hit.point.z, hit.bank) == pytest.approx((7, 5, BANK), abs=1e-5)
    assert data_blocks() == before


def test_curves_that_share_nodes_each_keep_their_own_input():
    tree = Tree(first := add_curve(LINE))
    lift = tree.tree.interface.new_socket("Lift", socket_type="NodeSocketFloat").identifier
    up = tree.add("ShaderNodeCombineXYZ", Z=tree.given.node.outputs["Lift"])
    tree.output(tree.tube(tree.add("Transform", tree.given, Translation=up)))
    bpy.context.scene.collection.objects.link(second := first.copy())
    for curve, height in ((first, 3.0), (second, 8.0)):
        set_modifier_input(curve.modifiers[0], lift, height)
    picker = new_picker()
    assert [picker.at(curve, 1).point.z for curve in (first, second)] == pytest.approx([3, 8])


def test_nodes_lift_a_bevel_with_its_centre_line():
    tree = Tree(add_curve(LINE, bevel_depth=0.5))
    tree.output(lifted(tree, tree.given))
    assert from_above(new_picker(), 7, 0).point.z == pytest.approx(5)


@each_kind
@pytest.mark.parametrize("is_swept", [False, True])
def test_nodes_give_a_bank(convert, is_swept):
    tree = Tree(convert(add_curve(LINE, width=2)))
    banked = tree.add("SetCurveTilt", tree.given, Tilt=BANK)
    tree.output(tree.tube(banked) if is_swept else banked)
    hit = from_above(new_picker(), 7, 0.9)
    assert (hit.bank, hit.location.z) == pytest.approx((BANK, 0.9 * math.tan(BANK)))


@pytest.mark.parametrize("instanced", [False, True])
def test_a_mesh_objects_curve_is_picked(instanced):
    maker, tree = add_maker()
    maker.data.from_pydata(LINE, [(0, 1), (1, 2)], [])
    maker["track_width"] = 2.0
    tree.output(tree.add("SetCurveTilt", tree.add("MeshToCurve", tree.given), Tilt=BANK))
    instancer = add_instancer("Module", maker) if instanced else None
    (instancer or maker).location.y = 30
    hit = from_above(new_picker(), 7, 30.5)
    assert (hit.object, hit.instancer) == (maker, instancer)
    assert (hit.along, hit.length, hit.bank) == pytest.approx((7, 20, BANK))


def test_curves_that_nodes_instance_are_picked():
    maker, tree = add_maker()
    points = tree.add("MeshLine", Count=3, Offset=(0, 10, 0))
    line = tree.add("CurvePrimitiveLine", (0, 0, 0), (10, 0, 0))
    cubes = tree.add("InstanceOnPoints", points, Instance=tree.add("MeshCube"))
    tree.output(tree.add("InstanceOnPoints", points, Instance=line, Scale=(2, 2, 2)), cubes)
    picker = new_picker()
    hits = [from_above(picker, 7, y) for y in (0, 10, 20)]
    assert [(hit.object, hit.spline, hit.along, hit.length) for hit in hits] == [
        (maker, spline, pytest.approx(7), pytest.approx(20)) for spline in range(3)
    ]


def test_a_script_may_update_its_picker_from_a_handler():
    curve = add_curve(LINE)
    tree = Tree(curve)
    tree.output(tree.tube(lifted(tree, tree.given)))
    picker = new_picker()

    def follow(_, depsgraph):
        picker.update(depsgraph)

    bpy.app.handlers.depsgraph_update_post.append(follow)
    curve.location.y = 3
    bpy.context.view_layer.update()
    bpy.app.handlers.depsgraph_update_post.remove(follow)
    assert from_above(picker, 7, 3).point[:] == pytest.approx((7, 3, 5))


def import_nurbs(folder, knots):
    points = "".join(f"v {4 * i} 0 {z}\n" for i, z in enumerate((0, -6, 6, -6, 6, 0)))
    path, span = folder / "nurbs.obj", f"{knots[3]} {knots[-4]}"
    parm = " ".join(map(str, knots))
    path.write_text(f"{points}cstype bspline\ndeg 3\ncurv {span} 1 2 3 4 5 6\nparm u {parm}\nend\n")
    bpy.ops.wm.obj_import(filepath=str(path))
    return bpy.context.scene.objects[0]


@pytest.mark.skipif(bpy.app.version < (5, 0, 0), reason="Its OBJ importer drops the knots")
@pytest.mark.parametrize(
    "change", [lambda c: c, as_curves_object, lambda c: setattr(c.data, "bevel_depth", 0.05)]
)
@pytest.mark.parametrize(
    "knots",
    [(0, 0, 0, 0, 0.1, 0.1, 1, 1, 1, 1), (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.8, 0.85, 0.95, 1)],
)
def test_a_nurbs_with_knots_of_its_own_is_where_blender_draws_it(tmp_path, knots, change):
    curve = import_nurbs(tmp_path, knots)
    length, points = curve.data.splines[0].calc_length(resolution=1024), drawn_points(curve)
    change(curve)
    picker = new_picker()
    for point in points[1:-1]:
        hit = from_above(picker, *point[:2], radius=0.3)
        assert np.linalg.norm(np.subtract(hit.point, point)) < 0.06
        assert hit.length == pytest.approx(length, rel=5e-4)
    if curve.type == "CURVE":
        with pytest.raises(RuntimeError, match="knots of its own"):
            bpy.ops.object.insert_curve_point(curve=activate(curve).name, along=5)
