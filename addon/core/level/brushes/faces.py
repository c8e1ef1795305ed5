"""A table of all the faces of a level, and the code that splits it into meshes."""

from dataclasses import dataclass, fields, replace
from itertools import pairwise

import numpy as np

from ...arrays import Bools, Floats, Ints, dot, owners_of, pack_pairs, starts_of
from ...formats.map.records import MapFile
from ...games.entities import KeyValues
from ...geometry.normals import smooth_normals
from ...geometry.polygons import Planes
from ...geometry.surfaces import Surface
from ..entities.game_map import GameMap
from ..nodes import FaceSources, Mesh, PlacedFaces
from .contents import Contents
from .uvs import project

# ericw-tools' smoothing angle, in degrees, if `_phong` is set without `_phong_angle`.
_DEFAULT_PHONG_ANGLE = 89.0


@dataclass(frozen=True, slots=True)
class FaceTable:
    surface: Surface
    # For each corner:
    uvs: Floats
    normals: Floats
    alphas: Floats
    # For each face:
    smooth: Bools
    surface_types: Ints
    entities: Ints
    # The index of the face's brush or patch. Patches are numbered after all the brushes.
    primitives: Ints
    brushes: Ints  # Equal to `primitives` for a brush's face, and -1 for any other face.
    # The index of the face's brush side. Each patch counts as one more side, after the real ones.
    sides: Ints
    lines: Ints
    light_map_uvs: Floats | None = None  # For each corner, if the faces come with their light.

    @staticmethod
    def plain(
        surface: Surface, types: Ints, entities: Ints, brushes: Ints, lines: Ints
    ) -> "FaceTable":
        """Build a table of brush faces whose UVs and normals are left at 0.

        `surface.sources` has each face's side, and the other arrays have a value for each face.
        """
        corners = len(surface.corners)
        return FaceTable(
            surface,
            uvs=np.zeros((corners, 2)),
            normals=np.zeros((corners, 3)),
            alphas=np.ones(corners),
            smooth=np.zeros(len(surface), dtype=np.bool_),
            surface_types=types,
            entities=entities,
            primitives=brushes,
            brushes=brushes,
            sides=surface.sources,
            lines=lines,
        )

    @staticmethod
    def of_sides(surface: Surface, file: MapFile, side_types: Ints) -> "FaceTable":
        """Build a plain table. `surface.sources` must be indices into `file.sides`."""
        sides = surface.sources
        brushes = file.sides.brushes[sides]
        entities, lines = file.brushes.entities[brushes], file.sides.lines[sides]
        return FaceTable.plain(surface, side_types[sides], entities, brushes, lines)

    def placed(self, is_wanted: Bools) -> PlacedFaces:
        """Return the faces that a mask selects."""
        rows = np.flatnonzero(is_wanted)
        uvs = self.uvs.take(self.surface.corners_of(rows), axis=0)
        return PlacedFaces(self.surface.take(rows).polygons(), self.surface_types[rows], uvs)

    def join(self, other: "FaceTable") -> "FaceTable":
        """Append another table's faces. Neither table may have light map UVs yet."""
        columns = (
            np.concatenate([getattr(self, column.name), getattr(other, column.name)])
            for column in fields(self)[1:-1]
        )
        return FaceTable(Surface.join([self.surface, other.surface]), *columns)

    def take(self, faces: Ints) -> "FaceTable":
        corners = self.surface.corners_of(faces)
        taken = FaceTable(
            self.surface.take(faces),
            self.uvs.take(corners, axis=0),
            self.normals.take(corners, axis=0),
            self.alphas[corners],
            *(getattr(self, column.name)[faces] for column in fields(self)[4:-1]),
        )
        uvs = self.light_map_uvs
        return taken if uvs is None else replace(taken, light_map_uvs=uvs[corners])


