"""Lays the light map pages of a Quake 3 level side by side, with its vertex light below them.

A face that is lit by its vertices gets 2 by 2 texels, between which the filter blends its colours.
So all of a level's light is in one image, for any material and any export.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...formats.bsp.records import COLOUR, LIGHT_ST, NO_STYLE, Bytes, PageLight
from ...geometry.polygons import merge_bounds
from ...materials.surface_types import SurfaceType
from ..light_styles import (
    EVEN_LIGHT,
    LightMap,
    LightStyle,
    StyleLight,
    check_light_map_size,
    with_styles,
)
from .faces import LooseFaces

# Returns a page by its number, as (height, width, 3) with the top row first, or None.
PageReader = Callable[[int], Bytes | None]
_CELL = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.int64)


def page_light_map(
    light: PageLight,
    read_page: PageReader,
    faces: LooseFaces,
    is_lit: Bools,
    types: Sequence[SurfaceType],
    styles: Sequence[LightStyle],
    full: float,
) -> tuple[LightMap, Floats]:
    """Make the light map, and find each corner's place in its texels. Other faces get `full`."""
    numbers = np.full(len(faces), -1, dtype=np.int64)
    by_page = (
        is_lit & ~np.array([_uses_vertex_light(each) for each in types], np.bool_)[faces.types]
    )
    numbers[by_page] = light.numbers[faces.surface.sources[by_page], 0]
    found = ((number, read_page(number)) for number in np.unique(numbers[numbers >= 0]).tolist())
    pages = {number: page for number, page in found if page is not None}
    by_page = np.isin(numbers, list(pages))
    by_vertex = np.flatnonzero(is_lit & ~by_page)
    # A level that was never lit has white vertices.
    if not pages and (faces.values[faces.surface.corners_of(by_vertex), COLOUR] > 254).all():
        by_vertex = by_vertex[:0]

    # The first cell is for the faces that are lit evenly.
    cell_count, sizes = len(by_vertex) + 1, [page.shape[1::-1] for page in pages.values()]
    page_width, page_height = np.max([(2, 2), *sizes], axis=0).tolist()
    area = len(pages) * page_width * page_height + 4 * cell_count
    across = math.ceil(math.sqrt(area) / page_width)
    width = across * page_width
    bottom = 2 * math.ceil(cell_count / (width // 2))
    height = bottom + page_height * math.ceil(len(pages) / across)
    check_light_map_size((width, height))
    image, places = (
        np.zeros((height, width, 3), np.uint8),
        np.full((len(faces.values), 2), EVEN_LIGHT),
    )
    image[:2, :2] = full

    lows = 2 * np.column_stack(np.divmod(np.arange(1, cell_count), width // 2)[::-1])
    _draw_vertex_light(faces, by_vertex, lows, image, places)
    origins = np.zeros((len(pages), 2), np.int64)
    for index, page in enumerate(pages.values()):
        x, y = origins[index] = index % across * page_width, bottom + index // across * page_height
        image[y : y + page.shape[0], x : x + page.shape[1]] = page
    rows = np.flatnonzero(by_page)
    corners, own = faces.surface.corners_of(rows), np.searchsorted(list(pages), numbers[rows])
    own = own.repeat(faces.surface.sizes[rows])
    extents = np.array(sizes, np.int64).reshape(-1, 2)[own]
    within = (faces.values[corners, LIGHT_ST] * extents - 0.5).clip(0, extents - 1)
    places[corners] = within + origins[own]
    if light.numbers.shape[1] == 1:
        return LightMap(image), places
    surfaces = faces.surface.sources[rows].repeat(faces.surface.sizes[rows])
    texels, styled = _styled_light(light, read_page, surfaces, within, origins[own], styles)
    xs, ys = texels.T
    image[ys, xs], layers = with_styles((width, height), texels, 1.0 * image[ys, xs], styled)
    return LightMap(image, layers), places


def _uses_vertex_light(surface: SurfaceType) -> bool:
    """Whether a shader asks for its vertices' light, even on a surface that has a light map."""
    stages = surface.texture.shader.stages
    return any(s.effects.is_lit for s in stages) and not any(s.is_lightmap for s in stages)


def _draw_vertex_light(
    faces: LooseFaces, rows: Ints, lows: Ints, image: Bytes, places: Floats
) -> None:
    """Draw each triangle's or quad's colours into its cell at `lows`, and set its `places`."""
    firsts, is_triangle = faces.surface.starts[rows], faces.surface.sizes[rows] == 3
    corners = firsts[:, np.newaxis] + np.arange(4) % faces.surface.sizes[rows, np.newaxis]
    # A triangle is half of its cell, and the fourth texel continues its gradient. That texel stays
    # in range if it is opposite the corner of middling brightness.
    three = corners[is_triangle, :3]
    order = np.argsort(faces.values[three, COLOUR].sum(axis=2), axis=1)
    corners[is_triangle, :3] = np.take_along_axis(three, order, axis=1)
    colours = faces.values[corners, COLOUR]
    colours[is_triangle, 3] = (colours[:, 0] - colours[:, 1] + colours[:, 2])[is_triangle]
    texels = lows[:, np.newaxis] + _CELL
    image[texels[..., 1], texels[..., 0]] = colours.round().clip(0, 255)
    places[corners[:, :3]] = texels[:, :3]
    places[corners[~is_triangle, 3]] = texels[~is_triangle, 3]


def _styled_light(
    light: PageLight,
    read_page: PageReader,
    surfaces: Ints,
    within: Floats,
    origins: Ints,
    styles: Sequence[LightStyle],
) -> tuple[Ints, dict[LightStyle, StyleLight]]:
    """Read the light of Raven's further styles. Returns places in the atlas, and the light there.

    For each corner, `surfaces` has its surface, `within` its place in its page, and `origins` that
    page's place in the atlas. A style's light is a rectangle of the same size in any page.
    """
    count, flat = len(light.numbers), np.pad(within, ((0, 0), (0, 1)))
    lows, highs = (each[:, :2] for each in merge_bounds(flat, flat, surfaces, count))
    page_origins = np.zeros((count, 2), np.int64)
    page_origins[surfaces] = origins
    has_light = (light.styles != NO_STYLE) & (light.numbers >= 0) & np.isfinite(lows[:, :1])
    texels: dict[LightStyle, list[tuple[Ints, Bytes]]] = {}
    for surface, slot in (np.argwhere(has_light[:, 1:]) + np.array([0, 1])).tolist():
        if (page := read_page(int(light.numbers[surface, slot]))) is not None:
            (left, low), (right, high) = np.floor(lows[surface]), np.ceil(highs[surface]) + 1
            own = np.mgrid[left:right, low:high].reshape(2, -1).T.astype(np.int64)
            extent = np.array(page.shape[1::-1])
            xs, ys = (own + light.shifts[surface, slot] * extent).round().clip(0, extent - 1).T
            part = own + page_origins[surface], page[ys.astype(np.int64), xs.astype(np.int64)]
            texels.setdefault(styles[light.styles[surface, slot]], []).append(part)
    joined = {s: [*map(np.concatenate, zip(*parts, strict=True))] for s, parts in texels.items()}
    reached = [np.empty((0, 2), np.int64), *(own for own, _ in joined.values())]
    places, rows = np.unique(np.vstack(reached), axis=0, return_inverse=True)
    styled, ends = {}, np.cumsum([len(each) for each in reached])
    for (style, (_, values)), own in zip(
        joined.items(), np.split(rows.ravel(), ends)[1:], strict=False
    ):
        own, firsts = np.unique(own, return_index=True)
        styled[style] = StyleLight(own, values[firsts].astype(np.float64))
    return places, styled
