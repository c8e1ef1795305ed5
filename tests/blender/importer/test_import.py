"""The operator and the API: what an import leaves in the file."""

import json
import shutil

import bmesh
import bpy
import numpy as np
import pytest

from brushwork.api import BrushworkError, CurvePicker, import_map
from brushwork.core.options import DESCRIPTIONS, ImportOptions
from support import SAMPLES, SMALL_MAPS
from support.maps import box, entity, layer, patch, room, save, world
from support.scenes import data_counts, scene_summary

SURFACES = ["BRUSHES", "UNION", "PLAYABLE"]


def run(path, **options):
    assert bpy.ops.import_scene.brush_map(filepath=str(path), **options) == {"FINISHED"}
    return bpy.data.objects


def face_values(mesh, name):
    return [item.value for item in mesh.attributes[name].data]


def test_a_map_becomes_a_collection_with_meshes_materials_and_empties(tmp_path):
    door = entity("func_door", box((64, 0, 0), (128, 64, 64), "iron"), targetname="gate")
    spot = entity("info_null", origin="32 64 96", angle=90)
    objects = run(save(tmp_path, world(box()), door, spot, name="hall.map"))

    assert [child.name for child in bpy.context.scene.collection.children] == ["hall"]
    assert {o.name: o.type for o in bpy.data.collections["hall"].all_objects} == {
        "worldspawn": "MESH",
        "gate": "MESH",
        "info_null": "EMPTY",
    }
    gate = objects["gate"]
    assert (gate["classname"], gate.location[:], gate.dimensions[:]) == (
        "func_door",
        (3, 1, 1),
        (2, 2, 2),
    )
    assert [material["map_texture"] for material in gate.data.materials] == ["iron"]
    assert face_values(gate.data, "map_brush") == [1] * 6
    assert face_values(gate.data, "map_line") == list(range(16, 22))
    assert not any(face.use_smooth for face in gate.data.polygons)
    assert all(face.normal.dot(face.center) > 0 for face in gate.data.polygons)
    assert objects["info_null"].location[:] == (1, 2, 3)
    assert objects["info_null"].rotation_euler.z == pytest.approx(np.pi / 2)


def test_the_first_uv_map_is_the_texture_projection(tmp_path):
    mesh = run(save(tmp_path, world(box(rest="8 4 30 2 -0.5"))), scale=1)["worldspawn"].data
    top = next(face for face in mesh.polygons if face.normal.z > 0.9)
    corner = next(
        i
        for i, v in zip(top.loop_indices, top.vertices, strict=True)
        if min(mesh.vertices[v].co) == 64
    )
    assert mesh.uv_layers[0].uv[corner].vector[:] == pytest.approx(
        (51.7128 / 64, 1 - 50.8513 / 64), abs=1e-5
    )


def test_a_patch_is_smooth_with_its_true_normals(tmp_path):
    arch = [[(x, y, z) for y in (0, 32, 64)] for x, z in ((0, 0), (32, 32), (64, 0))]
    mesh = run(save(tmp_path, world(patch(arch))))["worldspawn"].data
    assert set(face_values(mesh, "map_brush")) == {-1}
    foot = next(loop for loop in mesh.loops if mesh.vertices[loop.vertex_index].co.x == 0)
    assert mesh.corner_normals[foot.index].vector[:] == pytest.approx(
        (-0.7071, 0, 0.7071), abs=1e-3
    )


def test_the_operator_has_every_option_with_its_default_and_a_tooltip():
    properties = bpy.ops.import_scene.brush_map.get_rna_type().properties
    for name in DESCRIPTIONS:
        assert properties[name].default == getattr(ImportOptions(), name)
        assert properties[name].description


def test_keys_lose_nothing_whatever_their_names(tmp_path):
    keys = [
        "",
        "k" * 64,
        "가" * 22,
        "map_keys",
        "cycles",
        "_RNA_UI",
        "name",
        "location",
        "a b",
        "code",
        "code",
    ]
    pairs = [
        ["classname", "info_null"],
        *([key, f"00{index}\n{{x}}"] for index, key in enumerate(keys)),
    ]
    text = "{\n" + "".join(f'"{key}" "{value}"\n' for key, value in pairs) + "}\n"
    note = run(save(tmp_path, world(box()), text))["info_null"]
    assert json.loads(note["map_keys"]) == pairs
    assert [note[key] for key in ("name", "a b", "code")] == ["006\n{x}", "008\n{x}", "0010\n{x}"]
    assert note.cycles.use_motion_blur in (True, False)


