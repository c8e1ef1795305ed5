"""Makes lights for the faces that emit light, whether or not the game draws those faces."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats, cross, dot, group_sums, lengths, successors, unit
from ...games.entities import GameEntity
from ...games.lights import Falloff, Light, LightKind, LightRules
from ...geometry.polygons import Polygons, merge_bounds, plane_axes
from ...geometry.rotations import facing, transform
from ...materials.surface_types import SurfaceType
from ..nodes import PlacedFaces
from .compiled_faces import compiled_faces, cut_on_grid
from .lights import LevelLight, LightColours, world_of

_GRID = 128.0  # The compilers subdivide a light-emitting face on a grid of this size.
# If a light-emitting surface would be cut into more polygons than this, a wider grid is used, with
# fewer and stronger lights.
_MAX_FRAGMENTS = 4096
_SURFACE_OFFSET, _BACKSPLASH_DISTANCE = 1.0, 23.0
_SKY_GRID = 256.0  # A sky is far from most walls, so its lights may be as large as this.


def surface_lights(
    faces: PlacedFaces,
    surface_types: Sequence[SurfaceType],
    entities: Sequence[GameEntity],
    rules: LightRules,
    colours: LightColours,
    *,
    for_bake: bool = False,
) -> Iterator[LevelLight]:
    """Yield the lights that approximate `faces`, all of which must emit light.

    For a bake, each light has its `gate`.
    """
    world = world_of(entities)
    patterns = [e for e in entities if e.classname.startswith("light") and e.get("_surface")]
    for number in np.unique(faces.surface_types).tolist():
        surface = surface_types[number]
        polygons, _, uvs = faces.take(np.flatnonzero(faces.surface_types == number))
        grid = max(_GRID, math.sqrt(polygons.areas().sum() / _MAX_FRAGMENTS))
        name = surface.texture.name
        own = [each for each in patterns if each.get("_surface").lower() == name.lower()]
        copied = [e for e in own if not e.number("_surface_radiosity", rules.surfaces.radiates)]
        # Each copy of a prefab brings its own `_surface` light. Merge identical lights into a
        # single stronger light.
        kinds = Counter(
            (rules.read(e, world).light, e.number("_surface_offset") or 2) for e in copied
        )
        pieces = polygons
        if grid == _GRID and (kinds or (for_bake and rules.surfaces.nearest)):
            assert uvs is not None
            pieces = compiled_faces(polygons, uvs * surface.texture.size * [1, -1])
        fragments = cut_on_grid(pieces, grid)[0] if kinds else Polygons.join([])
        for (light, offset), count in kinds.items() if len(fragments) else ():
            gain = (1 if light.is_minlight else count) * (grid / _GRID) ** 2
            each = replace(light, strength=light.strength * gain)
            normals = fragments.planes().normals
            for origin, normal in zip(
                _centroids(fragments) + normals * offset, normals, strict=True
            ):
                yield LevelLight(name, each, transform(facing(normal), origin), is_surface=True)
        if copied:
            continue
        light = _glow(surface, grid, rules, colours)
        if not for_bake:
            yield from _area_lights(cut_on_grid(polygons, grid)[0], grid, light, name)
            continue
        if rules.surfaces.nearest and grid == _GRID:
            yield from _point_like_lights(pieces, light, name)
            continue
        size = surface.texture.shader.light_subdivision if rules.surfaces.gate else math.inf
        grid = max(grid, min(size, _SKY_GRID)) if surface.sky else grid
        areas = _piece_areas(polygons, size) if rules.surfaces.gate else np.ones(len(polygons))
        for area in np.unique(areas).tolist():
            gated = replace(light, gate=rules.surfaces.gate / (light.strength * area))
            own_faces = polygons.take(np.flatnonzero(areas == area))
            yield from _area_lights(cut_on_grid(own_faces, grid)[0], grid, gated, name)


def _point_like_lights(pieces: Polygons, light: Light, name: str) -> Iterator[LevelLight]:
    """Yield a light of no size at the middle of each piece. `light` is for one unit of area."""
    pieces = pieces.take(np.flatnonzero(pieces.areas() >= 1))
    normals = pieces.planes().normals
    origins = pieces.centres() + normals * _SURFACE_OFFSET
    for area, origin, normal in zip(pieces.areas().tolist(), origins, normals, strict=True):
        own = replace(light, strength=light.strength * area)
        yield LevelLight(name, own, transform(facing(normal), origin), is_surface=True)


def emits(surface: SurfaceType, *, with_sky: bool = False) -> bool:
    return max(surface.light, surface.texture.light) > 0 and (with_sky or not surface.sky)


def _glow(surface: SurfaceType, grid: float, rules: LightRules, colours: LightColours) -> Light:
    """Return the light of one unit of a surface's area."""
    shape, shader = rules.surfaces, surface.texture.shader
    percent, distance = shader.backsplash or (100 * shape.backsplash, _BACKSPLASH_DISTANCE)
    has_backsplash = percent > 0 and not surface.sky
    is_even = surface.sky and shape.sky_shines_evenly
    is_two_sided = shape.two_sided and (surface.liquid or shader.two_sided or shader.is_volume)
    return Light(
        LightKind.AREA,
        (surface.light or surface.texture.light) * shape.gain / (2 if is_even else 1),
        colours.of(surface.texture, shape),
        Falloff(power=2, nearest=max(shape.nearest, 1)),
        angle_scale=1.0 if is_even else shape.angle_scale,
        aim_scale=0.0 if is_even else shape.angle_scale,
        backsplash=(min(percent, 100) / 100, min(abs(distance), grid))
        if has_backsplash
        else (0, 0),
        is_two_sided=is_two_sided and not surface.sky,
    )


