"""Lets the copies of a TrenchBroom linked group share their meshes.

Copies share a mesh only if their geometry and UVs match. They can differ because the CSG union
clips each copy against its surroundings, and because texture lock cannot always follow a rotated
brush.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, dot, group_sums, owners_of, successors
from ...editors import trenchbroom
from ...formats.map.records import Entity
from ...geometry.polygons import Polygons
from ...geometry.rotations import transform, transformed
from ...geometry.surfaces import twin_edges
from ...identity import GroupId, GroupKind
from ..nodes import Mesh, Node
from .game_map import EntityTable

# Tolerances for comparing copies, in map units and in texture tiles. They are needed because the
# editor rounds each copy's numbers separately.
_SAME_PLACE, _SAME_UV = 0.01, 2e-3
# Brush sides and vertices are sorted by their dot product with this vector. Its irrational ratios
# make ties unlikely.
_SORTING = np.array([1.0, 2.0**0.5, np.pi, 0.3, 0.3 * 3.0**0.5, 0.3 * np.e])


class _Link(NamedTuple):
    identity: str
    matrix: Floats  # (4, 4) from the linked group's local space to world space.


class _Copy(NamedTuple):
    """One copy's mesh, described in the linked group's local space for comparison.

    Values are divided by their tolerances, so two values match if they differ by less than 1.
    """

    node: int
    link: _Link
    face_sides: Ints  # For each face, the index in `sides` of its brush side.
    sides: Floats
    boundary: Floats  # The vertices on the mesh's open boundary, where it meets other meshes.

    def is_like(self, other: "_Copy") -> bool:
        pairs = (self.sides, other.sides), (self.boundary, other.boundary)
        return all(a.shape == b.shape and (np.abs(a - b) < 1).all() for a, b in pairs)


def with_shared_meshes(nodes: Sequence[Node], table: EntityTable) -> list[Node]:
    links, shared = linked_entities(table), list(nodes)
    sets: dict[object, list[list[_Copy]]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if node.entity in links and isinstance(mesh := node.content, Mesh) and mesh.alphas is None:
            link = links[node.entity]
            points = transformed(np.linalg.solve(link.matrix, node.matrix), mesh.positions)
            copy = _Copy(index, link, *_side_moments(mesh, points), _boundary(mesh, points))
            is_mirrored = np.linalg.det(link.matrix) < 0
            key = link.identity, node.entity.classname, node.role, node.primitive, is_mirrored
            known = sets[key]
            if like := next((copies for copies in known if copies[0].is_like(copy)), None):
                like.append(copy)
            else:
                known.append([copy])
    for copies in (each for known in sets.values() for each in known if each[1:]):
        for copy, node in zip(copies, _share_first_mesh(nodes, copies), strict=True):
            shared[copy.node] = node
    return shared


def linked_entities(table: EntityTable) -> dict[Entity, _Link]:
    """Find, for each entity, the innermost enclosing linked group that has several copies."""
    groups = [each for each in table.entities if each.get(trenchbroom.LINK_KEY)]
    counts = Counter(each.get(trenchbroom.LINK_KEY) for each in groups)
    by_key, links = {}, {}
    for each in groups:
        identity = each.get(trenchbroom.LINK_KEY)
        numbers = each.numbers(trenchbroom.LINK_MATRIX_KEY)
        matrix = np.reshape(numbers, (4, 4)) if len(numbers) == 16 else np.eye(4)
        is_rigid = np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-6)
        if counts[identity] > 1 and is_rigid:
            link = _Link(identity, transform(matrix[:3, :3], matrix[:3, 3]))
            by_key[GroupId(GroupKind.GROUP, each.get(trenchbroom.ID_KEY))] = link
    for entity, group in zip(table.entities, table.layers.groups, strict=True):
        while group and group.id not in by_key:
            group = group.parent
        if group:
            links[entity.record] = by_key[group.id]
    return links


def _side_moments(mesh: Mesh, points: Floats) -> tuple[Ints, Floats]:
    """Describe each brush side by the means and covariances of position and UV over its area.

    These do not depend on how CSG has split the side into faces, so copies can be compared by them.
    Returns the values for `_Copy.face_sides` and `_Copy.sides`.
    """
    assert mesh.sources
    faces = Polygons(points[mesh.corner_vertices], mesh.face_starts)
    owners, normals = owners_of(faces.sizes), faces.planes().normals
    _, firsts, sides = np.unique(mesh.sources.sides, return_index=True, return_inverse=True)
    fans = np.column_stack([faces.starts[owners], np.arange(len(owners)), successors(faces.starts)])
    values = np.hstack([faces.corners, mesh.uvs, normals[owners]])[fans]
    areas = dot(Polygons.uniform(values[..., :3]).area_vectors(), normals[owners])
    weights = (areas / np.bincount(sides[owners], areas).clip(min=1e-9)[sides[owners]])[:, None]
    means = group_sums(sides[owners], weights * values.mean(axis=1))
    spokes = (values - means[sides[owners], np.newaxis])[..., :5]
    spokes = np.hstack([spokes, spokes.sum(axis=1, keepdims=True)])
    products = np.einsum("nci,ncj->nij", spokes, spokes[..., :3]).reshape(-1, 15) / 12
    covariances = group_sums(sides[owners], weights * products)
    covariances /= np.sqrt(covariances[:, [0, 4, 8]].sum(axis=1, keepdims=True).clip(min=1e-9))
    places, angles = np.delete(means, [3, 4], axis=1), 2 * np.pi * means[:, 3:5]
    # Compare UVs as angles, since a shift by whole tiles does not change the picture.
    phases = np.hstack([np.cos(angles), np.sin(angles)]) / (2 * np.pi)
    columns = [
        np.hstack([places, covariances[:, :9]]) / _SAME_PLACE,
        np.hstack([phases, covariances[:, 9:]]) / _SAME_UV,
        np.take(mesh.surface_types, mesh.face_slots[firsts, np.newaxis]),
    ]
    order = np.argsort(places @ _SORTING)
    return np.argsort(order)[sides], np.hstack(columns)[order]


def _boundary(mesh: Mesh, points: Floats) -> Floats:
    tails = mesh.corner_vertices
    boundary = points[np.unique(tails[twin_edges(tails, tails[successors(mesh.face_starts)]) < 0])]
    return np.asarray(boundary[np.argsort(boundary @ _SORTING[:3])] / _SAME_PLACE)


def _share_first_mesh(nodes: Sequence[Node], copies: list[_Copy]) -> Iterator[Node]:
    """Give every copy the first copy's mesh, but keep each face's own brush and side numbers."""
    first = nodes[copies[0].node]
    mesh, back = first.content, np.linalg.solve(copies[0].link.matrix, first.matrix)
    assert isinstance(mesh, Mesh)
    assert mesh.sources
    for copy in copies:
        node = nodes[copy.node]
        assert isinstance(node.content, Mesh)
        assert node.content.sources
        own = node.content.sources
        faces = np.unique(copy.face_sides, return_index=True)[1][copies[0].face_sides]
        sources = mesh.sources._replace(primitives=own.primitives[faces], sides=own.sides[faces])
        yield replace(
            node,
            matrix=(copy.link.matrix @ back).round(9),
            content=replace(mesh, sources=sources),
            has_origin=True,
            data_id=copies[0].node + 1,
        )