def test_texture_names_lose_nothing_whatever_they_are(tmp_path):
    names = ["w" * 300 + "a", "w" * 300 + "b", "", "Material", "벽" * 40, "x.001"]
    bpy.data.materials.new("Material")
    mesh = run(save(tmp_path, world(box(texture=[f'"{name}"' for name in names]))))[
        "worldspawn"
    ].data
    assert [mesh.materials[f.material_index]["map_texture"] for f in mesh.polygons] == names


def test_problems_are_listed_with_their_lines_in_a_text_block(tmp_path):
    run(save(tmp_path, world(box(), box(high=(0, 64, 64))), name="hall.map"))
    assert "hall.map:11: brush skipped" in bpy.data.texts["hall problems"].as_string()


@pytest.mark.parametrize(
    ("data", "words"), [(b"iwmap 4", "Call of Duty"), (None, "No such file|not found|cannot find")]
)
def test_a_failed_import_says_why_and_changes_nothing(tmp_path, data, words):
    if data:
        (tmp_path / "a.map").write_bytes(data)
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    before = data_counts()
    with pytest.raises(RuntimeError, match=words) as raised:
        run(tmp_path / "a.map")
    assert "Traceback" not in str(raised.value)
    assert (data_counts(), bpy.context.mode) == (before, "EDIT_MESH")


def test_several_files_at_once_and_a_bad_one_among_them(tmp_path):
    for name, text in (("a", world(box())), ("b", ""), ("c", world(box()))):
        save(tmp_path, text, name=f"{name}.map")
    run("", directory=str(tmp_path), files=[{"name": f"{name}.map"} for name in "abc"])
    assert [child.name for child in bpy.context.scene.collection.children] == ["a", "c"]


def test_it_works_from_edit_mode_and_keeps_the_edit():
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    bpy.ops.mesh.subdivide()
    assert len(run(SAMPLES / "quake.map")["Cube"].data.polygons) == 24
    assert bpy.context.mode == "OBJECT"


def test_the_api_gives_the_collection_counts_and_problems(tmp_path):
    imported = import_map(save(tmp_path, world(box(), box(high=(0, 1, 1)))), scale=1)
    assert imported.collection.objects["worldspawn"].dimensions[:] == (64, 64, 64)
    assert (imported.counts.brushes, imported.counts.solids) == (2, 1)
    assert imported.problems[0].line == 11
    with pytest.raises(BrushworkError, match="ENTITY, WORLD, BRUSH"):
        import_map(SAMPLES / "quake.map", split="ALL")


def test_layers_keep_their_state_and_tool_faces_are_neither_shown_nor_exported(tmp_path):
    objects = run(
        save(
            tmp_path,
            world(box(), box((0, 0, 64), (64, 64, 99), "clip")),
            layer(1, box(), name="Roof", _tb_layer_hidden=1),
            layer(2, box(), name="Scratch", _tb_layer_omit_from_export=1),
        )
    )
    assert [o.name for o in objects if o.visible_get()] == ["worldspawn"]
    unrendered = {collection.name for collection in bpy.data.collections if collection.hide_render}
    assert unrendered == {"Scratch", "Tool Faces"}
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "out.obj"))
    written = (tmp_path / "out.obj").read_text()
    assert [name in written for name in ("stone", "clip", "Scratch")] == [True, False, False]


def test_a_doors_keyframes_follow_its_speed_and_the_frame_rate(tmp_path):
    render = bpy.context.scene.render
    render.fps, render.fps_base = 30, 1.5
    gate = entity("func_door", box((0, 0, 0), (8, 72, 16)), angle=90, speed=32, targetname="gate")
    import_map(save(tmp_path, world(), gate), animate_movers=True)
    # It slides its length less the default lip of 8. That takes 2 seconds, or 40 frames.
    for frame, distance in ((1, 0), (11, 16), (41, 64)):
        bpy.context.scene.frame_set(frame)
        assert bpy.data.objects["gate"].delta_location[:] == pytest.approx((0, distance / 32, 0))


