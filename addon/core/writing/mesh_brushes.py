"""Converts a triangle mesh to brushes, one loose part at a time."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, cross, dot, lengths, unit
from ..formats.map.formatter import brush_text
from ..geometry.cells import ConvexCell, box_planes, merged_cells, solve_cells
from ..geometry.corners import MAX_COORDINATE
from ..geometry.decomposition import convex_parts
from ..geometry.polygons import Planes, Polygons
from ..geometry.surfaces import (
    Surface,
    closed_shell,
    fan_triangles,
    is_closed,
    manifold_labels,
    part_labels,
    signed_volume,
    twin_edges,
    weld,
    with_cavities,
)
from .context import WritingContext
from .side_numbers import INEXACT_UVS, NOISE, EntitySpace, WorldSide, fit_mapping, side_numbers

# The thickness of the brush behind each face of an open mesh.
_THICKNESS = 8.0
_WORLD = MAX_COORDINATE / 2  # Half the width of a box that holds any level.
MAX_TRIANGLES = 20_000
# As in the compilers: the tolerance for a corner on a plane, and the thinnest brush allowed.
ON_PLANE, THINNEST = 0.01, 0.02
# q3map2 allows 1,024 sides per brush, including the bevel planes that it adds.
MAX_SIDES = 1000
# Brushes fill a mesh exactly if their volume differs from the mesh's by less than this fraction.
_SAME_VOLUME = 0.005
# The sine of the smallest bend in a polygon's outline that counts as a corner.
_MIN_BEND = 1e-6
# An open mesh is a height field along an axis if every normal's cosine with it exceeds this.
_STEEPEST = 0.05


class TriangleMesh(NamedTuple):
    corners: Floats  # (triangles, 3, 3)
    vertices: Ints  # (triangles, 3): the vertex index of each corner.
    uvs: Floats  # (triangles, 3, 2), or NaN.
    faces: Ints  # The polygon that each triangle belongs to.
    textures: NDArray[np.object_]  # Each triangle's texture name.

    def take(self, rows: Ints) -> "TriangleMesh":
        return TriangleMesh._make(column[rows] for column in self)

    def flipped(self) -> "TriangleMesh":
        corners, vertices, uvs = self.corners[:, ::-1], self.vertices[:, ::-1], self.uvs[:, ::-1]
        return self._replace(corners=corners, vertices=vertices, uvs=uvs)

    def complement(self) -> "TriangleMesh":
        """Return the solid that is all the world except for this closed mesh."""
        (world,) = solve_cells([box_planes(np.full(3, -_WORLD), np.full(3, _WORLD))])
        corners = fan_triangles(Polygons.uniform(np.array([world.face(side) for side in range(6)])))
        cavity = self.flipped() if signed_volume(self.corners) > 0 else self
        outer = cavity.take(np.zeros(len(corners), np.int64))._replace(corners=corners)
        return TriangleMesh._make(map(np.concatenate, zip(cavity, outer, strict=True)))

    def surface(self) -> Surface:
        points = np.zeros((self.vertices.max(initial=0) + 1, 3))
        points[self.vertices] = self.corners
        return Surface(
            points, self.vertices.ravel(), 3 * np.arange(len(self.faces) + 1), self.faces
        )

    def welded(self, groups: Ints) -> "TriangleMesh":
        """Merge coincident vertices within each group of triangles, and drop collapsed ones."""
        corners = self.corners.reshape(-1, 3)
        labels, firsts = weld(corners, groups.repeat(3), NOISE)
        vertices = labels.reshape(-1, 3)
        mesh = self._replace(corners=corners[firsts][vertices], vertices=vertices)
        return mesh.take(np.flatnonzero((vertices != np.roll(vertices, 1, axis=1)).all(axis=1)))

    def on_face(self, corners: Floats, normal: Floats, tolerance: float) -> "TriangleMesh":
        """Select the triangles that overlap a convex polygon, and face the same way."""
        is_on = (np.abs((self.corners - corners[0]) @ normal) <= tolerance).all(axis=1)
        rows = np.flatnonzero(is_on)
        rows = rows[Polygons.uniform(self.corners[rows]).area_vectors() @ normal > 0]
        own, is_apart = self.corners[rows], np.zeros(len(rows), dtype=np.bool_)
        # If two convex polygons do not overlap, an edge of one of them separates them.
        for first, second in ((own, corners[np.newaxis]), (corners[np.newaxis], own)):
            outward = unit(cross(np.roll(first, -1, axis=1) - first, normal))
            heights = outward @ second.transpose(0, 2, 1) - dot(outward, first)[..., np.newaxis]
            is_apart |= (heights.min(axis=2) > -ON_PLANE).any(axis=1)
        return self.take(rows[~is_apart])


def on_grid(points: Floats, tolerance: float) -> Floats:
    """Round the coordinates that are within `tolerance` of a whole number."""
    return np.where(np.abs(points - points.round()) < tolerance, points.round(), points)


def filling_cells(mesh: TriangleMesh) -> tuple[list[ConvexCell], bool]:
    """Cut a closed, welded mesh into convex cells. Also returns whether they fill it exactly."""
    planes, regions = _coplanar_regions(mesh.corners, mesh.faces, mesh.vertices)
    real = np.flatnonzero(lengths(planes.normals[regions]) > 0)
    points = mesh.surface().vertices
    parts = convex_parts(points, mesh.vertices[real], planes[regions[real]], ON_PLANE, MAX_SIDES)
    cells = merged_cells(solve_cells(list(parts)), ON_PLANE / 2, MAX_SIDES)
    cells = [cell for cell in cells if cell.thickness > THINNEST]
    volume = sum(cell.volume for cell in cells)
    return cells, abs(volume / signed_volume(mesh.corners) - 1) <= _SAME_VOLUME


def has_thickness(mesh: TriangleMesh) -> bool:
    area = Polygons.uniform(mesh.corners).areas().sum()
    return bool(len(mesh.faces) and abs(signed_volume(mesh.corners)) > THINNEST * area / 2)


def mesh_brushes(
    mesh: TriangleMesh, name: str, space: EntitySpace, context: WritingContext
) -> list[str]:
    """Return the text of each brush for a mesh. `name` is the object's name, for the report."""
    if len(mesh.faces) > MAX_TRIANGLES:
        context.note(name, f"has over {MAX_TRIANGLES:,} triangles, and is not written")
        return []
    if not (np.abs(mesh.corners) < MAX_COORDINATE).all():
        context.note(name, "is outside any game's world, and is not written")
        return []
    texts = []
    for brush in _Brushes(name, context).of_mesh(mesh):
        sides = [side_numbers(s, context.dialect.face_format, space, context) for s in brush]
        if not all(is_exact for _, is_exact in sides):
            context.note(name, INEXACT_UVS)
        texts.append(brush_text([side for side, _ in sides], context.dialect))
    if not texts:
        context.note(name, "has no faces that make a brush, and is not written")
    return texts


