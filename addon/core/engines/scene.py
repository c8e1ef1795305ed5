"""Scene data that a level needs but Blender's glTF export lacks, in Blender's axes and units."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..arrays import Colour, Floats, Ints
from ..curves.network import TrackJunction
from ..curves.tracks import Track
from ..formats.definitions.records import EntityClass
from ..formats.map.records import Entity
from ..games.movers import Travel
from ..games.profile import GameProfile
from ..identity import GroupId
from ..level.nodes import LampFalloff
from ..materials.specs import BakedLight
from ..materials.surface_types import SurfaceType
from ..reload.manifest import ObjectRecord

# An object's place in the exported hierarchy: the id and name of each enclosing collection,
# outermost first. Each becomes an empty glTF node.
Folder = tuple[tuple[GroupId, str], ...]

# The values of `map_collision`.
SOLID, CLIP, SKY, NO_COLLISION = "solid", "clip", "sky", "none"
TRIGGER, LIQUID_KINDS = "trigger", ("water", "slime", "lava")
VOLUME_KINDS = (TRIGGER, *LIQUID_KINDS)
# The surface flags that a texture can have, besides `SKY`. These strings are saved in .blend files.
LIQUID, PASSABLE, TWO_SIDED = "liquid", "passable", "two_sided"


class Shape(NamedTuple):
    """A collision shape: a convex hull or a triangle mesh."""

    name: str
    kind: str  # A value of `map_collision`.
    texture: str
    points: Floats  # In the local space of the physics body.
    triangles: Ints
    is_convex: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Body:
    """A physics body: a brush entity, a solid model, or an object that the user added."""

    name: str
    folder: Folder
    keys: Mapping[str, Any]
    matrix: Floats  # The world transform, ignoring mover animation. It may include scale.
    # The names of the body's visible objects. `matrix` is the first one's transform.
    drawn: Sequence[str]
    shapes: Sequence[Shape]
    collides_as_drawn: bool = False  # True if the visible meshes also serve as collision shapes.
    is_hidden: bool = False  # True if the meshes are left out of the export, as for a trigger.
    is_world: bool = False
    moves: bool = False
    travel: Travel | None = None
    source: str = ""  # The name of the object whose `ObjectSource` is the body's too.


class ObjectSource(NamedTuple):
    """Where an object came from: an entity of a map, or the user."""

    record: ObjectRecord  # What the object is recognised by in the next export.
    entity: Entity | None  # Its keys as they are now. None if the object is not an entity.
    definition: EntityClass
    game: GameProfile
    is_point: bool  # False for an entity that has brushes.


class SceneObject(NamedTuple):
    folder: Folder
    parent: str | None
    is_point_entity: bool
    tint: Colour | None = None


class SceneCurve(NamedTuple):
    """One spline of a curve."""

    track: Track
    owner: str  # The name of the curve's object, or of its instancer.
    is_track: bool  # False for an outline, a bevel's profile, or a route along other tracks.


class SceneRide(NamedTuple):
    objects: Sequence[str]  # The names of a train's moving parts, its first vehicle first.
    lap_seconds: float  # 0 unless the ride goes round and round.


class SceneLamp(NamedTuple):
    kind: str  # Blender's light type, such as "POINT".
    colour: Colour
    watts: float
    falloff: LampFalloff | None
    range: float | None
    angle: float  # A spot's whole cone, or a sun's width, in radians.
    softness: float
    shadows: bool


class LightMapImage(NamedTuple):
    png: bytes
    values: Floats  # (height, width, 3) from 0 to 1, bottom row first.


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneMaterial:
    texture: str
    flags: frozenset[str] = frozenset()  # The texture's surface flags.
    is_imported: bool = False  # True if Brushwork made the material.
    is_additive: bool = False
    baked: BakedLight | None = None
    light_map: LightMapImage | None = None
    # The file of each of the material's images, by the name that the image has in the glTF.
    image_files: Mapping[str, Path] = field(default_factory=dict)
    # Bakes a sky to a 360° PNG. It is a callback because baking is slow and not always needed.
    bake_panorama: Callable[[], bytes | None] = field(default=lambda: None)


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineScene:
    """A scene's physics bodies, objects, lamps and materials. Keys are names in Blender."""

    objects: Mapping[str, SceneObject]
    scale: float = 1.0  # Blender units per map unit.
    bodies: Sequence[Body] = ()
    sources: Mapping[str, ObjectSource] = field(default_factory=dict)
    lamps: Mapping[str, SceneLamp] = field(default_factory=dict)
    materials: Mapping[str, SceneMaterial] = field(default_factory=dict)
    # The names of the empties that draw entities' bounding boxes.
    boxes: frozenset[str] = frozenset()
    shadowless: frozenset[str] = frozenset()
    # The world matrix of each light entity that is not rendered because it is baked or starts off.
    unlit_lamps: Mapping[str, Floats] = field(default_factory=dict)
    curves: Sequence[SceneCurve] = ()
    junctions: Sequence[TrackJunction] = ()
    rides: Sequence[SceneRide] = ()


def texture_flags(surface_types: Iterable[SurfaceType]) -> dict[str, list[str]]:
    """Return the surface flags of each texture that has any, keyed by its name in lower case."""
    flags: dict[str, set[str]] = defaultdict(set)
    for each in surface_types:
        applies = {SKY: each.sky, LIQUID: each.liquid, PASSABLE: each.is_passable}
        applies[TWO_SIDED] = each.liquid or each.texture.shader.two_sided
        flags[each.texture.name.lower()].update(flag for flag, is_set in applies.items() if is_set)
    return {name: sorted(each) for name, each in flags.items() if each}
