"""Putting textures on faces, the game's projection for new meshes, and the alignment tools."""

import math

import bmesh
import bpy
import numpy as np
import pytest

from brushwork.blender.mapping.active_map import catalogue_of
from brushwork.core.formats.map.reader import read_map
from support.mapping import (
    PREFIXES,
    SIZES,
    add_brush,
    new_map,
    select,
    select_faces,
    sides_of,
    the_map,
    written,
)
from support.reloading import import_map, named, reload
from support.writing import export, faces

# A side's numbers in Quake 2's and Quake 3's format: offsets, rotation and scales.
USUAL = {"QUAKE2": [0, 0, 0, 1, 1], "QUAKE3": [0, 0, 0, 0.5, 0.5]}
TOP = (16, 24, 40)


def alignments(path, classname="func_group"):
    return {centre: numbers[:5].tolist() for centre, _, numbers in sides_of(path, classname)}


def assert_shows_the_file(target, path):
    """The object's UVs are those that an import of the map gives its brushes."""
    bpy.context.view_layer.update()
    shown = faces(target)
    import_map(path, surfaces="BRUSHES")
    imported = [
        row
        for each in bpy.data.collections[f"{path.stem}.001"].all_objects
        if each.type == "MESH"
        for row in faces(each)
    ]
    for texture, middle, point, uv in shown:
        same = min(imported, key=lambda r: np.abs([r[1] - middle, r[2] - point]).sum())
        assert (same[0], same[3]) == (texture, pytest.approx(uv, abs=2e-3))


@pytest.mark.parametrize("game", ["QUAKE", "HALF_LIFE", "QUAKE2", "QUAKE3", "DOOM3", "GENERIC"])
def test_a_texture_that_is_new_to_the_map_shows_at_once_and_is_written(tmp_path, game):
    path, name = new_map(tmp_path, game), PREFIXES.get(game, "") + "wood"
    assert name in catalogue_of(the_map()).textures
    added = add_brush((0, 0, 0), (32, 48, 40))
    bpy.ops.mesh.put_map_texture(texture=name)
    (material,) = added.data.materials
    images = [each.image for each in material.node_tree.nodes if each.type == "TEX_IMAGE"]
    assert [each.size[:] for each in images] == [SIZES["wood"]]
    file = written()
    assert {texture for _, texture, _ in sides_of(path, file.entities[-1].classname)} == {name}
    assert [each.name for each in bpy.data.materials if "wood" in each.name] == [material.name]
    assert_shows_the_file(added, path)


def test_a_textures_wad_joins_the_wad_key_once(tmp_path):
    new_map(tmp_path)
    add_brush((0, 0, 0), (32, 48, 40))
    for texture in ("wood", "wall", "trigger", "wood"):
        bpy.ops.mesh.put_map_texture(texture=texture)
    assert written().worldspawn.get("wad") == "../base.wad;../more.wad"


@pytest.mark.parametrize("mode", ["Edit Mode", "Edit Brushes"])
def test_a_side_of_the_map_keeps_its_alignment_under_another_texture(tmp_path, mode):
    path = new_map(tmp_path, "QUAKE3")
    path.write_text(path.read_text().replace("t/floor 0 0 0", "t/floor 3 5 30"))
    reload()
    select(named("worldspawn"))
    if mode == "Edit Brushes":
        bpy.ops.object.edit_brushes()
    select_faces(named("worldspawn"), (0, 0, 0))
    bpy.ops.mesh.put_map_texture(texture="t/wood")
    written()
    changed = [
        (c, n[:5].tolist()) for c, name, n in sides_of(path, "worldspawn") if name == "t/wood"
    ]
    assert changed == [((0, 0, 0), [3, 5, 30, 0.5, 0.5])]


def cube():
    bpy.ops.mesh.primitive_cube_add(location=(1, 0.25, 3))
    bpy.context.object.scale = (2, 0.5, 1.5)
    return bpy.context.object


