"""Skies, liquids and vertices that move with the timeline, by what Cycles draws."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from brushwork.api import import_map
from brushwork.blender.materials.edits import is_unedited, store_edit_digests
from brushwork.blender.materials.images import ImageLibrary
from brushwork.blender.materials.library import materials_for
from brushwork.blender.stored import IDENTITY
from brushwork.core.materials.specs import MaterialSpec, material_identity
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.options import ImportOptions
from support.archives import GREYS, search, tga, wad, wal, write
from support.maps import box, entity, save, world
from support.rendering import add_sheet, look, look_down, sharp_view
from support.writing import export, settles

RED, GREEN, BLUE, WHITE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (255,) * 4
SIDE = 32
HIDDEN = "common/nodraw"
# Two 64 x 64 images of palette indices, which count texels across and down.
DOWN, ACROSS = 3 * np.indices((64, 64), np.uint8)


def shown_as_emission(material):
    """Make a material show its Base Color, whatever the light."""
    nodes = material.node_tree.nodes
    colour = nodes["Principled BSDF"].inputs["Base Color"].links[0].from_socket
    material.node_tree.links.new(colour, nodes["Material Output"].inputs["Surface"])


@pytest.mark.parametrize("pixels", [ACROSS, DOWN], ids=["s", "t"])
@pytest.mark.parametrize(
    ("game", "name", "rest", "amplitude", "per_texel"),
    [
        ("QUAKE", "*lava1", "", 8, 2 * np.pi / 128),
        ("HALF_LIFE", "!lava", "", 8, (8 - 2 * np.pi) / 64),
        ("QUAKE2", "e/lava", " 8 8 0", 4, (8 - 2 * np.pi) / 64),
        ("QUAKE2", "e/lava", " 8 0 0", 0, 0),
        ("QUAKE", "stone", "", 0, 0),
    ],
)
def test_a_liquid_warps_by_the_engines_formula(
    tmp_path, game, name, rest, amplitude, per_texel, pixels
):
    if game == "QUAKE2":
        colormap = b"\x0a\x05\x01\x08".ljust(128, b"\0") + b"\x0c" + GREYS
        write(tmp_path, {"pics/colormap.pcx": colormap, "textures/e/lava.wal": wal(pixels)})
    else:
        write(tmp_path, {"level.wad": wad({name: pixels}, palette=GREYS, version=3)})
    pool = box((0, -64, -8), (64, 0, 0), name, "0 0 0 1 1" + rest)
    import_map(save(tmp_path, world(pool)), game=game, scale=1)
    shown_as_emission(bpy.data.materials[name])
    look((32, -32, 9), (0, 0, -1), 64)
    t, s = 2 * np.indices((SIDE, SIDE)) + 1
    along, other = (s, t) if pixels is ACROSS else (t, s)
    wanted = along + amplitude * np.sin(other * per_texel + 1.5)
    errors = (sharp_view(tmp_path, 1.5)[..., 0] * 255 / 3 - wanted + 32) % 64 - 32
    assert np.abs(errors).max() < 1.6


def quake_sky(folder, clouds, backdrop):
    pixels = np.hstack([np.broadcast_to(each, (64, 64)) for each in (clouds, backdrop)])
    write(folder, {"level.wad": wad({"sky1": pixels.astype(np.uint8)}, palette=GREYS)})
    return SurfaceType(search(folder / "level.map", "sky1")[0][0], sky=True)


@pytest.mark.parametrize(
    ("clouds", "backdrop", "speed"),
    [(0, ACROSS, 8), (0, DOWN, 8), (ACROSS + 1, 200, 16), (DOWN + 1, 200, 16)],
)
def test_quakes_clouds_drift_twice_as_fast_as_their_backdrop(tmp_path, clouds, backdrop, speed):
    add_sheet(materials_for([quake_sky(tmp_path, clouds, backdrop)], ImportOptions())[0], 0)
    look_down(1, 1)
    # Straight ahead, s and t are both `speed * seconds / 128` of a tile.
    seen = [np.median(sharp_view(tmp_path, seconds)) * 255 / 3 for seconds in (1, 3)]
    assert seen == pytest.approx([64 * speed * seconds / 128 for seconds in (1, 3)], abs=1.5)


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_earlier_releases_still_sky_stays_only_if_the_user_edited_it(tmp_path, is_edited):
    sky = quake_sky(tmp_path, 0, ACROSS)
    spec = MaterialSpec("sky1", sky.texture.image, sky=True, crisp=True)
    earlier = bpy.data.materials.new("sky1")
    earlier[IDENTITY] = material_identity(spec, ImageLibrary().identity)
    store_edit_digests(earlier)
    if is_edited:
        earlier.diffuse_color = (1, 0, 0, 1)
    assert (materials_for([sky], ImportOptions())[0] == earlier) is is_edited


@pytest.fixture
def deformed(tmp_path):
    """Import a map in which `x/it` has these directives, and a quartered image."""

    def run(directives, text, stage="map x/quarters", **options):
        quarters = np.kron([[RED, GREEN], [BLUE, WHITE]], np.ones((8, 8, 1)))
        script = f"""
            textures/x/it {{ surfaceparm nolightmap {directives} {{ {stage} }} }}
            textures/x/wall {{ surfaceparm nolightmap {{ map x/quarters }} }}"""
        write(
            tmp_path,
            {"textures/x/quarters.tga": tga((16, 16), quarters), "scripts/x.shader": script},
        )
        return import_map(save(tmp_path, text), game="QUAKE3", scale=1 / 32, **options).collection

    return run


def heights(folder, seconds):
    """Measure the height of the surface over 0..128 in X and Y, in map units. Rows run along Y."""
    for material in bpy.data.materials:
        nodes, links = material.node_tree.nodes, material.node_tree.links
        height = nodes.new("ShaderNodeVectorMath")
        height.operation, height.inputs[1].default_value = "DOT_PRODUCT", (0, 0, 0.5)
        links.new(nodes.new("ShaderNodeNewGeometry").outputs["Position"], height.inputs[0])
        links.new(height.outputs["Value"], nodes["Material Output"].inputs["Surface"])
    look((2, 2, 4), (0, 0, -1), 4)
    return 64 * ((sharp_view(folder, seconds)[::-1, :, 0] + 0.055) / 1.055) ** 2.4


POOL = box((0, 0, 0), (128, 128, 32), [HIDDEN] * 5 + ["x/it"], "0 0 0 8 8")
Y, X = 4 * np.indices((SIDE, SIDE)) + 2


@pytest.mark.parametrize(
    ("deform", "wanted"),
    [
        (
            "wave 200 sin 2 10 0.1 0.5",
            2 + 10 * np.sin(2 * np.pi * ((X + Y + 32) / 200 + 0.1 + 0.25)),
        ),
        ("wave 200 sin 2 10 0.25 0", 12),
        ("move 0 0 3 sawtooth 1 4 0 0.5", 6),
        ("bulge 5 9 2", 9 * np.sin(X / 128 * 5 + 0.5 * 2)),
        ("move 0 0 1 sin 3 0 0 0 deformVertexes wave 1 sin 4 0 0 0", 7),
        ("wave 200 sin 2", 0),
    ],
    ids=range(6),
)
def test_vertices_move_as_in_the_game(tmp_path, deformed, deform, wanted):
    deformed(f"tessSize 8 deformVertexes {deform}", world(POOL))
    assert np.abs(heights(tmp_path, 0.5) - 32 - wanted).max() < 1


def test_a_moving_face_leaves_its_neighbour_still(tmp_path, deformed):
    halves = box((0, 0, 0), (64, 128, 32), "x/it"), box((64, 0, 0), (128, 128, 32), "x/wall")
    deformed("deformVertexes move 0 0 1 sin 16 0 0 0", world(*halves))
    assert np.abs(heights(tmp_path, 0) - np.where(X < 64, 48, 32)).max() < 1


def test_waves_are_no_edit_and_their_brush_can_be_moved(tmp_path, deformed):
    pool = box((0, 0, 0), (128, 128, 32), "x/it")
    text = world() + entity("func_static", pool)
    root = deformed("tessSize 32 deformVertexes wave 100 sin 0 4 0 1", text)
    path = save(tmp_path, text)
    target = next(each for each in bpy.data.objects if each.type == "MESH")
    assert len(target.data.polygons) == 2 * 16 + 4 * 4
    assert export(path).read_text() == text
    assert is_unedited(target.active_material)
    for vertex in target.data.vertices:
        vertex.co.z *= 2
    assert export(path).read_text().count("x/it") == 6
    settles(root, path)
    assert target.dimensions[:] == pytest.approx((4, 4, 2))


def sheet(half_width, half_height):
    """Write a brush of which only the side that faces -X is drawn, centred on (0, 64, 32)."""
    low, high = (0, 64 - half_width, 32 - half_height), (8, 64 + half_width, 32 + half_height)
    return box(low, high, ["x/it"] + [HIDDEN] * 5, "3 5 0 1 1")


def seen_from(folder, direction, centre=(0, 2, 1)):
    look(Vector(centre) - 3 * Vector(direction).normalized(), direction, 2)
    return sharp_view(folder)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0), (-1, -2, -3)])
def test_an_autosprite_shows_its_whole_image_upright_from_any_side(tmp_path, deformed, direction):
    deformed("deformVertexes autosprite", world(sheet(16, 16)))
    view = seen_from(tmp_path, direction)
    assert (view.max(axis=2) > 0.3).sum() == 16 * 16
    assert view[12:21:8, 12:21:8].ravel() * 255 == pytest.approx(
        np.array([RED, GREEN, BLUE, WHITE])[:, :3].ravel(), abs=9
    )


@pytest.mark.parametrize(
    ("direction", "size"),
    [((1, 0, 0), (24, 8)), ((0, 1, 0), (24, 8)), ((-0.3, 0.4, -0.866), (12, 8))],
)
def test_an_autosprite2_turns_only_about_its_long_axis(tmp_path, deformed, direction, size):
    deformed("deformVertexes autosprite2", world(sheet(8, 24)))
    is_covered = seen_from(tmp_path, direction).max(axis=2) > 0.3
    assert (is_covered.any(axis=1).sum(), is_covered.any(axis=0).sum()) == size


def test_each_copy_of_a_models_sprite_faces_the_camera(tmp_path, deformed):
    corners = enumerate(((-16, -16), (16, -16), (16, 16), (-16, 16)))
    vertices = "".join(f"*MESH_VERTEX {n} 0 {y} {z}\n" for n, (y, z) in corners)
    faces = "*MESH_FACE 0: A: 0 B: 1 C: 2\n*MESH_FACE 1: A: 0 B: 2 C: 3\n"
    model = f"""*3DSMAX_ASCIIEXPORT 200
        *MATERIAL_LIST {{ *MATERIAL 0 {{ *MATERIAL_NAME "textures/x/it" }} }}
        *GEOMOBJECT {{ *MESH {{ *MESH_VERTEX_LIST {{ {vertices} }} *MESH_FACE_LIST {{ {faces} }} }}
        *MATERIAL_REF 0 }}"""
    write(tmp_path, {"models/flame.ase": model})
    models = (
        entity("misc_model", model="models/flame.ase", origin=f"0 {y} 0", angle=angle)
        for y, angle in ((0, 0), (256, 70))
    )
    deformed("deformVertexes autosprite", world() + "".join(models))
    for y in (0, 8):
        assert (seen_from(tmp_path, (1, 1, 0), (0, y, 0)).max(axis=2) > 0.3).sum() == 16 * 16


def test_wobbling_normals_move_a_reflection(tmp_path, deformed):
    deformed("deformVertexes normal 0.3 1", world(POOL), "map x/quarters tcGen environment")
    look((2, 2, 4), (0, 0, -1), 4)
    assert np.abs(sharp_view(tmp_path, 0) - sharp_view(tmp_path, 0.5)).mean() > 0.1
