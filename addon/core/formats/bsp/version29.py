"""Parses the compiled levels of Quake, Hexen 2 and Half-Life: versions 29 and 30, BSP2 and 2PSB."""

import struct
from functools import partial

import numpy as np

from ...paths import decode_name
from ...problems import DamageError
from ..images.image import MAX_IMAGE_SIDE
from .bspx import coloured_light, fillings_of, read_brush_list, read_light_grid
from .edge_faces import Texinfos, read_faces, read_planes, tree_of
from .lumps import Lumps, Rows, are_indices, boxes_of, check_reuse, ints, owning_models
from .records import BspFile, BspTexture, BspTree, Family

QUAKE_LUMPS = (
    *("entities", "planes", "textures", "vertices", "visibility", "nodes", "texinfo", "faces"),
    *("light", "clipnodes", "leaves", "marksurfaces", "edges", "surfedges", "models"),
)
_TEXINFO = np.dtype([("axes", "(2,4)<f4"), ("texture", "<i4"), ("flags", "<u4")])
_SPECIAL = 1  # The flag of a sky or a liquid, which needs no light map.
_TEXTURE_HEADER = struct.Struct("<16sIII12x")
# A texture's smaller copies take a third as much again, and Half-Life's palette follows them.
_PALETTE_ROOM = 1024
# For each version: the type of a node's children, and the bytes in a node and in a leaf.
_TREES = {b"BSP2": ("<i4", 44, 44), b"2PSB": ("<i4", 32, 32)}
_NARROW_TREE = ("<u2", 24, 28)


def read_quake(data: bytes, lit: bytes, family: Family, version: str) -> BspFile:
    lumps, has_colour = Lumps(data, QUAKE_LUMPS, 4), family is Family.HALF_LIFE
    if has_colour and bytes(lumps.data("planes")[:2]) == b"{\n":
        # Blue Shift swaps the first two lumps.
        lumps = Lumps(data, (*QUAKE_LUMPS[1::-1], *QUAKE_LUMPS[2:]), 4)
    textures = _read_textures(lumps.data("textures"))
    rows = lumps.rows("texinfo", _TEXINFO)
    # A compiler that has found no WAD may write no textures at all.
    numbers = ints(rows["texture"]) if textures else np.zeros(len(rows), np.int64)
    textures = textures or (BspTexture(""),)
    numbers[~are_indices(numbers, len(textures))] = -1
    texinfos = Texinfos(rows["axes"], numbers, rows["flags"] & _SPECIAL > 0)

    channels, own = 3 if has_colour else 1, lumps.rows("light", "u1")
    samples = own[: len(own) // channels * channels].reshape(-1, channels)
    coloured, damage = (None, []) if has_colour else coloured_light(lumps, lit, len(samples))
    samples = samples if coloured is None else coloured
    is_wide = data[:4] in _TREES
    found = read_faces(lumps, texinfos, samples, is_wide=is_wide, bytes_per_sample=channels)
    models, is_hexen2 = _read_models(lumps, len(found.textures))
    return BspFile(
        family=family,
        version=f"Hexen 2 {version.partition(' ')[2]}" if is_hexen2 else version,
        entities=lumps.entities,
        textures=textures,
        surface_textures=found.textures,
        surface_models=owning_models(models["faces"], len(found.textures)),
        model_boxes=boxes_of(models["box"]),
        faces=found.faces,
        light=found.light,
        tree=_read_tree(lumps, data[:4], models["heads"][:, 0]),
        brushes=read_brush_list(lumps, len(models)),
        read_grid=partial(read_light_grid, lumps),
        damage=damage + found.damage,
    )


def _read_models(lumps: Lumps, face_count: int) -> tuple[Rows, bool]:
    """Read the models, and tell whether they are Hexen 2's, which have eight hulls for four."""

    def row(hulls: int) -> np.dtype[np.void]:
        ends = [("leaves", "<i4"), ("faces", "2<i4")]
        return np.dtype([("box", "6<f4"), ("origin", "3<f4"), ("heads", f"{hulls}<i4"), *ends])

    def misfit(hulls: int) -> float:
        """Count the faces that the models would have too many or too few, with so many hulls."""
        if len(lumps.data("models")) % row(hulls).itemsize:
            return np.inf
        return abs(int(ints(lumps.rows("models", row(hulls))["faces"][:, 1]).sum()) - face_count)

    is_hexen2 = misfit(8) < misfit(4)
    return lumps.rows("models", row(8 if is_hexen2 else 4)), is_hexen2


def _read_textures(data: memoryview) -> tuple[BspTexture, ...]:
    count = int.from_bytes(data[:4], "little")
    if count and 4 + 4 * count > len(data):
        raise DamageError("is damaged: it lists more textures than it holds")
    textures, total = [], 0
    for at in np.frombuffer(data[4 : 4 + 4 * count], "<i4").tolist():
        # The offset is -1 for a texture that the compiler did not find.
        if not 0 <= at <= len(data) - _TEXTURE_HEADER.size:
            textures.append(BspTexture(""))
            continue
        name, width, height, pixels_at = _TEXTURE_HEADER.unpack_from(data, at)
        is_sized = 0 < min(width, height) <= max(width, height) <= MAX_IMAGE_SIDE
        # Half-Life leaves the pixels in a WAD, and says so with an offset of 0.
        size = pixels_at + width * height * 4 // 3 + _PALETTE_ROOM if pixels_at and is_sized else 0
        lump = bytes(data[at : at + size])
        check_reuse(total := total + len(lump), len(data) + count * _PALETTE_ROOM // 16, "textures")
        textures.append(BspTexture(decode_name(name), (width, height) if is_sized else None, lump))
    return tuple(textures)


def _read_tree(lumps: Lumps, magic: bytes, heads: Rows) -> BspTree | None:
    index, node_size, leaf_size = _TREES.get(magic, _NARROW_TREE)
    row = {"names": ["plane", "children"], "formats": ["<i4", f"2{index}"], "itemsize": node_size}
    nodes = lumps.rows("nodes", row)  # type: ignore[arg-type]
    if not len(nodes):
        return None
    children = ints(nodes["children"])
    if magic not in _TREES:
        # A large level uses the sign bit for nodes too, so only the top numbers mean leaves.
        children[children >= len(nodes)] -= 1 << 16
    fillings = fillings_of(lumps.rows("leaves", f"{leaf_size // 4}<i4")[:, 0])
    return tree_of(read_planes(lumps), nodes["plane"], children, fillings, heads)
