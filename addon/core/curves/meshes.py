"""The polygons of a collider, in its object's space, cut into chunks that have boxes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, owners_of, pack_pairs, ranges, run_heads, starts_of
from ..geometry.polygons import Polygons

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
