"""Turns a compiled level's loose faces into clean meshes: welded, and with the cuts merged away.

A compiler cuts a wall along its tree's planes and to fit its light maps, or into triangles. A cut
is a *seam* here if the wall is flat across it and its texture runs on. A seam can go if the light
runs on too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from ...arrays import (
    Bools,
    Floats,
    Ints,
    connected_sets,
    cross,
    dot,
    lengths,
    owners_of,
    pack_pairs,
    run_argmax,
    successors,
    unit,
)
from ...formats.bsp.records import ALPHA, ST, BspFaces, BspFile, BspTree, Filling
from ...formats.map.records import Patch
from ...formats.models.records import uvs_of
from ...geometry.polygons import Polygons, barycentric
from ...geometry.remesh import merge_faces
from ...geometry.surfaces import (
    Surface,
    first_of_duplicates,
    have_area,
    have_repeats,
    twin_edges,
    weld,
)
from ...materials.surface_types import SurfaceType
from ..brushes.csg import WELD_DISTANCE
from ..brushes.faces import FaceTable
from ..brushes.patches import tessellate
from ..brushes.vertex_mods import offset_surface, polygon_offset, uses_alpha

# How far a wall may be from flat across a seam, in map units.
_FLAT = 0.01
# How much these may jump across a seam: a UV, a normal or an alpha; and a place in the light map.
_SAME_VALUE, SAME_PLACE = 2e-3, 0.02
# A face is shaded smooth if the cosine between it and a corner's normal is below this.
_SMOOTH_COSINE = 0.9995
# A face looks into the leaf that is this far in front of its centre.
_PROBE = 0.1
_LIQUIDS = (Filling.WATER, Filling.SLIME, Filling.LAVA)


@dataclass(frozen=True, slots=True)
class LooseFaces:
    """Convex faces in the level's space. `surface.sources` has each one's number in the file."""

    surface: Surface
    # For each corner:
    values: Floats  # As in `BspFaces`, but `ST` is in tiles of the texture.
    normals: Floats
    # For each face:
    types: Ints
    entities: Ints
    is_tool: Bools
    brushes: Ints  # -1 unless the face is the side of a brush, as a trigger's or a fog's is.

    def __len__(self) -> int:
        return len(self.surface)

    def take(self, rows: Ints) -> "LooseFaces":
        corners = self.surface.corners_of(rows)
        columns = (getattr(self, column.name)[rows] for column in fields(self)[3:])
        return LooseFaces(
            self.surface.take(rows), self.values[corners], self.normals[corners], *columns
        )

    def join(self, other: "LooseFaces") -> "LooseFaces":
        pairs = (
            [getattr(each, column.name) for each in (self, other)] for column in fields(self)[1:]
        )
        return LooseFaces(Surface.join([self.surface, other.surface]), *map(np.concatenate, pairs))


def loose_surface(polygons: Polygons, sources: Ints) -> Surface:
    """Make a surface in which every corner has a vertex of its own."""
    corners = np.arange(len(polygons.corners), dtype=np.int64)
    return Surface(polygons.corners, corners, polygons.starts, sources)


def with_patches(file: BspFile, tolerance: float) -> BspFaces:
    """Return a level's faces, followed by those of its tessellated patches."""
    if not file.patches:
        return file.faces
    models, faces = file.surface_models.tolist(), file.faces
    patches = [Patch(models[each.surface], 0, 0, each.points, None) for each in file.patches]
    surface, values, normals = tessellate(patches, tolerance)
    numbers = np.array([each.surface for each in file.patches], np.int64)[surface.sources]
    return BspFaces(
        Polygons.join([faces.polygons, surface.polygons()]),
        np.vstack([faces.values, values]),
        np.vstack([faces.normals, normals]),
        np.append(faces.surfaces, numbers),
    )


def are_undersides(polygons: Polygons, heads: Ints, tree: BspTree) -> Bools:
    """Mark the faces that look into a liquid from the air, or from a thinner liquid.

    The compilers give a liquid a face on each side, and Blender shows one face from both. `heads`
    has the first node of each face's model.
    """
    centres, steps = polygons.centres(), _PROBE * unit(polygons.area_vectors())
    nodes, points = np.tile(heads, 2), np.vstack([centres + steps, centres - steps])
    rows = np.flatnonzero(nodes >= 0)
    while len(rows):
        is_behind = tree.planes[nodes[rows]].signed_distances(points[rows]) < 0
        nodes[rows] = tree.children[nodes[rows], 1 * is_behind]
        rows = rows[nodes[rows] >= 0]
    in_front, behind = np.split(tree.fillings[-1 - nodes], 2)
    is_underside: Bools = np.isin(in_front, _LIQUIDS) & (behind < in_front)
    return is_underside


