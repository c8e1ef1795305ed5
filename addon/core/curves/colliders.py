"""Decides what each curve is hit on, and builds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
from .polylines import Polylines, polylines_of, rolls_of
from .segments import POSITION, RADIUS, TILT
from .splines import Splines, SplineType

# The polygons of a collider, in its object's space, cut into chunks that have boxes.

# Faces to a box. A ray tests this many about as quickly as it tests one.
CHUNK = 48
# The piece of a face that Blender made, and so did not tell where on the curve it belongs.
UNKNOWN_PIECE = -1
_IN_CHUNK = np.arange(CHUNK)
QUAD_CUTS = np.array([(0, 1, 2, 0, 2, 3), (0, 1, 3, 1, 2, 3)])


@dataclass(frozen=True, eq=False)
class FaceLoops:
    """Rings of vertex indices. A ring of two is a line."""

    corners: Ints
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def table(self) -> Ints | None:
        """(faces, corners each), if all have as many. Then they are quicker to pick from."""
        is_uniform = len(self) and (self.sizes == self.sizes[0]).all()
        return self.corners.reshape(len(self), -1) if is_uniform else None

    @cached_property
    def has_lines(self) -> bool:
        return bool((self.sizes == 2).any())

    @cached_property
    def chunk_vertices(self) -> tuple[Ints, Ints]:
        """The vertices that each chunk uses, end to end, and where each chunk's begin."""
        stride = int(self.corners.max(initial=0)) + 1
        keys = np.sort(pack_pairs(owners_of(self.sizes) // CHUNK, self.corners, stride))
        chunks, vertices = np.divmod(keys[run_heads(keys)], stride)
        return vertices, np.flatnonzero(run_heads(chunks))


@dataclass(frozen=True, eq=False)
class ColliderMesh:
    vertices: NDArray[np.floating]  # (n, 3)
    faces: FaceLoops
    pieces: NDArray[np.signedinteger]  # (faces,) the piece of the path that each belongs to.

    @staticmethod
    def of_mesh(vertices: NDArray[np.floating], faces: FaceLoops) -> "ColliderMesh":
        return ColliderMesh(vertices, faces, np.full(len(faces), UNKNOWN_PIECE, np.int8))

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
            np.concatenate([self.pieces, other.pieces]),
        )

    @cached_property
    def chunk_boxes(self) -> Floats:
        """(chunks, 2, 3): the low and high corner of each chunk."""
        vertices, firsts = self.faces.chunk_vertices
        points = self.vertices.take(vertices, axis=0)
        boxes = np.empty((len(firsts), 2, 3))
        boxes[:, 0] = np.minimum.reduceat(points, firsts)
        boxes[:, 1] = np.maximum.reduceat(points, firsts)
        return boxes

    @cached_property
    def box(self) -> Floats:
        """(2, 3), round all its faces."""
        boxes = self.chunk_boxes if len(self.faces) else np.zeros((1, 2, 3))
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    def faces_of(self, chunks: Ints) -> Ints:
        faces = (chunks[:, np.newaxis] * CHUNK + _IN_CHUNK).ravel()
        present: Ints = faces[faces < len(self.faces)]
        return present

    def polygons(self, faces: Ints, linear: Floats, shift: Floats) -> tuple[Polygons, Ints]:
        """`faces` as flat polygons at `corner @ linear + shift`, and the face of each."""
        table = self.faces.table
        if table is not None and table.shape[1] == 4:
            quads = self.vertices.take(table.take(faces, axis=0), axis=0).astype(np.float64)
            places = np.arange(0, 4 * len(faces), 4)[:, np.newaxis] + _cuts(quads)
            corners = quads.reshape(-1, 3).take(places.reshape(-1, 3), axis=0)
            return Polygons.uniform(corners @ linear + shift), faces.repeat(2)
        flat, owners = _split_quads(self.rings(faces))
        return Polygons(flat.corners @ linear + shift, flat.starts), faces[owners]

    def rings(self, faces: Ints) -> Polygons:
        """`faces` as they are, flat or not."""
        if (table := self.faces.table) is not None:
            corners = self.vertices.take(table.take(faces, axis=0), axis=0)
            return Polygons.uniform(corners.astype(np.float64))
        sizes = self.faces.sizes[faces]
        vertices = self.faces.corners[ranges(self.faces.starts[faces], sizes)]
        return Polygons(self.vertices.take(vertices, axis=0).astype(np.float64), starts_of(sizes))


def _split_quads(polygons: Polygons) -> tuple[Polygons, Ints]:
    """Each quad as two triangles, since a swept one is seldom flat, and where each came from."""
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
    """(n, 6) corners. As in Blender, the cut is from corner 0 to 2, unless that folds the quad."""
    spokes = quads[:, 1:] - quads[:, :1]
    # The dot product of the two triangles' normals, by Lagrange's identity.
    dots = spokes @ spokes.transpose(0, 2, 1)
    folds = dots[:, 0, 1] * dots[:, 1, 2] < dots[:, 0, 2] * dots[:, 1, 1]
    return QUAD_CUTS.take(folds.view(np.int8), axis=0)


# Surfaces for curves that Blender draws as lines: a ribbon, or else the line itself.

# The most that a ribbon turns or twists in one step. Its edge then strays 0.1% of its width.
MAX_TURN = np.radians(7.5)
# Pieces that differ by less than this angle need nothing between them.
MIN_TURN = 1e-7
# A piece that twists further gets no more rungs, so a wild tilt cannot use up the memory.
MAX_TWIST = 4 * np.pi

# A rung's vertices are its left end, its middle and its right end.
LEFT, RIGHT = 0, 2
# From one rung (0, 1, 2) to the next (3, 4, 5), facing up. The two in the places LEFT and RIGHT
# reach those ends. The others touch both middles, which in a bend are one point.
RUNG_TRIANGLES = np.array([[0, 1, 3], [3, 1, 4], [2, 5, 1], [1, 5, 4]])


def wire(polylines: Polylines, pieces: Ints) -> ColliderMesh:
    vertices = polylines.ends[pieces, :, POSITION].reshape(-1, 3)
    corners = np.arange(len(vertices) + 1)
    return ColliderMesh(vertices, FaceLoops(corners[:-1], corners[::2]), pieces)


@dataclass(frozen=True, slots=True)
class _Bends:
    """At the tail of each piece, from its last rung to the first rung of the next piece."""

    angles: Floats
    towards: Floats  # (pieces, 3) the way that the left end of the rung starts to swing.
    insides: Ints  # The side that swings backwards: LEFT or RIGHT.
    mitres: Floats  # (pieces, 3) from the middle to where the inner edges meet, in half widths.


def ribbon(polylines: Polylines, pieces: Ints, width: float) -> ColliderMesh:
    """A strip of `width` along the pieces of whole splines.

    It is a ladder. Each piece has rungs square to itself, and at a bend more rungs turn on the
    spot to meet those of the next piece. So the outside of a bend is round and closed, however
    tight it is. The inside is mitred where the pieces are long enough, and else overlaps.
    """
    ends, bends = polylines.ends[pieces], _bends(polylines, pieces)
    twists = np.abs(ends[:, 1, TILT] - ends[:, 0, TILT])
    straights = np.ceil(twists.clip(MIN_TURN, MAX_TWIST) / MAX_TURN).astype(np.int64)
    turns = np.ceil((bends.angles - MIN_TURN) / MAX_TURN).astype(np.int64)
    counts = 1 + straights + turns
    firsts, rows = starts_of(counts)[:-1], owners_of(counts)
    places = ranges(np.zeros_like(counts), counts)

    shares = np.minimum(places / straights[rows], 1)[:, np.newaxis]
    values = ends[rows, 0] * (1 - shares) + ends[rows, 1] * shares
    turned = np.maximum(places - straights[rows], 0) * (bends.angles / np.maximum(turns, 1))[rows]
    lefts = _tilted_lefts(polylines, pieces[rows], values[:, TILT]) * np.cos(turned)[:, np.newaxis]
    lefts += bends.towards[rows] * np.sin(turned)[:, np.newaxis]
    arms = np.stack([lefts, np.zeros_like(lefts), -lefts], axis=1)
    half_widths = np.abs(values[:, RADIUS]) * width / 2

    following = np.searchsorted(pieces, polylines.following[pieces])
    room = lengths(ends[:, 1, POSITION] - ends[:, 0, POSITION]) / straights / 2
    setbacks = half_widths[firsts + straights] * np.tan(bends.angles / 2)
    is_mitred = (turns > 0) & (setbacks < np.minimum(room, room[following]))
    bent = np.flatnonzero(is_mitred[rows] & (places >= straights[rows]))
    arms[bent, bends.insides[rows[bent]]] = bends.mitres[rows[bent]]
    arms[firsts[following[is_mitred]], bends.insides[is_mitred]] = bends.mitres[is_mitred]
    vertices = values[:, np.newaxis, POSITION] + arms * half_widths[:, np.newaxis, np.newaxis]

    rungs = np.flatnonzero(places < counts[rows] - 1)
    owners = rows[rungs]
    in_bend = places[rungs] >= straights[owners]
    corners, sizes = _triangles(rungs, in_bend, bends.insides[owners], is_mitred[owners])
    faces = FaceLoops(corners.ravel(), starts_of(np.full(len(corners), 3)))
    return ColliderMesh(vertices.reshape(-1, 3), faces, np.repeat(pieces[owners], sizes))


def _triangles(rungs: Ints, in_bend: Bools, insides: Ints, is_mitred: Bools) -> tuple[Ints, Ints]:
    """The (n, 3) triangles that have an area, from each rung to the next, and how many each has."""
    triangles = 3 * rungs[:, np.newaxis, np.newaxis] + RUNG_TRIANGLES
    wanted = np.ones(triangles.shape[:2], np.bool_)
    wanted[in_bend, 1::2] = False
    inner = (np.flatnonzero(in_bend), insides[in_bend])
    wanted[inner] = ~is_mitred[in_bend]
    # Swinging backwards has turned these over.
    triangles[inner] = triangles[inner][:, ::-1]
    return triangles[wanted], wanted.sum(axis=1)


def _tilted_lefts(polylines: Polylines, pieces: Ints, tilts: Floats) -> Floats:
    """As in Blender, a positive tilt lifts the left side."""
    lefts, angles = polylines.lefts[pieces], tilts[:, np.newaxis]
    ups = cross(polylines.directions[pieces], lefts)
    tilted: Floats = lefts * np.cos(angles) + ups * np.sin(angles)
    return tilted


def _bends(polylines: Polylines, pieces: Ints) -> _Bends:
    following, tilts = polylines.following[pieces], polylines.ends[pieces, 1, TILT]
    leaving = _tilted_lefts(polylines, pieces, tilts)
    entering = _tilted_lefts(polylines, following, tilts)
    cosines = dot(leaving, entering)
    across = entering - leaving * cosines[:, np.newaxis]
    sines = lengths(across)
    # Where a track turns straight back, the rung swings round through the way ahead.
    towards = np.where(
        (sines > MIN_TURN)[:, np.newaxis], unit(across), polylines.directions[pieces]
    )
    angles, turns_left = np.arctan2(sines, cosines), dot(towards, polylines.directions[pieces]) < 0
    mitres = leaving + towards * np.tan(angles / 2)[:, np.newaxis]
    mitres[~turns_left] *= -1
    return _Bends(angles, towards, np.where(turns_left, LEFT, RIGHT), mitres)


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
