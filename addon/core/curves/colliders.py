"""Builds the polygons that rays hit to pick a curve: its drawn mesh, a ribbon, or a line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..arrays import (
    Bools,
    Floats,
    Ints,
    cross,
    dot,
    lengths,
    owners_of,
    pack_pairs,
    ranges,
    run_heads,
    starts_of,
    unit,
)
from ..geometry.polygons import Polygons
from .polylines import RIBBON_TOLERANCE, Polylines, polylines_of, rolls_of
from .polynomials import Triple, difference, inner
from .segments import POSITION, RADIUS, TILT
from .splines import Splines, SplineType

# Faces are grouped into chunks of this many, each with one bounding box. NumPy tests a whole chunk
# against a ray about as quickly as one face.
CHUNK = 48
# The entry in `ColliderMesh.polyline_edges` for a face that Blender made: we do not know which edge
# of the tessellated spline it came from.
UNKNOWN_EDGE = -1
# The two ways to cut a quad into triangles: along 0-2, and along 1-3.
QUAD_CUTS = np.array([(0, 1, 2, 0, 2, 3), (0, 1, 3, 1, 2, 3)])
# The area of a large collider is estimated from this many of its faces.
AREA_SAMPLES = 4096
# A safety factor on the margin of `rough_box`. Mitred corners stick out past the half width, and an
# interpolated radius can exceed those of the control points.
BOX_MARGIN = 2.0

# A ribbon is the flat strip that is built along a curve with a track width. It bends and twists
# by at most these angles per step, which keeps it within 0.25% of its width of the true surface.
MAX_STEP_ANGLE, MAX_TWIST_ANGLE = np.radians(7.5), np.radians(0.5)
# A ribbon gets no extra vertices at a bend of less than this angle.
MIN_ANGLE = 1e-7
# Limit on the twist used to subdivide a polyline edge, so a huge tilt cannot use up the memory.
MAX_TWIST = 4 * np.pi
# A ribbon is built like a ladder. Each rung's vertices are its left end, middle and right end.
LEFT, RIGHT = 0, 2
# The upward-facing triangles between one rung (vertices 0, 1, 2) and the next (3, 4, 5). The
# triangles at index LEFT and RIGHT form the ribbon's borders. The other two use the middles of both
# rungs, so they have no area in a bend, where the rungs pivot about one middle.
RUNG_TRIANGLES = np.array([[0, 1, 3], [3, 1, 4], [2, 5, 1], [1, 5, 4]])


@dataclass(frozen=True, eq=False)
class FaceLoops:
    """Faces as rings of vertex indices. A ring of two vertices is a line."""

    corners: Ints
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def table(self) -> Ints | None:
        """The corners as a (faces, size) table, which is faster, or None if face sizes differ."""
        is_uniform = len(self) and (self.sizes == self.sizes[0]).all()
        return self.corners.reshape(len(self), -1) if is_uniform else None

    @cached_property
    def has_lines(self) -> bool:
        return bool((self.sizes == 2).any())

    @cached_property
    def chunk_vertices(self) -> tuple[Ints, Ints]:
        """The vertices used by each block of CHUNK faces, concatenated, and each block's start."""
        stride = int(self.corners.max(initial=0)) + 1
        keys = np.sort(pack_pairs(owners_of(self.sizes) // CHUNK, self.corners, stride))
        chunks, vertices = np.divmod(keys[run_heads(keys)], stride)
        return vertices, np.flatnonzero(run_heads(chunks))

    def lists(self) -> list[list[int]]:
        """Return each face as a list of vertex indices, as Blender takes them."""
        corners = self.corners.tolist()
        return [corners[first:last] for first, last in pairwise(self.starts.tolist())]


@dataclass(frozen=True, eq=False)
class ColliderMesh:
    vertices: NDArray[np.floating]  # (n, 3)
    faces: FaceLoops
    polyline_edges: NDArray[np.signedinteger]  # The polyline edge that each face belongs to.

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ColliderMesh)
            and np.array_equal(self.vertices, other.vertices)
            and np.array_equal(self.faces.corners, other.faces.corners)
        )

    def joined(self, other: "ColliderMesh") -> "ColliderMesh":
        corners = np.concatenate([self.faces.corners, other.faces.corners + len(self.vertices)])
        return ColliderMesh(
            np.concatenate([self.vertices, other.vertices]),
            FaceLoops(corners, starts_of(np.concatenate([self.faces.sizes, other.faces.sizes]))),
            np.concatenate([self.polyline_edges, other.polyline_edges]),
        )

    @cached_property
    def chunk_boxes(self) -> Floats:
        """The (chunks, 2, 3) low and high corners of the box round each block of CHUNK faces."""
        vertices, firsts = self.faces.chunk_vertices
        points = self.vertices.take(vertices, axis=0)
        boxes = np.empty((len(firsts), 2, 3))
        boxes[:, 0] = np.minimum.reduceat(points, firsts)
        boxes[:, 1] = np.maximum.reduceat(points, firsts)
        return boxes

    @cached_property
    def box(self) -> Floats:
        """The (2, 3) bounding box of all the faces."""
        boxes = self.chunk_boxes if len(self.faces) else np.zeros((1, 2, 3))
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    def faces_of(self, chunks: Sequence[int]) -> Ints:
        count = len(self.faces)
        return np.concatenate([np.arange(i * CHUNK, min((i + 1) * CHUNK, count)) for i in chunks])

    def polygons(self, faces: Ints, linear: Floats, shift: Floats) -> tuple[Polygons, Ints]:
        """Return `faces` as planar polygons, and the face that each polygon came from.

        Quads are triangulated. Each corner is transformed to `corner @ linear + shift`.
        """
        table = self.faces.table
        if table is not None and table.shape[1] == 4:
            quads = self.vertices.take(table.take(faces, axis=0), axis=0).astype(np.float64)
            places = np.arange(0, 4 * len(faces), 4)[:, np.newaxis] + _cuts(quads)
            corners = quads.reshape(-1, 3).take(places.reshape(-1, 3), axis=0)
            return Polygons.uniform(corners @ linear + shift), faces.repeat(2)
        flat, owners = _split_quads(self.rings(faces))
        return Polygons(flat.corners @ linear + shift, flat.starts), faces[owners]

    def rings(self, faces: Ints) -> Polygons:
        """Return `faces` as polygons without splitting them, so they may not be flat."""
        if (table := self.faces.table) is not None:
            corners = self.vertices.take(table.take(faces, axis=0), axis=0)
            return Polygons.uniform(corners.astype(np.float64))
        sizes = self.faces.sizes[faces]
        vertices = self.faces.corners[ranges(self.faces.starts[faces], sizes)]
        return Polygons(self.vertices.take(vertices, axis=0).astype(np.float64), starts_of(sizes))


