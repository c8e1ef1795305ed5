"""Converts a triangle mesh to brushes, one loose part at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, cross, dot, lengths, owners_of, unit
from ..formats.map.formatter import brush_text
from ..geometry.corners import MAX_COORDINATE
from ..geometry.decomposition import convex_parts
from ..geometry.polygons import Planes, Polygons
from ..geometry.solids import build_solids
from ..geometry.surfaces import loose_parts, signed_volume, twin_edges, weld, with_cavities
from .context import WritingContext
from .side_numbers import INEXACT_UVS, NOISE, EntitySpace, WorldSide, fit_mapping, side_numbers

# The thickness of the brush behind each face of an open mesh.
_THICKNESS = 8.0
_MAX_TRIANGLES = 20_000
# As in the compilers: the tolerance for a corner on a plane, and the thinnest brush allowed.
_ON_PLANE, _THINNEST = 0.01, 0.02
# q3map2 allows 1,024 sides per brush, including the bevel planes that it adds.
_MAX_SIDES = 1000
_SAME_VOLUME = 0.005
# An open mesh is a height field along an axis if every normal's cosine with it exceeds this.
_STEEPEST = 0.05


class TriangleMesh(NamedTuple):
    corners: Floats  # (triangles, 3, 3)
    uvs: Floats  # (triangles, 3, 2), or NaN.
    faces: Ints  # The polygon that each triangle belongs to.
    textures: Sequence[str]  # Each triangle's texture.

    def take(self, rows: Ints) -> "TriangleMesh":
        textures = [self.textures[row] for row in rows.tolist()]
        return TriangleMesh(self.corners[rows], self.uvs[rows], self.faces[rows], textures)


def mesh_brushes(
    mesh: TriangleMesh, name: str, space: EntitySpace, context: WritingContext
) -> list[str]:
    """Return the text of each brush for a mesh. `name` is the object's name, for the report."""
    if len(mesh.faces) > _MAX_TRIANGLES:
        context.note(name, f"has over {_MAX_TRIANGLES:,} triangles, and is not written")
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


class _Brushes:
    def __init__(self, name: str, context: WritingContext) -> None:
        self._note, self._context = partial(context.note, name), context

    def of_mesh(self, mesh: TriangleMesh) -> Iterator[list[WorldSide]]:
        corners = mesh.corners.reshape(-1, 3)
        corners = np.where(np.abs(corners - corners.round()) < NOISE / 4, corners.round(), corners)
        vertices, firsts = weld(corners, np.zeros(len(corners), dtype=np.int64), NOISE)
        triangles, points = vertices.reshape(-1, 3), corners[firsts]
        rows = np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))
        mesh, triangles = mesh._replace(corners=points[triangles]).take(rows), triangles[rows]
        shells = []
        for rows in loose_parts(triangles, len(points)):
            tails, heads = triangles[rows].ravel(), np.roll(triangles[rows], -1, axis=1).ravel()
            own, volume = mesh.take(rows), signed_volume(mesh.corners[rows])
            is_thick = abs(volume) > _THINNEST * Polygons.uniform(own.corners).areas().sum() / 2
            if is_thick and (twin_edges(tails, heads) >= 0).all():
                shells.append(rows)
            else:
                yield from self._behind_faces(own)
        for rows in with_cavities(mesh.corners, shells):
            own, step = mesh.take(rows), 1 if signed_volume(mesh.corners[rows]) > 0 else -1
            if step < 0:
                self._note("is inside out, and is written as a solid. A room needs Solidify")
            own = own._replace(corners=own.corners[:, ::step], uvs=own.uvs[:, ::step])
            yield from self._filling(own, points, triangles[rows, ::step])

    def _filling(
        self, mesh: TriangleMesh, points: Floats, triangles: Ints
    ) -> Iterator[list[WorldSide]]:
        """Cut a closed mesh into convex brushes that fill it."""
        planes, regions = _coplanar_regions(mesh.corners, mesh.faces, triangles)
        real = np.flatnonzero(lengths(planes.normals[regions]) > 0)
        parts = convex_parts(points, triangles[real], planes[regions[real]], _ON_PLANE, _MAX_SIDES)
        cells = list(parts)
        rows = np.vstack([np.empty((0, 4)), *cells])
        owners = owners_of(np.array(list(map(len, cells)), dtype=np.int64))
        surface = build_solids(Planes(rows[:, :3], rows[:, 3]), owners, len(cells)).surface
        polygons, brushes = surface.polygons(), owners[surface.sources]
        heights = dot(polygons.area_vectors(), polygons.centres() - mesh.corners[0, 0]) / 3
        volumes = np.bincount(brushes, heights, len(cells))
        is_kept = volumes > _THINNEST * np.bincount(brushes, polygons.areas(), len(cells)) / 2
        if abs(volumes[is_kept].sum() / signed_volume(mesh.corners) - 1) > _SAME_VOLUME:
            self._note("cuts through itself, so its brushes fill it only roughly")
        finder = _TriangleFinder(mesh, planes, regions)
        for brush in np.flatnonzero(is_kept).tolist():
            faces = np.flatnonzero(brushes == brush)
            sides = [
                self._side_on(polygons.take(faces[n : n + 1]).corners, rows[row, :3], finder)
                for n, row in enumerate(surface.sources[faces].tolist())
            ]
            usual = next((side.texture for side in sides if side.texture), mesh.textures[0])
            yield [side if side.texture else side._replace(texture=usual) for side in sides]

    def _side_on(self, corners: Floats, normal: Floats, finder: "_TriangleFinder") -> WorldSide:
        """Make a side, textured like the mesh triangles on it. An interior side gets "" for now."""
        if part := finder.under(corners, normal):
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


class _TriangleFinder:
    """Finds the triangles that lie on a side of a brush."""

    def __init__(self, mesh: TriangleMesh, planes: Planes, regions: Ints) -> None:
        self._mesh, self._planes = mesh, planes[regions]

    def under(self, corners: Floats, normal: Floats) -> TriangleMesh | None:
        planes, centre = self._planes, corners.mean(axis=0)
        is_on = np.abs(planes.normals @ centre - planes.distances) <= _ON_PLANE
        rows = np.flatnonzero(is_on & (planes.normals @ normal > 1 - 1e-6))
        is_apart = np.zeros(len(rows), dtype=np.bool_)
        # If two convex polygons do not overlap, an edge of one of them separates them.
        own = self._mesh.corners[rows]
        for first, second in ((own, corners[np.newaxis]), (corners[np.newaxis], own)):
            outward = unit(cross(np.roll(first, -1, axis=1) - first, normal))
            heights = outward @ second.transpose(0, 2, 1) - dot(outward, first)[..., np.newaxis]
            is_apart |= (heights.min(axis=2) > -_ON_PLANE).any(axis=1)
        return self._mesh.take(rows[~is_apart]) if not is_apart.all() else None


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
                is_near = regions[other] < 0 and gap <= _ON_PLANE / 2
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
    is_flat = np.abs(spokes @ normal).max() <= _ON_PLANE / 2 and bends.min() > -1e-6
    if is_flat and (
        np.isnan(face.uvs).any() or fit_mapping(triangles.corners, face.uvs.reshape(-1, 2))[1]
    ):
        rings = [(face, ring[bends > 1e-6])]
    else:
        rings = [(face.take(np.array([row])), each) for row, each in enumerate(face.corners)]
    for part, ring in rings:
        outline = Polygons.uniform(ring[np.newaxis])
        if len(ring) >= 3 and outline.areas()[0] > _THINNEST * lengths(np.ptp(ring, axis=0)):
            yield part, ring
