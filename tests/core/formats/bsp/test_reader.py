"""Compiled levels that are of another game, cut short or damaged."""

import random
import struct
import tracemalloc

import numpy as np
import pytest

from brushwork.core.formats.bsp.reader import read_bsp
from brushwork.core.level.nodes import Mesh
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from brushwork.core.problems import BrushworkError, DamageError
from support import seeds
from support.compiled import FOLDERS, VERSIONS, compiled_bytes, install
from support.measures import area, faces_of

WORDS = [
    0,
    1,
    3,
    255,
    65535,
    1 << 24,
    (1 << 31) - 1,
    1 << 31,
    (1 << 32) - 1,
    0x7FC00000,
    0x7F7FFFFF,
]


def lump(data, number):
    """Return the start and the size of a lump."""
    directory = 8 if data[1:4] == b"BSP" else 4
    return struct.unpack_from("<2I", data, directory + 8 * number)


def changed(data, at, row, *values):
    return data[:at] + struct.pack(row, *values) + data[at + struct.calcsize(row) :]


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("bsp29", "Quake BSP 29"),
        ("bsp2", "Quake BSP2"),
        ("2psb", "Quake 2PSB"),
        ("hexen2", "Hexen 2 BSP 29"),
        ("bsp30", "Half-Life BSP 30"),
        ("bsp38", "Quake 2 BSP 38"),
        ("qbism", "Quake 2 Qbism BSP"),
        ("bsp46", "Quake 3 BSP 46"),
        ("bsp47", "Quake 3 BSP 47"),
        ("raven", "Raven BSP"),
    ],
)
def test_each_version_is_named_and_has_the_maps_four_models(name, version):
    file = read_bsp(compiled_bytes(name))
    assert (file.version, len(file.model_boxes), file.damage) == (version, 4, [])


def test_blue_shifts_swapped_lumps_are_read():
    data = compiled_bytes("bsp30")
    swapped = read_bsp(data[:4] + data[12:20] + data[4:12] + data[20:])
    assert swapped.entities.worldspawn.get("_minlight") == "4"


@pytest.mark.parametrize(
    ("start", "says"),
    [
        (b"VBSP\x14\0\0\0", "the Source engine"),
        (b"IBSP\x3b\0\0\0", "Call of Duty"),
        (b"IBSP\x04\0\0\0", "Call of Duty"),
        (b"IBSP\x16\0\0\0", "Call of Duty"),
        (b"rBSP\x1d\0\0\0", "Titanfall"),
        (b"2015\x13\0\0\0", "Medal of Honor"),
        (b"IBSP\x63\0\0\0", "version 99 of IBSP"),
        (b'{\n"classname" "worldspawn"', "rename it to end in .map"),
        (b"\x89PNG\r\n\x1a\n", r"starts with '\\x89PNG"),
    ],
)
def test_another_games_level_is_named(tmp_path, start, says):
    (tmp_path / "a.bsp").write_bytes(start + bytes(2000))
    with pytest.raises(BrushworkError, match=f"^a.bsp is .*{says}"):
        load_level(tmp_path / "a.bsp", ImportOptions())


@pytest.mark.parametrize("name", VERSIONS)
@pytest.mark.parametrize("size", [3, 60, 5000, -300])
def test_a_file_that_is_cut_short_says_so(name, size):
    with pytest.raises(DamageError, match="cut short"):
        read_bsp(compiled_bytes(name)[:size])


