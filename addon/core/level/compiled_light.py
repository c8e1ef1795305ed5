"""The light of a compiled level, and how much of it there is at a point on a wall or in the air."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, cross, dot, group_sums, lengths, run_heads, unit
from ..formats.bsp.records import NO_STYLE, BspGrid
from ..games.lights import BRIGHTEST
from ..geometry.boxes import BoxIndex
from ..geometry.polygons import Polygons, barycentric
from ..geometry.surfaces import fan_triangles, have_area
from .light_styles import EXCESS, LightMap, LightStyle, StyleLight
from .nodes import Model, Node

# A point is on a face only if their normals are within about 45 degrees. A patch is curved.
_MIN_COSINE = 0.7
# How far below a model the games look for the floor whose light it takes.
_FLOOR_DEPTH = 2048.0
_CELL_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(np.int64)


@dataclass(frozen=True)
class CompiledLight:
    light_map: LightMap
    styles: Sequence[LightStyle]  # By their numbers.
    full: float  # The value that neither darkens nor brightens a texture.
    # The lit faces, as convex polygons:
    polygons: Polygons
    places: Floats  # (corners, 2) in the light map's texels, whose centres are at whole numbers.
    is_world: Bools
    read_grid: Callable[[], BspGrid | None]
    is_there: bool  # False for a level that was never lit.

    @cached_property
    def _triangles(self) -> tuple[Floats, Floats, Bools]:
        """The (n, 3, 3) corners, the (n, 3, 2) `places` and `is_world` of the faces' triangles."""
        polygons = self.polygons
        rows = fan_triangles(replace(polygons, corners=np.hstack([polygons.corners, self.places])))
        kept = have_area(Polygons.uniform(rows[..., :3])) if len(rows) else np.zeros(0, np.bool_)
        return rows[kept, :, :3], rows[kept, :, 3:], self.is_world.repeat(polygons.sizes - 2)[kept]

    def texel_size(self) -> float:
        """Return the width in map units of a typical texel, or 16 if there is none."""
        areas, texels = (
            lengths(cross(*np.moveaxis(each[:, 1:] - each[:, :1], 1, 0)))
            for each in (self._triangles[0], np.pad(self._triangles[1], ((0, 0), (0, 0), (0, 1))))
        )
        return (
            float(np.sqrt(areas[texels > 1].sum() / texels[texels > 1].sum()))
            if (texels > 1).any()
            else 16.0
        )

    def places_on_faces(
        self, points: Floats, normals: Floats, ranges: Floats, is_world: Bools
    ) -> Floats:
        """Find the place in the light map of each point's nearest face, or NaN if it has none.

        A face must be within the point's entry in `ranges`, and face as its normal does. Of two
        faces in one place, the world's is chosen if `is_world` says so, and else an entity's.
        """
        corners, places, are_world = self._triangles
        facings = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        found, best = np.full((len(points), 2), np.nan), np.full(len(points), np.inf)
        index, margins = BoxIndex(corners.min(axis=1), corners.max(axis=1)), ranges[:, np.newaxis]
        for own, faces in index.overlaps(points - margins, points + margins):
            is_near = dot(normals[own], facings[faces]) > _MIN_COSINE
            is_near &= np.abs(dot(points[own] - corners[faces, 0], facings[faces])) <= ranges[own]
            own, faces = own[is_near], faces[is_near]
            weights = barycentric(points[own], corners[faces]).clip(min=0)
            weights /= weights.sum(axis=1, keepdims=True)
            gaps = lengths(np.einsum("ni,nik->nk", weights, corners[faces]) - points[own])
            scores = np.where(gaps <= ranges[own], gaps, np.inf)
            wins = _winners(own, scores + 0.1 * (is_world[own] != are_world[faces]), best)
            found[own[wins]] = np.einsum("ni,nik->nk", weights[wins], places[faces[wins]])
        return found

    def values_at(self, places: Floats) -> Floats:
        """Return the (n, 3) light at places in the light map, as the level starts."""
        return filtered(self.light_map.values, places)

    def styles_at(self, places: Floats) -> tuple[Floats, dict[LightStyle, StyleLight]]:
        """Return the light at places that never changes, and that of each style that can."""
        steady, styled = self.values_at(places), {}
        for layer in self.light_map.layers:
            xs, ys = clamped(places, layer.pixels).round().astype(np.int64).T
            numbers = layer.pixels[ys, xs, 3]
            for style in layer.styles:
                rows = np.flatnonzero(numbers == style.number)
                values = filtered(layer.pixels[..., :3], places[rows])
                if style == EXCESS:
                    steady[rows] += style.levels[0] * values
                else:
                    steady[rows] -= style.start * values
                    styled[style] = StyleLight(rows, values)
        return steady, styled

    def on_models(self, nodes: Sequence[Node]) -> list[Node]:
        """Tint each model by the light grid, or else by the floor under it, as Quake does."""
        rows = [index for index, node in enumerate(nodes) if isinstance(node.content, Model)]
        origins = np.reshape([nodes[index].matrix[:3, 3] for index in rows], (-1, 3))
        values, grid = np.full((len(rows), 3), np.nan), self.read_grid() if rows else None
        if grid:
            values = self._in_grid(grid, origins)
        if len(rest := np.flatnonzero(np.isnan(values[:, 0]))):
            values[rest] = self._on_floors(origins[rest])
        lit = list(nodes)
        for index, (red, green, blue) in zip(
            rows, (values / BRIGHTEST).round(3).tolist(), strict=True
        ):
            lit[index] = replace(nodes[index], tint=(red, green, blue))
        return lit

    def _in_grid(self, grid: BspGrid, points: Floats) -> Floats:
        """Blend the eight grid points round each point, except those in walls. NaN if all are."""
        numbers, rows = np.unique(grid.points, return_inverse=True)
        starts = np.array([style.start for style in self.styles])[
            grid.styles.clip(max=NO_STYLE - 1)
        ]
        totals = group_sums(rows, grid.values * starts[:, np.newaxis], len(numbers) + 1)
        places = ((points - grid.origin) / grid.spacing).clip(0, grid.size - 1)[:, np.newaxis]
        corners = np.floor(places).astype(np.int64) + _CELL_CORNERS
        wanted = corners @ np.cumprod([1, *grid.size[:2]], dtype=np.int64)
        found = np.searchsorted(numbers, wanted)
        # A model that stands exactly on a grid point in the floor takes the light of the next ones.
        weights = (1 - np.abs(places - corners)).clip(min=1e-3).prod(axis=2)
        weights *= (np.append(numbers, -1)[found] == wanted) & (corners < grid.size).all(axis=2)
        sums = weights.sum(axis=1, keepdims=True)
        values: Floats = np.einsum("ni,nik->nk", weights, totals[found]) / np.where(
            sums, sums, np.nan
        )
        return values.clip(max=BRIGHTEST)

    def _on_floors(self, points: Floats) -> Floats:
        """Return the light on the world's first face below each point, or even light if none is."""
        corners, places, is_world = self._triangles
        is_floor = is_world & (
            cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] > 1e-3
        )
        corners, places = corners[is_floor], places[is_floor]
        values, best = np.full((len(points), 3), self.full), np.full(len(points), np.inf)
        # Start a little higher, since an origin is often exactly on the floor.
        tops, bottoms = points + np.array([0, 0, 1]), points - np.array([0, 0, _FLOOR_DEPTH])
        for own, faces in BoxIndex(corners.min(axis=1), corners.max(axis=1)).overlaps(
            bottoms, tops
        ):
            weights = barycentric(points[own] * [1, 1, 0], corners[faces] * [1, 1, 0])
            drops = tops[own, 2] - dot(weights, corners[faces, :, 2])
            is_below = (weights >= -1e-6).all(axis=1) & (drops >= 0)
            wins = _winners(own, np.where(is_below, drops, np.inf), best)
            values[own[wins]] = self.values_at(
                np.einsum("ni,nik->nk", weights[wins], places[faces[wins]])
            )
        return values


def _winners(owners: Ints, scores: Floats, best: Floats) -> Ints:
    """Find each owner's row with the lowest score, if that beats its `best`, which is updated."""
    order = np.lexsort((scores, owners))
    rows = order[run_heads(owners[order])]
    rows = rows[scores[rows] < best[owners[rows]]]
    best[owners[rows]] = scores[rows]
    return rows


def clamped(places: Floats, image: NDArray[np.uint8]) -> Floats:
    return places.clip(0, np.array(image.shape[1::-1]) - 1)


def filtered(image: NDArray[np.uint8], places: Floats) -> Floats:
    """Sample an image that is at least 2 by 2 with a bilinear filter, as a graphics card does."""
    places = clamped(places, image)
    lows = np.minimum(np.floor(places), np.array(image.shape[1::-1]) - 2).astype(np.int64)
    (xs, ys), (right, up) = lows.T, (places - lows).T[..., np.newaxis]
    below, above = (image[y, xs] * (1 - right) + image[y, xs + 1] * right for y in (ys, ys + 1))
    blended: Floats = below * (1 - up) + above * up
    return blended
