"""Reads what Quake, Half-Life and Quake 2 share: faces made of edges, their light, and the tree."""

from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    are_within,
    dot,
    marked,
    owners_of,
    ranges,
    run_bounds,
    starts_of,
)
from ...geometry.corners import MAX_COORDINATE
from ...geometry.polygons import Planes, Polygons
from ...problems import DamageError
from .bspx import light_layout
from .lumps import (
    Lumps,
    Rows,
    are_spans,
    check_reuse,
    checked,
    count_damaged,
    floats,
    ints,
    planes_of,
)
from .records import COLUMNS, LIGHT_ST, NO_STYLE, ST, BspFaces, BspTree, Bytes, FaceLight

_MAX_AXIS = 1e9  # Beyond any real texture axis or offset.


class Texinfos(NamedTuple):
    """The texture projections that faces refer to."""

    axes: Rows  # (n, 2, 4): for s and for t, a direction in texels and an offset.
    textures: Ints  # Indices into `BspFile.textures`, or -1 for a damaged row.
    is_fullbright: Bools  # As in `FaceLight`.


class EdgeFaces(NamedTuple):
    faces: BspFaces
    textures: Ints  # As `BspFile.surface_textures`.
    light: FaceLight
    damage: list[str]


def read_faces(
    lumps: Lumps, texinfos: Texinfos, samples: Bytes, *, is_wide: bool, bytes_per_sample: int
) -> EdgeFaces:
    """Read the faces, and find their light in `samples`. `is_wide` is for 32-bit indices.

    A face's light offset counts the bytes of the file's own light, which has `bytes_per_sample`.
    """
    index = "<u4" if is_wide else "<u2"
    columns = [("plane", f"2{index}"), ("first", "<i4"), ("count", index), ("texinfo", index)]
    rows = lumps.rows("faces", [*columns, ("styles", "4u1"), ("light", "<i4")])
    face_edges, edges = ints(lumps.rows("surfedges", "<i4")), lumps.rows("edges", f"2{index}")
    firsts, counts, projections = ints(rows["first"]), ints(rows["count"]), ints(rows["texinfo"])

    # An index that is out of range leads to a last row that is added here, and that is nowhere.
    vertices = np.vstack([floats(lumps.rows("vertices", "3<f4")), [np.nan] * 3])
    edges = np.vstack([ints(edges), [len(vertices)] * 2]).clip(max=len(vertices) - 1)
    starts = edges[np.abs(face_edges).clip(max=len(edges) - 1), 1 * (face_edges < 0)]
    textures = np.append(texinfos.textures, -1)[projections.clip(max=len(texinfos.textures))]
    is_sound = are_spans(firsts, counts, len(starts)) & (textures >= 0)
    strays = starts_of(~are_within(vertices, MAX_COORDINATE)[starts])
    is_sound[is_sound] = strays[(firsts + counts)[is_sound]] == strays[firsts[is_sound]]

    kept = np.flatnonzero(is_sound & (counts >= 3))
    sizes = counts[kept]
    check_reuse(int(sizes.sum()), len(starts), "faces")
    # The file's faces are clockwise, and Blender's are counter-clockwise.
    backwards = (firsts + counts - 1)[kept].repeat(sizes) - ranges(0 * sizes, sizes)
    polygons = Polygons(vertices[starts[backwards]], starts_of(sizes))
    values, owners = np.zeros((len(backwards), COLUMNS)), kept[owners_of(sizes)]
    values[:, ST] = _project(
        floats(texinfos.axes, _MAX_AXIS)[projections[owners]], polygons.corners
    )

    layout = light_layout(lumps, ints(rows["light"]), ints(rows["styles"]))
    light_lows, light_sizes = np.zeros((2, len(rows), 2), np.int64)
    if layout.axes is None:
        # The light's texels are a grid in the texture, which covers the face. The compilers round
        # to 32 bits first, and any other rounding gives some faces a row too many.
        texels = floats(values[:, ST].astype(np.float32), _MAX_AXIS) / layout.spacings[owners, None]
        lows, highs = run_bounds(texels, polygons.starts)
        light_lows[kept], light_sizes[kept] = np.floor(lows), np.ceil(highs) - np.floor(lows) + 1
        values[:, LIGHT_ST] = texels
    else:
        axes = floats(layout.axes, _MAX_AXIS)
        light_lows[:], light_sizes[kept] = -axes[..., 3].round(), layout.sizes[kept]
        values[:, LIGHT_ST] = _project(axes[owners], polygons.corners) + light_lows[owners]

    # The engines read a face's styles only up to the first unused slot.
    styles = np.where(np.cumsum(layout.styles >= NO_STYLE, axis=1) > 0, NO_STYLE, layout.styles)
    needed = light_sizes.clip(max=1 << 24).prod(axis=1) * (styles != NO_STYLE).sum(axis=1)
    is_lit = (layout.offsets >= 0) & (needed > 0) & (len(samples) > 0)
    offsets = layout.offsets // bytes_per_sample
    is_lost = is_lit & ~are_spans(offsets, needed, len(samples))
    is_lit &= ~is_lost
    check_reuse(int(needed[is_lit].sum()), len(samples), "faces")
    is_fullbright = is_lost | (len(samples) == 0)
    is_fullbright[kept] |= texinfos.is_fullbright[projections[kept]]
    return EdgeFaces(
        BspFaces(polygons, values, np.zeros_like(polygons.corners), kept),
        np.where(marked(kept, len(rows)), textures, -1),
        FaceLight(
            samples, np.where(is_lit, offsets, -1), light_lows, light_sizes, styles, is_fullbright
        ),
        count_damaged(is_sound, "damaged faces, which are skipped")
        + count_damaged(~is_lost, "faces whose light is missing, which are lit evenly"),
    )


def _project(axes: Floats, points: Floats) -> Floats:
    projected: Floats = dot(axes[..., :3], points[:, np.newaxis]) + axes[..., 3]
    return projected


def read_planes(lumps: Lumps) -> Planes:
    return planes_of(lumps.rows("planes", "5<f4")[:, :4])


def tree_of(planes: Planes, numbers: Rows, children: Ints, fillings: Ints, heads: Rows) -> BspTree:
    """Check that nodes form trees, so that a walk through them ends. `numbers` index `planes`."""
    heads = ints(heads)
    for references, what in ((children.ravel(), "nodes"), (heads, "models")):
        checked(references[references >= 0], len(children), what)
        checked(-1 - references[references < 0], len(fillings), what)
    # A circle can be entered only through a node with two parents, or through a model's own head.
    entered = np.append(children[children >= 0], np.unique(heads[heads >= 0]))
    if np.bincount(entered).max(initial=0) > 1:
        raise DamageError("is damaged: its nodes do not form a tree")
    return BspTree(planes[checked(numbers, len(planes), "nodes")], children, fillings, heads)
