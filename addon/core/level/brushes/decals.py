"""Projects decals as q3map2 does.

A decal entity's patch is projected toward the entity's target, onto every face in between.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints, cross, dot, owners_of, ranges, unit
from ...geometry.boxes import BoxIndex
from ...geometry.clipping import clip
from ...geometry.polygons import Planes, Polygons, barycentric
from ...geometry.surfaces import Surface
from ..entities.game_map import GameMap
from .contents import Contents
from .faces import FaceTable
from .hulls import BrushHulls
from .vertex_mods import DECAL_OFFSET

# As in q3map2: the shortest projection distance, and the epsilon for clipping by a plane.
_MIN_DEPTH, _ON_PLANE = 0.125, 0.0625
_EDGE_ON = 1e-4


def with_decals(
    faces: FaceTable, game_map: GameMap, hulls: BrushHulls, contents: Contents
) -> FaceTable:
    """Replace the patches of decal entities by their projections on the level's faces."""
    decal_class = game_map.game.entities.decal_class
    is_decal = np.array([each.classname == decal_class for each in game_map.entities], np.bool_)
    if not is_decal.any():
        return faces
    is_patch = faces.brushes < 0
    is_decal = is_decal[faces.entities] & is_patch
    decals, others = (faces.take(np.flatnonzero(rows)) for rows in (is_decal, ~is_decal))
    entities = game_map.source.brushes.entities[hulls.brushes]
    # Project onto the brushes' faces as they were before CSG, because clipping needs convex
    # polygons.
    walls = _accepts_decals(contents.side_types[hulls.sides], entities, game_map, contents)
    curves = (
        is_patch
        & ~is_decal
        & _accepts_decals(faces.surface_types, faces.entities, game_map, contents)
    )
    targets = Polygons.join(
        [hulls.polygons.take(np.flatnonzero(walls)), faces.placed(curves).polygons]
    )
    return others.join(_project_decals(decals, _projection_vectors(decals, game_map), targets))


def _accepts_decals(types: Ints, entities: Ints, game_map: GameMap, contents: Contents) -> Bools:
    refuses = [
        each.sky or not {"nomarks", "fog"}.isdisjoint(each.texture.shader.surface_parms or ())
        for each in contents.surface_types
    ]
    is_left_out = contents.are_tools(types, entities) | game_map.layers.is_omitted[entities]
    takes: Bools = ~np.array(refuses, dtype=np.bool_)[types] & ~is_left_out
    return takes


def _projection_vectors(decals: FaceTable, game_map: GameMap) -> Floats:
    """Return the vector from each decal face's entity to its target, or 0 if it has no target."""
    projections = np.zeros((len(decals.surface), 3))
    for index in np.unique(decals.surface.sources).tolist():
        patch = game_map.source.patches[index]
        entity, points = game_map.entities[patch.entity], patch.points[..., :3].reshape(-1, 3)
        if entity.target is None:
            entity.report("target", "but a decal needs an entity to aim at; skipped")
        else:
            middle = (points.min(axis=0) + points.max(axis=0)) / 2
            origin = entity.origin if entity.origin.any() else middle
            projections[decals.surface.sources == index] = entity.target.origin - origin
    return projections


def _project_decals(decals: FaceTable, projections: Floats, targets: Polygons) -> FaceTable:
    surface = decals.surface
    owners = owners_of(surface.sizes - 2)
    seconds = ranges(surface.starts[:-1] + 1, surface.sizes - 2)
    fans = np.column_stack([surface.starts[owners], seconds, seconds + 1])
    triangles, projections = surface.vertices[surface.corners[fans]], projections[owners]
    fronts = Polygons.uniform(triangles).planes()
    depths = -dot(fronts.normals, projections)
    rows = np.flatnonzero(depths > _MIN_DEPTH)

    ends = np.concatenate([triangles, triangles + projections[:, np.newaxis]], axis=1)[rows]
    pairs = BoxIndex(*targets.bounds()).overlaps(ends.min(axis=1), ends.max(axis=1))
    near, hit = np.hstack([np.empty((2, 0), np.int64), *map(np.stack, pairs)])
    near, normals = rows[near], targets.planes().normals[hit]
    is_facing = dot(normals, unit(projections[near])) < -_EDGE_ON
    near, normals, projected = near[is_facing], normals[is_facing], targets.take(hit[is_facing])

    # Clip to the prism that each decal triangle sweeps along its projection vector. A face that
    # lies exactly on the prism's far end is kept.
    sides = [fronts, Planes(-fronts.normals, depths - fronts.distances)]
    for start, end in ((0, 1), (1, 2), (2, 0)):
        outward = unit(cross(projections, triangles[:, end] - triangles[:, start]))
        sides.append(Planes(outward, dot(outward, triangles[:, start])))
    for planes in sides:
        projected, kept = clip(projected, planes[near], _ON_PLANE)
        near, normals = near[kept], normals[kept]
    kept = np.flatnonzero(projected.areas() > _ON_PLANE**2)
    projected, near, normals = projected.take(kept), near[kept], normals[kept]

    at, normals = np.repeat(near, projected.sizes), np.repeat(normals, projected.sizes, axis=0)
    fractions = -fronts[at].signed_distances(projected.corners) / depths[at]
    weights = barycentric(
        projected.corners - fractions[:, np.newaxis] * projections[at], triangles[at]
    )
    table = decals.take(owners[near])
    points, corners = projected.corners + DECAL_OFFSET * normals, np.arange(len(at))
    return replace(
        table,
        surface=Surface(points, corners, projected.starts, table.surface.sources),
        uvs=np.einsum("nk,nkd->nd", weights, decals.uvs[fans[at]]),
        normals=normals,
        alphas=1 - fractions.clip(0, 1),
        smooth=np.zeros(len(near), dtype=np.bool_),
    )
