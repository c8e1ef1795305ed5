"""The objects of a level and what they hold, in map units."""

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
    primitives: Ints  # Its brush; patches are numbered after all the brushes.
    sides: Ints  # Its row of the map's sides; patches are numbered after all the sides.

    @property
    def patches(self) -> Ints:
        """As in `primitives`, but -1 on a brush."""
        return np.where(self.brushes < 0, self.primitives, -1)


@dataclass(frozen=True, slots=True)
class Mesh:
    positions: Floats  # (vertices, 3), in its node's space.
    box: tuple[float, ...]  # Round them: its low corner, and then its high one.
    corner_vertices: Ints  # (corners,)
    face_starts: Ints  # (faces + 1,)
    uvs: Floats  # (corners, 2)
    normals: Floats | None  # (corners, 3), or None where every face is flat.
    smooth: Bools  # (faces,)
    surface_types: tuple[int, ...]  # The material slots, as indices into `Level.surface_types`.
    face_slots: Ints  # (faces,)
    sources: FaceSources | None = None  # A model's mesh has none.
    alphas: Floats | None = None  # (corners,) for shaders to blend by, or None where all are 1.
    light_map_uvs: Floats | None = None  # (corners, 2) in the level's baked light map.


class LampFalloff(NamedTuple):
    """In place of the inverse square: `min(max(slope * d + intercept, 0) ** power, peak)`."""

    slope: float
    intercept: float
    power: float
    peak: float
    distance: float  # Here it is 1, and the lamp is as bright as without it.


@dataclass(frozen=True, slots=True)
class Lamp:
    """A light as Blender draws it. It shines along its node's +X, and its colour is linear."""

    kind: LightKind
    colour: Colour
    # How bright it makes a white wall that faces it one map unit away; a sun, at any distance.
    intensity: float
    reach: float = 0.0  # The distance beyond which it adds nothing worth drawing.
    size: tuple[float, float] = (0.0, 0.0)  # A source's radius, or the sides of an area.
    angle: float = 0.0  # A spot's whole cone, or a sun's apparent width, in degrees.
    softness: float = 0.0  # The share of a spot's cone over which it fades.
    shadows: bool = True
    bounces: bool = True  # Walls pass its light on, in Cycles.
    falloff: LampFalloff | None = None
    flicker: tuple[float, ...] = ()  # Factors of its intensity, ten a second.


@dataclass(frozen=True, slots=True)
class Camera:
    """Looks along its node's +X, with +Z up."""

    field_of_view: float = 90.0  # From side to side, in degrees.
    near: float = 2.0
    far: float = 262144.0  # Across the largest world that any of the games allows.


@dataclass(frozen=True, slots=True)
class Spline:
    points: Floats  # (n, 3), in its node's space.
    closed: bool = False
    handles: Floats | None = None  # (n, 2, 3) Bezier handles, or None for straight lines.


@dataclass(frozen=True, slots=True)
class Curve:
    splines: tuple[Spline, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """Meshes that any number of nodes show. Each such node is an empty that instances them."""

    name: str
    meshes: tuple[Mesh, ...]
    clip_meshes: tuple[Mesh, ...] = ()  # Surfaces that are not drawn, but stop the player.


@dataclass(frozen=True, slots=True, eq=False)
class InterchangeModel:
    """A model that Blender imports by itself: an OBJ, a glTF or an FBX."""

    name: str
    label: str  # Its file, for messages.
    digest: str  # Of its file, those that it names, and `matrix`. .blend files store it.
    copy: SafeCopy = field(repr=False)
    images: tuple[Image | None, ...]  # What was found for each of the copy's.
    see_through: frozenset[Image]  # Colour images whose alpha counts, which an OBJ cannot say.
    matrix: Floats  # (3, 3), from how Blender imports it to how the game has it.
    # The game's shaders that take the place of its materials, by those materials' names.
    surface_types: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class ClassBox:
    """What an editor draws for an entity that has no model."""

    corners: tuple[float, ...]  # The low one, and then the high one.


# What an entity's empty can show.
Prop = Model | InterchangeModel | Asset | ClassBox


class Collision(NamedTuple):
    """What a mesh that is not drawn is to the player."""

    content: Content
    texture: str = ""  # A convex hull has one. The faces of any other mesh have their own.


@dataclass(frozen=True, slots=True)
class Group:
    """A collection inside the map's own. Two groups with equal fields are the same group."""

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
    entity: Entity | None  # Whose keys it carries.
    role: Role
    matrix: Floats  # (4, 4), a rotation and a move into the map's space.
    content: Mesh | Lamp | Camera | Curve | Prop | None = None  # None makes an empty.
    group: Group | None = None  # None is the map's own collection.
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)  # Along its own axes, before `matrix`.
    has_origin: bool = True  # The map says where its origin is. Else that is only its centre.
    casts_shadows: bool = True
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # To where it is as the level starts.
    tint: Colour | None = None  # The baked light on its model: a light map's values over 255.
    travel: Travel | None = None  # It plays in place of `offset`.
    collision: Collision | None = None
    shares: int = 0  # Nodes with the same number, if it is not 0, share one mesh or light.
    primitive: int = -1  # For a single brush or patch: its index, with patches after all brushes.

    @property
    def is_omitted(self) -> bool:
        group = self.group
        while group and not group.omitted:
            group = group.parent
        return group is not None


# The faces of a level's objects and of its compiled models, in the map's space.


class PlacedFaces(NamedTuple):
    polygons: Polygons
    surface_types: Ints

    @staticmethod
    def join(parts: Iterable["PlacedFaces"]) -> "PlacedFaces":
        polygons, types = [], [np.empty(0, np.int64)]
        for part in parts:
            polygons.append(part.polygons)
            types.append(part.surface_types)
        return PlacedFaces(Polygons.join(polygons), np.concatenate(types))

    def take(self, faces: Ints) -> "PlacedFaces":
        return PlacedFaces(self.polygons.take(faces), self.surface_types[faces])


def placed_faces(mesh: Mesh, node: Node) -> PlacedFaces:
    """As the editor has them."""
    points: Floats = (mesh.positions * node.scale) @ node.matrix[:3, :3].T + node.matrix[:3, 3]
    polygons = Polygons(points[mesh.corner_vertices], mesh.face_starts)
    types = np.array(mesh.surface_types, dtype=np.int64)[mesh.face_slots]
    if np.prod(node.scale) < 0:
        ends = mesh.face_starts[-1] - mesh.face_starts[::-1]
        return PlacedFaces(Polygons(polygons.corners[::-1], ends), types[::-1])
    return PlacedFaces(polygons, types)
