"""Shares the level's faces out among meshes, for all the meshes at once."""

from itertools import pairwise

import numpy as np

from ...arrays import Floats, Ints, dot, owners_of, pack_pairs, starts_of
from ...formats.map.records import MapFile
from ..nodes import FaceSources, Mesh
from .faces import FaceTable


def cut_meshes(faces: FaceTable, counts: Ints, matrices: Floats, source: MapFile) -> list[Mesh]:
    """A mesh for each run of `counts` faces, in the space of its (4, 4) matrix."""
    if not len(counts):
        return []
    surface = faces.surface
    face_meshes = owners_of(counts)
    corner_meshes = np.repeat(face_meshes, surface.sizes)
    corner_vertices, vertex_corners, vertex_starts = _renumber(
        surface.corners, corner_meshes, counts
    )
    face_slots, slot_faces, slot_starts = _renumber(faces.surface_types, face_meshes, counts)

    vertex_meshes = corner_meshes[vertex_corners]
    positions = surface.vertices[surface.corners[vertex_corners]] - matrices[vertex_meshes, :3, 3]
    positions = _turn_back(positions, vertex_meshes, matrices)
    ends = [each.reduceat(positions, vertex_starts[:-1]) for each in (np.minimum, np.maximum)]
    boxes = np.hstack(ends).tolist()
    normals = _turn_back(faces.normals, corner_meshes, matrices)
    is_patch = faces.primitives >= len(source.brushes.lines)
    brushes, sides = np.where(is_patch, -1, faces.primitives), surface.sources
    sides = sides + is_patch * len(source.sides.lines)
    sources = np.stack([brushes, faces.lines, faces.primitives, sides])
    slot_types = faces.surface_types[slot_faces].tolist()
    is_smooth = np.bincount(face_meshes, faces.smooth, len(counts)) > 0
    has_alphas = np.bincount(corner_meshes, faces.alphas < 1, len(counts)) > 0

    meshes = []
    for index, (first, last) in enumerate(pairwise(starts_of(counts).tolist())):
        starts = surface.starts[first : last + 1]
        corners = slice(starts[0], starts[-1])
        meshes.append(
            Mesh(
                positions=positions[vertex_starts[index] : vertex_starts[index + 1]],
                box=tuple(boxes[index]),
                corner_vertices=corner_vertices[corners],
                face_starts=starts - starts[0],
                uvs=faces.uvs[corners],
                normals=normals[corners] if is_smooth[index] else None,
                smooth=faces.smooth[first:last],
                surface_types=tuple(slot_types[slot_starts[index] : slot_starts[index + 1]]),
                face_slots=face_slots[first:last],
                sources=FaceSources(*sources[:, first:last]),
                alphas=faces.alphas[corners] if has_alphas[index] else None,
            )
        )
    return meshes


def _renumber(values: Ints, meshes: Ints, counts: Ints) -> tuple[Ints, Ints, list[int]]:
    """Number each mesh's distinct values from 0, in order of first use.

    That order makes a mesh the same whatever the rest of the map holds. Returns the new numbers,
    the row of each first use, and where each mesh's first uses start.
    """
    keys = pack_pairs(meshes, values, int(values.max(initial=0)) + 1)
    _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    starts = starts_of(np.bincount(meshes[firsts], minlength=len(counts)))
    return ranks[labels] - starts[meshes], firsts[order], starts.tolist()


def _turn_back(vectors: Floats, meshes: Ints, matrices: Floats) -> Floats:
    rotations = matrices[:, :3, :3]
    rows = np.flatnonzero((rotations != np.eye(3)).any(axis=(1, 2))[meshes])
    if not len(rows):
        return vectors
    turned = vectors.copy()
    turned[rows] = dot(rotations[meshes[rows]].transpose(0, 2, 1), vectors[rows, np.newaxis])
    return turned