def origin_brush(centre: Floats, context: WritingContext) -> str:
    """Return the text of the small cube that marks where a rotating entity's axis is."""
    centre, texture = centre.round(3), context.game.writing.origin_texture
    return box_brush(centre - _THICKNESS, centre + _THICKNESS, texture, context)


def box_brush(low: Floats, high: Floats, texture: str, context: WritingContext) -> str:
    (cube,) = solve_cells([box_planes(low, high)])
    sides = []
    for index, plane in enumerate(cube.planes):
        side = WorldSide(cube.face(index), plane[:3], texture, None)
        sides.append(side_numbers(side, context.dialect.face_format, EntitySpace(), context)[0])
    return brush_text(sides, context.dialect)


class _Brushes:
    def __init__(self, name: str, context: WritingContext) -> None:
        self._note, self._context = partial(context.note, name), context

    def of_mesh(self, mesh: TriangleMesh) -> Iterator[list[WorldSide]]:
        mesh = mesh._replace(corners=on_grid(mesh.corners, NOISE / 4))
        # Weld each closed loose part by itself, or solids that touch would share their edges.
        surface = mesh.surface()
        parts = part_labels(surface)
        closed = [each for each in np.unique(parts) if is_closed(_part(surface, parts, each))]
        mesh = mesh.welded(np.where(np.isin(parts, closed), parts + 1, 0))
        shells, open_rows = _closed_shells(mesh)
        for rows in open_rows:
            yield from self._behind_faces(mesh.take(rows))
        for rows in with_cavities(mesh.corners, shells):
            solid = mesh.take(rows)
            if signed_volume(solid.corners) < 0:
                self._note("is inside out, and is written as a solid. A room needs Solidify")
                solid = solid.flipped()
            yield from self._filling(solid)

    def _filling(self, mesh: TriangleMesh) -> Iterator[list[WorldSide]]:
        cells, is_exact = filling_cells(mesh)
        if not is_exact:
            self._note("cuts through itself, so its brushes fill it only roughly")
        for cell in cells:
            normals = cell.planes[:, :3]
            sides = [self._side_on(cell.face(n), each, mesh) for n, each in enumerate(normals)]
            usual = next((side.texture for side in sides if side.texture), mesh.textures[0])
            yield [side if side.texture else side._replace(texture=usual) for side in sides]

    def _side_on(self, corners: Floats, normal: Floats, mesh: TriangleMesh) -> WorldSide:
        """Make a side, textured like the triangles on it. An interior side gets no texture."""
        part = mesh.on_face(corners, normal, 2 * ON_PLANE)
        if len(part.faces):
            return self._textured_as(part, corners, normal)
        return WorldSide(corners, normal, "", None)

    def _textured_as(self, part: TriangleMesh, corners: Floats, normal: Floats) -> WorldSide:
        """Make a side with the texture and the UVs of these triangles."""
        largest = int(Polygons.uniform(part.corners).areas().argmax())
        if len(set(part.textures)) > 1:
            self._note("has several textures on one side of a brush")
        if np.isnan(part.uvs).any():
            return WorldSide(corners, normal, part.textures[largest], None)
        mapping, is_exact = fit_mapping(part.corners.reshape(-1, 3), part.uvs.reshape(-1, 2))
        if not is_exact:
            self._note(INEXACT_UVS)
            mapping = fit_mapping(part.corners[largest], part.uvs[largest])[0]
        return WorldSide(corners, normal, part.textures[largest], mapping)

    def _behind_faces(self, mesh: TriangleMesh) -> Iterator[list[WorldSide]]:
        """Extrude a brush behind each face of an open mesh.

        If the mesh is a height field, all faces are extruded along one axis, to leave no gaps.
        """
        normals = unit(Polygons.uniform(mesh.corners).area_vectors())
        axes = np.vstack([np.eye(3)[::-1], -np.eye(3)[::-1]])
        lowest = (normals[lengths(normals) > 0] @ axes.T).min(axis=0, initial=1)
        common = axes[lowest.argmax()] if lowest.max() > _STEEPEST else None
        order = np.argsort(mesh.faces, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(mesh.faces[order])) + 1):
            for part, ring in _convex_rings(mesh.take(rows)):
                normal = unit(Polygons.uniform(ring[np.newaxis]).area_vectors()[0])
                depth = _THICKNESS * (normal if common is None else common)
                front = self._textured_as(part, ring, normal)
                hidden = self._context.game.writing.hidden_texture or front.texture
                sides = [front, WorldSide(ring - depth, -normal, hidden, None)]
                for tail, head in zip(ring, np.roll(ring, -1, axis=0), strict=True):
                    wall = np.array([head, tail, tail - depth, head - depth])
                    sides.append(WorldSide(wall, unit(cross(head - tail, depth)), hidden, None))
                yield sides