def arch(is_applied):
    bpy.ops.mesh.primitive_cylinder_add(
        vertices=8, location=(1, 0, 1.5), rotation=(math.pi / 2, 0, 0)
    )
    cutter, wall = bpy.context.object, cube()
    wall.modifiers.new("Boolean", "BOOLEAN").object = cutter
    if is_applied:
        bpy.ops.object.modifier_apply(modifier="Boolean")
        bpy.data.objects.remove(cutter)


def extruded():
    select_faces(cube(), (96, 8, 96))
    bpy.ops.mesh.extrude_region_move(TRANSFORM_OT_translate={"value": (1, 0, 0.5)})


def joined():
    select(cube(), named("worldspawn"))
    bpy.ops.object.join()


NEW_MESHES = {
    "cube": cube,
    "extruded cube": extruded,
    "bevelled cube": lambda: cube().modifiers.new("Bevel", "BEVEL"),
    "joined cube": joined,
    "arch": lambda: arch(is_applied=False),
    "applied arch": lambda: arch(is_applied=True),
    "cylinder": lambda: bpy.ops.mesh.primitive_cylinder_add(vertices=6),
    "cone": lambda: bpy.ops.mesh.primitive_cone_add(vertices=5),
    "ico sphere": lambda: bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1),
    "UV sphere": lambda: bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6),
    "grid": lambda: bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=2),
    "no UVs": lambda: bpy.ops.mesh.primitive_cube_add(calc_uvs=False),
}


@pytest.mark.parametrize("mesh", NEW_MESHES)
def test_a_mesh_that_is_not_unwrapped_gets_the_games_projection(tmp_path, mesh):
    path = new_map(tmp_path, "QUAKE3")
    NEW_MESHES[mesh]()
    file = written()
    assert len(file.brushes.lines) > 6
    assert np.unique(file.sides.projections[:, :5], axis=0).tolist() == [USUAL["QUAKE3"]]
    if mesh == "cube":
        bpy.context.object.data.materials.append(None)
        assert_shows_the_file(bpy.context.object, path)


def _shift_one_face(mesh):
    for corner in mesh.polygons[0].loop_indices:
        mesh.uv_layers[0].uv[corner].vector.y += 0.1


@pytest.mark.parametrize("unwrap", ["smart_project", "cube_project", "reset", "unwrap"])
def test_an_unwrap_is_kept(tmp_path, unwrap):
    path = new_map(tmp_path)
    added = cube()
    for edge in added.data.edges:
        edge.use_seam = True
    bpy.ops.object.mode_set(mode="EDIT")
    getattr(bpy.ops.uv, unwrap)()
    bpy.ops.object.mode_set(mode="OBJECT")
    before = [each.vector[:] for each in added.data.uv_layers[0].uv]
    added.data.materials.append(named("worldspawn").data.materials[0])
    written()
    assert [each.vector[:] for each in added.data.uv_layers[0].uv] == before
    assert_shows_the_file(added, path)


def test_one_face_that_the_user_has_shifted_is_kept(tmp_path):
    new_map(tmp_path)
    mesh = cube().data
    _shift_one_face(mesh)
    before = [each.vector[:] for each in mesh.uv_layers[0].uv]
    written()
    after = [each.vector[:] for each in mesh.uv_layers[0].uv]
    assert (after[:4] == before[:4], after[4:8] == before[4:8]) == (True, False)


def test_a_plane_with_the_users_picture_keeps_it_whole(tmp_path):
    path = new_map(tmp_path)
    bpy.ops.mesh.primitive_plane_add(size=3, location=(0, 0, 1))
    material = bpy.data.materials.new("poster")
    if not material.node_tree:
        material.use_nodes = True
    material.node_tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.new("poster", 32, 32)
    bpy.context.object.data.materials.append(material)
    export(path)
    assert {c: n[9:11].tolist() for c, _, n in sides_of(path, "func_group")}[0, 0, 32] == [3, 3]


def test_a_copy_of_the_map_leaves_the_scenes_uvs_alone(tmp_path):
    new_map(tmp_path, "QUAKE2")
    mesh = cube().data
    before = [each.vector[:] for each in mesh.uv_layers[0].uv]
    copy = read_map(export(tmp_path / "copy.map"))
    assert np.unique(copy.sides.projections[:, :5], axis=0).tolist() == [USUAL["QUAKE2"]]
    assert [each.vector[:] for each in mesh.uv_layers[0].uv] == before


