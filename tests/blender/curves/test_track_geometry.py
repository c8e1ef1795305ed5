"""Hits on geometry that a curve shapes or instances, and the choice between two tracks."""

import math

import bpy
import numpy as np
import pytest

from brushwork.blender.curves.modifiers import set_modifier_input
from brushwork.blender.curves.scene import SceneCurves
from brushwork.core.geometry.rays import checked_ray
from support.curves import (
    DOWN,
    add_block,
    add_curve,
    add_helix,
    add_instancer,
    add_sleepers,
    add_spline,
    from_above,
    new_picker,
)
from support.nodes import Tree, add_maker

LINE = [(0, 0, 0), (30, 0, 0)]
MAIN = [(0, 0, 0), (30, 0, 0), (60, 0, 0)]
BRANCH = [(x, x * x / 400, 0) for x in range(0, 61, 3)]
EIGHT = [
    (20 * math.sin(a), 10 * math.sin(2 * a), 2 * math.cos(a)) for a in np.arange(0.2, 6.28, 0.4)
]


def by_modifiers(track):
    return [add_sleepers(track, pitch=1)]


def scatter(tree, line, sleeper):
    points = tree.add("ResampleCurve", line, Count=31)
    return tree.add("InstanceOnPoints", points, Instance=sleeper)


def by_its_own_nodes(track):
    tree = Tree(track)
    tree.output(scatter(tree, tree.given, tree.add("MeshCube", (0.6, 2.6, 0.4))))
    return []


def by_its_nodes_from_an_object(track):
    sleeper, tree = add_block("Sleeper", (0, -1.3, 0), (0.3, 1.3, 0.2)), Tree(track)
    bpy.context.scene.collection.objects.unlink(sleeper)
    tree.output(tree.given, scatter(tree, tree.given, tree.fetch(sleeper, As_Instance=True)))
    return []


def by_a_meshs_nodes(track):
    maker, tree = add_maker()
    tree.output(scatter(tree, tree.fetch(track), tree.add("MeshCube", (0.6, 2.6, 0.4))))
    return [maker]


def by_a_modifiers_input(track):
    maker, tree = add_maker()
    socket = tree.tree.interface.new_socket("Track", socket_type="NodeSocketObject")
    line = tree.fetch(tree.given.node.outputs["Track"])
    blocks = scatter(tree, line, tree.add("MeshCube", (0.6, 2.6, 0.4)))
    tree.output(tree.add("RealizeInstances", blocks))
    set_modifier_input(tree.modifier, socket.identifier, track)
    return [maker]


def on_the_faces_of_a_shaped_mesh(track):
    carrier = add_sleepers(track, pitch=1)
    carrier.data.clear_geometry()
    carrier.data.from_pydata(
        [(0, -0.1, 0), (0.3, -0.1, 0), (0.3, 0.1, 0), (0, 0.1, 0)], [], [(0, 1, 2, 3)]
    )
    sleeper = add_block("Sleeper", (-0.15, -1.3, 0), (0.15, 1.3, 0.2))
    sleeper.parent, carrier.instance_type = carrier, "FACES"
    carrier.show_instancer_for_viewport = False
    return [carrier, sleeper]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize(
    "lay",
    [
        by_modifiers,
        by_its_own_nodes,
        by_its_nodes_from_an_object,
        by_a_meshs_nodes,
        by_a_modifiers_input,
        on_the_faces_of_a_shaped_mesh,
    ],
)
def test_a_sleeper_is_its_track(lay, instanced, live):
    track = add_curve(LINE)
    members = lay(track)
    instancer = add_instancer("Module", track, *members) if instanced else None
    if instanced:
        instancer.location.z = 5
    curves = SceneCurves(live)
    curves.update(bpy.context.evaluated_depsgraph_get())
    ((_, hit),) = curves.hits(checked_ray((12.1, 1.2, 100), DOWN))
    assert (hit.object, hit.instancer) == (track, instancer)
    assert (hit.along, hit.offset, hit.location.z - hit.point.z) == pytest.approx(
        (12.1, 1.2, 0.2), abs=1e-4
    )
    assert not list(curves.hits(checked_ray((12.5, 1.2, 100), DOWN)))


