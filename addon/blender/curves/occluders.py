"""The solids that may hide a curve. Blender's own `scene.ray_cast` goes through every instance."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...core.arrays import Floats
from ...core.geometry.boxes import BoxProbe
from ...core.geometry.rays import Ray
from .appearances import Appearance, AppearanceIndex

# How far to step past a face, as a share of its coordinates, which are single precision.
PAST_FACE = 1e-5


class Occluders:
    def __init__(self, solids: Sequence[Appearance]) -> None:
        self.index = AppearanceIndex(solids, lambda each: each.box)
        self._trees: dict[int, Any] = {}

    def faces_on(
        self, depsgraph: Any, ray: Ray, length: float, accept: Callable[[Appearance], bool]
    ) -> Iterator[tuple[Floats, bool]]:
        """Each point where a ray goes through a face, and whether it comes from behind that."""
        for solid in self.index.reached(BoxProbe(ray)):
            if not (accept(solid) and np.linalg.det(solid.matrix)):
                continue
            inverse = np.linalg.inv(solid.matrix)
            start = inverse[:3, :3] @ ray.origin + inverse[:3, 3]
            step = inverse[:3, :3] @ ray.direction
            scale, travelled = float(np.sqrt(step @ step)), 0.0
            heading = Vector((step / scale).tolist())
            while travelled < length:
                origin, rest = Vector((start + travelled * step).tolist()), length - travelled
                point, normal = self._cast(depsgraph, solid, origin, heading, rest * scale)
                if point is None:
                    break
                travelled += (point - origin).length / scale
                yield ray.origin + travelled * ray.direction, normal.dot(step) > 0
                travelled += PAST_FACE * ((1 + point.length) / scale + travelled)

    def _cast(
        self, depsgraph: Any, solid: Appearance, origin: Vector, direction: Vector, length: float
    ) -> tuple[Any, Any]:
        if mesh := solid.mesh:
            if id(mesh) not in self._trees:
                rings = np.split(mesh.faces.corners, mesh.faces.starts[1:-1])
                faces = [ring.tolist() for ring in rings]
                self._trees[id(mesh)] = BVHTree.FromPolygons(mesh.vertices.tolist(), faces)
            point, normal, *_ = self._trees[id(mesh)].ray_cast(origin, direction, length)
            return point, normal
        try:
            found, point, normal, _ = solid.object.ray_cast(
                origin, direction, distance=length, depsgraph=depsgraph
            )
        except RuntimeError:  # It has no mesh: its nodes leave none, or another metaball holds it.
            return None, None
        return (point, normal) if found else (None, None)
