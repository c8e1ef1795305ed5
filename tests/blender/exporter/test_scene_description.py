"""What an export reads from the scene: its folders, paths and tints, and the overview's camera."""

import math

import bpy
import pytest

from brushwork.blender.exporter.engine_scene import engine_scene
from brushwork.blender.exporter.folders import Folders
from brushwork.blender.exporter.render import add_overview


def add(name, data=None, collection=None):
    added = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(added)
    return added


@pytest.mark.parametrize("cut", [None, 0, 33])
def test_the_overview_frames_what_is_drawn_and_is_cut_at_the_height_given(cut):
    mesh = bpy.data.meshes.new("level")
    mesh.from_pydata([(0, 0, 0), (4, 6, 12)], [], [])
    add("level", mesh).location = (10, -20, 30)
    add("unrendered", mesh).hide_render = True
    add("hidden", mesh).hide_set(True)
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = 200, 100
    add_overview(scene, cut)
    camera = scene.camera
    # The bounding sphere has a radius of 7. The default lens is 50 mm, and half the film is 9 high.
    distance = 7 * math.hypot(50, 9) / 9
    backward = camera.rotation_euler.to_matrix().col[2]
    assert (camera.location - backward * distance)[:] == pytest.approx((12, -17, 36), abs=1e-3)
    assert camera.data.clip_end > distance + 7
    if cut is None:
        assert backward.z > 0
        assert camera.data.clip_start < distance - 7
    else:
        assert backward[:] == pytest.approx((0, 0, 1), abs=1e-5)
        assert camera.location.z - camera.data.clip_start == pytest.approx(cut, abs=1e-3)


def test_objects_are_described_with_their_folder_parent_and_tint():
    scene, props = bpy.context.scene, bpy.data.collections.new("Props.001")
    scene.collection.children.link(props)
    tinted, white, plain, holder = (
        add("tinted", None, props),
        add("white"),
        add("plain"),
        add("holder"),
    )
    tinted["classname"] = white["classname"] = "item"
    tinted.color = plain.color = (0.25, 0.5, 1, 1)
    white.parent, holder.hide_render = holder, True
    add("unrendered").hide_render = True
    found = {
        name: ([part for _, part in each.folder], each.parent, each.is_point_entity, each.tint)
        for name, each in engine_scene(Folders(scene), None).objects.items()
    }
    assert found == {
        "tinted": (["Props.001"], None, True, (0.25, 0.5, 1)),
        "white": (["Objects"], "holder", True, None),
        "plain": (["Objects"], None, False, None),
        "holder": (["Objects"], None, False, None),
    }
