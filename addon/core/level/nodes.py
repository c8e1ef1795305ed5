"""Describes the Blender objects ("nodes") of a level, and their meshes, lamps and other data.

Lengths are in map units.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Colour, Floats, Ints
from ..assets import Asset
from ..formats.images.image import Image
from ..formats.map.records import Entity
from ..formats.models.interchange import SafeCopy
from ..games.contents import Content
from ..games.lights import LightKind
from ..games.movers import Travel
from ..geometry.polygons import Polygons
from ..identity import GroupId, GroupPath, Role


class FaceSources(NamedTuple):
    """Where in the map each face of a mesh comes from."""

    brushes: Ints  # The brush's index in the file, or -1 on a patch.
    lines: Ints
    # The index of the brush or patch. Patches are numbered after all the brushes.
    primitives: Ints
    # The index in `MapFile.sides`. Each patch counts as one more side, after the real ones.
    sides: Ints

    @property
    def patches(self) -> Ints:
        """Each face's patch, numbered as in `primitives`. It is -1 on a brush's face."""
        return np.where(self.brushes < 0, self.primitives, -1)


@dataclass(frozen=True, slots=True)
class Mesh:
    positions: Floats  # (vertices, 3) in the node's local space.
    box: tuple[float, ...]  # The bounding box: its low corner, and then its high corner.
    corner_vertices: Ints  # (corners,)
    face_starts: Ints  # (faces + 1,)
    uvs: Floats  # (corners, 2)
    normals: Floats | None  # (corners, 3), or None where every face is flat.
    smooth: Bools  # (faces,)
    surface_types: tuple[int, ...]  # The material slots, as indices into `Level.surface_types`.
    face_slots: Ints  # (faces,)
    sources: FaceSources | None = None  # None for a model's mesh.
    alphas: Floats | None = None  # (corners,) vertex alpha for shaders, or None if it is all 1.
    light_map_uvs: Floats | None = None  # (corners, 2) in the level's baked light map.


class LampFalloff(NamedTuple):
    """Replaces the inverse square law by `min(max(slope * d + intercept, 0) ** power, peak)`."""

    slope: float
    intercept: float
    power: float
    peak: float
    distance: float  # At this distance the falloff is 1, and matches the inverse square law.


@dataclass(frozen=True, slots=True)
class Lamp:
    """A light as Blender draws it. It shines along its node's +X, and its colour is linear."""

    kind: LightKind
    colour: Colour
    # The brightness of a white wall that faces the lamp, 1 map unit away (any distance for a sun).
    intensity: float
    range: float = 0.0  # The distance beyond which the lamp's light is too dim to draw.
    size: tuple[float, float] = (0.0, 0.0)  # A point's or spot's radius, or an area's two sides.
    angle: float = 0.0  # A spot's whole cone, or a sun's apparent width, in degrees.
    softness: float = 0.0  # The fraction of a spot's cone over which it fades out.
    shadows: bool = True
    bounces: bool = True  # Whether the lamp's light bounces in Cycles.
    falloff: LampFalloff | None = None
    # The light style: a cycle of factors for `intensity`, played at ten per second.
    flicker: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Camera:
    """A camera that looks along its node's +X, with +Z up."""

    field_of_view: float = 90.0  # Horizontal, in degrees.
    near: float = 2.0
    far: float = 262144.0  # Enough to see across the largest world that any of the games allows.


@dataclass(frozen=True, slots=True)
class Spline:
    points: Floats  # (n, 3) in the node's local space.
    closed: bool = False
    handles: Floats | None = None  # (n, 2, 3) Bezier handles, or None for straight lines.