def welded(faces: LooseFaces, types: Sequence[SurfaceType]) -> LooseFaces:
    """Weld each entity's faces. Decals, fogs and faces that move get vertices of their own."""
    offsets = np.array([polygon_offset(each.texture.shader) for each in types], np.int64)
    own_types = np.where((_move_vertices(types) | (offsets != 0))[faces.types], faces.types + 1, 0)
    groups = 2 * pack_pairs(faces.entities, own_types, len(types) + 1) + faces.is_tool
    groups = pack_pairs(groups, faces.brushes + 1, int(faces.brushes.max(initial=0)) + 2)
    groups = np.unique(groups, return_inverse=True)[1].astype(np.int64)
    polygons = faces.surface.polygons()
    labels, firsts = weld(polygons.corners, groups.repeat(polygons.sizes), WELD_DISTANCE)

    # This surface's corners are indices of corners, which shows what is left of a squashed face.
    left = loose_surface(polygons, np.arange(len(faces), dtype=np.int64))
    left = left.keep_corners(labels != labels[successors(polygons.starts)])
    surface = Surface(
        polygons.corners[firsts],
        labels[left.corners],
        left.starts,
        faces.surface.sources[left.sources],
    )
    surface = offset_surface(
        surface, faces.normals[left.corners], offsets[faces.types[left.sources]]
    )
    columns = (getattr(faces, column.name)[left.sources] for column in fields(faces)[3:])
    faces = LooseFaces(surface, faces.values[left.corners], faces.normals[left.corners], *columns)
    faces = faces.take(np.flatnonzero(have_area(surface.polygons()) & ~have_repeats(surface)))
    surface, kept = _parted(faces.surface, faces.types, types)
    return replace(faces, surface=surface).take(kept)


def _parted(
    surface: Surface, face_types: Ints, types: Sequence[SurfaceType]
) -> tuple[Surface, Ints]:
    """Move each face that is on another's vertices off them, and list the faces worth keeping.

    Such faces are a sheet's front and back, or a decal and its wall. They would flicker.
    """
    originals, own = first_of_duplicates(surface), np.arange(len(surface), dtype=np.int64)
    if not (is_copy := originals != own).any():
        return surface, own
    normals = unit(surface.polygons().area_vectors())
    is_two_sided = np.array([_shows_its_back(each) for each in types], np.bool_)[face_types]
    is_needless = is_copy & (face_types == face_types[originals])
    is_needless &= is_two_sided | (dot(normals, normals[originals]) > 0)
    signs = (is_copy & ~is_needless).astype(np.int64)
    corners = surface.corners + len(surface.vertices) * signs.repeat(surface.sizes)
    surface = replace(surface, vertices=np.tile(surface.vertices, (2, 1)), corners=corners)
    surface = offset_surface(surface, normals.repeat(surface.sizes, axis=0), signs)
    return surface.without_loose_vertices(), np.flatnonzero(first_of_duplicates(surface) == own)


def _move_vertices(types: Sequence[SurfaceType]) -> Bools:
    return np.array([e.texture.shader.moves_vertices for e in types], np.bool_)


def _shows_its_back(surface: SurfaceType) -> bool:
    shader = surface.texture.shader
    is_see_through = surface.liquid or surface.cut_out or shader.translucent or surface.adds
    return is_see_through or shader.two_sided or surface.tool or (surface.opacity or 1) < 1


class Seams(NamedTuple):
    """Edges between two faces, with what is needed to tell whether a value runs on across each."""

    faces: Ints  # (n, 2)
    ends: Ints  # (n, 2, 2) for each end of the edge, its corner in each face.
    # (n, 3) corners that span the larger face, and (n, 3) weights that extend them to `far`.
    triangles: Ints
    weights: Floats
    far: Ints  # The corner of the smaller face that is furthest from the edge.

    def where(self, is_kept: Bools) -> "Seams":
        return Seams._make(column[is_kept] for column in self)

    def continuing(self, values: Floats, tolerance: float) -> "Seams":
        """Keep the seams across which the corners' `values` are one linear function of position."""
        steps = values[self.ends[..., 0]] - values[self.ends[..., 1]]
        seams = self.where(np.asarray((np.abs(steps) <= tolerance).all(axis=(1, 2))))
        expected = np.einsum("ni,nik->nk", seams.weights, values[seams.triangles])
        return seams.where(
            np.asarray((np.abs(expected - values[seams.far]) <= tolerance).all(axis=1))
        )


