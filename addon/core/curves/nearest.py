"""Finds the spline and parameter on the exact curve that match a point on its collider."""

import numpy as np

from ..arrays import Floats, Ints, lengths, ranges
from ..geometry.rays import nearest_fractions
from .colliders import UNKNOWN_PIECE, ColliderMesh
from .polynomials import Polynomial, find_root
from .segments import POSITION
from .world_curves import SPHERE_PIECES, WorldCurve, WorldSpline

# The search for the nearest point takes at most MAX_STEPS steps, of this fraction of a piece.
STEP, MAX_STEPS = 0.25, 400
# Sample the slope this far inside a segment, as a zero-length handle makes it zero at the end.
SLOPE_INSET = 1e-9
# A float32 vertex lies in a cross-section if it is off by under this fraction of its coordinates.
IN_SECTION = 1e-5
# To find a face's polyline piece, first search this many times as far as the nearest piece.
SWEEP_RANGE = 4


def nearest_place(
    curve: WorldCurve, point: Floats, pieces: Ints | None = None
) -> tuple[WorldSpline, float]:
    """Return the spline and parameter nearest to a point, starting from the nearest of `pieces`."""
    collider = curve.collider
    if pieces is None:
        pieces = _pieces_near(curve, point, 1)
    ends = collider.polylines.ends.take(pieces, axis=0)[..., POSITION] @ curve.linear
    heads = ends[:, 0] + (curve.shift - point)
    piece, fraction = nearest_on_lines(heads, ends[:, 1] - ends[:, 0])
    head, tail = collider.polylines.parameters[pieces[piece]].tolist()
    spline = curve.spline(int(collider.polylines.splines[pieces[piece]]) - collider.first_spline)
    guess = head + fraction * (tail - head)
    return spline, _walk_downhill(spline, guess, STEP * min(tail - head, 1), point)


def nearest_on_lines(heads: Floats, edges: Floats) -> tuple[int, float]:
    """Return the line that comes nearest to the origin, and the fraction along it where it does."""
    if len(heads) == 1:
        (head,), (edge,) = heads, edges
        return 0, min(max(-float(head @ edge) / (float(edge @ edge) or 1.0), 0.0), 1.0)
    fractions = nearest_fractions(heads, edges)
    best = lengths(heads + fractions[:, np.newaxis] * edges).argmin()
    return int(best), float(fractions[best])


def pieces_of_faces(
    curve: WorldCurve, mesh: ColliderMesh, faces: list[int], point: Floats
) -> Ints | None:
    """Find the pieces that these faces, hit at `point`, belong to. Return None if that is unknown.

    The nearest piece is not always right: the edge of a wide bridge is nearer to the road beneath.
    But a face that Blender swept has its corners in its own piece's cross-sections.
    """
    collider, known = curve.collider, [int(mesh.pieces[face]) for face in faces]
    if UNKNOWN_PIECE not in known:
        return np.array(known, np.int64)
    if mesh is not collider.mesh or not collider.geometry.swept:
        return None
    for factor in (SWEEP_RANGE, np.inf):
        pieces, found = _pieces_near(curve, point, factor), []
        normals = collider.polylines.sections.take(pieces, axis=0).reshape(-1, 3)
        planes = collider.polylines.section_distances.take(pieces, axis=0).ravel()
        for face in faces:
            first, last = mesh.faces.starts[face : face + 2].tolist()
            corners = mesh.vertices.take(mesh.faces.corners[first:last], axis=0)
            limit = IN_SECTION * max(map(abs, corners.ravel().tolist()))
            within = np.abs(corners @ normals.T - planes) <= limit
            found.append(pieces[(within[:, 0::2] | within[:, 1::2]).all(axis=0)])
        if len(swept := np.concatenate(found) if len(found) > 1 else found[0]):
            return swept
    return None


def _pieces_near(curve: WorldCurve, point: Floats, factor: float) -> Ints:
    """Return the polyline pieces up to `factor` times as far from `point` as the nearest piece.

    The result may also include pieces that are further away.
    """
    own = curve.collider.pieces
    if own.stop - own.start <= 2 * SPHERE_PIECES or factor == np.inf:
        return np.arange(own.start, own.stop)
    centres, radii = curve.spheres
    gaps = lengths(centres - point) - radii
    likely = curve.piece_ends[SPHERE_PIECES * gaps.argmin() :][:SPHERE_PIECES, 0]
    firsts = (
        SPHERE_PIECES * np.flatnonzero(gaps <= factor * lengths(likely - point).min()) + own.start
    )
    return ranges(firsts, np.minimum(own.stop - firsts, SPHERE_PIECES))


def _walk_downhill(spline: WorldSpline, guess: float, step: float, point: Floats) -> float:
    """Walk from `guess` to a local minimum of the distance, so as not to jump along the curve.

    The walk uses only the sign of the distance's slope, so corners and cusps do not upset it.
    """
    count, (px, py, pz) = len(spline.coefficients), point.tolist()
    segment, t = spline.segment_at(guess)
    polynomial = Polynomial(spline.coefficients[segment])

    def slope(t: float) -> float:
        (x, y, z), (dx, dy, dz) = polynomial.motion(t)
        return float((x - px) * dx + (y - py) * dy + (z - pz) * dz)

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
            polynomial = Polynomial(spline.coefficients[segment])
            if direction * (here := slope(t)) > 0:
                return corner % count
    return segment + t