def _split_quads(polygons: Polygons) -> tuple[Polygons, Ints]:
    """Triangulate the quads, which are seldom planar in a bevelled curve.

    Also return the index of the input polygon that each output polygon came from.
    """
    is_quad = polygons.sizes == 4
    owners = owners_of(1 + is_quad.astype(np.int64))
    if len(owners) == len(polygons):
        return polygons, owners
    firsts = polygons.starts[:-1][is_quad, np.newaxis]
    cuts = _cuts(polygons.corners[firsts + np.arange(4)])
    sizes = (polygons.sizes - is_quad)[owners]
    places = ranges(polygons.starts[owners], sizes)
    places[np.repeat(is_quad[owners], sizes)] = (firsts + cuts).ravel()
    return Polygons(polygons.corners.take(places, axis=0), starts_of(sizes)), owners


def _cuts(quads: Floats) -> Ints:
    """Return (n, 6) corner indices that split each quad into two triangles.

    As in Blender, use the diagonal 0-2, unless the triangles would then face opposite ways.
    """
    spokes = quads[:, 1:] - quads[:, :1]
    # The dot product of the two triangles' normals, by Lagrange's identity.
    dots = spokes @ spokes.transpose(0, 2, 1)
    folds = dots[:, 0, 1] * dots[:, 1, 2] < dots[:, 0, 2] * dots[:, 1, 1]
    return QUAD_CUTS.take(folds.view(np.int8), axis=0)


