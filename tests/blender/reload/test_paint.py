"""What the user sets on a mesh follows its brush side."""

import bpy
import numpy as np
import pytest

from brushwork.core.geometry.rotations import euler
from support.maps import box, box_planes, brush, entity, patch, save, world
from support.reloading import (
    conflicts,
    door,
    edit,
    faces_at,
    hall,
    import_map,
    in_map,
    material_areas,
    named,
    paint,
    reload,
    reopen,
    said,
    select_only,
    set_aside,
    span,
)

FLOOR = box((0, 0, -16), (256, 256, 0))
PILLAR = box((96, 96, -8), (128, 128, 64), "iron")
FAR = box((512, 0, 8), (576, 32, 48), "iron")


@pytest.fixture
def floor(tmp_path):
    import_map(save(tmp_path, world(FLOOR)))
    return named("worldspawn")


def rebuild(folder, *brushes, others=()):
    save(folder, world(*brushes), *others)
    reload()
    assert conflicts(bpy.data.collections["level"]) == []


def corners_of(target, faces):
    points = in_map(target)
    return [(c, points[target.data.loops[c].vertex_index]) for f in faces for c in f.loop_indices]


def test_a_material_follows_its_side_through_renumbering_and_new_cuts(floor, tmp_path):
    paint(floor, faces_at(floor, 2, 0))
    rebuild(tmp_path, FAR, PILLAR, FLOOR)
    assert len(faces_at(floor, 2, 0)) > 1
    assert material_areas(floor)["mine"] == 256 * 256 - 32 * 32
    assert span(floor)[3] == 576
    reopen(tmp_path)
    rebuild(tmp_path, FLOOR)
    assert material_areas(named("worldspawn")) == {"mine": 256 * 256, "stone": 256 * 256 + 4 * 4096}


def test_a_neighbour_on_the_same_plane_does_not_take_the_material(floor, tmp_path):
    paint(floor, faces_at(floor, 2, 0))
    rebuild(tmp_path, FLOOR, box((192, 0, -16), (448, 128, 0)))
    assert material_areas(floor)["mine"] == 256 * 256 - 64 * 128


def test_the_fragments_of_a_side_keep_their_own_materials(tmp_path):
    wall = box((96, -8, -8), (128, 264, 64))
    import_map(save(tmp_path, world(FLOOR, wall)))
    floor = named("worldspawn")
    paint(floor, [face for face in faces_at(floor, 2, 0) if face.center.x < 3])
    rebuild(tmp_path, FLOOR, box((64, -8, -8), (96, 264, 64)))
    assert material_areas(floor)["mine"] == 64 * 256
    rebuild(tmp_path, FLOOR)
    assert material_areas(floor)["mine"] == 256 * 256


@pytest.mark.parametrize(
    ("brushes", "area", "height"),
    [
        ([box((999, 0, 48), (1255, 256, 64))], 256 * 256, 64),
        ([box((0, 0, -16), (256, 512, 32))], 256 * 512, 32),
        ([box((0, 0, -16), (256, 256, 0), "iron")], 256 * 256, 0),
        ([box((0, 0, -16), (64, 256, 0)), box((64, 0, -16), (256, 256, 0))], 256 * 256, 0),
    ],
    ids=["moved", "resized", "retextured", "cut in two"],
)
def test_a_material_stays_on_a_brush_that_is_edited(floor, tmp_path, brushes, area, height):
    paint(floor, faces_at(floor, 2, 0))
    rebuild(tmp_path, FAR, *brushes)
    assert material_areas(floor)["mine"] == area
    assert {floor.material_slots[f.material_index].name for f in faces_at(floor, 2, height)} == {
        "mine"
    }


def test_paint_goes_with_its_brush_into_a_group(floor, tmp_path):
    paint(floor, faces_at(floor, 2, 0))
    rebuild(tmp_path, FAR, others=[entity("func_detail", FLOOR)])
    assert material_areas(named("func_detail"))["mine"] == 256 * 256
    assert "mine" not in material_areas(floor)


def test_paint_goes_to_the_objects_of_another_split(floor):
    paint(floor, faces_at(floor, 2, 0))
    bpy.data.collections["level"].brushwork.split = "BRUSH"
    reload()
    assert material_areas(named("worldspawn brush 0"))["mine"] == 256 * 256