def _piece_areas(polygons: Polygons, size: float) -> Floats:
    """Estimate the area of the pieces that q3map2 makes of each face, rounded to a few values.

    It cuts a face into triangles, and halves those until no side of their box is over `size`.
    """
    lows, highs = polygons.bounds()
    spans = np.maximum(highs - lows, 1e-3)
    cells = np.sort(spans / 2 ** np.ceil(np.log2(spans / size)).clip(min=0), axis=1)
    areas = np.minimum(polygons.areas() / (polygons.sizes - 2), cells[:, 1] * cells[:, 2])
    rounded: Floats = 2 ** (np.rint(2 * np.log2(areas.clip(min=1))) / 2)
    return rounded


def _area_lights(fragments: Polygons, grid: float, light: Light, name: str) -> Iterator[LevelLight]:
    """Yield one area light per group of polygons that share a grid cell and face the same way.

    Directions are compared only roughly, by rounding the normals. `light` has the strength of
    one unit of area.
    """
    if not len(fragments):
        return
    vectors, centres = fragments.area_vectors(), _centroids(fragments)
    areas, normals = lengths(vectors), unit(vectors)
    # Make the cells thin along the normal, so that polygons on different floors are not merged.
    facings = normals.round()
    cells = np.floor(centres / grid), facings, np.round(dot(centres, facings) / 16)
    groups = np.unique(np.column_stack(cells), axis=0, return_inverse=True)[1].ravel()
    totals = np.bincount(groups, areas)
    directions = unit(group_sums(groups, vectors))
    axes = np.stack([directions, *plane_axes(directions)], axis=1)
    axes[:, 2] = cross(axes[:, 0], axes[:, 1])
    owners = groups.repeat(fragments.sizes)
    local = dot(axes[owners], fragments.corners[:, np.newaxis])
    lows, highs = merge_bounds(local, local, owners, len(totals))
    centroids = group_sums(groups, centres * areas[:, np.newaxis]) / totals[:, np.newaxis]
    middles = dot(axes, centroids[:, np.newaxis])
    # Place the light in front of all its polygons, so that a curved fixture does not block it.
    middles[:, 0] = highs[:, 0] + _SURFACE_OFFSET
    origins = dot(axes.transpose(0, 2, 1), middles[:, np.newaxis])
    sizes = np.maximum((highs - lows)[:, 1:], 1)
    sizes *= np.sqrt(np.minimum(totals / sizes.prod(axis=1), 1))[:, np.newaxis]

    for area, origin, own, (width, height) in zip(
        totals.tolist(), origins, axes, sizes.tolist(), strict=True
    ):
        area_light = replace(light, strength=light.strength * area, size=(width, height))
        yield LevelLight(name, area_light, transform(own.T, origin), is_surface=True)


def _centroids(polygons: Polygons) -> Floats:
    """Return the centre of each polygon's area, which must not be 0."""
    firsts = polygons.corners[polygons.starts[:-1]]
    spokes = polygons.corners - firsts.repeat(polygons.sizes, axis=0)
    following = spokes[successors(polygons.starts)]
    vectors = polygons.area_vectors()
    weights = dot(cross(spokes, following), vectors.repeat(polygons.sizes, axis=0))[:, np.newaxis]
    totals = np.add.reduceat((spokes + following) * weights, polygons.starts[:-1])
    centroids: Floats = firsts + totals / (6 * dot(vectors, vectors))[:, np.newaxis]
    return centroids
