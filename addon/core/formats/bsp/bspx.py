"""Reads what modern compilers add to Quake's kind of level: BSPX lumps, and .lit files."""

import re
import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, owners_of, ranges
from ...geometry.corners import MAX_COORDINATE
from ...problems import DamageError
from .lumps import Lumps, Rows, floats, ints, planes_of
from .records import BspBrushes, BspGrid, Bytes, Filling

# The usual distance between a light map's texels, in the texels of the texture. It is always a
# power of two.
_SPACING = 16.0
_LIT_HEADER, _HDR_LIT_HEADER = b"QLIT\x01\0\0\0", b"QLIT\x01\0\x01\0"
_DECOUPLED = np.dtype([("size", "2<u2"), ("offset", "<i4"), ("axes", "(2,4)<f4")])
_MODEL, _BRUSH = struct.Struct("<4xiI4x"), struct.Struct("<6fhH")
_GRID, _GRID_LEAF = struct.Struct("<3f3i3fx4xI"), struct.Struct("<3i3I")
_GRID_NODE_BYTES, _IN_A_WALL = 44, 255
_AXIAL = np.vstack([-np.eye(3), np.eye(3)])

# The contents of Quake and Half-Life. -9 to -14 are water with a current.
_FILLINGS = {-2: Filling.SOLID, -3: Filling.WATER, -4: Filling.SLIME, -5: Filling.LAVA}
_FILLINGS |= {-6: Filling.SKY, -8: Filling.CLIP} | dict.fromkeys(range(-14, -8), Filling.WATER)


def fillings_of(contents: Rows) -> Ints:
    """Convert the contents of Quake's or Half-Life's leaves or brushes to `Filling`s."""
    return np.array([_FILLINGS.get(each, Filling.EMPTY) for each in contents.tolist()], np.int64)


class LightLayout(NamedTuple):
    """Where each face has its light. If there are `axes`, the light ignores the texture's."""

    offsets: Ints
    styles: Ints
    spacings: Floats
    sizes: Ints
    axes: Rows | None


def light_layout(lumps: Lumps, offsets: Ints, styles: Ints) -> LightLayout:
    """Replace the faces' own light `offsets` and `styles` with those of any BSPX lumps."""
    count = len(offsets)

    def for_each_face(name: str, row: np.dtype[np.generic] | str) -> Rows | None:
        rows = lumps.rows(name, row)
        if len(rows) and (not count or len(rows) % count):
            raise DamageError(f"is damaged: its {name} lump does not fit its faces")
        return rows.reshape(count, -1) if len(rows) else None

    world = lumps.entities.worldspawn
    scale = re.match(
        r"[1-9][0-9]{0,4}", world.get("_lightmap_scale") or world.get("lightmap_scale")
    )
    spacings = np.full(count, 2.0 ** (int(scale[0]).bit_length() - 1) if scale else _SPACING)
    if (shifts := for_each_face("LMSHIFT", "u1")) is not None:
        spacings = 2.0 ** shifts[:, 0].clip(max=16)
    if (own := for_each_face("LMOFFSET", "<i4")) is not None:
        offsets = ints(own[:, 0])
    for name, row in (("LMSTYLE", "u1"), ("LMSTYLE16", "<u2")):
        if (own := for_each_face(name, row)) is not None:
            styles = ints(own[:, :16])
    if (own := for_each_face("DECOUPLED_LM", _DECOUPLED)) is None:
        return LightLayout(offsets, styles, spacings, np.zeros((count, 2), np.int64), None)
    own = own[:, 0]
    return LightLayout(ints(own["offset"]), styles, spacings, ints(own["size"]), own["axes"])