def brush_faces(
    surface: Surface, game_map: GameMap, planes: Planes, projections: Floats, contents: Contents
) -> FaceTable:
    """Build the table of brush faces, with their UVs and normals.

    `surface.sources` must be indices into the map's brush sides. `planes` and `projections` have
    one entry per side.
    """
    faces = FaceTable.of_sides(surface, game_map.source, contents.side_types)
    entities, corner_sides = faces.entities, np.repeat(faces.sides, surface.sizes)
    polygons = surface.polygons()
    points = game_map.transforms.rotate_back(polygons.corners, np.repeat(entities, surface.sizes))
    uvs = project(projections.take(corner_sides, axis=0), points)

    normals = planes.normals.take(corner_sides, axis=0)
    by_shader = np.array([each.texture.shader.shade_angle for each in contents.surface_types])
    angles = _smoothing_angles(game_map)[entities]
    angles = np.where(angles[:, :1] > 0, angles, by_shader[faces.surface_types, np.newaxis])
    is_smooth = angles[:, 0] > 0
    smooth = np.flatnonzero(is_smooth)
    corners = surface.corners_of(smooth)
    csg_groups = game_map.layers.bodies[entities[smooth]]
    normals[corners] = smooth_normals(
        polygons.take(smooth), normals[corners], csg_groups, *angles[smooth].T
    )
    return replace(faces, uvs=uvs, normals=normals, smooth=is_smooth)


def _smoothing_angles(game_map: GameMap) -> Floats:
    """Return each entity's smoothing angles for convex and concave edges, in degrees. 0 is flat."""
    entities, keys = game_map.entities, game_map.game.entities.shade_angle_keys
    world = next((entity for entity in entities if entity.classname == "worldspawn"), None)
    angles = np.zeros((len(entities), 2))
    for index in game_map.source.entities_with_geometry():
        entity = entities[index]
        outer = next(filter(None, map(entity.number, keys)), _phong_angle(entity, world or entity))
        angles[index] = outer, entity.number("_phong_angle_concave") or outer
    return angles.clip(0, 180)


def _phong_angle(entity: KeyValues, world: KeyValues) -> float:
    """Read an entity's `_phong` keys, falling back on worldspawn's for each key that it lacks."""
    angle = entity.number("_phong_angle", world.number("_phong_angle"))
    is_on = entity.number("_phong", entity.number("_phong_angle") or world.number("_phong", angle))
    return (angle if angle > 0 else _DEFAULT_PHONG_ANGLE) if is_on else 0.0


def cut_meshes(faces: FaceTable, counts: Ints, matrices: Floats) -> list[Mesh]:
    """Split the faces, in order, into meshes. Mesh `i` gets `counts[i]` faces.

    Each mesh is in the local space of its (4, 4) matrix in `matrices`.
    """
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
    positions = _rotate_back(positions, vertex_meshes, matrices)
    ends = [each.reduceat(positions, vertex_starts[:-1]) for each in (np.minimum, np.maximum)]
    boxes = np.hstack(ends).tolist()
    normals = _rotate_back(faces.normals, corner_meshes, matrices)
    sources = np.stack([faces.brushes, faces.lines, faces.primitives, faces.sides])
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
                light_map_uvs=None if faces.light_map_uvs is None else faces.light_map_uvs[corners],
            )
        )
    return meshes


def _renumber(values: Ints, meshes: Ints, counts: Ints) -> tuple[Ints, Ints, list[int]]:
    """Renumber values, such as vertex indices, so that each mesh counts from 0.

    For example, a mesh's 7, 3, 7, 9 become 0, 1, 0, 2. Numbering in order of first use keeps a mesh
    independent of the rest of the map. Returns the new numbers, the index in `values` of each first
    use, and where each mesh starts in that list of indices.
    """
    keys = pack_pairs(meshes, values, int(values.max(initial=0)) + 1)
    _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    starts = starts_of(np.bincount(meshes[firsts], minlength=len(counts)))
    return ranks[labels] - starts[meshes], firsts[order], starts.tolist()


def _rotate_back(vectors: Floats, meshes: Ints, matrices: Floats) -> Floats:
    rotations = matrices[:, :3, :3]
    rows = np.flatnonzero((rotations != np.eye(3)).any(axis=(1, 2))[meshes])
    if not len(rows):
        return vectors
    rotated = vectors.copy()
    rotated[rows] = dot(rotations[meshes[rows]].transpose(0, 2, 1), vectors[rows, np.newaxis])
    return rotated
