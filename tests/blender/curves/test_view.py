"""What hides a curve in a viewport, and how the live scene follows edits and frames.

Without a screen, the default viewport still has the matrices that it was saved with.
"""

import bpy
import numpy as np
import pytest

from brushwork.blender.curves import collider_cache, watcher
from brushwork.blender.curves.instances import InstanceReader
from brushwork.blender.curves.scene import SceneCurves
from brushwork.blender.curves.view import hits_under, view_ray
from brushwork.core.geometry.rays import checked_ray
from support.curves import (
    activate,
    add_block,
    add_curve,
    add_instancer,
    add_object,
    add_sleepers,
    new_picker,
)
from support.nodes import Tree, add_grass, add_maker

LINE = [(-10, 0, 0), (10, 0, 0)]


class Viewport:
    def __init__(self):
        self.watcher = watcher.CurveWatcher()
        self.watcher.start()
        region = bpy.context.region
        self.pixel = (region.x + region.width // 2, region.y + region.height // 2)
        # Between the eye and the origin.
        self.in_the_way = -5 * view_ray(bpy.context, self.pixel)[0].direction

    def seen(self):
        picks = hits_under(bpy.context, self.watcher.curves(bpy.context), self.pixel, ())
        return [hit.object.name for _, hit in picks]


@pytest.fixture
def view():
    window = bpy.context.window_manager.windows[0]
    area = next(each for each in window.screen.areas if each.type == "VIEW_3D")
    region = next(each for each in area.regions if each.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        viewport = Viewport()
        yield viewport
        viewport.watcher.stop()


@pytest.fixture
def reads(monkeypatch):
    """A list that gains an item each time the depsgraph's instances are read."""
    calls, read = [], InstanceReader.read
    monkeypatch.setattr(InstanceReader, "read", lambda self: calls.append(1) or read(self))
    return calls


def cube():
    return add_block("Cube", (-1, -1, -1), (1, 1, 1))


def made_by_nodes(instanced):
    maker, tree = add_maker()
    box = tree.add("MeshCube", (2, 2, 2))
    tree.output(tree.add("GeometryToInstance", box) if instanced else box)
    return maker


def on_a_vertex():
    points = add_object("Points", bpy.data.meshes.new("Points"))
    points.data.from_pydata([(0, 0, 0)], [], [])
    cube().parent, points.instance_type = points, "VERTS"
    return points


def added_by(operator):
    operator()
    return bpy.context.active_object


WALLS = {
    "mesh": cube,
    "collection": lambda: add_instancer("House", cube()),
    "nodes": lambda: made_by_nodes(False),
    "instanced by nodes": lambda: made_by_nodes(True),
    "nodes in a collection": lambda: add_instancer("House", made_by_nodes(True)),
    "vertices": on_a_vertex,
    "metaball": lambda: added_by(bpy.ops.object.metaball_add),
    "surface": lambda: added_by(bpy.ops.surface.primitive_nurbs_surface_sphere_add),
}


@pytest.mark.parametrize("name", WALLS)
def test_a_solid_hides_a_curve_while_it_is_in_the_way(view, name):
    add_curve(LINE, name="Track", width=2)
    wall = WALLS[name]()
    wall.location = (0, 50, 0)
    assert view.seen() == ["Track"]
    wall.location, wall.scale = view.in_the_way, (1 if name == "metaball" else -1, 2, 1)
    assert view.seen() == []
    for each in (wall, *wall.children):
        each.hide_set(True)
    assert view.seen() == ["Track"]
    for each in (wall, *wall.children):
        each.hide_set(False)
    assert view.seen() == []
    bpy.data.batch_remove([wall, *wall.children])
    assert view.seen() == ["Track"]


def test_sleepers_hide_other_curves_once_their_own_is_hidden(view):
    add_curve(LINE, name="Below", width=4).location.z = -0.5
    add_sleepers(track := add_curve(LINE, name="Track"), length=0.6)
    assert view.seen() == ["Track", "Below"]
    track.hide_set(True)
    assert view.seen() == []


def test_a_row_of_sleepers_that_was_placed_does_not_hide_its_track(view):
    add_curve(LINE, name="Track", width=2)
    activate(add_block("Sleeper", (-1.3, -0.3, 0), (1.3, 0.3, 0.2)))
    bpy.ops.object.place_on_curve(curve="Track", spacing=0.6)
    assert view.seen() == ["Track"]
    bpy.ops.object.place_on_curve(curve="Track", along=10.2)
    assert view.seen() == []


def key(target, name, *values):
    for frame, value in enumerate(values, 1):
        setattr(target, name, value)
        target.keyframe_insert(name, frame=frame)


def test_frames_and_clicks_do_not_go_through_the_grass_again(view, reads):
    add_grass(12_000, side=10, sways=True)
    track = add_curve(LINE, name="Track", width=2)
    train = add_instancer("Train", cube(), add_curve(LINE, name="Hose", bevel_depth=0.1))
    key(train, "location", *[(0, 50, 0)] * 3, view.in_the_way, (0, 50, 0))
    for frame in (1, 2):
        bpy.context.scene.frame_set(frame)
        assert view.seen() == ["Track"]
    reads.clear()
    for frame, seen in ((3, ["Track"]), (4, []), (5, ["Track"])):
        bpy.context.scene.frame_set(frame)
        assert view.seen() == seen
    track.select_set(True)
    assert (view.seen(), reads) == (["Track"], [])


def test_instances_that_a_frame_changes_are_read_again_at_rest(view, monkeypatch):
    add_curve(LINE, name="Track", width=2)
    add_instancer("Crane", load := cube())
    key(load, "location", (0, 50, 0), (0, 60, 0), view.in_the_way)
    monkeypatch.setattr(watcher, "REST_SECONDS", 1e9)
    for frame in (1, 2, 3):
        bpy.context.scene.frame_set(frame)
        assert view.seen() == ["Track"]
    monkeypatch.setattr(watcher, "REST_SECONDS", -1)
    assert view.seen() == []


def test_a_curve_follows_keys_on_its_visibility_and_in_its_collection(view):
    key(add_curve(LINE, name="Blinking", width=2), "hide_viewport", False, False, True, False)
    add_instancer("Turntable", bridge := add_curve(LINE, name="Bridge", width=2))
    key(bridge, "location", (0, 9, 0), (0, 8, 0), (0, 0, 0), (0, 9, 0))
    for frame, name in enumerate(["Blinking", "Blinking", "Bridge", "Blinking"], 1):
        bpy.context.scene.frame_set(frame)
        assert view.seen() == [name]


def test_an_edit_that_comes_with_a_frame_is_seen(view):
    track, other = add_curve(LINE, name="Track", width=2), add_curve(LINE, name="Other", width=2)
    key(cube(), "location", (0, 50, 0), (0, 60, 0))
    for frame in (1, 2):
        bpy.context.scene.frame_set(frame)
        assert len(view.seen()) == 2
    bpy.data.objects.remove(other)
    bpy.context.scene.frame_set(3)
    assert view.seen() == ["Track"]
    track.hide_set(True)
    bpy.context.scene.frame_set(4)
    assert view.seen() == []


def test_only_the_curves_near_the_ray_are_built_and_a_probe_is_no_edit(view, monkeypatch):
    built, build = [], collider_cache.build_colliders
    monkeypatch.setattr(
        collider_cache, "build_colliders", lambda given: built.extend(given) or build(given)
    )
    for y in range(20, 90, 10):
        add_curve(LINE, bevel_depth=0.2).location.y = y
    tree = Tree(add_curve(np.subtract(LINE, (0, 0, 5)), name="Track"))
    tree.output(tree.tube(tree.add("Transform", tree.given, Translation=(0, 0, 5))))
    assert (view.seen(), len(built)) == (["Track"], 1)
    bpy.context.view_layer.update()
    assert not view.watcher.is_stale


@pytest.mark.parametrize("seed", range(3))
def test_a_live_scene_finds_what_one_that_was_read_whole_finds(seed):
    random = np.random.default_rng(seed)
    profile = add_curve([(-2, 0), (0, 3), (3, 0)])
    profile.hide_viewport, profile.scale = True, (2, 2, 2)
    sizes = [
        {"width": 5},
        {"bevel_depth": 3},
        {"extrude": 3, "offset": 2},
        {"bevel_mode": "OBJECT", "bevel_object": profile},
    ]
    for size in sizes:
        for kind in ("BEZIER", "POLY", "NURBS"):
            points, radii = random.normal(size=(5, 3)) * 3, random.uniform(0.2, 3, 5)
            curve = add_curve(points, kind, spline={"radius": radii}, **size)
            curve.location, curve.rotation_euler = random.normal(size=(2, 3)) * 9
    live, whole = SceneCurves(live=True), new_picker()
    live.update(bpy.context.evaluated_depsgraph_get())
    found = 0
    for origin, target in random.normal(size=(60, 2, 3)) * [[50], [9]]:
        expected = {hit.object for hit in whole.cast_all(origin, target - origin)}
        assert {
            hit.object for _, hit in live.hits(checked_ray(origin, target - origin))
        } == expected
        found += len(expected)
    assert found > 30