def flat_parts(ring: list[Triple], projected: list[Triple]) -> Sequence[Sequence[Triple]]:
    """Split one face as `_split_quads` does, and return the parts of its `projected` corners."""
    if len(ring) != 4:
        return [projected]
    corner, (a, b, c, d) = ring[0], projected
    left, middle = difference(ring[1], corner), difference(ring[2], corner)
    right = difference(ring[3], corner)
    folds = inner(left, middle) * inner(middle, right) < inner(left, right) * inner(middle, middle)
    return [(a, b, d), (b, c, d)] if folds else [(a, b, c), (a, c, d)]


def _wire(polylines: Polylines, edges: Ints) -> ColliderMesh:
    vertices = polylines.ends[edges, :, POSITION].reshape(-1, 3)
    corners = np.arange(len(vertices) + 1)
    return ColliderMesh(vertices, FaceLoops(corners[:-1], corners[::2]), edges)


@dataclass(frozen=True, slots=True)
class _Bends:
    """How a ribbon bends at the end of each polyline edge, where the next edge starts."""

    angles: Floats
    towards: Floats  # (edges, 3) where the ribbon's left border heads as the bend begins.
    insides: Ints  # The inner side of the bend: LEFT or RIGHT.
    mitres: Floats  # (edges, 3) from the centre line to the inner corner, in half widths.


def _ribbon(polylines: Polylines, edges: Ints, width: float, rolls: Floats | float) -> ColliderMesh:
    """Build a flat strip of `width` along polyline `edges`, which must make up whole splines.

    The strip is like a ladder, with rungs perpendicular to each edge. At a bend, extra rungs pivot
    about the joint to meet those of the next edge. So the outside of a bend is round and closed,
    however tight it is. The inside is mitred where the edges are long enough, and otherwise
    overlaps. `rolls` is added to the tilt at both ends of each edge.
    """
    ends = polylines.ends[edges]
    ends[..., TILT] += rolls
    following = np.searchsorted(edges, polylines.following[edges])
    bends = _bends(polylines, edges, following, ends[..., TILT])
    twists = np.abs(ends[:, 1, TILT] - ends[:, 0, TILT])
    straight_steps = np.ceil(twists.clip(MIN_ANGLE, MAX_TWIST) / MAX_TWIST_ANGLE).astype(np.int64)
    bend_steps = np.ceil((bends.angles - MIN_ANGLE) / MAX_STEP_ANGLE).astype(np.int64)
    counts = 1 + straight_steps + bend_steps
    firsts, rows = starts_of(counts)[:-1], owners_of(counts)
    places = ranges(np.zeros_like(counts), counts)

    fractions = np.minimum(places / straight_steps[rows], 1)[:, np.newaxis]
    values = ends[rows, 0] * (1 - fractions) + ends[rows, 1] * fractions
    swings = (
        np.maximum(places - straight_steps[rows], 0)
        * (bends.angles / np.maximum(bend_steps, 1))[rows]
    )
    lefts = _tilted_lefts(polylines, edges[rows], values[:, TILT]) * np.cos(swings)[:, np.newaxis]
    lefts += bends.towards[rows] * np.sin(swings)[:, np.newaxis]
    # Make each open end square to the exact curve, and not to its last edge.
    lasts = np.flatnonzero(
        ~polylines.cyclic[polylines.splines[edges]] & (following == np.arange(len(edges)))
    )
    heads = np.searchsorted(edges, polylines.starts[polylines.splines[edges[lasts]]])
    for own, end in ((heads, 0), (lasts, 1)):
        rung, normals = firsts[own] + end * straight_steps[own], polylines.sections[edges[own], end]
        lefts[rung] = unit(lefts[rung] - normals * dot(lefts[rung], normals)[:, np.newaxis])
    arms = np.stack([lefts, np.zeros_like(lefts), -lefts], axis=1)
    half_widths = np.abs(values[:, RADIUS]) * width / 2

    room = lengths(ends[:, 1, POSITION] - ends[:, 0, POSITION]) / straight_steps / 2
    setbacks = half_widths[firsts + straight_steps] * np.tan(bends.angles / 2)
    is_mitred = (bend_steps > 0) & (setbacks < np.minimum(room, room[following]))
    # At a sharp corner that climbs or is banked, a mitre would leave the planes of the two edges.
    for own in (edges, edges[following]):
        ups = cross(polylines.directions[own], _tilted_lefts(polylines, own, ends[:, 1, TILT]))
        is_mitred &= (bend_steps == 1) | (np.abs(dot(bends.mitres, ups)) < RIBBON_TOLERANCE)
    bent = np.flatnonzero(is_mitred[rows] & (places >= straight_steps[rows]))
    arms[bent, bends.insides[rows[bent]]] = bends.mitres[rows[bent]]
    arms[firsts[following[is_mitred]], bends.insides[is_mitred]] = bends.mitres[is_mitred]
    vertices = values[:, np.newaxis, POSITION] + arms * half_widths[:, np.newaxis, np.newaxis]

    rungs = np.flatnonzero(places < counts[rows] - 1)
    owners = rows[rungs]
    in_bend = places[rungs] >= straight_steps[owners]
    corners, sizes = _triangles(rungs, in_bend, bends.insides[owners], is_mitred[owners])
    faces = FaceLoops(corners.ravel(), starts_of(np.full(len(corners), 3)))
    return ColliderMesh(vertices.reshape(-1, 3), faces, np.repeat(edges[owners], sizes))


