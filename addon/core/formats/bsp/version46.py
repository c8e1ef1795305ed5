"""Parses the compiled levels of Quake 3 and its relatives: versions 46 and 47, and Raven's."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints, are_within, marked, owners_of, ranges, starts_of
from ...geometry.corners import MAX_COORDINATE
from ...geometry.polygons import Polygons
from ...paths import decode_name
from .lumps import (
    Lumps,
    Rows,
    are_indices,
    are_spans,
    boxes_of,
    check_reuse,
    checked,
    count_damaged,
    floats,
    ints,
    owning_models,
    planes_of,
    spanned,
)
from .records import (
    NO_STYLE,
    BspBrushes,
    BspFaces,
    BspFile,
    BspGrid,
    BspPatch,
    BspTexture,
    Family,
    Filling,
    PageLight,
)

_LUMPS = (
    *("entities", "shaders", "planes", "nodes", "leaves", "leaf surfaces", "leaf brushes"),
    *("models", "brushes", "brush sides", "vertices", "indices", "fogs", "surfaces", "light maps"),
    *("light grid", "visibility"),
)
_SHADER = np.dtype([("name", "S64"), ("flags", "<u4"), ("contents", "<u4")])
_MODEL = np.dtype([("box", "6<f4"), ("surfaces", "2<i4"), ("brushes", "2<i4")])
_FOG = np.dtype([("name", "S64"), ("brush", "<i4"), ("side", "<i4")])
_PLANAR, _PATCH, _TRIANGLES = 1, 2, 3  # The kinds of surface that are drawn. A flare is not.
_NO_SHADER = ("noshader", "null")  # What the compilers call a side that they have added.
_MAX_ST = 1e6
_GRID_SPACING = (64.0, 64.0, 128.0)
# The engine lights a model with this fraction of the grid's ambient light, and a minlight, which
# is given here on the light map's scale. A face gets this much of the directed light on average.
_AMBIENT, _MODEL_MINLIGHT, _DIRECTED = 0.6, 8.0, 0.4
# A shader with several of these flags has the filling of the first.
_FILLINGS = {
    "lava": Filling.LAVA,
    "slime": Filling.SLIME,
    "water": Filling.WATER,
    "playerclip": Filling.CLIP,
    "nonsolid": Filling.EMPTY,
    "sky": Filling.SKY,
}


class _Dialect(NamedTuple):
    """What differs between id's version of the format and Raven's."""

    slots: int  # How many light styles a surface may have.
    page_side: int
    # The bit for each `surfaceparm`, among a shader's surface flags and among its contents.
    flags: Mapping[str, int]
    contents: Mapping[str, int]


_ID = _Dialect(
    1,
    128,
    {"sky": 0x4, "nodraw": 0x80},
    {"lava": 0x8, "slime": 0x10, "water": 0x20, "fog": 0x40, "playerclip": 0x10000},
)
_DIALECTS = {
    b"IBSP": _ID,
    b"FBSP": _ID._replace(slots=4, page_side=512),
    b"RBSP": _Dialect(
        4,
        128,
        {"sky": 0x2000, "nodraw": 0x200000},
        {"lava": 0x2, "water": 0x4, "fog": 0x8, "playerclip": 0x10, "slime": 0x20000},
    ),
}


def read_quake3(data: bytes, lit: bytes, family: Family, version: str) -> BspFile:
    dialect = _DIALECTS[data[:4]]
    slots, side = dialect.slots, dialect.page_side
    lumps = Lumps(data, (*_LUMPS, "grid indices") if slots > 1 else _LUMPS, 8)
    textures = [_texture(dialect, *row) for row in lumps.rows("shaders", _SHADER).tolist()]
    models, surfaces = lumps.rows("models", _MODEL), lumps.rows("surfaces", _surface_row(slots))
    vertices = lumps.rows("vertices", _vertex_row(slots))
    # Real levels have light map coordinates that are not finite, on surfaces that never use them.
    light_sts = floats(vertices["light st"], _MAX_ST)
    columns = floats(vertices["place"]), floats(vertices["st"], _MAX_ST), light_sts[:, 0]
    points = np.hstack([*columns, vertices["colours"][:, 0]])

    firsts, counts = ints(surfaces["vertices"]).T
    is_sound = are_spans(firsts, counts, len(points))
    is_sound &= are_indices(ints(surfaces["shader"]), len(textures))
    strays = starts_of(~are_within(points[:, :3], MAX_COORDINATE))
    is_sound[is_sound] = strays[(firsts + counts)[is_sound]] == strays[firsts[is_sound]]
    corners, owners = _triangles(surfaces, lumps.rows("indices", "<i4"), is_sound, len(points))
    patches = _patches(surfaces, points, is_sound)
    is_sound |= ~np.isin(surfaces["kind"], (_PLANAR, _PATCH, _TRIANGLES)) & (counts == 0)

    styles, shifts = np.zeros((len(surfaces), 1), np.int64), np.zeros((len(surfaces), slots, 2))
    if slots > 1:
        styles, rows = ints(surfaces["styles"][:, 0]), np.flatnonzero(is_sound & (counts > 0))
        styles[styles >= NO_STYLE - 1] = NO_STYLE
        shifts[rows] = light_sts[firsts[rows]] - light_sts[firsts[rows], :1]
    pages = lumps.rows("light maps", f"({side},{side},3)u1")
    surface_models = owning_models(models["surfaces"], len(surfaces))
    boxes, brushes = boxes_of(models["box"]), _read_brushes(lumps, slots, textures, models)
    fogs = []
    for name, brush, _ in lumps.rows("fogs", _FOG).tolist():
        if 0 <= brush < len(brushes.models):  # Enemy Territory's global fog has no brush.
            fogs.append((brush, len(textures)))
            textures.append(_texture(dialect, name, 0, dialect.contents["fog"]))
    return BspFile(
        family=family,
        version=version,
        entities=lumps.entities,
        textures=tuple(textures),
        surface_textures=np.where(is_sound, ints(surfaces["shader"]), -1),
        surface_models=surface_models,
        model_boxes=boxes,
        faces=BspFaces(
            Polygons.uniform(points[corners, :3]),
            points[corners.ravel(), 3:],
            floats(vertices["normal"], 2)[corners.ravel()],
            owners,
        ),
        counts_texels=False,
        patches=patches,
        light=PageLight(pages, ints(surfaces["pages"]), styles, shifts),
        brushes=brushes,
        fogs=tuple(fogs),
        read_grid=partial(_read_grid, lumps, slots, boxes[0]),
        damage=count_damaged(is_sound, "damaged surfaces, which are skipped"),
    )


def _surface_row(slots: int) -> np.dtype[np.void]:
    head = [("shader", "<i4"), ("fog", "<i4"), ("kind", "<i4")]
    spans = [("vertices", "2<i4"), ("indices", "2<i4")]
    styles = [("styles", f"(2,{slots})u1")] if slots > 1 else []
    light = [("pages", f"({slots},)<i4"), ("unused", f"V{8 * slots + 56}")]
    return np.dtype([*head, *spans, *styles, *light, ("patch size", "2<i4")])


def _vertex_row(slots: int) -> np.dtype[np.void]:
    sts = [("st", "2<f4"), ("light st", f"({slots},2)<f4")]
    return np.dtype([("place", "3<f4"), *sts, ("normal", "3<f4"), ("colours", f"({slots},4)u1")])


def _texture(dialect: _Dialect, name: bytes, flags: int, contents: int) -> BspTexture:
    parms = {parm for parm, bit in dialect.flags.items() if flags & bit}
    parms |= {parm for parm, bit in dialect.contents.items() if contents & bit}
    parms |= set() if contents & 1 else {"nonsolid"}
    filling = next((each for parm, each in _FILLINGS.items() if parm in parms), Filling.SOLID)
    path = decode_name(name).removeprefix("textures/")
    return BspTexture(path, surface_parms=frozenset(parms), filling=filling)


def _triangles(surfaces: Rows, indices: Rows, is_sound: Bools, total: int) -> tuple[Ints, Ints]:
    """Return each triangle's three vertices and its surface. Clears `is_sound` where one is bad."""
    (firsts, counts), (offsets, sizes) = ints(surfaces["indices"]).T, ints(surfaces["vertices"]).T
    has_triangles = np.isin(surfaces["kind"], (_PLANAR, _TRIANGLES))
    is_sound &= ~has_triangles | are_spans(firsts, counts, len(indices))
    counts = np.where(has_triangles & is_sound, counts // 3, 0)
    check_reuse(int(counts.sum()), total, "surfaces")
    # The file's triangles are clockwise, and Blender's are counter-clockwise.
    corners = ints(indices[ranges(firsts, 3 * counts)]).reshape(-1, 3)[:, ::-1]
    owners = owners_of(counts)
    is_stray = ((corners < 0) | (corners >= sizes[owners, np.newaxis])).any(axis=1)
    is_sound &= ~marked(owners[is_stray], len(surfaces))
    kept = is_sound[owners]
    return (corners + offsets[owners, np.newaxis])[kept], owners[kept]


def _patches(surfaces: Rows, points: Floats, is_sound: Bools) -> tuple[BspPatch, ...]:
    """List the patches. Clears `is_sound` for one whose size does not fit its vertices."""
    (firsts, counts), sizes = ints(surfaces["vertices"]).T, ints(surfaces["patch size"])
    is_patch = surfaces["kind"] == _PATCH
    fits = (sizes.prod(axis=1) == counts) & ((sizes >= 3) & (sizes % 2 == 1)).all(axis=1)
    is_sound &= fits | ~is_patch
    rows = np.flatnonzero(is_patch & is_sound)
    check_reuse(int(counts[rows].sum()), len(points) // 8, "patches")
    # The file lists the points row by row, and a .map column by column.
    return tuple(
        BspPatch(row, points[first : first + m * n].reshape(n, m, -1).swapaxes(0, 1))
        for row, first, m, n in np.column_stack([rows, firsts[rows], sizes[rows]]).tolist()
    )


def _read_brushes(lumps: Lumps, slots: int, textures: list[BspTexture], models: Rows) -> BspBrushes:
    brushes = lumps.rows("brushes", "3<i4")
    sides = lumps.rows("brush sides", "3<i4" if slots > 1 else "2<i4")
    planes = planes_of(lumps.rows("planes", "4<f4"))
    rows, owners = spanned(brushes[:, 0], brushes[:, 1], len(sides), "brushes")
    side_textures = ints(sides[rows, 1])
    named = [index for index, each in enumerate(textures) if each.name.lower() not in _NO_SHADER]
    fillings = np.array([each.filling for each in textures], np.int64)
    return BspBrushes(
        planes[checked(sides[rows, 0], len(planes), "brushes")],
        owners,
        np.where(np.isin(side_textures, named), side_textures, -1),
        fillings[checked(brushes[:, 2], len(textures), "brushes")],
        owning_models(models["brushes"], len(brushes)),
    )


def _read_grid(lumps: Lumps, slots: int, world: Floats) -> BspGrid | None:
    """Read the light grid, or return None if it does not fit the world, as the engine does."""
    try:
        spacing = np.array(lumps.entities.worldspawn.get("gridsize").split()[:3], np.float64)
    except ValueError:
        return None
    spacing = np.append(spacing, _GRID_SPACING[len(spacing) :])
    if not ((spacing >= 1) & (spacing <= MAX_COORDINATE)).all():
        return None
    low = np.ceil(world[0] / spacing)
    size = ints(np.floor(world[1] / spacing) - low + 1)

    styles = [("styles", f"{slots}u1")] if slots > 1 else []
    row = np.dtype([("colours", f"(2,{slots},3)u1"), *styles, ("direction", "2u1")])
    data = lumps.data("light grid")
    points = np.frombuffer(data, row, len(data) // row.itemsize)
    if slots > 1:
        # Raven's version keeps each distinct point once.
        indices = np.frombuffer(data := lumps.data("grid indices"), "<u2", len(data) // 2)
        points = points[indices] if are_indices(ints(indices), len(points)).all() else points[:0]
    if size.min() < 1 or len(points) != size.prod():
        return None
    numbers = ints(points["styles"]) if slots > 1 else np.zeros((len(points), 1), np.int64)
    # A point in a wall has no light at all.
    is_in_air = np.asarray(points["colours"].any(axis=(1, 2, 3)))
    rows, slot = np.nonzero(is_in_air[:, np.newaxis] & (numbers < NO_STYLE - 1))
    ambient, directed = (points["colours"][rows, part, slot] for part in (0, 1))
    values = _AMBIENT * ambient + _DIRECTED * directed + _MODEL_MINLIGHT * (slot == 0)[:, None]
    return BspGrid(low * spacing, spacing, size, ints(rows), numbers[rows, slot], values)