def test_the_players_camera_has_quakes_field_of_view(tmp_path):
    import_map(save(tmp_path, world(box()), entity("info_player_start", origin="0 0 96")))
    assert bpy.context.scene.camera.data.angle_x == pytest.approx(np.radians(90))


def test_a_path_can_be_picked():
    import_map(SAMPLES / "station.map", scale=1)
    curve = next(o for o in bpy.data.objects if o.type == "CURVE")
    curve["track_width"] = 8
    first, second = (curve.matrix_world @ p.co.xyz for p in curve.data.splines[0].points[:2])
    above = (first + second) / 2
    above.z += 10
    hit = CurvePicker(bpy.context.evaluated_depsgraph_get()).cast(above, (0, 0, -1))
    assert (hit.object, hit.along) == (curve, pytest.approx((second - first).length / 2, abs=0.01))


def test_the_union_is_a_manifold_mesh_in_blender(tmp_path):
    mesh = bmesh.new()
    mesh.from_mesh(
        run(save(tmp_path, world(*room(), box((9, 9, -8), (40, 50, 60)))))["worldspawn"].data
    )
    assert all(edge.is_manifold and edge.is_contiguous for edge in mesh.edges)


def test_lightmap_uvs_do_not_overlap_and_have_one_density(tmp_path):
    random = np.random.default_rng(0)
    boxes = [
        box((x, 0, 0), np.add((x, 0, 0), random.integers(4, 90, 3))) for x in range(0, 9000, 100)
    ]
    mesh = run(save(tmp_path, world(*boxes)), lightmap_uvs=True)["worldspawn"].data
    assert [uvs.name for uvs in mesh.uv_layers] == ["UVMap", "Lightmap"]
    assert mesh.uv_layers["UVMap"].active_render
    uvs = np.array([item.vector[:] for item in mesh.uv_layers[1].uv]).reshape(-1, 4, 2)
    lows, highs = uvs.min(axis=1), uvs.max(axis=1)
    assert 0 < lows.min() < highs.max() < 1
    overlaps = ((lows[:, None] <= highs) & (lows <= highs[:, None])).all(axis=2)
    assert overlaps.sum() == len(uvs) == 540
    shares = (highs - lows).prod(axis=1)
    assert shares.sum() > 0.6
    densities = shares / [face.area for face in mesh.polygons]
    assert densities == pytest.approx(densities[0], rel=1e-3)


@pytest.mark.parametrize("name", SMALL_MAPS)
def test_a_sample_saved_another_way_and_elsewhere_gives_the_same_scene(tmp_path, name):
    run(shutil.copy(SMALL_MAPS[name], tmp_path / f"{name}.map"))
    expected = scene_summary()
    folder = tmp_path / "내 지도 (2)"
    folder.mkdir()
    text = SMALL_MAPS[name].read_text().replace(" ) ( ", ")\t(").replace("\n", " \r\n")
    (folder / f"{name}.MAP").write_bytes(text.encode("utf-8-sig"))
    bpy.ops.wm.read_homefile(use_empty=True)
    run(folder / f"{name}.MAP")
    assert scene_summary() == expected


@pytest.mark.parametrize(
    "turn", [0, *(pytest.param(n, marks=pytest.mark.thorough) for n in (1, 2))]
)
@pytest.mark.parametrize("surfaces", SURFACES)
def test_blender_finds_nothing_to_mend_in_any_real_map(corpus, surfaces, turn):
    """Each run imports every map once. Over the three runs, each map gets each Surfaces option."""
    paths = [path for path in sorted(corpus.rglob("*.map")) if "CoD4" not in str(path)]
    assert paths
    for path in paths[(SURFACES.index(surfaces) + turn) % 3 :: 3]:
        import_map(path, surfaces=surfaces)
        assert not [mesh.name for mesh in bpy.data.meshes if mesh.validate()], path
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.collections])
        bpy.data.batch_remove([*bpy.data.lights, *bpy.data.materials, *bpy.data.images])
