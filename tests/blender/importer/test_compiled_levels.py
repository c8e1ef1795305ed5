"""A compiled level in the scene: its light, and what happens to it and the user's work later."""

import re

import bpy
import numpy as np
import pytest

from brushwork.api import import_map as import_by_api
from brushwork.blender.exporter.conversion import convert_map
from brushwork.blender.materials.light_maps import find_styles_group
from brushwork.blender.materials.light_styles import switches_of
from brushwork.blender.stored import StoredMap
from brushwork.cli import main
from brushwork.core.options import ImportOptions
from support import compiled
from support.archives import indices, plain_palette, wad, write
from support.bsp_samples import light_samples
from support.compiled import FOLDERS, VERSIONS, compiled_bytes, compiled_files, install, map_text
from support.glb import Glb, span
from support.lighting import are_close, baked_at
from support.reloading import (
    edit,
    faces_at,
    import_map,
    in_map,
    material_areas,
    named,
    paint,
    reload,
    reopen,
    said,
    select_only,
)
from support.rendering import look_down, rendered
from support.scenes import data_counts

UNDER_LAMP, UNDER_BLINKER, UNDER_SWITCHED = (
    (x, y, 0) for x, y, _ in (compiled.LAMP, compiled.BLINKER, compiled.SWITCHED)
)
QUAKES = [
    name
    for name, folder in FOLDERS.items()
    if folder in ("id1", "data1", "valve") and name not in ("unlit", "saturated")
]


def light_at(*points):
    return baked_at(points, scale=1 / 32)


@pytest.mark.parametrize("name", QUAKES)
def test_the_light_is_the_compilers_in_colour_with_styles_as_they_start(tmp_path, name):
    import_map(install(tmp_path, name))
    # ericw-tools gives half of a light's strength less its distance, and of the minlight of 4.
    wanted = [(102, 51, 25.5), (62, 62, 62), (2, 2, 2), (2, 2, 2)]
    assert light_at(UNDER_LAMP, UNDER_BLINKER, UNDER_SWITCHED, (262, 20, 0)) == pytest.approx(
        np.array(wanted), abs=3
    )
    assert not any(each.type == "LIGHT" and each.visible_get() for each in bpy.data.objects)


def test_every_sample_of_the_light_is_within_four_levels_of_the_file(tmp_path):
    path = install(tmp_path, "bsp29")
    path.with_suffix(".lit").unlink()
    import_map(path, scale=1)
    points, normals, wanted = light_samples(compiled_bytes("bsp29"), 1500, off=[32])
    assert np.abs(baked_at(points, normals)[:, 0] - wanted).max() <= 4


@pytest.mark.parametrize("name", ["bsp46", "external", "raven", "large_page"])
def test_quake_3s_light_comes_from_its_pages_or_the_files_beside_it(tmp_path, name):
    import_map(install(tmp_path, name))
    # q3map2 gives 7500 times the strength over the squared distance, and the cosine.
    wanted = 7500 * 300 * 96 / np.hypot(96, np.hypot(104, 68)) ** 3 * np.array([1, 0.5, 0.25])
    assert light_at((200, 60, 0))[0] == pytest.approx(wanted, rel=0.05, abs=1.5)


def test_a_face_with_vertex_light_blends_the_files_colours(tmp_path):
    data = compiled_bytes("bsp46")
    start, size = np.frombuffer(data, "<i4", 2, 8 + 8 * 10)
    vertices = np.frombuffer(
        data, [("at", "3<f4"), ("", "V16"), ("normal", "3<f4"), ("rgb", "4u1")], size // 44, start
    ).copy()
    is_ramp = np.isclose(vertices["normal"][:, 0], -0.6)
    x, y, _ = vertices["at"][is_ramp].T
    vertices["rgb"][is_ramp, :3] = np.column_stack([x - 290, 2 * y - 100, 0 * x + 30])
    path = install(tmp_path, "bsp46")
    path.write_bytes(data[:start] + vertices.tobytes() + data[start + size :])
    import_map(path)
    wanted = np.array([(30, 40, 30), (74, 160, 30)])
    assert light_at((320, 70, 15), (364, 130, 48)) == pytest.approx(wanted, abs=1)


def test_a_level_without_light_is_lit_evenly_or_baked_on_request(tmp_path):
    root = import_map(install(tmp_path, "unlit"))
    assert light_at(UNDER_LAMP, UNDER_SWITCHED) == pytest.approx(np.full((2, 3), 128), abs=0.1)
    root.brushwork.lighting = "LIGHTMAP"
    reload()
    assert light_at(UNDER_LAMP)[0] == pytest.approx([102, 51, 25], abs=5)