@pytest.mark.parametrize(
    ("name", "number", "offset", "row"),
    [
        ("bsp29", 7, 4, "<i"),  # The first face's first edge.
        ("bsp29", 7, 10, "<H"),  # Its texture projection.
        ("bsp38", 6, 8, "<H"),  # Its count of edges.
        ("bsp46", 13, 0, "<i"),  # The first surface's shader.
        ("bsp46", 13, 12, "<i"),  # Its first vertex.
        ("bsp46", 13, 20, "<i"),  # Its first index.
    ],
)
def test_an_index_out_of_range_costs_only_its_face(tmp_path, name, number, offset, row):
    path, data = install(tmp_path, name), compiled_bytes(name)
    options = ImportOptions(tool_faces="KEEP")
    whole, faces = area(faces_of(load_level(path, options))), read_bsp(data).faces
    surface = faces.surfaces[0]
    at = lump(data, number)[0] + surface * (104 if name == "bsp46" else 20) + offset
    path.write_bytes(changed(data, at, row, 60000))
    level = load_level(path, options)
    lost = faces.polygons.areas()[faces.surfaces == surface].sum()
    assert area(faces_of(level)) == pytest.approx(whole - lost)
    assert [f"skipped: 1, from number {surface}" in each.message for each in level.problems] == [
        True
    ]


def test_a_tree_with_a_circle_is_refused():
    data = compiled_bytes("bsp29")
    with pytest.raises(DamageError, match="do not form a tree"):
        read_bsp(changed(data, lump(data, 5)[0] + 24 + 4, "<H", 0))


def test_faces_that_all_claim_every_edge_are_refused():
    data = compiled_bytes("bsp29")
    (start, size), edges = lump(data, 7), lump(data, 13)[1] // 4
    for at in range(start, start + size, 20):
        data = changed(data, at + 4, "<iH", 0, edges)
    with pytest.raises(DamageError, match="far more than the file holds"):
        read_bsp(data)


def damaged(data, chance):
    """Overwrite a few numbers: in the header, or in any lump, however small that is."""
    lumps = [lump(data, number) for number in range(15)]
    if (bspx := data.find(b"BSPX")) > 0:
        lumps += struct.iter_unpack("<24x2I", data[bspx + 8 :][: 32 * data[bspx + 4]])
    spans = [(0, 140), *(each for each in lumps if each[1] > 4)]
    for _ in range(chance.choice([1, 2, 30])):
        start, size = chance.choice(spans[1:] if chance.random() < 0.98 else spans[:1])
        at = start + chance.randrange(min(size - 3, chance.choice([64, size]))) // 2 * 2
        data = changed(data, at, "<I", chance.choice([*WORDS, chance.getrandbits(32)]))
    return data


@pytest.mark.parametrize("batch", seeds(2, 25))
@pytest.mark.parametrize("name", FOLDERS)
def test_any_damage_gives_an_error_or_a_sound_level_in_little_memory(tmp_path, name, batch):
    path, opened = install(tmp_path, name), 0
    tracemalloc.start()
    try:
        for seed in range(40 * batch, 40 * batch + 40):
            if opened == 3:
                break
            chance = random.Random(f"{name} {seed}")
            path.write_bytes(damaged(compiled_bytes(name), chance))
            options = ImportOptions(collision=chance.choice(["NONE", "CONVEX", "MESH"]))
            try:
                level = load_level(path, options)
            except BrushworkError as error:
                assert str(error).startswith(path.name), seed  # noqa: PT017
                continue
            opened += 1
            for mesh in (each.content for each in level.nodes if isinstance(each.content, Mesh)):
                assert np.isfinite(mesh.positions).all(), seed
                assert np.isfinite(mesh.uvs.astype(np.float32)).all(), seed
                assert np.diff(mesh.face_starts).min() >= 3, seed
                if mesh.light_map_uvs is not None:
                    assert 0 <= mesh.light_map_uvs.min() <= mesh.light_map_uvs.max() <= 1, seed
            assert tracemalloc.get_traced_memory()[1] < 200 << 20, seed
    finally:
        tracemalloc.stop()
    assert opened == 3


def test_five_models_without_faces_are_not_taken_for_four_of_hexen_2s():
    data = compiled_bytes("bsp29")
    models = struct.pack("<9f7i", *[0] * 9, 0, 0, 30, 0, 6, 0, 0) * 5
    data = changed(changed(data, 4 + 8 * 14, "<2I", len(data), len(models)), 4 + 8 * 7, "<2I", 0, 0)
    assert read_bsp(data + models).version == "Quake BSP 29"
