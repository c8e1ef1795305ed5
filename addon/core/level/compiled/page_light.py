"""Lays the light map pages of a Quake 3 level side by side, with its vertex light below them.

A face that is lit by its vertices gets 2 by 2 texels, between which the filter blends its colours.
So all of a level's light is in one image, for any material and any export.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...formats.bsp.records import COLOUR, LIGHT_ST, NO_STYLE, Bytes, PageLight
from ...formats.shaders.records import Wave
from ...games.lights import OVERBRIGHT
from ...geometry.polygons import merge_bounds
from ...materials.surface_types import SurfaceType
from ..light_styles import (
    EVEN_LIGHT,
    FIRST_SWITCHED,
    LightMap,
    LightStyle,
    StyleLight,
    check_light_map_size,
    with_styles,
)
from .faces import LooseFaces

# Returns a page by its number, as (height, width, 3) with the top row first, or None.
PageReader = Callable[[int], Bytes | None]
# Files that shaders name count from 0, as the level's own pages do. This offset keeps them apart.
FIRST_FILE_PAGE = 10_000
_CELL = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.int64)
# A wave is played as this many steps of a light style, at ten a second.
_WAVE_STEPS = 60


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
    light, styles = _with_shaders_light(light, faces, is_lit, types, styles)
    stages = [each.texture.shader.stages for each in types]
    asks_for_page = np.array([any(s.is_lightmap for s in own) for own in stages], np.bool_)
    asks_for_vertices = np.array([any(s.effects.is_lit for s in own) for own in stages], np.bool_)
    by_page = is_lit & (asks_for_page | ~asks_for_vertices)[faces.types]
    numbers = np.full(len(faces), -1, dtype=np.int64)
    numbers[by_page] = light.numbers[faces.surface.sources[by_page], 0]
    found = ((number, read_page(number)) for number in np.unique(numbers[numbers >= 0]).tolist())
    pages = {number: page for number, page in found if page is not None}
    # Quake 3 gives `$lightmap` a white image on a surface that has none, such as a model's. The
    # engines that keep their pages in files use the vertices' light.
    is_white = is_lit & asks_for_page[faces.types] & (numbers < 0) & (len(light.pages) > 0)
    by_page = np.isin(numbers, list(pages))
    by_vertex = np.flatnonzero(is_lit & ~by_page & ~is_white)
    # A level that was never lit has white vertices.
    if not pages and (faces.values[faces.surface.corners_of(by_vertex), COLOUR] > 254).all():
        by_vertex = by_vertex[:0]

    # The first cell is for the faces that are lit evenly, and the second for the white image.
    cell_count, sizes = len(by_vertex) + 2, [page.shape[1::-1] for page in pages.values()]
    page_width, page_height = np.max([(4, 4), *sizes], axis=0).tolist()
    area = len(pages) * page_width * page_height + 4 * cell_count
    across = math.ceil(math.sqrt(area) / page_width)
    width = across * page_width
    bottom = 2 * math.ceil(cell_count / (width // 2))
    height = bottom + page_height * math.ceil(len(pages) / across)
    check_light_map_size((width, height))
    image = np.zeros((height, width, 3), np.uint8)
    places = np.full((len(faces.values), 2), EVEN_LIGHT)
    image[:2, :2], image[:2, 2:4] = full, OVERBRIGHT * full
    places[is_white.repeat(faces.surface.sizes), 0] += 2

    lows = 2 * np.column_stack(np.divmod(np.arange(2, cell_count), width // 2)[::-1])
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


def _with_shaders_light(
    light: PageLight,
    faces: LooseFaces,
    is_lit: Bools,
    types: Sequence[SurfaceType],
    styles: Sequence[LightStyle],
) -> tuple[PageLight, Sequence[LightStyle]]:
    """Give surfaces the pages and the light styles that q3map2 has put into their shaders."""
    shaders = [each.texture.shader for each in types]
    more = max((len(each.style_stages) for each in shaders), default=0)
    numbers = np.pad(light.numbers, ((0, 0), (0, more)), constant_values=-1)
    slots = np.pad(light.styles, ((0, 0), (0, more)), constant_values=NO_STYLE)
    shifts, styles = np.pad(light.shifts, ((0, 0), (0, more), (0, 0))), list(styles)
    cycles: dict[tuple[float, ...], int] = {}
    for index, shader in enumerate(shaders):
        if shader.light_page < 0 and not shader.style_stages:
            continue
        rows = faces.surface.sources[is_lit & (faces.types == index)]
        if shader.light_page >= 0:
            numbers[rows, 0] = FIRST_FILE_PAGE + shader.light_page
        for slot, stage in enumerate(shader.style_stages, light.numbers.shape[1]):
            levels = tuple((stage.gain * _wave_levels(stage.wave)).round(3).tolist())
            # Quake 3 switches no lights, so the numbers of the switched styles are free.
            number = cycles.setdefault(levels, min(FIRST_SWITCHED + len(cycles), NO_STYLE - 1))
            styles[number] = LightStyle(number, levels)
            page = numbers[rows, 0] if stage.page < 0 else FIRST_FILE_PAGE + stage.page
            numbers[rows, slot] = page
            slots[rows, slot], shifts[rows, slot] = number, stage.shift
    return PageLight(light.pages, numbers, slots, shifts), styles


def _wave_levels(wave: Wave) -> Floats:
    cycles = wave.phase + wave.frequency * np.arange(_WAVE_STEPS) / 10
    noise = np.random.default_rng(0).uniform(-1, 1, 256)
    shapes = {
        "square": np.where(cycles % 1 < 0.5, 1.0, -1.0),
        "triangle": 1 - 4 * np.abs((cycles + 0.25) % 1 - 0.5),
        "sawtooth": cycles % 1,
        "inversesawtooth": 1 - cycles % 1,
        "noise": np.interp(cycles, np.arange(len(noise)), noise, period=len(noise)),
    }
    shape = shapes.get(wave.function, np.sin(math.tau * cycles))
    return np.asarray((wave.base + wave.amplitude * shape).clip(0, 1))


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
    """Read the light of the further styles. Returns places in the atlas, and the light there.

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