def floor_brightness(folder, point, frame):
    look_down(20 / 32, 8 / 32)
    bpy.context.scene.camera.location.xy = point[0] / 32, point[1] / 32
    bpy.context.scene.frame_set(frame)
    return rendered(folder, (4, 4), 1).mean()


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("bsp29", ".bsp"), ("raven", ".bsp"), ("wave_style", ".bsp"), ("bsp29", ".map")],
)
def test_a_style_blinks_with_the_timeline_and_other_light_stays(tmp_path, name, suffix):
    path = install(tmp_path, name).with_suffix(suffix)
    path.with_suffix(".map").write_text(map_text(name))
    import_map(path, lighting="COMPILED", light_strength=4)
    bpy.context.scene.render.fps = 10
    # Style 4 is "mamama...": on for a tenth of a second, and then off.
    on, off, again = (floor_brightness(tmp_path, UNDER_BLINKER, frame) for frame in (1, 2, 3))
    assert (off < on / 4, again) == (True, pytest.approx(on))
    steady = [floor_brightness(tmp_path, UNDER_LAMP, frame) for frame in (1, 2)]
    assert steady[0] == pytest.approx(steady[1]) != 0


def test_a_switched_light_can_be_keyframed_and_keeps_its_keys_through_a_recompile(tmp_path):
    path = install(tmp_path, "bsp29")
    (switch,) = switches_of(find_styles_group(StoredMap(import_map(path, light_strength=4)).token))
    assert (switch.label, switch.outputs[0].default_value) == ("lamp", 0)
    for frame in (1, 10):
        switch.outputs[0].default_value = frame > 1
        switch.outputs[0].keyframe_insert("default_value", frame=frame)
    reopen(tmp_path)
    path.write_bytes(compiled_bytes("unlit"))  # The first step of a compile leaves no light.
    reload()
    reopen(tmp_path)
    recompile(path)
    reload()
    off, on = (floor_brightness(tmp_path, UNDER_SWITCHED, frame) for frame in (1, 10))
    assert on > 4 * off


@pytest.mark.parametrize("suffix", [".bsp", ".map"])
def test_switching_off_one_of_two_lights_that_saturate_leaves_the_other(tmp_path, suffix):
    path = install(tmp_path, "saturated").with_suffix(suffix)
    path.with_suffix(".map").write_text(map_text("saturated"))
    write(path.parents[1], {"gfx/palette.lmp": plain_palette((120, 120, 120))})
    path.parents[1].joinpath("t.wad").write_bytes(wad({"wood": indices(1)}))
    root = import_map(path, lighting="COMPILED")
    assert light_at(UNDER_SWITCHED)[0] == pytest.approx([255] * 3, abs=0.1)
    (switch,) = switches_of(find_styles_group(StoredMap(root).token))
    switch.outputs[0].default_value = 0
    # The other light gives half of 300 less its height of 100, and 128 is the texture's own.
    assert floor_brightness(tmp_path, UNDER_SWITCHED, 1) * 255 == pytest.approx(
        120 * 100 / 128, abs=5
    )


def recompile(path, name="recompiled"):
    for suffix in (".bsp", ".lit"):
        path.with_suffix(suffix).write_bytes(compiled_files(name)[f"maps/{name}{suffix}"])


@pytest.mark.parametrize("name", VERSIONS)
def test_meshes_are_valid_and_a_reload_of_the_same_file_changes_nothing(tmp_path, name):
    import_map(install(tmp_path, name), collision="CONVEX")
    before = data_counts(), {each.session_uid for each in (*bpy.data.meshes, *bpy.data.images)}
    reload()
    assert (data_counts(), {e.session_uid for e in (*bpy.data.meshes, *bpy.data.images)}) == before
    assert not any(mesh.validate() for mesh in bpy.data.meshes)


def test_a_reload_follows_a_recompile_and_keeps_the_users_work(tmp_path):
    path = install(tmp_path, "bsp29")
    root = import_map(path)
    world, gate = named("worldspawn"), named("gate")
    paint(world, faces_at(world, 0, 0), "wall")
    paint(world, faces_at(world, 2, 0), "floor")
    paint(gate, faces_at(gate, 0, 252), "front")
    world.modifiers.new("Mine", "WELD")
    named("dark").location.z += 1
    floor = material_areas(world)["floor"]
    recompile(path)
    reload()
    assert (in_map(gate)[:, 2].min(), named("dark").location.z * 32) == (8, 56)
    assert (len(faces_at(world, 2, 48)), list(world.modifiers.keys())) == (1, ["Mine"])
    # The new block covers 64 by 32 of the floor.
    areas = material_areas(world, gate)
    assert [areas[n] for n in ("wall", "floor", "front")] == [512 * 512, floor - 64 * 32, 64 * 128]
    assert light_at(UNDER_LAMP)[0] == pytest.approx([102, 51, 25], abs=2)
    assert StoredMap(root).report.conflicts == 0