def _triangles(rungs: Ints, in_bend: Bools, insides: Ints, is_mitred: Bools) -> tuple[Ints, Ints]:
    """Return the (n, 3) triangles between a ribbon's cross-sections, and the count for each.

    Triangles that would have no area are left out.
    """
    triangles = 3 * rungs[:, np.newaxis, np.newaxis] + RUNG_TRIANGLES
    wanted = np.ones(triangles.shape[:2], np.bool_)
    wanted[in_bend, 1::2] = False
    inner = (np.flatnonzero(in_bend), insides[in_bend])
    wanted[inner] = ~is_mitred[in_bend]
    # On the inside of a bend the ribbon's border moves backwards, which flips its triangles. Flip
    # them back.
    triangles[inner] = triangles[inner][:, ::-1]
    return triangles[wanted], wanted.sum(axis=1)


def _tilted_lefts(polylines: Polylines, edges: Ints, tilts: Floats) -> Floats:
    """Rotate each edge's left vector by its tilt. As in Blender, positive lifts the left side."""
    lefts, angles = polylines.lefts[edges], tilts[:, np.newaxis]
    ups = cross(polylines.directions[edges], lefts)
    tilted: Floats = lefts * np.cos(angles) + ups * np.sin(angles)
    return tilted


def _bends(polylines: Polylines, edges: Ints, following: Ints, tilts: Floats) -> _Bends:
    """`following` indexes `edges`, and `tilts` has the tilt at both ends of each."""
    leaving = _tilted_lefts(polylines, edges, tilts[:, 1])
    is_last = following == np.arange(len(edges))
    entering = _tilted_lefts(polylines, edges[following], tilts[following, is_last.view(np.int8)])
    cosines = dot(leaving, entering)
    across = entering - leaving * cosines[:, np.newaxis]
    sines = lengths(across)
    # A 180° turn has no inner side, so pivot the ribbon's left border forwards.
    towards = np.where(
        (sines > MIN_ANGLE)[:, np.newaxis], unit(across), polylines.directions[edges]
    )
    angles, turns_left = np.arctan2(sines, cosines), dot(towards, polylines.directions[edges]) < 0
    mitres = leaving + towards * np.tan(angles / 2)[:, np.newaxis]
    mitres[~turns_left] *= -1
    return _Bends(angles, towards, np.where(turns_left, LEFT, RIGHT), mitres)