@pytest.mark.parametrize(
    "cover", [[FLOOR, box((-8, -8, -8), (300, 300, 8))], []], ids=["buried", "deleted"]
)
def test_paint_whose_face_is_gone_comes_back_with_it(floor, tmp_path, cover):
    paint(floor, faces_at(floor, 2, 0))
    rebuild(tmp_path, FAR, *cover)
    assert "mine" not in material_areas(floor)
    assert "1 of the faces that you edited" in said(bpy.data.collections["level"])
    floor.data.materials.pop()
    bpy.data.materials["mine"].name = "renamed"
    reopen(tmp_path)
    rebuild(tmp_path, FAR, *cover, box((0, 999, -16), (256, 1255, 0)))
    assert "renamed" not in material_areas(named("worldspawn"))
    assert "buried" not in said(bpy.data.collections["level"])
    rebuild(tmp_path, FAR, FLOOR, box((0, 999, -16), (256, 1255, 0)))
    assert material_areas(named("worldspawn"))["renamed"] == 256 * 256


def test_a_face_that_was_given_another_of_the_maps_materials_keeps_it(tmp_path):
    import_map(save(tmp_path, world(FLOOR, FAR)))
    floor = named("worldspawn")
    paint(floor, faces_at(floor, 2, -16), "iron")
    rebuild(tmp_path, FLOOR, FAR.replace("iron", "gold"))
    assert material_areas(floor)["iron"] == 256 * 256


def test_slots_may_be_reordered(tmp_path):
    import_map(save(tmp_path, world(FLOOR, FAR)))
    select_only(floor := named("worldspawn"))
    bpy.ops.object.material_slot_move(direction="DOWN")
    before = material_areas(floor)
    rebuild(tmp_path, FLOOR.replace("stone", "gold"), FAR)
    assert material_areas(floor) == {"gold": before["stone"], "iron": before["iron"]}


@pytest.mark.parametrize("domain", ["POINT", "CORNER"])
@pytest.mark.parametrize("kind", ["FLOAT_COLOR", "BYTE_COLOR"])
def test_colours_are_blended_at_new_corners(floor, tmp_path, domain, kind):
    def places():
        points = in_map(floor)
        return points if domain == "POINT" else points[[c.vertex_index for c in floor.data.loops]]

    floor.data.color_attributes.new("first", kind, domain)
    colours = floor.data.color_attributes.new("dirt", kind, domain)
    floor.data.color_attributes.active_color = colours
    name = "color" if kind == "FLOAT_COLOR" else "color_srgb"
    for item, (x, y, _) in zip(colours.data, places(), strict=True):
        setattr(item, name, (x / 256, y / 256, 0.2, 1))
    rebuild(tmp_path, PILLAR, FLOOR)
    colours = floor.data.color_attributes.active_color
    assert (colours.name, colours.domain, colours.data_type) == ("dirt", domain, kind)
    tops = corners_of(floor, faces_at(floor, 2, 0))
    assert len(tops) > 4
    for corner, (x, y, _) in tops:
        item = colours.data[corner if domain == "CORNER" else floor.data.loops[corner].vertex_index]
        assert getattr(item, name)[:] == pytest.approx((x / 256, y / 256, 0.2, 1), abs=0.005)


@pytest.mark.parametrize("domain", ["POINT", "EDGE", "FACE", "CORNER"])
@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("INT", "value", 2**31 - 1),
        ("INT8", "value", -3),
        ("BOOLEAN", "value", True),
        ("FLOAT", "value", 0.375),
        ("FLOAT_VECTOR", "vector", (1, 2, 3)),
        ("QUATERNION", "value", (0, 1, 0, 0)),
        ("STRING", "value", b"gravel"),
    ],
)
def test_an_attribute_of_any_kind_stays(floor, tmp_path, domain, kind, name, value):
    for item in floor.data.attributes.new("mine", kind, domain).data:
        setattr(item, name, value)
    count = len(floor.data.attributes["mine"].data)
    rebuild(tmp_path, FAR, FLOOR)
    values = [getattr(item, name) for item in floor.data.attributes["mine"].data]
    assert [np.array_equal(each, value) for each in values] == [False] * count + [True] * count


