"""Decides what each curve is hit on, and builds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, lengths, starts_of
from .meshes import ColliderMesh
from .polylines import Polylines, polylines_of
from .segments import POSITION
from .splines import Splines, SplineType
from .tracks import ribbon, wire
from .twist import rolls_of

# The area of a collider that has more faces is judged from this many.
BREADTH_SAMPLES = 4096
# Leaves room for a radius that overshoots between its points, and for a mitre.
MAX_SWELL = 2.0


@dataclass(frozen=True, slots=True)
class CurveGeometry:
    """All that a collider is made from. Equal geometry gives equal colliders."""

    splines: Splines
    mesh: ColliderMesh | None = None  # What Blender draws, if that has faces.
    filled: bool = False  # Whether `mesh` covers the inside of the closed splines.
    track_width: float = 0.0
    swept: bool = False  # Whether `mesh` is a bevel or an extrusion that nothing has changed.


@dataclass(frozen=True, eq=False)
class Collider:
    """What a curve is hit on, in its own space. All its instances share it."""

    geometry: CurveGeometry
    polylines: Polylines  # Shared by the colliders that were built together.
    rolls: Floats  # For each piece of `polylines`, as `twist.rolls_of` gives them.
    first_spline: int
    pieces: slice
    mesh: ColliderMesh

    @cached_property
    def breadth(self) -> float:
        """Its area for each unit of the curve's length: 0 for a bare line."""
        count, ends = len(self.mesh.faces), self.polylines.ends[self.pieces, :, POSITION]
        faces = np.linspace(0, count - 1, min(count, BREADTH_SAMPLES)).astype(np.int64)
        area = self.mesh.rings(faces).areas().mean() * count
        return float(area / lengths(ends[:, 1] - ends[:, 0]).sum())


def build_colliders(geometries: Sequence[CurveGeometry]) -> list[Collider]:
    """A curve with no length gets a collider with no faces."""
    if not geometries:
        return []
    splines = Splines.join([geometry.splines for geometry in geometries])
    polylines = polylines_of(splines)
    rolls = rolls_of(splines, polylines)
    firsts = starts_of(np.array([len(geometry.splines) for geometry in geometries], np.int64))
    bounds = polylines.starts[firsts].tolist()
    colliders = []
    for index, geometry in enumerate(geometries):
        first, last = bounds[index], bounds[index + 1]
        mesh = _mesh(geometry, polylines, np.arange(first, last))
        colliders.append(
            Collider(geometry, polylines, rolls, int(firsts[index]), slice(first, last), mesh)
        )
    return colliders


def rough_box(splines: Splines, reach: float) -> Floats:
    """A (2, 3) box round all that lies within `reach` times the radius of a curve object's line."""
    points = splines.points
    if not len(points):
        return np.zeros((2, 3))
    is_bezier = np.repeat(splines.settings["kind"] == SplineType.BEZIER, splines.settings["count"])
    handles = [points[name][is_bezier] for name in ("handle_left", "handle_right")]
    hull = np.concatenate([points["position"], *handles])
    margin = MAX_SWELL * reach * float(np.abs(points["radius"]).max())
    return np.array([hull.min(axis=0) - margin, hull.max(axis=0) + margin], np.float64)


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
