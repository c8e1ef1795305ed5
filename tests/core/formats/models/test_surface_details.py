"""Skins, names, strips and smoothing in model files."""

import struct

import numpy as np
import pytest

from brushwork.core.formats.models.records import ModelFile
from brushwork.core.formats.models.studio import read_studio
from support import models
from support.models import surfaces_of


@pytest.mark.parametrize(
    ("data", "variant", "names"),
    [
        (models.md2(), {"skin": 1}, ("models/a/pain.pcx",)),
        (models.md2(()), {}, ("skin.pcx",)),
        (models.mdl(), {"skin": 1}, ("a.mdl_1",)),
        (models.spr(), {"frame": 1}, ("a.mdl_1",)),
        (models.ase("b.tga"), {}, ("b.tga", "Material #25")),
        (models.md5("b"), {}, ("b",)),
    ],
    ids=range(6),
)
def test_a_surface_names_its_textures(data, variant, names):
    assert surfaces_of(data, **variant)[0].textures == names


def test_an_index_alpha_sprite_has_its_last_colour_throughout():
    skin = surfaces_of(models.spr(2))[0].skin
    assert (skin.pixels.palette, skin.is_fullbright) == (b"\xff" * 768, True)


@pytest.mark.parametrize("flags", [0, 4])
def test_a_studio_skin_may_be_fullbright(flags):
    assert surfaces_of(models.studio(flags=flags))[0].skin.is_fullbright == bool(flags)


def test_chrome_is_mapped_by_the_normal():
    # The root's 90° about Z take the normal to (0, 0.6, 0.8).
    (surface,) = surfaces_of(models.studio(flags=2, normal=(0.6, 0, 0.8)))
    assert surface.uvs == pytest.approx(np.array([(0.2, 0.9)] * 3), abs=1e-5)


@pytest.mark.parametrize(
    ("count", "clockwise"),
    [(5, [[0, 1, 2], [2, 1, 3], [2, 3, 4]]), (-5, [[0, 1, 2], [0, 2, 3], [0, 3, 4]])],
)
def test_strips_and_fans_wind_as_in_opengl(count, clockwise):
    data = models.studio()
    mesh = struct.pack("<3i8x", 1, data.index(struct.pack("<2h", 3, 2) + bytes(4) + b"\6\0"), 0)
    data = data.replace(mesh, struct.pack("<3i8x", 1, len(data), 0))
    rows = b"".join(struct.pack("<h6x", vertex) for vertex in range(5))
    (surface,) = read_studio(ModelFile("a.mdl", data + struct.pack("<h", count) + rows + bytes(2)))
    assert surface.corners.reshape(-1, 3)[:, ::-1].tolist() == clockwise


@pytest.mark.parametrize(
    ("groups", "normal"), [((1, 1), (0, 0.6, 0.8)), ((1, 2), (0, 0, 1)), ((0, 0), (0, 0, 1))]
)
def test_ase_faces_are_smoothed_only_within_a_group(groups, normal):
    text = """*3DSMAX_ASCIIEXPORT 200 *GEOMOBJECT { *MESH_VERTEX_LIST {
        *MESH_VERTEX 0 0 0 0 *MESH_VERTEX 1 1 0 0 *MESH_VERTEX 2 0 4 0 *MESH_VERTEX 3 0 0 3 }
        *MESH_FACE_LIST { *MESH_FACE 0: A: 0 B: 1 C: 2 *MESH_SMOOTHING %d
        *MESH_FACE 1: A: 0 B: 3 C: 1 *MESH_SMOOTHING %d } }"""
    assert surfaces_of((text % groups).encode())[0].normals[0] == pytest.approx(normal)


def test_an_ase_map_is_tiled_once_unless_it_says_otherwise():
    (surface,) = surfaces_of(models.ase(material="*UVW_U_OFFSET 0.25"))
    assert surface.uv_matrix.tolist() == [[1, 0, -0.25], [0, 1, 0]]
