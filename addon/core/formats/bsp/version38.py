"""Parses Quake 2's compiled levels: version 38, and Qbism's, which has 32-bit indices."""

from functools import partial

import numpy as np

from ...arrays import Bools, Ints
from ...geometry.polygons import Planes
from ...paths import decode_name
from .bspx import read_light_grid
from .edge_faces import Texinfos, read_faces, read_planes, tree_of
from .lumps import Lumps, Rows, are_indices, boxes_of, checked, ints, owning_models, spanned
from .records import BspBrushes, BspFile, BspTexture, BspTree, Family, Filling

_LUMPS = (
    *("entities", "planes", "vertices", "visibility", "nodes", "texinfo", "faces", "light"),
    *("leaves", "leaf faces", "leaf brushes", "edges", "surfedges", "models", "brushes"),
    *("brush sides", "pop", "areas", "area portals"),
)
_TEXINFO = np.dtype(
    [("axes", "(2,4)<f4"), ("flags", "<u4"), ("value", "<u4"), ("name", "S32"), ("next", "<i4")]
)
_MODEL = np.dtype([("box", "6<f4"), ("origin", "3<f4"), ("head", "<i4"), ("faces", "2<i4")])
_SOLID, _WINDOW, _WATER = 0x1, 0x2, 0x20  # Content flags.
_SKY, _WARP = 0x4, 0x8  # Surface flags.
# If contents have several of these flags, the first wins.
_FILLINGS = {
    _SOLID | _WINDOW: Filling.SOLID,
    0x10000: Filling.CLIP,
    0x8: Filling.LAVA,
    0x10: Filling.SLIME,
    _WATER: Filling.WATER,
}


def read_quake2(data: bytes, lit: bytes, family: Family, version: str) -> BspFile:
    lumps, is_wide = Lumps(data, _LUMPS, 8), data.startswith(b"QBSP")
    rows = lumps.rows("texinfo", _TEXINFO)
    textures: dict[BspTexture, int] = {}
    numbers = [
        textures.setdefault(_texture(*row), len(textures))
        for row in rows[["name", "flags", "value"]].tolist()
    ]
    # Unlike Quake, the engine draws any face that has no light at full brightness.
    texinfos = Texinfos(rows["axes"], np.array(numbers, np.int64), np.ones(len(rows), np.bool_))
    light = lumps.rows("light", "u1")
    samples = light[: len(light) // 3 * 3].reshape(-1, 3)
    found = read_faces(lumps, texinfos, samples, is_wide=is_wide, bytes_per_sample=3)

    models, planes = lumps.rows("models", _MODEL), read_planes(lumps)
    index, rest_of_node, middle_of_leaf = ("<u4", 32, 40) if is_wide else ("<u2", 16, 20)
    nodes = lumps.rows("nodes", [("plane", "<i4"), ("children", "2<i4"), ("", f"V{rest_of_node}")])
    leaves = lumps.rows(
        "leaves",
        [("contents", "<u4"), ("", f"V{middle_of_leaf}"), ("first", index), ("count", index)],
    )
    fillings = _fillings(leaves["contents"])
    tree = tree_of(planes, nodes["plane"], ints(nodes["children"]), fillings, models["head"])
    return BspFile(
        family=family,
        version=version,
        entities=lumps.entities,
        textures=tuple(textures),
        surface_textures=found.textures,
        surface_models=owning_models(models["faces"], len(found.textures)),
        model_boxes=boxes_of(models["box"]),
        faces=found.faces,
        light=found.light,
        tree=tree,
        brushes=_read_brushes(
            lumps, index, planes, texinfos, rows["flags"] & _SKY > 0, tree, leaves
        ),
        read_grid=partial(read_light_grid, lumps),
        damage=found.damage,
    )


def _texture(name: bytes, flags: int, value: int) -> BspTexture:
    # A face has no contents of its own. The engine draws it as a liquid if it warps.
    contents = _WATER if flags & _WARP and not flags & _SKY else _SOLID
    return BspTexture(decode_name(name), flags=(contents, flags, value))


def _fillings(contents: Rows) -> Ints:
    return ints(np.select([contents & bits > 0 for bits in _FILLINGS], [*_FILLINGS.values()], 0))


def _read_brushes(
    lumps: Lumps,
    index: str,
    planes: Planes,
    texinfos: Texinfos,
    is_sky: Bools,
    tree: BspTree,
    leaves: Rows,
) -> BspBrushes:
    brushes, sides = lumps.rows("brushes", "3<i4"), lumps.rows("brush sides", f"2{index}")
    rows, owners = spanned(brushes[:, 0], brushes[:, 1], len(sides), "brushes")
    projections = ints(sides[rows, 1])
    projections[~are_indices(projections, len(texinfos.textures))] = -1

    # A brush belongs to the model whose tree has it in a leaf.
    leaf_models = np.full(len(leaves), -1, dtype=np.int64)
    nodes, models = np.unique(tree.heads, return_index=True)
    while len(nodes):
        leaf_models[-1 - nodes[nodes < 0]] = models[nodes < 0]
        nodes, models = tree.children[nodes[nodes >= 0]].ravel(), models[nodes >= 0].repeat(2)
    listed = lumps.rows("leaf brushes", index)
    items, holders = spanned(leaves["first"], leaves["count"], len(listed), "leaves")
    brush_models = np.full(len(brushes), -1, dtype=np.int64)
    np.maximum.at(
        brush_models, checked(listed[items], len(brushes), "leaves"), leaf_models[holders]
    )
    # A sky brush has the contents of a wall.
    side_textures, fillings = (
        np.append(texinfos.textures, -1)[projections],
        _fillings(brushes[:, 2]),
    )
    skies = owners[np.append(is_sky, False)[projections]]
    fillings[skies[fillings[skies] == Filling.SOLID]] = Filling.SKY
    return BspBrushes(
        planes[checked(sides[rows, 0], len(planes), "brushes")],
        owners,
        side_textures,
        fillings,
        brush_models,
    )
