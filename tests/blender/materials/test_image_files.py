"""Textures that are image files: where they are found, and what their pixels mean."""

import bpy
import numpy as np
import pytest

from support.archives import indices, tga, wad, write
from support.maps import box, save, world
from support.reloading import import_map, named, reload, reopen
from support.rendering import background_fraction

RED, GREEN = (255, 0, 0, 255), (0, 255, 0, 255)


def imported(folder, files, texture="wall", game="GENERIC", **options):
    """Import a box with this texture, and return its material."""
    write(folder, files)
    import_map(save(folder, world(box(texture=texture))), game=game, **options)
    return named("worldspawn").data.materials[0]


def colours(material):
    """The (height, width, 3) bytes of the image that Solid view shows, top row first."""
    image = material.node_tree.nodes.active.image
    return (255 * np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[::-1, :, :3]).round()


def png(folder, pixels):
    """Have Blender write a PNG of (height, width, 4) bytes, top row first."""
    image = bpy.data.images.new("made", *pixels.shape[1::-1], alpha=True)
    image.pixels = (pixels[::-1] / 255).ravel()
    image.save(filepath=str(folder / "made.png"))
    bpy.data.images.remove(image)
    return (folder / "made.png").read_bytes()


@pytest.mark.parametrize("suffix", ["png", "tga"])
@pytest.mark.parametrize(
    ("game", "alphas", "background"),
    [
        ("GENERIC", [0, 0, 0, 255], 0.75),
        ("GENERIC", [64] * 4, 0.75),
        ("GENERIC", [255] * 4, 0),
        # Quake 3 looks at an image's alpha only where a shader tells it to.
        ("QUAKE3", [0, 0, 0, 255], 0),
    ],
)
def test_an_images_alpha_counts_in_a_generic_game(tmp_path, suffix, game, alphas, background):
    pixels = np.full((16, 16, 4), 200)
    pixels[..., 3] = np.repeat(alphas, 4)
    data = png(tmp_path, pixels) if suffix == "png" else tga((16, 16), pixels)
    material = imported(tmp_path, {f"textures/wall.{suffix}": data}, game=game)
    assert background_fraction(material, tmp_path) == pytest.approx(background, abs=0.06)


@pytest.mark.parametrize("albedo", ["wall/wall_albedo", "wall_basecolor", "wall/Wall_Base_Color"])
def test_a_sets_albedo_beats_the_editors_preview_which_still_sets_the_size(tmp_path, albedo):
    files = {"textures/wall.tga": tga((16, 16), RED), f"textures/{albedo}.tga": tga((4, 4), GREEN)}
    assert colours(imported(tmp_path, files))[0, 0].tolist() == [0, 255, 0]
    uvs = np.array([each.vector[:] for each in named("worldspawn").data.uv_layers[0].uv])
    assert np.ptp(uvs[:4], axis=0).tolist() == [4, 4]  # 64 map units of a texture 16 wide.


def test_a_substance_set_is_found_without_a_preview(tmp_path):
    roles = ("Base_Color", "Normal_OpenGL", "Roughness", "Metallic")
    files = {f"textures/wall/wall_{r}.tga": tga((n, n)) for n, r in enumerate(roles, 1)}
    nodes = imported(tmp_path, files).node_tree.nodes
    assert {each.image.size[0] for each in nodes if each.type == "TEX_IMAGE"} == {1, 2, 3, 4}
    assert nodes.active.image.size[0] == 1


def test_a_quake_sky_from_a_png_is_the_sky_from_a_wad(tmp_path):
    palette = np.random.default_rng(1).integers(1, 256, (256, 3), dtype=np.uint8)
    palette[0] = 0
    sky = indices(np.random.default_rng(2).integers(0, 4, (16, 32)), (32, 16))
    clouds, backdrop = np.hsplit(sky, 2)
    wanted = palette[np.where(clouds == 0, backdrop, clouds)]
    pixels = np.dstack([palette[sky], np.full(sky.shape, 255)])
    sources = {
        "level.wad": wad({"sky1": sky}, palette=palette.tobytes()),
        "textures/sky1.png": png(tmp_path, pixels),
    }
    for number, (name, data) in enumerate(sources.items()):
        bpy.ops.wm.read_homefile(use_empty=True)
        write(tmp_path / str(number) / "id1", {name: data, "maps/a.txt": ""})
        material = imported(tmp_path / str(number) / "id1", {}, "sky1", "QUAKE")
        assert (colours(material) == wanted).all(), name


@pytest.mark.parametrize("paths", ["//art", "{art}", '"{art}";elsewhere', "elsewhere;{art};//more"])
def test_a_folders_name_may_have_a_semicolon(tmp_path, paths):
    write(tmp_path, {"a;b/art/wall.tga": tga(colour=GREEN), "far/game/maps/a.txt": ""})
    reopen(tmp_path / "a;b")
    paths = paths.format(art=tmp_path / "a;b" / "art")
    material = imported(tmp_path / "far/game/maps", {}, texture_paths=paths)
    assert colours(material)[0, 0].tolist() == [0, 255, 0]
    reload()
    assert named("worldspawn").data.materials[0] == material


def test_a_located_folder_may_have_a_semicolon(tmp_path):
    write(tmp_path, {"a;b/wall.tga": tga(colour=GREEN), "far/game/maps/a.txt": ""})
    imported(tmp_path / "far/game/maps", {}, texture_paths="first")
    bpy.ops.import_scene.brush_map_locate(filepath=str(tmp_path / "a;b"), collection="level")
    assert colours(named("worldspawn").data.materials[0])[0, 0].tolist() == [0, 255, 0]