def test_terrain_that_only_measures_its_distance_to_a_track_is_no_track():
    track, (_, tree) = add_curve(LINE), add_maker()
    nearness = tree.add("Proximity", tree.add("CurveToMesh", tree.fetch(track)), output="Distance")
    tree.output(tree.add("SetPosition", tree.add("MeshGrid", 99, 99), Offset=nearness))
    assert from_above(new_picker(), 45, 45) is None


def test_each_deck_of_a_dressed_helix_is_itself():
    track = add_helix(twist_mode="Z_UP")
    add_sleepers(track, length=0.6)
    picker = new_picker()
    for along in np.linspace(3, 120, 14):
        place = picker.at(track, along, offset=1.1)
        assert picker.cast(place.location + place.up, -place.up).along == pytest.approx(
            along, abs=0.02
        )


def ribbons(lift):
    tracks = add_curve(MAIN, width=3), add_curve(BRANCH, width=3)
    tracks[1].location.z = lift
    return [(track, 0) for track in tracks]


def one_object(lift):
    track = add_curve(MAIN, width=3)
    add_spline(track, np.add(BRANCH, (0, 0, lift)))
    return [(track, 0), (track, 1)]


def slabs(lift):
    tracks = add_curve(MAIN), add_curve(np.add(BRANCH, (0, 0, lift)))
    for track, height in zip(tracks, (1, 1.3), strict=True):
        add_sleepers(track, length=0.6).data.transform(np.diag([1, 1, height, 1]))
    return [(track, 0) for track in tracks]


def bevelled(lift):
    profile = add_curve([(-1.5, 0), (-1.4, 0.3), (1.4, 0.3), (1.5, 0)], name="Profile")
    profile.hide_set(True)
    track = add_curve(MAIN, bevel_mode="OBJECT", bevel_object=profile)
    add_spline(track, np.add(BRANCH, (0, 0, lift)))
    return [(track, 0), (track, 1)]


@pytest.mark.parametrize("build", [ribbons, one_object, slabs, bevelled])
@pytest.mark.parametrize("lift", [0, 0.01, -0.01])
@pytest.mark.parametrize("direction", [DOWN, (0.9, 0.1, -0.4)])
def test_at_a_turnout_the_nearest_centre_line_wins(build, lift, direction):
    tracks, picker = build(lift), new_picker()
    for x in np.linspace(13, 30, 12):
        gap = x * x / 400
        for y, meant in ((0.1 * gap, 0), (-0.3, 0), (0.9 * gap, 1), (gap + 0.3, 1)):
            hit = picker.cast(
                np.subtract((x, y, 0), np.multiply(direction, 40)), direction, spread=0.002
            )
            assert (hit.object, hit.spline) == tracks[meant]


def test_a_bridge_wins_over_the_nearer_centre_line_beneath():
    add_curve([(10, -9, 0), (10, 9, 0)], width=3)
    bridge = add_curve([(0, 0, 0.5), (30, 0, 0.5)], width=3)
    assert from_above(new_picker(), 10, 1.4).object == bridge


@pytest.mark.parametrize("size", [{"width": 2}, {"bevel_depth": 0.5}, {}])
def test_both_decks_of_a_figure_of_eight_are_under_the_pointer(size):
    add_curve(EIGHT, "BEZIER", spline={"use_cyclic_u": True}, **size)
    curves = SceneCurves()
    curves.update(bpy.context.evaluated_depsgraph_get())
    heights = [hit.point.z for _, hit in curves.hits(checked_ray((0, 0, 50), DOWN, radius=0.2))]
    assert heights == pytest.approx([2, -2], abs=0.05)
    assert len(list(new_picker().cast_all((0, 0, 50), DOWN, radius=0.2))) == 1


def test_a_long_bevelled_curve_is_hit_on_its_own_deck():
    track = add_helix(turns=12, count=300, bevel_depth=1.5)
    picker = new_picker()
    for along in np.linspace(1, 760, 30):
        place = picker.at(track, along)
        assert picker.cast(place.point + 3 * place.up, -place.up).along == pytest.approx(
            along, abs=0.01
        )
