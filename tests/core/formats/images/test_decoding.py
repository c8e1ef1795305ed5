import random
import struct
import zipfile

import numpy as np
import pytest

from brushwork.core.files.disk import MAX_FILE_BYTES
from brushwork.core.formats.images.paletted import read_pcx
from brushwork.core.formats.images.palettes import QUAKE_PALETTE, has_fullbrights
from brushwork.core.formats.images.png import image_of_indices
from support.archives import GREYS, indices, pak, pk3, rgba, search, tga, wad, wal, write
from support.texture_fuzzing import SEEDS, search_damaged


@pytest.fixture
def load(tmp_path):
    """Give a function that writes files beside the map, and returns a texture and the problems."""

    def run(name, files):
        write(tmp_path, files)
        (texture,), problems = search(tmp_path / "level.map", name)
        return texture, problems

    return run


@pytest.mark.parametrize("version", [2, 3])
def test_wad_pixels_keep_their_places(load, version):
    pixels = np.arange(128, dtype=np.uint8).reshape(8, 16)
    texture, _ = load("a", {"level.wad": wad({"a": pixels}, palette=GREYS, version=version)})
    assert texture.size == (16, 8)
    assert (rgba(texture.image)[..., 0] == pixels).all()


def test_only_a_fence_has_holes_and_they_take_its_colour(load):
    pixels = indices([10, 255] * 8)
    files = {"level.wad": wad({"{a": pixels, "a": pixels}, palette=GREYS)}
    fence, solid = load("{a", files)[0], load("a", files)[0]
    assert rgba(fence.image)[0, :2].tolist() == [[10, 10, 10, 255], [10, 10, 10, 0]]
    assert fence.emission is None
    assert rgba(solid.image)[0, 1].tolist() == [255] * 4


def test_fullbrights_glow_in_quake_but_not_in_half_life(load):
    textures = {"a": indices([223, 224] * 8)}
    quake, _ = load("a", {"level.wad": wad(textures, palette=GREYS)})
    assert rgba(quake.emission)[0, :2, 0].tolist() == [0, 224]
    assert load("a", {"level.wad": wad(textures, palette=GREYS, version=3)})[0].emission is None


def test_hexen_2_has_no_fullbrights(corpus):
    hexen = corpus / "trenchbroom/app/TrenchBroom/resources/games/Hexen2/palette.lmp"
    assert not has_fullbrights(hexen.read_bytes())
    assert has_fullbrights(QUAKE_PALETTE)


def test_sky_is_its_clouds_over_its_backdrop(load):
    pixels = indices([0, 9] * 8 + [5] * 16, (32, 16))
    texture, _ = load("sky1", {"level.wad": wad({"sky1": pixels}, palette=GREYS)})
    assert texture.size == (32, 16)
    assert rgba(texture.image)[0, :, 0].tolist() == [5, 9] * 8


def test_wal_flags_come_in_the_order_of_a_face_line(load):
    texture, _ = load("a", {"textures/a.wal": wal(indices(1), contents=32, flags=9, value=100)})
    assert texture.wal_flags == (32, 9, 100)


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("a.wal", struct.pack("<B35x3I64x2I768sI", 3, 4, 2, 892, 9, 32, GREYS, 100)),
        ("a.m8", struct.pack("<I32xI60xI60xI92x768s3I", 2, 4, 2, 1040, GREYS, 9, 32, 100)),
    ],
    ids=["Daikatana", "Heretic 2"],
)
def test_formats_with_a_palette_of_their_own(load, file, header):
    texture, problems = load("a", {file: header + bytes(range(8))})
    assert (texture.wal_flags, problems) == ((32, 9, 100), [])
    assert rgba(texture.image)[..., 0].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_pcx_row_is_padded_at_its_end():
    header = struct.pack("<BxxB4H53xBH60x", 10, 8, 5, 7, 7, 8, 1, 4)  # From (5, 7) to (7, 8).
    rows = bytes([1, 2, 3, 0, 0xC2, 200, 6, 0])
    assert read_pcx(header + rows + b"\x0c" + GREYS).indices.tolist() == [[1, 2, 3], [200, 200, 6]]


