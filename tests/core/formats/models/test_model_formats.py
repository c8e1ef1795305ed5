import random
import struct

import numpy as np
import pytest

from brushwork.core.formats.models.model_formats import read_model
from brushwork.core.formats.models.records import ModelFile
from brushwork.core.formats.shaders.records import BlendMode
from brushwork.core.problems import DamageError
from support import models
from support.model_fuzzing import SEEDS, damaged, load_with
from support.models import CORNERS, SIZE, UVS, surfaces_of

TRIANGLES = {
    "mdl": models.mdl(),
    "hexen2": models.mdl(hexen2=True),
    "studio": models.studio(),
    "md2": models.md2(),
    "md3": models.md3(),
    "bsp": models.bsp(),
    "half-life bsp": models.bsp(b"\x1e\0\0\0"),
    "bsp2": models.bsp(b"BSP2"),
    "ase": models.ase(),
    "lwo": models.lwo(),
    "md5": models.md5(),
}


def corners(surface):
    return surface.positions[surface.corners]


@pytest.mark.parametrize("kind", TRIANGLES)
def test_each_format_gives_the_same_triangle(kind):
    (surface,) = surfaces_of(TRIANGLES[kind])
    # Quake draws from the middle of a texel.
    shift = np.array([0.5, -0.5]) / SIZE * (kind in ("mdl", "hexen2"))
    first = np.linalg.norm(corners(surface) - CORNERS[0], axis=1).argmin()
    assert np.roll(corners(surface), -first, axis=0) == pytest.approx(CORNERS, abs=1e-5)
    assert np.roll(surface.uvs, -first, axis=0) == pytest.approx(UVS + shift)


@pytest.mark.parametrize("write", [models.mdl, models.md2])
def test_packed_vertices_have_a_scale_and_an_origin_on_each_axis(write):
    (surface,) = surfaces_of(write(packing=(2, 3, 5, 7, 11, 13)))
    assert corners(surface).tolist() == [[11, 11, 13], [43, 11, 13], [11, 35, 33]]


@pytest.mark.parametrize("write", [models.mdl, models.md2, models.studio, models.bsp])
def test_texels_are_divided_by_the_skins_own_width_and_height(write):
    (surface,) = surfaces_of(write(size=(16, 4)))
    texels = np.array([(0, 0), (4, 0), (0, 6)]) + 0.5 * (write is models.mdl)
    assert sorted(surface.uvs.tolist()) == sorted([s / 16, 1 - t / 4] for s, t in texels.tolist())


def test_an_md3_normal_has_its_azimuth_in_the_high_byte():
    # In 256ths of a circle: level along +Y; level along -X; 45° from +Z and 22.5° from +X.
    (surface,) = surfaces_of(models.md3(normals=(0x4040, 0x8040, 0x1020)))
    wanted = [(0, 1, 0), (-1, 0, 0), (0.65328, 0.27060, 0.70711)]
    assert surface.normals == pytest.approx(np.array(wanted), abs=1e-5)


def test_a_studio_bone_rotates_about_x_first_and_takes_its_normals_along():
    # 90° about X, then about Y, and then the root's 90° about Z, take (x, y, z) to (z, y, -x).
    data = models.studio(angles=(np.pi / 2, np.pi / 2, 0), normal=(2 / 7, 3 / 7, 6 / 7))
    (surface,) = surfaces_of(data)
    wanted = [(-2, 0, 4), (-2, -16, 4), (2, 0, -4)]
    assert corners(surface) == pytest.approx(np.array(wanted), abs=1e-5)
    assert surface.normals == pytest.approx(np.array([(6, 3, -2)] * 3) / 7, abs=1e-5)


def test_an_md5_joint_rotates_about_the_axis_of_its_quaternion():
    # 90° about X takes (x, y, z) to (x, -z, y). The other half of each vertex stays.
    data = models.md5().replace(b"( 0 0 0 ) ( 0 0 0 )", b"( 0 0 0 ) ( -0.70710678 0 0 )")
    wanted = [(2, 0, 0), (18, 0, 0), (2, 2, 6)]
    assert corners(*surfaces_of(data)) == pytest.approx(np.array(wanted), abs=1e-5)


def test_an_ase_map_is_tiled_offset_and_rotated_as_in_doom_3():
    # u = 2 s - 0.25 and v = 3 t + 0.5, which 90° turn into (v, -u).
    keys = "*UVW_U_OFFSET 0.25 *UVW_V_OFFSET 0.5 *UVW_U_TILING 2 *UVW_V_TILING 3"
    keys += " *UVW_ANGLE 1.570796"
    (surface,) = surfaces_of(models.ase(material=keys))
    assert surface.uv_matrix == pytest.approx(np.array([(0, 3, 0.5), (-2, 0, 0.25)]), abs=1e-5)


@pytest.mark.parametrize("kind", ["mdl", "md2", "md3"])
@pytest.mark.parametrize(("frame", "height"), [(1, 32), (2, 0), (-1, 0)])
def test_a_frame_is_chosen_and_one_that_is_not_there_is_the_first(kind, frame, height):
    assert surfaces_of(TRIANGLES[kind], frame=frame)[0].positions[:, 2].min() == height


@pytest.mark.parametrize("kind", ["mdl", "studio"])
@pytest.mark.parametrize(("skin", "index"), [(0, 1), (1, 255), (7, 1)])
def test_a_skin_is_chosen(kind, skin, index):
    assert (surfaces_of(TRIANGLES[kind], skin=skin)[0].skin.pixels.indices == index).all()