@pytest.mark.parametrize("is_separated", [False, True])
def test_a_reshaped_mesh_has_the_light_of_a_recompile_that_cuts_it_otherwise(
    tmp_path, is_separated
):
    path = install(tmp_path, "bsp29")
    import_map(path, light_strength=4)
    edit(named("worldspawn"), bpy.ops.mesh.dissolve_limited)
    bpy.ops.mesh.quads_convert_to_tris()
    if is_separated:
        bpy.ops.mesh.separate(type="MATERIAL")
    bpy.ops.object.mode_set(mode="OBJECT")
    recompile(path)
    reload()
    points, normals, wanted = light_samples(compiled_bytes("recompiled"), 300, off=[32])
    # The user's mesh does not have the faces of the new block.
    scene, graph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    rays = zip((points + normals) / 32, -normals, strict=True)
    kept = [scene.ray_cast(graph, *ray, distance=1 / 16)[0] for ray in rays]
    found = baked_at(points[kept], normals[kept], scale=1 / 32).max(axis=1)
    assert (np.abs(found - wanted[kept]) < 4).mean() > 0.97
    bpy.context.scene.render.fps = 10
    on, off = (floor_brightness(tmp_path, UNDER_BLINKER, frame) for frame in (1, 2))
    assert off < on / 4
    images = {each.session_uid for each in bpy.data.images}
    reload()
    assert {each.session_uid for each in bpy.data.images} == images


def test_paint_whose_face_is_compiled_away_returns_with_the_face(tmp_path):
    path = install(tmp_path, "bsp29")
    recompile(path)
    root = import_map(path)
    paint(named("worldspawn"), faces_at(named("worldspawn"), 2, 48))
    recompile(path, "bsp29")
    reload()
    assert ("mine" in material_areas(named("worldspawn")), "are kept" in said(root)) == (
        False,
        True,
    )
    recompile(path)
    reload()
    assert material_areas(named("worldspawn"))["mine"] == 64 * 32


def test_paint_stays_when_the_file_is_switched_between_the_level_and_its_map(tmp_path):
    path = install(tmp_path, "bsp29")
    path.with_suffix(".map").write_text(map_text("bsp29"))
    root = import_map(path, surfaces="PLAYABLE")
    paint(named("worldspawn"), faces_at(named("worldspawn"), 0, 0))
    for suffix in (".map", ".bsp", ".map"):
        root.brushwork.filepath = str(path.with_suffix(suffix))
        reload()
        assert material_areas(named("worldspawn"))["mine"] == 512 * 512


def test_reloading_a_copy_of_the_scene_leaves_the_originals_light(tmp_path):
    path = install(tmp_path, "bsp29")
    import_map(path)
    original, points = bpy.context.scene, [UNDER_LAMP, UNDER_BLINKER, (200, 60, 0)]
    before = light_at(*points)
    bpy.ops.scene.new(type="FULL_COPY")
    recompile(path)
    reload()
    assert light_at(*points)[:2] == pytest.approx(before[:2], abs=2)
    bpy.context.window.scene = original
    assert light_at(*points).tolist() == before.tolist()


def test_a_half_written_ent_file_is_not_reloaded(tmp_path):
    path = install(tmp_path, "bsp29")
    import_map(path)
    path.with_suffix(".ent").write_text('{\n"classname" "worldspawn"\n}\n{\n"classname" "li')
    with pytest.raises(RuntimeError, match=r"in bsp29\.ent"):
        reload()
    assert "gate" in bpy.data.objects


def test_an_obj_has_the_textures_of_a_level_with_baked_light(tmp_path):
    convert_map(install(tmp_path, "bsp29"), tmp_path / "a.obj", ImportOptions(), "")
    images = re.findall(r"map_Kd (\S+)", (tmp_path / "a.mtl").read_text())
    assert {each.split("_")[0] for each in images if (tmp_path / each).exists()} >= {
        "stone",
        "wood",
    }


def test_a_half_written_level_is_not_reloaded(tmp_path):
    path = install(tmp_path, "bsp29")
    import_map(path)
    before = data_counts()
    path.write_bytes(compiled_bytes("bsp29")[:20000])
    with pytest.raises(RuntimeError, match="cut short"):
        reload()
    assert data_counts() == before


