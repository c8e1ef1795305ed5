"""Finds the spline and parameter on the exact curve that match a point on its collider."""

import numpy as np

from ..arrays import Floats, Ints, lengths, ranges
from ..geometry.rays import nearest_fractions
from .colliders import UNKNOWN_EDGE, ColliderMesh
from .polynomials import Triple, combined, difference, find_root, inner, polynomial_of
from .segments import POSITION
from .world_curves import EDGES_PER_SPHERE, WorldCurve, WorldSpline

# The search for the nearest point takes at most MAX_STEPS steps. Each step is STEP times the length
# of a polyline edge.
STEP, MAX_STEPS = 0.25, 400
# Sample derivatives this far inside a segment, in `t`. At an end whose Bezier handle has no length,
# the derivative is zero.
SLOPE_INSET = 1e-9
# A vertex counts as lying in the plane of a bevel's cross-section if its distance from the plane is
# under this fraction of its largest coordinate. That allows for float32 rounding.
IN_SECTION = 1e-5
# When looking for the polyline edge that a bevel's face came from, first try the edges that are at
# most this many times as far from the hit as the nearest edge.
SWEEP_RANGE = 4


def nearest_parameter(
    curve: WorldCurve, point: Floats | Triple, edges: Ints | list[int] | None = None
) -> tuple[WorldSpline, float]:
    """Return the spline and parameter nearest to a point, starting from the nearest of `edges`."""
    collider, place = curve.collider, (float(point[0]), float(point[1]), float(point[2]))
    edge, fraction = _nearest_edge(
        curve, place, _edges_near(curve, place, 1) if edges is None else edges
    )
    head, tail = collider.polylines.parameters[edge].tolist()
    spline = curve.spline(collider.polylines.splines.item(edge) - collider.first_spline)
    guess = head + fraction * (tail - head)
    return spline, _walk_downhill(spline, guess, STEP * min(tail - head, 1), place)


def _nearest_edge(curve: WorldCurve, point: Triple, edges: Ints | list[int]) -> tuple[int, float]:
    """Return the one of `edges` that is nearest to a point, and the fraction along it."""
    all_ends = curve.collider.polylines.ends
    if len(edges) > 1:
        ends = all_ends.take(edges, axis=0)[..., POSITION] @ curve.linear
        row, fraction = nearest_on_lines(
            ends[:, 0] + (curve.shift - point), ends[:, 1] - ends[:, 0]
        )
        return int(edges[row]), fraction
    # A ray's hit nearly always comes with one edge, for which plain numbers are faster.
    (head, tail), linear = all_ends[edges[0], :, POSITION].tolist(), curve.linear.tolist()
    vector = combined(difference(tail, head), linear)
    spoke = difference(difference(point, curve.shift.tolist()), combined(head, linear))
    return int(edges[0]), min(max(inner(spoke, vector) / (inner(vector, vector) or 1.0), 0.0), 1.0)


def nearest_on_lines(heads: Floats, vectors: Floats) -> tuple[int, float]:
    """Return the line that comes nearest to the origin, and the fraction along it where it does."""
    fractions = nearest_fractions(heads, vectors)
    best = lengths(heads + fractions[:, np.newaxis] * vectors).argmin()
    return int(best), float(fractions[best])


def edges_of_faces(
    curve: WorldCurve, mesh: ColliderMesh, faces: list[int], point: Triple
) -> list[int] | None:
    """Find the polyline edges that these faces, hit at `point`, came from. None if unknown.

    The nearest edge is not always right: the side of a wide bridge is nearer to the centre line of
    the road beneath than to its own. So look for an edge whose two cross-section planes contain all
    the face's corners, as they do when Blender bevels or extrudes a curve.
    """
    collider, known = curve.collider, [mesh.polyline_edges.item(face) for face in faces]
    if UNKNOWN_EDGE not in known:
        return known
    if mesh is not collider.mesh or not collider.geometry.swept:
        return None
    for factor in (SWEEP_RANGE, np.inf):
        edges, found = _edges_near(curve, point, factor), []
        normals = collider.polylines.sections.take(edges, axis=0).reshape(-1, 3)
        planes = collider.polylines.section_distances.take(edges, axis=0).ravel()
        for face in faces:
            first, last = mesh.faces.starts[face : face + 2].tolist()
            corners = mesh.vertices.take(mesh.faces.corners[first:last], axis=0)
            limit = IN_SECTION * max(map(abs, corners.ravel().tolist()))
            within = np.abs(corners.dot(normals.T) - planes) <= limit
            # Each pair of booleans, for an edge's two planes, is read as one number.
            found += edges[np.logical_and.reduce(within.view(np.uint16))].tolist()
        if found:
            return found
    return None


def _edges_near(curve: WorldCurve, point: Triple, factor: float) -> Ints:
    """Return the polyline edges up to `factor` times as far from `point` as the nearest edge.

    The result may also include edges that are further away.
    """
    all_edges = curve.collider.edges
    if all_edges.stop - all_edges.start <= 2 * EDGES_PER_SPHERE or factor == np.inf:
        return np.arange(all_edges.start, all_edges.stop)
    centres, radii = curve.spheres
    gaps = lengths(centres - point) - radii
    likely = curve.edge_ends[EDGES_PER_SPHERE * gaps.argmin() :][:EDGES_PER_SPHERE, 0]
    firsts = (
        EDGES_PER_SPHERE * np.flatnonzero(gaps <= factor * lengths(likely - point).min())
        + all_edges.start
    )
    return ranges(firsts, np.minimum(all_edges.stop - firsts, EDGES_PER_SPHERE))


def _walk_downhill(spline: WorldSpline, guess: float, step: float, point: Triple) -> float:
    """Find the local minimum of the distance to `point` that is downhill from parameter `guess`.

    A global minimum could be on another part of the curve. Only the sign of the derivative is used,
    so corners and cusps do not upset the search.
    """
    count, (px, py, pz) = len(spline.coefficients), point
    segment, t = spline.segment_at(guess)
    polynomial = polynomial_of(spline.coefficients[segment])

    def slope(t: float) -> float:
        (x, y, z), (dx, dy, dz) = polynomial.motion(t)
        return (x - px) * dx + (y - py) * dy + (z - pz) * dz

    t = min(max(t, SLOPE_INSET), 1 - SLOPE_INSET)
    here = slope(t)
    if here == 0:
        return guess
    direction, limit = (1, 1 - SLOPE_INSET) if here < 0 else (-1, SLOPE_INSET)
    for _ in range(MAX_STEPS):
        ahead = t + direction * step if abs(limit - t) > step else limit
        there = slope(ahead)
        if direction * there > 0:
            return segment + find_root(slope, t, ahead, here, there)
        t, here = ahead, there
        if t == limit:
            corner = segment + (direction > 0)
            if not (spline.cyclic or 0 < corner < count):
                return corner
            segment, t = (segment + direction) % count, 1 - limit
            polynomial = polynomial_of(spline.coefficients[segment])
            if direction * (here := slope(t)) > 0:
                return corner % count
    return segment + t
