"""Joins a model's surfaces into one mesh that Blender can take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, dot, starts_of, unit
from ...formats.models.records import FLAT, SMOOTH, ModelSurface, uvs_of
from ...geometry.cleaning import first_of_doubles, have_repeats
from ...geometry.normals import smooth_normals
from ...geometry.surfaces import Surface
from ...geometry.welding import weld
from ..nodes import Mesh

# A normal within about a degree of its face's is that face's.
_FLAT_COSINE = 0.9998
_TWIN_GAP = 0.02  # In map units.


def model_mesh(surfaces: Sequence[ModelSurface], surface_types: Sequence[int]) -> Mesh | None:
    """None if no face has an area."""
    whole = Surface.join(
        [
            Surface(
                each.positions, each.corners, starts_of(each.sizes), np.full(len(each.sizes), i)
            )
            for i, each in enumerate(surfaces)
        ]
    )
    kept = np.flatnonzero(_are_polygons(whole))
    if not len(kept):
        return None
    corners = whole.corners_of(kept)
    whole = _with_twins_apart(whole.take(kept)).without_loose_vertices()
    uvs = np.vstack([each.uvs for each in surfaces])[corners]
    given = [np.zeros((len(s.corners), 3)) if s.normals is None else s.normals for s in surfaces]
    angles = np.array([each.shade_angle if each.normals is None else FLAT for each in surfaces])
    normals, smooth = _shading(whole, unit(np.vstack(given)[corners]), angles[whole.sources])
    slots, face_slots = np.unique(np.array(surface_types)[whole.sources], return_inverse=True)
    return Mesh(
        positions=whole.vertices,
        box=(*whole.vertices.min(axis=0).tolist(), *whole.vertices.max(axis=0).tolist()),
        corner_vertices=whole.corners,
        face_starts=whole.starts,
        uvs=uvs,
        normals=normals,
        smooth=smooth,
        surface_types=tuple(slots.tolist()),
        face_slots=face_slots,
    )


def reshaped(surface: ModelSurface, matrix: Floats, offset: Floats) -> ModelSurface:
    """By a (3, 3) matrix that does not mirror."""
    normals = surface.normals
    return replace(
        surface,
        positions=(surface.positions + offset) @ matrix.T,
        normals=None if normals is None else normals @ np.linalg.pinv(matrix),
    )


def tiled(surface: ModelSurface) -> ModelSurface:
    if (matrix := surface.uv_matrix) is None:
        return surface
    return replace(surface, uvs=uvs_of(uvs_of(surface.uvs) @ matrix[:, :2].T + matrix[:, 2]))


def _are_polygons(surface: Surface) -> Bools:
    """Blender takes no face that has a vertex twice, nor points and lines."""
    are: Bools = ~have_repeats(surface) & (surface.sizes >= 3)
    return are


def _with_twins_apart(surface: Surface) -> Surface:
    """Models have a leaf twice, once for each side. Blender would drop one, or shade both black."""
    points = weld(surface.vertices, np.zeros(len(surface.vertices), np.int64), _TWIN_GAP / 2)[0]
    firsts = first_of_doubles(replace(surface, corners=points[surface.corners]))
    if not len(twins := np.flatnonzero(firsts != np.arange(len(surface)))):
        return surface
    rows, polygons = surface.corners_of(twins), surface.take(twins).polygons()
    moved = polygons.corners + _TWIN_GAP * polygons.planes().normals.repeat(polygons.sizes, axis=0)
    corners = surface.corners.copy()
    corners[rows] = len(surface.vertices) + np.arange(len(rows))
    return replace(surface, vertices=np.vstack([surface.vertices, moved]), corners=corners)


def _shading(surface: Surface, given: Floats, angles: Floats) -> tuple[Floats | None, Bools]:
    """Each corner's normal, or None where Blender's own will do; and which faces are smooth."""
    polygons = surface.polygons()
    flat = polygons.planes().normals.repeat(surface.sizes, axis=0)
    normals = np.where(dot(given, flat)[:, np.newaxis] > 0, given, flat)
    if len(smoothed := np.flatnonzero(angles > FLAT)):
        rows = surface.corners_of(smoothed)
        # Not all the way round, or the two sides of a sheet would cancel out.
        limits = np.minimum(angles[smoothed], SMOOTH / 2)
        normals[rows] = smooth_normals(
            polygons.take(smoothed), flat[rows], surface.sources[smoothed], limits
        )
    is_bent = (dot(normals, flat) < _FLAT_COSINE) & flat.any(axis=1)
    smooth: Bools = np.logical_or.reduceat(is_bent, surface.starts[:-1])
    return normals if smooth.any() else None, smooth