@pytest.mark.parametrize("is_written", [False, True])
def test_a_brushs_texture_stays_with_the_world_as_it_is_moved_and_stretched(tmp_path, is_written):
    path = new_map(tmp_path, "QUAKE2")
    added = add_brush((0, 0, 0), (32, 48, 40))
    if is_written:
        written()
    added.location.x += 0.25
    added.scale.y = 2
    select_faces(added, (24, 24, 40))
    bpy.ops.transform.translate(value=(0, 0, 1))
    bpy.context.view_layer.update()
    edited = bmesh.from_edit_mesh(added.data)
    wall = next(each for each in edited.faces if each.normal.x > 0.9)
    uvs = [each[edited.loops.layers.uv.active].uv[:] for each in wall.loops]
    assert np.ptp(uvs, axis=0) * catalogue_of(the_map()).search.texture(
        added.active_material["map_texture"]
    ).size == pytest.approx((96, 72))
    bpy.ops.object.mode_set(mode="OBJECT")
    written()
    assert list(alignments(path).values()) == [USUAL["QUAKE2"]] * 6
    assert_shows_the_file(added, path)


@pytest.mark.parametrize("owner", ["func_group", "worldspawn"])
def test_typed_numbers_are_the_numbers_in_the_file(tmp_path, owner):
    path = new_map(tmp_path, "QUAKE3")
    target = add_brush((0, 0, 0), (32, 48, 40))
    if owner == "worldspawn":
        bpy.ops.object.move_to_map_world()
        written()
        target = named("worldspawn")
    select_faces(target, (32, 24, 20), TOP)
    typed = {"offset_x": 5, "offset_y": -7, "rotation": 30, "scale_x": -2, "scale_y": 0.25}
    for name, value in typed.items():
        setattr(target.data, f"brushwork_{name}", value)
    assert {name: getattr(target.data, f"brushwork_{name}") for name in typed} == typed
    written()
    found = alignments(path, owner)
    assert [found.pop(each) for each in ((32, 24, 20), TOP)] == [[5, -7, 30, -2, 0.25]] * 2
    assert set(map(tuple, found.values())) == {tuple(USUAL["QUAKE3"])}


def test_fit_copy_and_reset(tmp_path):
    path = new_map(tmp_path, "QUAKE2")
    added = add_brush((0, 0, 0), (32, 48, 40))
    bpy.ops.mesh.put_map_texture(texture="t/wood")
    select_faces(added, TOP)
    bpy.ops.mesh.fit_map_texture(repeats=(2, 1))
    select_faces(added, (32, 24, 20), (0, 24, 20), TOP)
    bpy.ops.mesh.copy_map_alignment()
    select_faces(added, (0, 24, 20))
    bpy.ops.mesh.reset_map_texture()
    written()
    found = alignments(path)
    # The top is 32 by 48 units, and the texture 32 by 16 texels.
    assert (found[TOP], found[32, 24, 20]) == ([0, 0, 0, 0.5, 3],) * 2
    assert found[0, 24, 20] == USUAL["QUAKE2"]


def test_a_fitted_texture_moves_with_its_brush(tmp_path):
    path = new_map(tmp_path, "QUAKE2")
    added = add_brush((0, 0, 0), (32, 48, 40))
    bpy.ops.mesh.put_map_texture(texture="t/wood")
    bpy.ops.mesh.fit_map_texture()
    added.location.x += 8 / 32
    written()
    assert alignments(path)[24, 24, 40] == [-8, 0, 0, 1, 3]


def test_the_users_brushes_take_the_baked_materials_with_the_map(tmp_path):
    new_map(tmp_path)
    added = add_brush((0, 0, 0), (32, 48, 40))
    written()
    the_map().root.brushwork.lighting = "LIGHTMAP"
    reload()
    assert added.data.materials[0] in named("worldspawn").data.materials[:]
    assert added["map_lightmap"] == named("worldspawn")["map_lightmap"]
    written()
