"""An entity as its game reads it: its numbers, name, position, rotation and render mode."""

import math
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..arrays import Colour, Floats
from ..editors import trenchbroom
from ..formats.map.records import Entity
from ..geometry.rotations import euler
from ..problems import Problem, ProblemKind

# Far beyond any game's coordinates and strengths, and still safe in Blender's 32-bit floats.
MAX_VALUE = 1e9

_LEADING_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# Matches a list of well-formed numbers. Nearly every value matches, and is parsed on a fast path.
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]{1,9}(?:\.[0-9]+)?(?: |\Z))*")

# The games store opacity in a byte, so anything below this is invisible.
_MIN_OPACITY = 0.5 / 255

# An `angle` of -1 means up, and -2 means down. This maps each to a pitch in degrees.
VERTICAL_ANGLES = {-1.0: -90.0, -2.0: 90.0}
PATH_CLASSES = ("path_corner", "path_track")
_LOCATION_KEYS = ("origin", *trenchbroom.PARENT_KEYS)

Reading = TypeVar("Reading")


class KeyValues:
    """Reads an entity's numbers as C's `atof` does ("187,5" is 187), and reports bad values."""

    __slots__ = ("_complaints", "classname", "get", "record")

    def __init__(self, record: Entity) -> None:
        self.record, self.get, self.classname = record, record.get, record.classname
        self._complaints: dict[str, str] = {}

    @property
    def problems(self) -> list[Problem]:
        """The problems in the values that have been read so far. Unread keys are not checked."""
        messages = (f'"{k}" is "{self.get(k)[:60]}", {c}' for k, c in self._complaints.items())
        return [Problem(self.record.line, message, kind=ProblemKind.KEY) for message in messages]

    @property
    def has_problems(self) -> bool:
        return bool(self._complaints)

    def report(self, key: str, complaint: str) -> None:
        """Report a problem with a key's value. Only the first complaint for each key is kept."""
        self._complaints.setdefault(key, complaint)

    def retract(self, key: str) -> None:
        """Undo `report` for a key whose value turns out to be usable after all."""
        self._complaints.pop(key, None)

    def numbers(self, key: str, ignoring: str = "") -> list[float]:
        """Return all the numbers in a value, or none if the key is absent, empty or unreadable."""
        text = self.get(key)
        if _PLAIN_NUMBERS.fullmatch(text):
            return list(map(float, text.split()))
        words = text.translate(dict.fromkeys(map(ord, ignoring), " ")).split()
        matches = [_LEADING_NUMBER.match(word) for word in words]
        values = [float(match[0]) if match else math.inf for match in matches]
        if any(abs(value) > MAX_VALUE for value in values):
            self.report(key, "which is not a usable number; ignored")
            return []
        if [match[0] for match in matches if match] != words:
            reading = " ".join(f"{value:g}" for value in values)
            self.report(key, f"which is malformed; read as {reading}")
        return values

    def number(self, key: str, default: float = 0.0) -> float:
        """Return the first number in a value."""
        values = self.numbers(key) if self.get(key) else None
        return values[0] if values else default

    def vector(self, key: str, size: int = 3) -> Floats | None:
        """Return the first `size` numbers in a value, padded with zeros, or None if it has none."""
        values = self.numbers(key) if self.get(key) else None
        if not values:
            return None
        if len(values) < size:
            self.report(key, f"but needs {size} numbers; the rest are read as 0")
        return np.array((values + [0.0] * size)[:size])


@dataclass(frozen=True, slots=True)
class RenderMode:
    """How an entity's keys change the drawing of its faces."""

    opacity: float | None = None  # None lets the textures decide.
    adds: bool = False  # Additive blending.
    colour: Colour | None = None  # A flat colour, in gamma space, that replaces the textures.
    scroll: float = 0.0  # The speed of the entity's scrolling textures, in texels a second.

    @property
    def is_hidden(self) -> bool:
        return self.opacity is not None and self.opacity < _MIN_OPACITY


NORMAL, HIDDEN = RenderMode(), RenderMode(opacity=0.0)


def _read_alpha(entity: KeyValues) -> RenderMode:
    """Read the `alpha` key of modern Quake engines, in which 0 means opaque."""
    alpha = entity.number("alpha")
    return RenderMode(opacity=min(alpha, 1.0)) if alpha else NORMAL


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityRules:
    # The key that names an entity, so that a `target` key can refer to it.
    name_key: str = "targetname"
    # If True, as in Doom 3, a `rotation` key with a 3 x 3 matrix overrides any angle keys.
    has_rotation_key: bool = False
    # If True, the pitch in `angles` is negated for models, but not for viewpoints or lights.
    reverses_model_pitch: bool = False
    light_angle_is_cone: bool = False
    angles_come_first: bool = False  # `angles` overrides `mangle`, even if it is all zeros.
    render_mode: Callable[[KeyValues], RenderMode] = _read_alpha
    # A key that hides an entity's faces, even if the entity is merged into the world.
    invisible_key: str = ""
    # The keys that set a brush entity's smooth shading angle. If it has none of them, `_phong` is
    # read.
    shade_angle_keys: tuple[str, ...] = ()
    # The decal class, such as `_decal`. Its patches are projected toward the entity's target.
    decal_class: str | None = None
    # The class, such as `_skybox`, that is placed in a room to show that room as the sky.
    sky_box_class: str | None = None
    # If True, the game's code gives a missing key the default from its class's definition.
    reads_definitions: bool = False


