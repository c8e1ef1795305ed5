"""Decides what each curve is hit on, and builds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints, lengths, starts_of
from .meshes import ColliderMesh
from .polylines import Polylines, polylines_of
from .segments import POSITION
from .splines import Splines
from .tracks import ribbon, wire


@dataclass(frozen=True, slots=True)
class CurveGeometry:
    """All that a collider is made from. Equal geometry gives equal colliders."""

    splines: Splines
    mesh: ColliderMesh | None = None  # What Blender draws, if that has faces.
    filled: bool = False  # Whether `mesh` covers the inside of the closed splines.
    track_width: float = 0.0


@dataclass(frozen=True, eq=False)
class Collider:
    """What a curve is hit on, in its own space. All its instances share it."""

    geometry: CurveGeometry
    polylines: Polylines  # Shared by the colliders that were built together.
    first_spline: int
    pieces: slice
    mesh: ColliderMesh

    @cached_property
    def breadth(self) -> float:
        """Its area for each unit of the curve's length: 0 for a bare line."""
        faces, ends = np.arange(len(self.mesh.faces)), self.polylines.ends[self.pieces, :, POSITION]
        polygons, _ = self.mesh.polygons(faces, np.eye(3), np.zeros(3))
        return float(polygons.areas().sum() / lengths(ends[:, 1] - ends[:, 0]).sum())


def build_colliders(geometries: Sequence[CurveGeometry]) -> list[Collider]:
    """A curve with no length gets a collider with no faces."""
    polylines = polylines_of(Splines.join([geometry.splines for geometry in geometries]))
    firsts = starts_of(np.array([len(geometry.splines) for geometry in geometries], np.int64))
    bounds = polylines.starts[firsts].tolist()
    colliders = []
    for index, geometry in enumerate(geometries):
        first, last = bounds[index], bounds[index + 1]
        mesh = _mesh(geometry, polylines, np.arange(first, last))
        colliders.append(
            Collider(geometry, polylines, int(firsts[index]), slice(first, last), mesh)
        )
    return colliders


def _mesh(geometry: CurveGeometry, polylines: Polylines, pieces: Ints) -> ColliderMesh:
    def track(own: Ints) -> ColliderMesh:
        return (
            ribbon(polylines, own, geometry.track_width)
            if geometry.track_width
            else wire(polylines, own)
        )

    if geometry.mesh is None or not len(pieces):
        return track(pieces)
    if geometry.filled:
        unfilled = pieces[~polylines.cyclic[polylines.splines[pieces]]]
        return geometry.mesh.joined(track(unfilled)) if len(unfilled) else geometry.mesh
    return track(pieces) if geometry.track_width else geometry.mesh