def test_uvs_go_on_across_a_side_that_is_lengthened_and_cut(floor, tmp_path):
    mesh = floor.data
    mesh.uv_layers.new(name="Decals").active_render = True
    for corner, (x, y, _) in corners_of(floor, faces_at(floor, 2, 0)):
        mesh.uv_layers["UVMap"].uv[corner].vector = x / 100 + 0.25, y / 50
        mesh.uv_layers["Decals"].uv[corner].vector = y / 256, x / 256
    rebuild(tmp_path, PILLAR, box((0, 0, -16), (512, 256, 0), rest="32 0 0 1 1"))
    assert [(each.name, each.active_render) for each in mesh.uv_layers] == [
        ("UVMap", False),
        ("Decals", True),
    ]
    for corner, (x, y, _) in corners_of(floor, faces_at(floor, 2, 0)):
        uvs = [value for each in mesh.uv_layers for value in each.uv[corner].vector]
        assert uvs == pytest.approx([x / 100 + 0.25, y / 50, y / 256, x / 256], abs=1e-4)
    for corner, (x, _, _) in corners_of(floor, faces_at(floor, 2, -16)):
        assert mesh.uv_layers["UVMap"].uv[corner].vector.x == pytest.approx((x + 32) / 64)


def test_a_renamed_uv_map_covers_new_brushes_too(floor, tmp_path):
    floor.data.uv_layers[0].name = "Base"
    rebuild(tmp_path, FLOOR, FAR)
    (uvs,) = floor.data.uv_layers
    assert uvs.name == "Base"
    for corner, (x, _, _) in corners_of(floor, faces_at(floor, 2, 48)):
        assert uvs.uv[corner].vector.x == pytest.approx(x / 64)


@pytest.mark.parametrize("mark", ["use_seam", "use_edge_sharp"])
def test_a_marked_edge_stays_marked_along_all_that_is_left_of_it(floor, tmp_path, mark):
    def is_rim(edge):
        return all(tuple(points[vertex, 1:]) == (0, 0) for vertex in edge.vertices)

    points = in_map(floor)
    setattr(next(filter(is_rim, floor.data.edges)), mark, True)
    rebuild(tmp_path, box((96, -16, -8), (128, 16, 64)), FLOOR)
    points = in_map(floor)
    assert [getattr(edge, mark) for edge in floor.data.edges] == list(map(is_rim, floor.data.edges))
    assert sum(map(is_rim, floor.data.edges)) == 2


def test_smooth_faces_and_custom_normals_stay(floor, tmp_path):
    floor.data.shade_smooth()
    floor.data.normals_split_custom_set_from_vertices([(0, 0.6, 0.8)] * 8)
    rebuild(tmp_path, FAR, FLOOR)
    assert [face.use_smooth for face in floor.data.polygons] == [False] * 6 + [True] * 6
    for corner, _ in corners_of(floor, [floor.data.polygons[-1]]):
        assert floor.data.corner_normals[corner].vector[:] == pytest.approx((0, 0.6, 0.8), abs=0.01)


def test_vertex_groups_stay_on_the_top_of_a_door_that_grows(root, tmp_path):
    gate = named("gate")
    gate.vertex_groups.new(name="empty").lock_weight = True
    gate.vertex_groups.new(name="top").add(faces_at(gate, 2, 64)[0].vertices, 0.75, "REPLACE")
    hall(tmp_path, gate=door(height=32))
    reload()
    assert [(each.name, each.lock_weight) for each in gate.vertex_groups] == [
        ("empty", True),
        ("top", False),
    ]
    weights = [
        [(each.group, each.weight) for each in vertex.groups] for vertex in gate.data.vertices
    ]
    assert weights == [[(1, 0.75)] * (z == 32) for z in in_map(gate)[:, 2].tolist()]


def test_a_patch_keeps_its_paint_when_it_is_cut_more_finely(tmp_path):
    arch = patch([[(x, y, 64 * (x == 64)) for y in (0, 32, 64)] for x in (0, 64, 128)])
    root = import_map(save(tmp_path, world(arch)), patch_tolerance=4)
    sheet = named("worldspawn")
    paint(sheet, sheet.data.polygons)
    count, root.brushwork.patch_tolerance = len(sheet.data.polygons), 0.1
    reload()
    assert (list(material_areas(sheet)), len(sheet.data.polygons) > count) == (["mine"], True)


