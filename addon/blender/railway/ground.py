"""Finds the ground: the scene's visible meshes, apart from tracks and what is on them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Vector

from ...core.arrays import Floats
from ...core.geometry.boxes import transformed_bounds
from ...core.geometry.rays import Ray
from ...core.geometry.rotations import transformed
from ..curves.instances import are_valid_transforms, box_of, original_of
from ..curves.modifiers import shaping_curve
from ..curves.properties import FOLLOWS, ON_TRACK

# Rays start this far above a point, in world units, so that they find a surface that it lies on.
LIFT = 1e-3


def _is_ground(target: Object) -> bool:
    if target.type != "MESH" or target.display_type in {"WIRE", "BOUNDS"} or shaping_curve(target):
        return False
    owner: Object | None = target
    while owner and not (owner.get(FOLLOWS) or owner.get(ON_TRACK)):
        owner = owner.parent
    return owner is None


class Ground:
    def __init__(self, depsgraph: Depsgraph) -> None:
        meshes = [
            each
            for each in depsgraph.objects
            if _is_ground(original_of(each)) and len(getattr(each.data, "polygons", ()))
        ]
        matrices = np.array([each.matrix_world for each in meshes], np.float64).reshape(-1, 4, 4)
        usable = are_valid_transforms(matrices) & (np.linalg.det(np.nan_to_num(matrices)) != 0)
        self._meshes: list[Any] = [mesh for mesh, keep in zip(meshes, usable, strict=True) if keep]
        self._inverses = np.linalg.inv(matrices[usable])
        boxes = np.array([box_of(each) for each in self._meshes]).reshape(-1, 2, 3)
        self._bounds = transformed_bounds(boxes, matrices[usable])

    def heights(self, points: Floats) -> Floats:
        """Return the ground's Z at each of the (n, 3) points, or NaN where there is no ground.

        A point is underground if the first face above it faces up, unlike a tunnel's roof.
        """
        starts = points + np.array([0, 0, LIFT])
        above, faces_up = self._cast(starts, np.array([0.0, 0, 1]))
        below, _ = self._cast(starts, np.array([0.0, 0, -1]))
        heights = starts[:, 2] + np.where(faces_up, above, -below)
        return np.where(np.isfinite(heights), heights, np.nan)

    def point_on(self, ray: Ray) -> Floats | None:
        """Return where a ray first meets the ground."""
        ((distance,), _) = self._cast(ray.origin[np.newaxis], ray.direction)
        return ray.origin + distance * ray.direction if math.isfinite(distance) else None

    def _cast(self, starts: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """Return the distance to the first face from each start, and whether that is its back."""
        distances, is_back = np.full(len(starts), np.inf), np.zeros(len(starts))
        for index, rows in self._in_the_way(starts, direction):
            inverse, cast = self._inverses[index], self._meshes[index].ray_cast
            heading = Vector((inverse[:3, :3] @ direction).tolist())
            for row, start in zip(rows, transformed(inverse, starts[rows]).tolist(), strict=True):
                found, point, normal, _ = cast(start, heading)
                distance = (point - Vector(start)).length / heading.length
                if found and distance < distances[row]:
                    distances[row], is_back[row] = distance, normal.dot(heading) > 0
        return distances, is_back

    def _in_the_way(self, starts: Floats, direction: Floats) -> Iterator[tuple[int, list[int]]]:
        """Yield each mesh that rays may hit, and the rays. Only vertical rays are sorted out."""
        lows, highs = self._bounds[:2].T, -self._bounds[3:5].T
        is_slanted, plan = direction[:2].any(), starts[:, :2]
        is_near = ((lows <= plan.max(axis=0)) & (highs >= plan.min(axis=0))).all(axis=1)
        for index in np.flatnonzero(is_near | is_slanted).tolist():
            is_over = ((plan >= lows[index]) & (plan <= highs[index])).all(axis=1)
            if rows := np.flatnonzero(is_over | is_slanted).tolist():
                yield index, rows
