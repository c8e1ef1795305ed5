"""A second UV map for one mesh, in which no faces overlap, for a baker to fill."""

import numpy as np

from ...arrays import Bools, Floats, ranges
from ...geometry.polygons import Polygons
from ..brushes.charts import find_charts, pack_charts
from ..nodes import Mesh

# It is laid out for an image about this wide, with two texels between charts.
_SIDE, _GAP = 1024, 1


def lightmap_uvs(mesh: Mesh, is_lit: Bools) -> Floats:
    """(corners, 2), from 0 to 1, at one density. The faces that are not lit share one point."""
    whole, rows = (
        Polygons(mesh.positions[mesh.corner_vertices], mesh.face_starts),
        np.flatnonzero(is_lit),
    )
    places, side = np.full((len(whole.corners), 2), 0.5), _SIDE
    if len(rows):
        polygons, patches = whole.take(rows), np.full(len(rows), -1)
        if mesh.sources:
            patches = mesh.sources.patches[rows]
        charts = find_charts(polygons, np.zeros_like(rows), patches)
        # The texel at which the charts and their gaps would just fill the image.
        spans, room = (
            charts.highs - charts.lows,
            max(0.9 * _SIDE**2 - 9 * len(charts.lows), _SIDE**2 / 2),
        )
        area, edges = spans.prod(axis=1).sum(), 3 * spans.sum()
        texel = max(
            (edges + np.sqrt(edges**2 + 4 * room * area)) / (2 * room),
            spans.max() / (_SIDE - 8),
            1e-6,
        )
        atlas = pack_charts(polygons, charts, texel, _GAP, _SIDE)
        places[ranges(whole.starts[rows], polygons.sizes)], side = atlas.places, max(atlas.size)
    uvs: Floats = (places + 0.5) / side
    return uvs
