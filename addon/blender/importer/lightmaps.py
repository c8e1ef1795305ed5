"""A second UV map, in which no faces overlap, packed by Blender's own box packer."""

import numpy as np
from mathutils.geometry import box_pack_2d

from ...core.arrays import Floats
from ...core.geometry.polygons import Polygons
from ...core.level.brushes.charts import flatten
from ...core.level.nodes import Mesh

# The gap between faces, as a share of the map: two texels of a 1024 x 1024 lightmap.
GAP = 2 / 1024
# With very many faces, the gaps shrink so that they take no more than about this share.
MOST_GAPS = 0.5
# The packer's time grows with the square of its boxes, so it is given blocks of this many.
BOXES_PER_BLOCK = 128


def lightmap_uvs(mesh: Mesh) -> Floats:
    """(corners, 2), from 0 to 1, with the same density on every face."""
    polygons = Polygons(mesh.positions[mesh.corner_vertices], mesh.face_starts)
    places, sizes = flatten(polygons)
    side = max(np.sqrt(sizes.prod(axis=1).sum()), sizes.max())
    gap = min(GAP * side, MOST_GAPS * side**2 / sizes.sum())
    corners, extent = _pack((sizes + gap) / side)
    places = (places + gap / 2) / side + np.repeat(corners, polygons.sizes, axis=0)
    uvs: Floats = places / extent.max()
    return uvs


def _pack(sizes: Floats) -> tuple[Floats, Floats]:
    """The low corner of each box, and the size of the whole."""
    if len(sizes) <= 2 * BOXES_PER_BLOCK:
        boxes = [[0.0, 0.0, width, height] for width, height in sizes.tolist()]
        whole = box_pack_2d(boxes)  # It moves the boxes in place.
        return np.array(boxes)[:, :2], np.array(whole)
    # Alike boxes share a block, and the largest stay loose, so that blocks can fill their gaps.
    order = np.argsort(-sizes.max(axis=1), kind="stable")
    loose, rest = order[:BOXES_PER_BLOCK], order[BOXES_PER_BLOCK:]
    blocks = np.array_split(rest, -(-len(rest) // BOXES_PER_BLOCK))
    packed = [_pack(sizes[block]) for block in blocks]
    outer, extent = _pack(np.vstack([sizes[loose], *(size for _, size in packed)]))
    corners = np.empty_like(sizes)
    corners[loose] = outer[: len(loose)]
    for block, (inner, _), offset in zip(blocks, packed, outer[len(loose) :], strict=True):
        corners[block] = inner + offset
    return corners, extent