def test_the_back_of_a_quake_model_is_on_the_right_of_its_skin():
    front, back = (surfaces_of(models.mdl(is_back=each))[0].uvs for each in (False, True))
    assert (back - front).tolist() == [[0.5, 0], [0, 0], [0, 0]]


def test_a_studio_model_has_bodies_and_may_keep_its_textures_apart():
    assert surfaces_of(models.studio(), body=1) == []
    bare = models.studio(has_textures=False)
    (surface,) = read_model(ModelFile("a.mdl", bare, companion={"at.mdl": models.studio()}.get))
    assert surface.textures == ("a.mdl/clip0",)
    assert surface.normals == pytest.approx(np.array([(0, 0, 1)] * 3), abs=1e-6)
    with pytest.raises(DamageError, match=r"textures in at\.mdl"):
        surfaces_of(bare)


@pytest.mark.parametrize(
    ("data", "has_holes", "blend"),
    [
        (models.mdl(), False, BlendMode.OPAQUE),
        (models.mdl(flags=1 << 14), True, BlendMode.OPAQUE),
        (models.studio(flags=0x40), True, BlendMode.OPAQUE),
        (models.studio(flags=0x20), False, BlendMode.ADD),
        (models.spr(), True, BlendMode.OPAQUE),
        (models.spr(0), False, BlendMode.OPAQUE),
        (models.spr(1), False, BlendMode.ADD),
        (models.spr(2), False, BlendMode.ALPHA),
    ],
    ids=range(8),
)
def test_a_skin_says_how_it_is_seen_through(data, has_holes, blend):
    skin = surfaces_of(data)[0].skin
    assert (skin.has_holes, skin.blend) == (has_holes, blend)


def test_a_sprite_is_a_sheet_about_its_own_origin():
    (surface,) = surfaces_of(models.spr(), frame=1)
    assert corners(surface).tolist() == [[0, 2, -1], [0, -6, -1], [0, -6, 3], [0, 2, 3]]
    assert (surface.skin.pixels.size, surface.skin.pixels.indices[0, 0]) == ((8, 4), 255)


def test_an_md3_shader_that_is_not_counted_is_read():
    assert surfaces_of(models.md3("clouds", counted=False))[0].textures == ("clouds",)


def test_a_lightwave_surface_has_its_name_and_its_angle():
    (surface,) = surfaces_of(models.lwo())
    assert (surface.textures, round(surface.shade_angle)) == (("models/a/skin",), 30)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)], ids=["by corner", "by vertex"])
def test_ase_normals_are_turned_as_their_object_is(order):
    rows = "".join(f"*MESH_VERTEXNORMAL {i} {i == 1:d} 0 {i != 1:d}\n" for i in order)
    normals = f"*MESH_NORMALS {{ *MESH_FACENORMAL 0 0 0 1\n{rows} }}"
    turn = "*TM_ROW0 0 2 0 *TM_ROW1 -2 0 0 *TM_ROW2 0 0 2"
    (surface,) = surfaces_of(models.ase(normals=normals, turn=turn))
    assert surface.normals.tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 1]]


def test_an_ase_submaterial_goes_by_its_name_and_its_number_wraps():
    subs = b"".join(b'*SUBMATERIAL %d { *MATERIAL_NAME "sub%d" }' % (n, n) for n in (0, 1))
    data = models.ase().replace(b"}\n}\n*GEOMOBJECT", subs + b"}\n}\n*GEOMOBJECT")
    assert surfaces_of(data)[0].textures == ("sub1",)


@pytest.mark.parametrize("kind", ["ase", "md5"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data.replace(b" ", b"\t").rstrip(),
    ],
    ids=["crlf", "cr", "bom and tabs"],
)
def test_a_text_format_is_the_same_however_it_is_saved(kind, saved):
    (clean,), (other,) = surfaces_of(TRIANGLES[kind]), surfaces_of(saved(TRIANGLES[kind]))
    assert np.array_equal(corners(clean), corners(other))


def test_an_ase_may_have_decimal_commas_and_windows_junk():
    data = models.ase().replace(b"0.25", b"0,25").replace(b"0.5 1.0", b"-1.#IND 1.0")
    assert surfaces_of(data)[0].uvs.tolist() == [[0, 1], [-1, 1], [0, 0.25]]


@pytest.mark.parametrize("kind", TRIANGLES)
def test_a_file_that_is_cut_short_is_refused(kind):
    data = TRIANGLES[kind]
    with pytest.raises(DamageError):
        surfaces_of(data[: len(data) // 2], frame=1)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"ZYMOTICMODEL", "format that is not read"),
        (b"IDST" + struct.pack("<i", 48), "version 48"),
        (b"FORM\0\0\0\4LWOB", "LWO2"),
        (models.mdl()[:64] + struct.pack("<i", 2_000_000) + models.mdl()[68:], "over the limit"),
    ],
    ids=range(4),
)
def test_a_refusal_names_its_cause(data, says):
    with pytest.raises(DamageError, match=says):
        surfaces_of(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", SEEDS)
def test_no_damage_stops_an_import(tmp_path, kind):
    data, chance = SEEDS[kind][2], random.Random(14)
    assert load_with(tmp_path, kind, data)
    for _ in range(40):
        load_with(tmp_path, kind, damaged(data, chance))