def find_seams(faces: LooseFaces, types: Sequence[SurfaceType]) -> Seams:
    surface, polygons = faces.surface, faces.surface.polygons()
    points, owners, following = (
        polygons.corners,
        owners_of(surface.sizes),
        successors(surface.starts),
    )
    twins, vectors = twin_edges(*surface.edges()), polygons.area_vectors()
    ranks = np.argsort(np.argsort(lengths(vectors), kind="stable"))
    edges = np.flatnonzero((twins >= 0) & (twins[twins] == np.arange(len(twins))))
    larger, smaller = owners[edges], owners[twins[edges]]
    # A shader that moves vertices needs them all.
    is_rigid = ~_move_vertices(types)
    is_kept = (ranks[larger] > ranks[smaller]) & (faces.types[larger] == faces.types[smaller])
    is_kept &= is_rigid[faces.types[larger]] & (dot(vectors[larger], vectors[smaller]) > 0)
    edges, twins = edges[is_kept], twins[edges[is_kept]]

    def furthest(from_edges: Ints) -> Ints:
        sizes = surface.sizes[owners[from_edges]]
        corners, tails = surface.corners_of(owners[from_edges]), from_edges.repeat(sizes)
        heights = cross(points[following[tails]] - points[tails], points[corners] - points[tails])
        return corners[run_argmax(lengths(heights), sizes)] if len(corners) else corners

    # Span the larger face by its longest edge, since a thin triangle would magnify any rounding.
    spans = lengths(points[following] - points)
    longest = run_argmax(spans, surface.sizes)[owners[edges]] if len(edges) else edges
    triangles, far = (
        np.column_stack([longest, following[longest], furthest(longest)]),
        furthest(twins),
    )
    seams = Seams(
        owners[np.column_stack([edges, twins])],
        np.array([[edges, following[twins]], [following[edges], twins]]).transpose(2, 0, 1),
        triangles,
        barycentric(points[far], points[triangles]),
        far,
    )
    looks = np.column_stack([faces.values[:, ST], _alphas(faces, types), faces.normals])
    return seams.continuing(points, _FLAT).continuing(looks, _SAME_VALUE)


def _alphas(faces: LooseFaces, types: Sequence[SurfaceType]) -> Floats:
    is_used = np.array([uses_alpha(each.texture.shader) for each in types], np.bool_)[faces.types]
    return np.where(is_used.repeat(faces.surface.sizes), faces.values[:, ALPHA] / 255, 1.0).clip(
        0, 1
    )


def with_normals(faces: LooseFaces) -> LooseFaces:
    """Give each corner a unit normal. It is exactly its face's, unless the face is curved."""
    flat = unit(faces.surface.polygons().area_vectors()).repeat(faces.surface.sizes, axis=0)
    cosines = dot(normals := unit(faces.normals), flat)
    # A model's normal may even point into its face, where Cycles would shade it black.
    return replace(
        faces,
        normals=np.where(((cosines > 0) & (cosines < _SMOOTH_COSINE))[:, None], normals, flat),
    )


def merged(
    faces: LooseFaces, seams: Seams, types: Sequence[SurfaceType], light_map_uvs: Floats | None
) -> tuple[FaceTable, Bools]:
    """Merge the faces across the seams. Also returns a mask of the tool faces."""
    sets = connected_sets(len(faces), seams.faces[:, 0], seams.faces[:, 1])
    pieces = replace(faces.surface, sources=sets)
    surface = merge_faces(pieces, WELD_DISTANCE)
    # Keep the file's order, so that a recompile changes no more of a mesh than it must.
    surface = surface.take(np.argsort(surface.sources, kind="stable"))
    old, new = (
        pack_pairs(each.sources.repeat(each.sizes), each.corners, len(each.vertices))
        for each in (pieces, surface)
    )
    order = np.argsort(old, kind="stable")
    corners = order[np.searchsorted(old[order], new)]
    rows = np.unique(sets, return_index=True)[1][surface.sources]

    surface, kept = _parted(surface, faces.types[rows], types)
    normals, flat = faces.normals[corners], unit(surface.polygons().area_vectors())
    is_bent = dot(normals, flat.repeat(surface.sizes, axis=0)) < _SMOOTH_COSINE
    table = FaceTable(
        surface,
        uvs=uvs_of(faces.values[corners, ST]),
        normals=normals,
        alphas=_alphas(faces, types)[corners],
        smooth=np.bincount(owners_of(surface.sizes), is_bent, len(surface)) > 0,
        surface_types=faces.types[rows],
        entities=faces.entities[rows],
        primitives=np.full_like(rows, -1),
        brushes=faces.brushes[rows],
        sides=np.arange(len(rows), dtype=np.int64),
        lines=faces.surface.sources[rows] + 1,  # A `map_line` of 0 would mark a face as the user's.
        light_map_uvs=None if light_map_uvs is None else light_map_uvs[corners],
    )
    return table.take(kept), faces.is_tool[rows[kept]]