@dataclass(frozen=True, slots=True)
class Curve:
    splines: tuple[Spline, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """Meshes that many nodes can show. Each such node becomes an empty that instances them."""

    name: str
    meshes: tuple[Mesh, ...]
    clip_meshes: tuple[Mesh, ...] = ()  # Surfaces that are not drawn, but stop the player.
    # The rotation of every copy, if the model has autosprites. Cycles turns them to the camera once
    # for each mesh, so copies with another rotation need a mesh of their own.
    rotation: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class InterchangeModel:
    """A model that Blender imports by itself: an OBJ, a glTF or an FBX."""

    name: str
    label: str  # The file's name, for messages.
    # A hash of the file, the files that it names, and `matrix`. Stored in .blend files.
    digest: str
    copy: SafeCopy = field(repr=False)
    images: tuple[Image | None, ...]  # The image found for each image path in `copy`, or None.
    # The colour images that have transparency, which an OBJ file has no way to declare.
    see_through: frozenset[Image]
    # (3, 3) Converts the model from the axes of Blender's importer to the game's axes.
    matrix: Floats
    # The game's shaders that replace the model's materials, keyed by material name.
    surface_types: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class ClassBox:
    """The bounding box that a level editor draws for an entity that has no model."""

    corners: tuple[float, ...]  # The low corner, and then the high corner.


# What an entity's empty can show.
Prop = Model | InterchangeModel | Asset | ClassBox


class Collision(NamedTuple):
    """Describes a collision shape: whether it is solid, clip, water and so on, and its texture."""

    content: Content
    texture: str = ""  # Set only for a convex hull. In other shapes, each face has its own texture.


@dataclass(frozen=True, slots=True)
class Group:
    """A collection inside the map's collection. Two groups with equal fields are the same group."""

    id: GroupId
    name: str
    parent: "Group | None" = None
    hidden: bool = False  # Not shown in the viewport.
    omitted: bool = False  # Neither rendered nor exported.
    locked: bool = False

    @property
    def path(self) -> GroupPath:
        return (*self.parent.path, self.id) if self.parent else (self.id,)


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One Blender object."""

    name: str
    entity: Entity | None  # The entity whose keys become the object's custom properties.
    role: Role
    matrix: Floats  # (4, 4) the rotation and translation into the map's space.
    content: Mesh | Lamp | Camera | Curve | Prop | None = None  # None makes an empty.
    group: Group | None = None  # None puts the object directly in the map's collection.
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)  # In local axes, applied before `matrix`.
    # False if the map gives no origin, and the object's centre is used instead.
    has_origin: bool = True
    casts_shadows: bool = True
    # How far a door, lift or other mover is displaced when the level starts.
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    # The baked light on the node's model, as light map values divided by 255.
    tint: Colour | None = None
    travel: Travel | None = None  # A mover's animation, which replaces `offset`.
    collision: Collision | None = None
    data_id: int = 0  # Nodes with the same non-zero id share one mesh or light.
    primitive: int = -1  # For a single brush or patch: its index, with patches after all brushes.

    @property
    def is_omitted(self) -> bool:
        group = self.group
        while group and not group.omitted:
            group = group.parent
        return group is not None


class PlacedFaces(NamedTuple):
    """Faces of objects or models, as polygons in the map's space."""

    polygons: Polygons
    surface_types: Ints
    uvs: Floats | None = None  # For each corner. Faces that only cast shadows need none.

    @staticmethod
    def join(parts: Iterable["PlacedFaces"]) -> "PlacedFaces":
        polygons, types, uvs = [], [np.empty(0, np.int64)], [np.empty((0, 2))]
        for part in parts:
            polygons.append(part.polygons)
            types.append(part.surface_types)
            uvs += [] if part.uvs is None else [part.uvs]
        joined = np.concatenate(uvs) if len(uvs) == len(types) else None
        return PlacedFaces(Polygons.join(polygons), np.concatenate(types), joined)

    def take(self, faces: Ints) -> "PlacedFaces":
        starts = self.polygons.starts
        uvs = None if self.uvs is None else Polygons(self.uvs, starts).take(faces).corners
        return PlacedFaces(self.polygons.take(faces), self.surface_types[faces], uvs)


def placed_faces(mesh: Mesh, node: Node) -> PlacedFaces:
    """Transform a mesh's faces into the map's space. A mover's offset is not applied."""
    points: Floats = (mesh.positions * node.scale) @ node.matrix[:3, :3].T + node.matrix[:3, 3]
    polygons = Polygons(points[mesh.corner_vertices], mesh.face_starts)
    types = np.array(mesh.surface_types, dtype=np.int64)[mesh.face_slots]
    if np.prod(node.scale) < 0:
        ends = mesh.face_starts[-1] - mesh.face_starts[::-1]
        return PlacedFaces(Polygons(polygons.corners[::-1], ends), types[::-1], mesh.uvs[::-1])
    return PlacedFaces(polygons, types, mesh.uvs)