def test_write_back_and_edit_brushes_are_refused_with_the_reason(tmp_path):
    path = install(tmp_path, "bsp29")
    import_map(path)
    select_only(named("gate"))
    named("gate").location.x += 1
    for target in (path, tmp_path / "new.map"):
        with pytest.raises(RuntimeError, match=r"bsp29\.bsp is a compiled level.*import the \.map"):
            bpy.ops.export_scene.brush_map(filepath=str(target))
    with pytest.raises(RuntimeError, match="is a compiled level"):
        bpy.ops.object.edit_brushes()
    assert (path.read_bytes(), (tmp_path / "new.map").exists()) == (compiled_bytes("bsp29"), False)


def test_a_map_is_never_written_over_a_compiled_level(tmp_path):
    path = install(tmp_path, "bsp29")
    with pytest.raises(RuntimeError, match=r"write a \.map"):
        bpy.ops.export_scene.brush_map(filepath=str(path))
    assert path.read_bytes() == compiled_bytes("bsp29")


@pytest.mark.parametrize("name", ["bsp29", "bsp38", "bsp46"])
def test_an_engine_gets_bodies_a_trigger_and_a_door_that_moves(tmp_path, name):
    convert_map(install(tmp_path, name), tmp_path / "a.glb", ImportOptions(), "GODOT")
    glb = Glb(tmp_path / "a.glb")
    assert [glb[each].kind for each in ("worldspawn", "gate", "trigger_multiple")] == [
        "static",
        "kinematic",
        "area",
    ]
    assert np.ravel(span(glb["trigger_multiple"].shapes)) == pytest.approx(
        np.ravel(compiled.TRIGGER), abs=0.01
    )


def test_check_names_the_version(tmp_path, capsys):
    assert main(["check", str(install(tmp_path, "qbism"))]) == 0
    assert "Quake 2 Qbism BSP: entities 10, brushes 15" in capsys.readouterr().out


def source_map(folder, name, text=None, place="maps/src"):
    """Install a compiled level, and write its map apart from it."""
    game = install(folder, name).parents[1]
    write(game, {f"{place}/{name}.map": text or map_text(name)})
    return game / place / f"{name}.map"


def test_a_map_takes_the_light_of_its_compiled_level(tmp_path):
    path = source_map(tmp_path, "bsp29")
    (path.parents[1] / "bsp29.lit").unlink()
    problems = import_by_api(path, scale=1, lighting="COMPILED", models=False).problems
    points, normals, wanted = light_samples(compiled_bytes("bsp29"), 1000, off=[32])
    assert (are_close(baked_at(points, normals)[:, 0], wanted).mean() > 0.995, problems) == (
        True,
        (),
    )


def test_a_quake_3_map_takes_its_light_on_patches_too(tmp_path):
    points = [(200, 60, 0), (410, 245, 220), (360, 220, 209)]
    import_map(install(tmp_path, "bsp46"))
    wanted = light_at(*points)
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(source_map(tmp_path, "bsp46"), lighting="COMPILED")
    assert light_at(*points) == pytest.approx(wanted, abs=2)


def test_faces_that_the_compiled_level_lacks_are_lit_evenly_and_counted(tmp_path):
    root = import_map(source_map(tmp_path, "bsp29", map_text("recompiled")), lighting="COMPILED")
    assert light_at((190, 48, 48), UNDER_LAMP) == pytest.approx(
        np.array([[128] * 3, [102, 51, 25]]), abs=2
    )
    # The new block has five faces in the open, and the door's bottom has moved.
    assert "bsp29.bsp does not match 6 of the faces" in said(root)


@pytest.mark.parametrize("surfaces", ["UNION", "BRUSHES"])
def test_the_sample_matches_its_compiled_level(station, surfaces):
    assert import_by_api(station, lighting="COMPILED", surfaces=surfaces).problems == ()


def test_a_map_says_that_its_compiled_level_was_never_lit(tmp_path):
    root = import_map(source_map(tmp_path, "unlit"), lighting="COMPILED")
    assert "has not been through the light compiler" in said(root)


def test_a_map_without_its_compiled_level_is_lit_evenly_and_can_still_be_written(tmp_path):
    path = source_map(tmp_path, "bsp29", place="maps")
    path.with_suffix(".bsp").unlink()
    root = import_map(path, lighting="COMPILED")
    assert "bsp29.bsp was not found" in said(root)
    named("dark").location.z += 1
    assert bpy.ops.export_scene.brush_map(filepath=str(path)) == {"FINISHED"}
    assert ('"288 330 56"' in path.read_text(), light_at(UNDER_LAMP).round().tolist()) == (
        True,
        [[128] * 3],
    )
    install(tmp_path, "bsp29")
    reload()
    assert light_at(UNDER_LAMP)[0] == pytest.approx([102, 51, 25], abs=2)