_RUNS = (b"\x8a" + bytes(3) + b"\x00" + bytes(3)) * 5
# Each image is 12 x 5.
IMAGES = {
    "a.tga": tga((12, 5)),
    "runs.tga": struct.pack("<2xB9xHHBx", 10, 12, 5, 24) + _RUNS,
    "a.png": image_of_indices("a", indices(1, (12, 5)), GREYS, holes=False).source,
    "a.dds": struct.pack("<4s8xII60xI4s40x", b"DDS ", 5, 12, 4, b"DXT5") + bytes(96),
    "a.jpg": bytes.fromhex("ffd8 ffe1 0004 ffd9 ff ffc2 0011 08 0005 000c")
    + bytes(99)
    + b"\xff\xd9",
}


@pytest.mark.parametrize("file", IMAGES)
def test_image_size_is_read_from_its_header(load, file):
    assert load(file.partition(".")[0], {file: IMAGES[file]})[0].size == (12, 5)


@pytest.mark.parametrize("fraction", [0.3, 0.6, 0.8])
@pytest.mark.parametrize("file", IMAGES)
def test_an_image_that_is_cut_short_is_named(load, file, fraction):
    data = IMAGES[file][: int(fraction * len(IMAGES[file]))]
    texture, problems = load(file.partition(".")[0], {file: data})
    assert (texture.image, problems[0].endswith(f"{file} is cut short")) == (None, True)


def _member_that_claims(size):
    data = bytearray(pk3({"a.tga": tga()}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, size)
    return data


@pytest.mark.parametrize(
    ("file", "data", "complaint"),
    [
        ("a.tga", struct.pack("<2xB9xHH", 2, 20000, 8), "20000 x 8, over the limit of 16384"),
        ("a.tga", b"<html>not found</html>", "is no image that Blender reads"),
        ("a.wal", struct.pack("<32x3I56x", 2**31, 2**31, 100), "over the limit of 16384"),
        ("a.pk3", _member_that_claims(MAX_FILE_BYTES + 2**20), "261 MiB, over the limit of 260"),
        ("a.pk3", _member_that_claims(20), "is damaged"),
        ("a.pk3", pk3({"a.tga": tga()}, zipfile.ZIP_BZIP2), "is compressed in a way"),
        ("a.pk3", pk3({"a.tga": tga()}, zipfile.ZIP_STORED).replace(b"2d", b"3d"), "is damaged"),
        ("a.pak", pak({"a.tga": tga()})[:-1], "is cut short"),
        ("level.wad", struct.pack("<4sii", b"WAD2", 2**30, 12), "over the limit of 500000"),
        ("scripts/a.shader", "a\n" + "{" * 100_000, "deeper than the limit of 16 at line 2"),
        ("materials/a.mtr", "b { }\na\n{ {\n}", "never closes the brace at line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_refusal_names_the_file_and_the_cause(load, file, data, complaint):
    texture, problems = load("a", {file: data})
    assert texture.image is None
    assert file.rpartition("/")[2] in problems[0]
    assert complaint in problems[0]


@pytest.mark.parametrize("kind", SEEDS)
def test_random_damage_never_raises(tmp_path, kind):
    seed, chance = SEEDS[kind][1], random.Random(kind)
    assert search_damaged(tmp_path, kind, seed)
    pieces = [b"", b"\0", b"\xff\xff\xff\x7f", b"\xff" * 4, b"{", b"}", b"(", b'"', b" nan ", b"/*"]
    for _ in range(150):
        data = bytearray(seed)
        for _ in range(chance.randint(1, 4)):
            # Headers and directories are at the two ends.
            distance = chance.choice([40, 120, len(data)])
            at = chance.choice([1, -1]) * chance.randint(0, distance) % max(len(data), 1)
            piece = chance.choice([*pieces, chance.randbytes(2)])
            data[at : at + (len(piece) or chance.randint(1, 30))] = piece
        search_damaged(tmp_path, kind, bytes(data))
