"""What an engine needs to know of a scene, beyond its glTF. It has Blender's axes and units."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..arrays import Colour, Floats, Ints
from ..games.movers import Travel
from ..identity import GroupId
from ..level.nodes import LampFalloff, Spline
from ..materials.specs import BakedLight
from ..materials.surface_types import SurfaceType

# The collections that lead to something, outermost first: a key and a name for each.
Folder = tuple[tuple[GroupId, str], ...]

# The values of `map_collision`.
SOLID, CLIP, SKY, NO_COLLISION = "solid", "clip", "sky", "none"
TRIGGER, LIQUID_KINDS = "trigger", ("water", "slime", "lava")
VOLUME_KINDS = (TRIGGER, *LIQUID_KINDS)


class Shape(NamedTuple):
    name: str
    kind: str
    texture: str
    points: Floats  # In its body's space.
    triangles: Ints
    is_convex: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Body:
    """A brush entity, a solid model or an object of the user's."""

    name: str
    folder: Folder
    keys: Mapping[str, Any]
    matrix: Floats  # In the world, as the editor has it. It may scale.
    drawn: Sequence[str]  # The names of its objects. The first is at `matrix`.
    shapes: Sequence[Shape]
    is_own_shape: bool = False  # What it draws stops the player too.
    is_hidden: bool = False  # It is drawn in Blender only.
    is_world: bool = False
    moves: bool = False
    travel: Travel | None = None


class SceneObject(NamedTuple):
    folder: Folder
    parent: str | None
    is_point_entity: bool
    splines: Sequence[Spline] = ()
    tint: Colour | None = None


class SceneLamp(NamedTuple):
    kind: str  # As Blender calls it.
    colour: Colour
    watts: float
    falloff: LampFalloff | None
    reach: float | None
    angle: float  # A spot's whole cone, or a sun's width, in radians.
    softness: float
    shadows: bool


class LightMapImage(NamedTuple):
    png: bytes
    values: Floats  # (height, width, 3) from 0 to 1, bottom row first.


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneMaterial:
    texture: str
    words: frozenset[str] = frozenset()  # As in `surface_words`.
    is_ours: bool = False
    adds: bool = False
    baked: BakedLight | None = None
    light_map: LightMapImage | None = None
    # For a sky, bakes a 360° PNG. That is slow, so only an engine that needs one calls this.
    bake_panorama: Callable[[], bytes | None] = field(default=lambda: None)


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineScene:
    """Objects, lamps and materials are known by their names."""

    objects: Mapping[str, SceneObject]
    scale: float = 1.0  # Blender units per map unit.
    bodies: Sequence[Body] = ()
    lamps: Mapping[str, SceneLamp] = field(default_factory=dict)
    materials: Mapping[str, SceneMaterial] = field(default_factory=dict)
    boxes: frozenset[str] = frozenset()  # The empties that show only a class's size.
    shadowless: frozenset[str] = frozenset()


# What the game makes of each texture, as words that a .blend can keep.

LIQUID, PASSABLE, TWO_SIDED = "liquid", "passable", "two_sided"


def surface_words(surface_types: Iterable[SurfaceType]) -> dict[str, list[str]]:
    """By the texture's name, in lower case. One of which there is nothing to say is left out."""
    words: dict[str, set[str]] = defaultdict(set)
    for each in surface_types:
        facts = {SKY: each.sky, LIQUID: each.liquid, PASSABLE: each.is_passable}
        facts[TWO_SIDED] = each.liquid or each.texture.shader.two_sided
        words[each.texture.name.lower()].update(word for word, holds in facts.items() if holds)
    return {name: sorted(each) for name, each in words.items() if each}