@dataclass(frozen=True, slots=True)
class CurveGeometry:
    """The input to `build_colliders`. Equal geometries produce equal colliders."""

    splines: Splines
    mesh: ColliderMesh | None = None  # The mesh that Blender draws, if it has faces.
    filled: bool = False  # Whether `mesh` covers the inside of the closed splines.
    track_width: float = 0.0
    swept: bool = False  # Whether `mesh` is a bevel or extrusion that no modifier has changed.
    # If the bevel is rails with a gap between them, their overall width. A ribbon closes the gap.
    rails_width: float = 0.0

    @property
    def ribbon_width(self) -> float:
        return self.track_width or self.rails_width


@dataclass(frozen=True, eq=False)
class Collider:
    """The polygons that rays hit to pick a curve, in local space. Instances share a collider."""

    geometry: CurveGeometry
    polylines: Polylines  # Shared by the colliders that were built together.
    _find_rolls: Callable[[], Floats]
    first_spline: int
    edges: slice

    @property
    def rolls(self) -> Floats:
        """Blender's twist angle at both ends of each edge of `polylines`."""
        return self._find_rolls()

    @cached_property
    def mesh(self) -> ColliderMesh:
        geometry, polylines = self.geometry, self.polylines
        edges = np.arange(self.edges.start, self.edges.stop)

        def ribbon_or_line(chosen: Ints) -> ColliderMesh:
            width = geometry.track_width
            return _ribbon(polylines, chosen, width, 0.0) if width else _wire(polylines, chosen)

        if geometry.mesh is None or not len(edges):
            return ribbon_or_line(edges)
        if geometry.filled:
            unfilled = edges[~polylines.cyclic[polylines.splines[edges]]]
            return (
                geometry.mesh.joined(ribbon_or_line(unfilled)) if len(unfilled) else geometry.mesh
            )
        if geometry.track_width:
            return ribbon_or_line(edges)
        if width := geometry.rails_width:
            return geometry.mesh.joined(_ribbon(polylines, edges, width, self.rolls[edges]))
        return geometry.mesh

    @cached_property
    def drawn(self) -> "Collider":
        """The curve without its ribbon, which is tessellated as Blender draws it."""
        has_ribbon = self.geometry.ribbon_width
        return build_colliders([CurveGeometry(self.geometry.splines)])[0] if has_ribbon else self

    @cached_property
    def mean_width(self) -> float:
        """The collider's area divided by the curve's length: 0 for a bare line."""
        count, ends = len(self.mesh.faces), self.polylines.ends[self.edges, :, POSITION]
        faces = np.linspace(0, count - 1, min(count, AREA_SAMPLES)).astype(np.int64)
        area = self.mesh.rings(faces).areas().mean() * count
        return float(area / lengths(ends[:, 1] - ends[:, 0]).sum())


def build_colliders(geometries: Sequence[CurveGeometry]) -> list[Collider]:
    """Build a collider for each geometry. The collider of a zero-length curve has no faces."""
    if not geometries:
        return []
    splines = Splines.join([geometry.splines for geometry in geometries])
    counts = np.array([len(geometry.splines) for geometry in geometries], np.int64)
    widths = np.array([geometry.ribbon_width for geometry in geometries])
    polylines, firsts = polylines_of(splines, widths.repeat(counts)), starts_of(counts)
    rolls = cache(partial(rolls_of, splines, polylines))
    bounds = polylines.starts[firsts].tolist()
    colliders = []
    for index, geometry in enumerate(geometries):
        edges = slice(bounds[index], bounds[index + 1])
        colliders.append(Collider(geometry, polylines, rolls, int(firsts[index]), edges))
    return colliders


def rough_box(splines: Splines, half_width: float) -> Floats:
    """Return a (2, 3) box round a curve object's splines, widened by `half_width` times radius."""
    points = splines.points
    if not len(points):
        return np.zeros((2, 3))
    is_bezier = np.repeat(splines.settings["kind"] == SplineType.BEZIER, splines.settings["count"])
    handles = [points[name][is_bezier] for name in ("handle_left", "handle_right")]
    hull = np.concatenate([points["position"], *handles])
    margin = BOX_MARGIN * half_width * float(np.abs(points["radius"]).max())
    return np.array([hull.min(axis=0) - margin, hull.max(axis=0) + margin], np.float64)
