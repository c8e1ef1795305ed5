"""Whole levels, from import to render and export."""

import json
import shutil
import struct

import bpy
import pytest

from brushwork.blender.exporter.conversion import convert_map
from brushwork.core.options import ImportOptions
from support import SAMPLES
from support.rendering import rendered

TOOLS = {"clip", "trigger"}


def import_level(path=SAMPLES / "station.map", **options):
    bpy.ops.import_scene.brush_map(filepath=str(path), **options)


def pictured():
    """The names of the materials that have an image with pixels."""
    return {
        material.name
        for material in bpy.data.materials
        for node in material.node_tree.nodes
        if node.type == "TEX_IMAGE" and node.image.size[0] > 1
    }


def brightness(folder):
    return 255 * rendered(folder, (48, 27)).mean()


def test_it_is_as_bright_at_any_scale(tmp_path):
    levels = []
    for scale in (1 / 32, 1 / 1024, 1):
        bpy.ops.wm.read_homefile(use_empty=True)
        import_level(scale=scale)
        levels.append(brightness(tmp_path))
    assert 60 < levels[0] < 170
    assert levels == pytest.approx([levels[0]] * 3, rel=0.05)


def test_second_import_adds_no_material_or_image():
    import_level()
    before = bpy.data.materials[:], bpy.data.images[:]
    import_level()
    assert (bpy.data.materials[:], bpy.data.images[:]) == before
    assert all(image.users for image in bpy.data.images)


def test_moved_blend_keeps_its_wad_textures(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "old")
    import_level(tmp_path / "old/station.map")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old/station.blend"))
    shutil.move(tmp_path / "old/station.blend", tmp_path)
    shutil.rmtree(tmp_path / "old")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "station.blend"))
    assert pictured() == set(bpy.data.materials.keys()) > {"brick", "sky_day"}


def test_glb_has_the_textures_and_no_tool_faces(tmp_path):
    path = tmp_path / "station.glb"
    convert_map(SAMPLES / "station.map", path, ImportOptions())
    drawn = set(bpy.data.materials.keys()) - TOOLS
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    exported = {
        material["name"]: material for material in json.loads(data[20 : 20 + length])["materials"]
    }
    modes = [exported[name].get("alphaMode") for name in ("brick", "{railing", "*water")]
    assert modes == [None, "MASK", "BLEND"]
    assert "emissiveTexture" in exported["lamp"]

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    assert pictured() == set(bpy.data.materials.keys()) == drawn


@pytest.mark.parametrize("name", ["lqdm8", "e2m2", "downer"])
def test_real_level_is_neither_black_nor_burnt(corpus, tmp_path, name):
    import_level(next(corpus.rglob(f"{name}.map")))
    assert 25 < brightness(tmp_path) < 170