def test_a_hook_and_a_child_stay_on_their_vertex(floor, tmp_path):
    hook, child = floor.modifiers.new("Hook", "HOOK"), bpy.data.objects.new("child", None)
    bpy.context.scene.collection.objects.link(child)
    hook.vertex_indices_set([5])
    child.parent, child.parent_type, child.parent_vertices[0] = floor, "VERTEX", 5
    corner = in_map(floor)[5].tolist()
    rebuild(tmp_path, FAR, FLOOR)
    assert in_map(floor)[[*hook.vertex_indices]].tolist() == [corner]
    assert list(child.matrix_world.translation * 32) == corner


def test_a_reshaped_mesh_takes_the_maps_new_texture_and_alignment(floor, tmp_path):
    edit(floor, bpy.ops.mesh.subdivide)
    bpy.ops.object.mode_set(mode="OBJECT")
    paint(floor, faces_at(floor, 2, 0)[:1])
    rebuild(tmp_path, box((0, 0, -16), (256, 256, 0), ["stone"] * 5 + ["iron"], "16 0 0 2 1"))
    assert material_areas(floor) == {
        "stone": 256 * 256 + 4 * 4096,
        "iron": 3 * 128 * 128,
        "mine": 128 * 128,
    }
    for corner, (x, _, _) in corners_of(floor, faces_at(floor, 2, 0)):
        assert floor.data.uv_layers[0].uv[corner].vector.x == pytest.approx(
            (x / 2 + 16) / 64, abs=1e-5
        )


def slab(degrees, middle=(136, 32, 48)):
    """Make a rotated brush that is 16 thick, 64 wide and 96 high."""
    rotation, half = euler(0, degrees, 0), np.array([8, 32, 48])
    planes = box_planes(-half, half)
    return brush(
        [(rotation @ normal, rotation @ point + middle) for normal, point in planes], "wood"
    )


@pytest.mark.parametrize("degrees", [30, -45, 90])
def test_paint_rotates_with_its_brush(tmp_path, degrees):
    import_map(save(tmp_path, world(FAR, slab(0))))
    paint(level := named("worldspawn"), faces_at(level, 0, 144))
    rebuild(tmp_path, slab(degrees, (300, 200, 48)), FAR)
    (face,) = [each for each in level.data.polygons if each.material_index == 2]
    assert material_areas(level)["mine"] == 64 * 96
    facing = face.normal.dot(euler(0, degrees, 0)[:, 0])
    assert (abs(facing) if degrees == 90 else facing) == pytest.approx(1)


@pytest.mark.parametrize("size", [16, 256])
def test_paint_stays_on_a_brush_that_is_resized_from_a_corner(tmp_path, size):
    import_map(save(tmp_path, world(box())))
    paint(level := named("worldspawn"), faces_at(level, 2, 64))
    rebuild(tmp_path, box(high=(size,) * 3))
    assert material_areas(level)["mine"] == size * size


def test_a_swapped_material_goes_with_its_brush_into_a_group(floor, tmp_path):
    floor.data.materials[0] = bpy.data.materials.new("mine")
    rebuild(tmp_path, FAR, others=[entity("func_detail", FLOOR)])
    assert list(material_areas(named("func_detail"))) == ["mine"]


@pytest.mark.parametrize("has_modifier", [False, True])
def test_the_latest_paint_counts_after_a_split_and_back(floor, has_modifier):
    root = bpy.data.collections["level"]
    paint(floor, faces_at(floor, 2, 0), "first")
    if has_modifier:
        floor.modifiers.new("Bevel", "BEVEL")
    root.brushwork.split = "BRUSH"
    reload()
    assert set_aside() == ["worldspawn"] * has_modifier
    paint(piece := named("worldspawn brush 0"), faces_at(piece, 2, 0), "second")
    root.brushwork.split = "ENTITY"
    reload()
    (floor,) = bpy.data.objects
    assert (material_areas(floor).keys(), "buried" in said(root)) == ({"stone", "second"}, False)
    assert "first" in bpy.data.materials