def coloured_light(lumps: Lumps, lit: bytes, count: int) -> tuple[Bytes | None, list[str]]:
    """Return the (n, 3) samples that replace a level's `count` own, and what was wrong with `lit`.

    `lit` is the level's .lit file, which overrides its lumps. A level may have no light of its own.
    """
    readers = {_LIT_HEADER: (_plain_colours, 3), _HDR_LIT_HEADER: (_hdr_colours, 4)}
    lumped = ((_LIT_HEADER, "RGBLIGHTING"), (_HDR_LIT_HEADER, "LIGHTING_E5BGR9"))
    damage: list[str] = []
    for header, data in ((lit[:8], lit[8:]), *((k, bytes(lumps.data(n))) for k, n in lumped)):
        read, size = readers.get(header, (None, 1))
        if read and len(data) and len(data) == size * (count or len(data) // size):
            return read(data), damage
        if lit and not damage:
            fault = "damaged or from another compile" if read else "of a version that is not read"
            damage.append(f"has a .lit file that is {fault}, and is ignored")
    return None, damage


def _plain_colours(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8).reshape(-1, 3)


def _hdr_colours(data: bytes) -> Bytes:
    """Decode three 9-bit channels with a shared exponent. 1 is the light map's 128."""
    words = np.frombuffer(data, "<u4")[:, np.newaxis]
    values = (words >> np.array([0, 9, 18], np.uint32) & 511) * 2.0 ** (ints(words >> 27) - 17)
    values *= 255 / values.max(axis=1, keepdims=True).clip(min=255)
    colours: Bytes = values.round().astype(np.uint8)
    return colours


def read_brush_list(lumps: Lumps, model_count: int) -> BspBrushes | None:
    """Read the BRUSHLIST lump. Each brush is a box, and the planes that are not along an axis."""
    data, at = lumps.data("BRUSHLIST"), 0
    brushes, planes = [], [np.empty((0, 4))]
    try:
        while at < len(data):
            model, count = _MODEL.unpack_from(data, at)
            at += _MODEL.size
            for _ in range(count):
                *box, contents, sides = _BRUSH.unpack_from(data, at)
                slanted = np.frombuffer(data, "4<f4", sides, at + _BRUSH.size)
                planes += [np.column_stack([_AXIAL, _AXIAL.sum(axis=1) * box]), slanted]
                brushes.append((model if 0 <= model < model_count else -1, contents, 6 + sides))
                at += _BRUSH.size + slanted.nbytes
    except (struct.error, ValueError) as error:
        raise DamageError("is damaged: its BRUSHLIST lump is cut short") from error
    if not brushes:
        return None
    models, contents, sizes = np.array(brushes, np.int64).T
    owners = owners_of(sizes)
    textures = np.full_like(owners, -1)
    return BspBrushes(planes_of(np.vstack(planes)), owners, textures, fillings_of(contents), models)


def read_light_grid(lumps: Lumps) -> BspGrid | None:
    """Read the LIGHTGRID_OCTREE lump, or return None if it is absent or damaged."""
    with suppress(struct.error, ValueError, IndexError):
        return _light_grid(bytes(lumps.data("LIGHTGRID_OCTREE")))
    return None


def _light_grid(data: bytes) -> BspGrid:
    *numbers, node_count = _GRID.unpack_from(data)
    spacing, size, origin = floats(np.reshape(numbers, (3, 3)), MAX_COORDINATE)
    if spacing.min() < 1 or size.min() < 1:
        raise ValueError("the grid is empty")
    # Each leaf says where it is, so the octree's nodes are not needed.
    at = _GRID.size + node_count * _GRID_NODE_BYTES + 4
    strides = np.cumprod([1, *size[:2]]).astype(np.int64)
    points, starts = [np.empty(0, np.int64)], []
    for _ in range(*struct.unpack_from("<I", data, at - 4)):
        x, y, z, width, depth, height = _GRID_LEAF.unpack_from(data, at)
        at += _GRID_LEAF.size
        # A point is a count of styles, and then each style's number and colour.
        for _ in range(count := width * depth * height):
            starts.append(at)
            at += 1 if data[at] == _IN_A_WALL else 1 + 4 * data[at]
        if count:
            inside = np.indices((height, depth, width)).reshape(3, -1)[::-1].T
            points.append((inside + np.array([x, y, z], np.int64)) @ strides)
    octets, firsts = np.frombuffer(data + bytes(4), np.uint8), np.array(starts, np.int64)
    counts = ints(octets[firsts])
    # A point in the air that no light reaches gets a row too: the zeros after the lump's end.
    firsts[counts == 0] = len(data) - 1
    counts = np.where(counts == _IN_A_WALL, 0, counts.clip(min=1))
    rows = octets[(firsts.repeat(counts) + 4 * ranges(0 * counts, counts))[:, None] + [1, 2, 3, 4]]
    lit = np.concatenate(points).repeat(counts)
    return BspGrid(origin, spacing, ints(size), lit, ints(rows[:, 0]), floats(rows[:, 1:]))