class GameEntity(KeyValues):
    __slots__ = ("_named", "_next_with_name", "_rules", "link_name")

    def __init__(
        self, record: Entity, rules: EntityRules, named: Mapping[str, "GameEntity"]
    ) -> None:
        super().__init__(record)
        self._rules, self._named = rules, named
        self._next_with_name: GameEntity | None = None  # The next entity that has the same name.
        self.link_name = self.get(rules.name_key)

    @property
    def name(self) -> str:
        """The name for the entity's Blender object."""
        return self.link_name or self.get(trenchbroom.NAME_KEY) or self.get("classname") or "entity"

    @property
    def origin(self) -> Floats:
        origin = self.vector("origin")
        return np.zeros(3) if origin is None else origin

    @property
    def rotation(self) -> Floats:
        """The (3, 3) rotation that takes +X to the direction that the entity faces."""
        return rotation_of(self, self._rules)

    @property
    def target(self) -> "GameEntity | None":
        """The first entity whose name is this entity's `target`."""
        return self._named.get(self.get("target"))

    def corner_at(self, key: str) -> "GameEntity | None":
        """The entity that a key names, preferring a path corner if several have that name."""
        first = found = self._named.get(self.get(key))
        while found and found.classname not in PATH_CLASSES:
            found = found._next_with_name
        return found or first

    def offset_to_target(self) -> Floats | None:
        """Return the vector to the target, or None if there is none or it is at the same point."""
        if self.target is None:
            if self.get("target"):
                self.report("target", "but no entity has that name; not aimed")
            return None
        offset = self.target.origin - self.origin
        return offset if offset.any() else None


def game_entities(
    records: Sequence[Entity], rules: EntityRules, omitted: Container[Entity] = ()
) -> tuple[GameEntity, ...]:
    """Make a `GameEntity` of each parsed entity, and link the entities to their targets.

    An entity in `omitted` can be targeted only by other omitted entities.
    """
    in_game: dict[str, GameEntity] = {}
    in_file: dict[str, GameEntity] = {}
    entities = tuple(GameEntity(r, rules, in_file if r in omitted else in_game) for r in records)
    for entity in (entity for entity in reversed(entities) if entity.link_name):
        in_file[entity.link_name] = entity
        if entity.record not in omitted:
            entity._next_with_name, in_game[entity.link_name] = (
                in_game.get(entity.link_name),
                entity,
            )
    return entities


def cached_by_keys(read: Callable[[GameEntity], Reading]) -> Callable[[GameEntity], Reading]:
    """Cache `read`, so that entities that differ only in origin or group share one result.

    The result of `read` must not depend on the entity's origin, group or layer.
    """
    known: dict[tuple[tuple[str, str], ...], Reading] = {}

    def reading(entity: GameEntity) -> Reading:
        if entity.get("target") or entity.has_problems:
            return read(entity)
        keys = tuple([pair for pair in entity.record.pairs if pair[0] not in _LOCATION_KEYS])
        if keys in known:
            return known[keys]
        found = read(entity)
        # Do not cache a result with problems, because each entity must report them for itself.
        if not entity.has_problems:
            known[keys] = found
        return found

    return reading


def is_unrotated_door(entity: KeyValues) -> bool:
    """Test for a door without `movedir`. In Doom 3, its `angle` is only the way that it slides."""
    return entity.classname == "func_door" and not entity.get("movedir")


def rotation_of(entity: KeyValues, rules: EntityRules) -> Floats:
    is_light = entity.classname.startswith("light")
    if rules.has_rotation_key and is_unrotated_door(entity):
        return np.eye(3)
    if rules.has_rotation_key and (columns := entity.vector("rotation", 9)) is not None:
        # Rounding or a model's scale distorts the matrix, so take the nearest true rotation.
        left, _, right = np.linalg.svd(columns.reshape(3, 3).T)
        nearest: Floats = left @ right
        if np.linalg.det(columns.reshape(3, 3)) > 0:
            return nearest
        entity.report("rotation", "which is not a rotation matrix; ignored")
    if rules.angles_come_first and not is_light and (angles := entity.vector("angles")) is not None:
        return euler(*angles)
    if (mangle := entity.vector("mangle")) is not None:
        return euler(-mangle[1], mangle[0], mangle[2]) if is_light else euler(*mangle)
    # Ignore "angles" "0 0 0": some editors write it on every entity, even if "angle" is set.
    if (angles := entity.vector("angles")) is not None and angles.any():
        is_model = not is_light and not entity.classname.startswith("info_")
        pitch = -angles[0] if is_model and rules.reverses_model_pitch else angles[0]
        return euler(pitch, angles[1], angles[2])
    angle = 0.0 if is_light and rules.light_angle_is_cone else entity.number("angle")
    return euler(VERTICAL_ANGLES[angle], 0, 0) if angle in VERTICAL_ANGLES else euler(0, angle, 0)