def _part(surface: Surface, labels: Ints, label: int) -> Surface:
    return surface.take(np.flatnonzero(labels == label))


def _closed_shells(mesh: TriangleMesh) -> tuple[list[Ints], list[Ints]]:
    """List the triangles of each closed shell of a mesh, and then those of each open part."""
    surface, shells, others = mesh.surface(), list[Ints](), list[Ints]()
    parts = part_labels(surface)
    for part in np.unique(parts).tolist():
        rows = np.flatnonzero(parts == part)
        outer = closed_shell(surface.take(rows))
        rows = rows if outer is None else rows[outer]
        # Where solids share only an edge or a corner, each of them is a shell.
        labels = manifold_labels(surface.take(rows))
        for each in (rows[labels == label] for label in np.unique(labels)):
            is_solid = is_closed(surface.take(each)) and has_thickness(mesh.take(each))
            (shells if is_solid else others).append(each)
    return shells, others


def _coplanar_regions(corners: Floats, faces: Ints, triangles: Ints) -> tuple[Planes, Ints]:
    """Group adjacent, nearly coplanar triangles. Returns the planes, and each triangle's plane."""
    polygons = Polygons.uniform(corners)
    own, vectors = polygons.planes(), polygons.area_vectors()
    heads = np.roll(triangles, -1, axis=1)
    twins = twin_edges(triangles.ravel(), heads.ravel()).reshape(-1, 3) // 3
    regions, found = np.full(len(faces), -1), list[Floats]()
    for seed in np.argsort(-lengths(vectors), kind="stable").tolist():
        if regions[seed] >= 0:
            continue
        members, regions[seed] = [seed], len(found)
        for member in members:
            for other in twins[member].tolist():
                gap = np.abs(corners[other] @ own.normals[seed] - own.distances[seed]).max()
                is_near = regions[other] < 0 and gap <= ON_PLANE / 2
                if is_near and vectors[other] @ vectors[seed] >= 0:
                    members.append(other)
                    regions[other] = len(found)
        normal = unit(vectors[members].sum(axis=0))
        found.append(np.append(normal, (corners[members] @ normal).mean()))
    return Planes(np.array(found)[:, :3], np.array(found)[:, 3]), regions


def _convex_rings(face: TriangleMesh) -> Iterator[tuple[TriangleMesh, Floats]]:
    """Yield (triangles, outline) for each convex part of a polygon.

    A flat, convex polygon with planar UVs is one part. Any other is split into its triangles.
    """
    triangles = Polygons.uniform(face.corners)
    normal = unit(triangles.area_vectors().sum(axis=0))
    points = np.unique(triangles.corners, axis=0)
    spokes = points - points.mean(axis=0)
    ring = points[np.argsort(np.arctan2(cross(spokes[0], spokes) @ normal, spokes @ spokes[0]))]
    edges = np.roll(ring, -1, axis=0) - ring
    bends = cross(unit(np.roll(edges, 1, axis=0)), unit(edges)) @ normal
    is_flat = np.abs(spokes @ normal).max() <= ON_PLANE / 2 and bends.min() > -_MIN_BEND
    uvs = face.uvs.reshape(-1, 2)
    if is_flat and (np.isnan(uvs).any() or fit_mapping(triangles.corners, uvs)[1]):
        rings = [(face, ring[bends > _MIN_BEND])]
    else:
        rings = [(face.take(np.array([row])), each) for row, each in enumerate(face.corners)]
    for part, ring in rings:
        outline = Polygons.uniform(ring[np.newaxis])
        if len(ring) >= 3 and outline.areas()[0] > THINNEST * lengths(np.ptp(ring, axis=0)):
            yield part, ring
