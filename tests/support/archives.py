"""Writes texture files and archives, and reads back the images that are made from them."""

import io
import struct
import zipfile
import zlib

import numpy as np

from brushwork.core.files.file_system import GameFileSystem
from brushwork.core.formats.map.records import Entity
from brushwork.core.materials.search import TextureSearch
from support.games import QUAKE

GREYS = bytes(level for level in range(256) for _ in range(3))


def plain_palette(colour):
    return bytes(colour) * 256


def indices(fill, size=(16, 16)):
    """Make an image of palette indices from one index, or from rows of them."""
    return np.broadcast_to(np.asarray(fill, dtype=np.uint8), size[::-1])


def _mip_levels(pixels, start):
    levels = [pixels[::step, ::step].tobytes() for step in (1, 2, 4, 8)]
    offsets = [start + sum(map(len, levels[:level])) for level in range(4)]
    return struct.pack("<6I", *pixels.shape[::-1], *offsets), b"".join(levels)


def wad(textures, *, palette=None, version=2, names_lumps=False):
    """Write a WAD. A WAD3 has `palette` in each texture, and a WAD2 in a lump of its own."""
    lumps = [("palette", 0x40, palette)] if palette and version == 2 else []
    for name, pixels in textures.items():
        lump = (name.encode() * names_lumps).ljust(16, b"\0") + b"".join(_mip_levels(pixels, 40))
        if version == 3:
            lump += struct.pack("<H", 256) + palette
        lumps.append((name, 0x43 if version == 3 else 0x44, lump))
    body = directory = b""
    for name, kind, lump in lumps:
        directory += struct.pack(
            "<3iB3x16s", 12 + len(body), len(lump), len(lump), kind, name.encode()
        )
        body += lump
    return b"WAD%d" % version + struct.pack("<ii", len(lumps), 12 + len(body)) + body + directory


def wal(pixels, *, contents=0, flags=0, value=0):
    header, body = _mip_levels(pixels, 100)
    return b"name".ljust(32, b"\0") + header + struct.pack("<32x3i", flags, contents, value) + body


def pak(files):
    body = directory = b""
    for name, data in files.items():
        directory += struct.pack("<56sii", name.encode(), 12 + len(body), len(data))
        body += data
    return b"PACK" + struct.pack("<ii", 12 + len(body), len(directory)) + body + directory


def pk3(files, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return stream.getvalue()


def tga(size=(8, 8), colour=(200, 100, 50, 255)):
    """Write a TGA. `colour` is one RGBA, or rows of them from the top."""
    pixels = np.broadcast_to(np.asarray(colour, dtype=np.uint8), (*size[::-1], 4))
    return struct.pack("<2xB9xHHBB", 2, *size, 32, 8) + pixels[::-1, :, [2, 1, 0, 3]].tobytes()


def write(folder, files):
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)


def search(map_path, *names, paths=(), folders=(), game=QUAKE, **worldspawn):
    """Search for textures. Return them, and the messages of any problems."""
    world = Entity(1, tuple(worldspawn.items()))
    files = GameFileSystem.for_map(map_path, world, [*map(str, paths)], [*map(str, folders)])
    finder = TextureSearch(files, game, map_path.stem, world)
    textures = finder.find(names)
    finder.report_missing()
    return textures, [problem.message for problem in files.problems]


def rgba(image):
    """Decode a paletted PNG to (height, width, 4) pixels, top row first."""
    chunks, data = {}, image.source[8:]
    while data:
        length, kind = struct.unpack_from(">I4s", data)
        chunks[kind], data = data[8 : 8 + length], data[12 + length :]
    alphas = list(chunks.get(b"tRNS", b"\xff" * 256))
    colours = np.column_stack([np.reshape(list(chunks[b"PLTE"]), (256, 3)), alphas])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(image.size[1], -1)
    return colours[rows[:, 1:]]
