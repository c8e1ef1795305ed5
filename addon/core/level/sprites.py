"""Finds the quads of a mesh that `autosprite` turns to the viewer, and what they turn about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, dot, lengths, unit
from ..formats.shaders.records import DeformKind
from ..geometry.surfaces import Surface, part_labels
from .nodes import Mesh

# A quad's corners on the screen, anticlockwise from the bottom left. The 1 marks a sprite's vertex.
_CORNERS = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)])


class SpriteVertices(NamedTuple):
    """Two (vertices, 3) arrays, which are 0 at any vertex that is not part of a sprite."""

    # From the vertex to the point that it turns about: the quad's centre, or for `autosprite2`, the
    # middle of the vertex's short edge.
    pivots: Floats
    # For `autosprite`, the vertex's row of `_CORNERS`. For `autosprite2`, the direction of the long
    # axis, signed so that the vertex lies from its pivot towards `axis x view direction`.
    layouts: Floats


def sprite_vertices(mesh: Mesh, kinds: Sequence[DeformKind | None]) -> SpriteVertices | None:
    """`kinds` has each material slot's kind of sprite. As in the game, only a quad can be one."""
    if not any(kinds):
        return None
    whole = Surface(mesh.positions, mesh.corner_vertices, mesh.face_starts, mesh.face_slots)
    faces = whole.take(np.flatnonzero(np.array([bool(each) for each in kinds])[mesh.face_slots]))
    # A quad is a loose part with four vertices, as one face or as two triangles.
    corner_faces = np.arange(len(faces)).repeat(faces.sizes)
    vertices, firsts = np.unique(faces.corners, return_index=True)
    parts = part_labels(faces)[corner_faces[firsts]]
    in_quads = np.flatnonzero(np.bincount(parts)[parts] == 4)
    rows = in_quads[np.argsort(parts[in_quads], kind="stable")].reshape(-1, 4)
    if not len(rows):
        return None
    quads, quad_faces = vertices[rows], faces.take(corner_faces[firsts[rows[:, 0]]])
    normals = quad_faces.polygons().planes().normals[:, np.newaxis]

    # Put each quad's vertices in anticlockwise order.
    centres = mesh.positions[quads].mean(axis=1, keepdims=True)
    spokes = mesh.positions[quads] - centres
    angles = np.arctan2(dot(spokes, cross(normals, spokes[:, :1])), dot(spokes, spokes[:, :1]))
    quads = np.take_along_axis(quads, np.argsort(angles, axis=1), axis=1)
    points = mesh.positions[quads]

    edges = lengths(np.roll(points, -1, axis=1) - points)
    starts_short = (edges[:, ::2].sum(axis=1) <= edges[:, 1::2].sum(axis=1))[:, None, None]
    middles = (points + np.where(starts_short, points[:, [1, 0, 3, 2]], points[:, ::-1])) / 2
    axes = unit(middles - centres)
    axes *= np.sign(dot(cross(axes, -normals), points - middles))[..., np.newaxis]

    is_beam = np.array([each is DeformKind.AUTOSPRITE2 for each in kinds])[quad_faces.sources]
    is_beam = is_beam[:, np.newaxis, np.newaxis]
    pivots, layouts = np.zeros((2, len(mesh.positions), 3))
    pivots[quads] = np.where(is_beam, middles, centres) - points
    layouts[quads] = np.where(is_beam, axes, _CORNERS)
    return SpriteVertices(pivots, layouts)
