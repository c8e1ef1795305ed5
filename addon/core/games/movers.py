"""Computes the keyframes of movers: doors, lifts, trains and other moving brush entities.

The classes here are the general kinds of mover. Each game's profile sets their parameters to match
that game's source code.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.rotations import euler
from ..graph import Graph, Link
from .entities import VERTICAL_ANGLES, GameEntity

# The largest rotation between two keyframes. A larger step could be interpolated the wrong way.
_MAX_DEGREES = 45.0
_MAX_REVOLUTIONS = 100
# A move lasts at least about one frame. The minimum speed avoids dividing by zero.
_MIN_SECONDS, _MIN_SPEED = 0.05, 0.01
# A teleport takes this long, because two keyframes cannot have the same time.
_TELEPORT_SECONDS = 1e-3
# The keys by which a path corner names the corners that follow it.
_LINK_KEY = re.compile(r"target\d*|altpath")
_KEYFRAMES_PER_RAMP, _KEYFRAMES_PER_CYCLE = 5, 25
_NO_OFFSET = np.zeros(3)


@dataclass(frozen=True, slots=True, eq=False)
class Travel:
    """A mover's animation, as linearly interpolated keyframes. The first is at time 0."""

    name: str
    times: Floats  # In seconds.
    offsets: Floats  # (keyframes, 3) offsets from the mover's position in the editor.
    angles: Floats  # (keyframes, 3) XYZ Euler angles about the mover's pivot, in degrees.
    loops: bool = False
    # True for a train. The game moves it onto its path, wherever it was built in the editor.
    is_route: bool = False

    @property
    def start(self) -> Floats:
        """The offset at which the mover is shown while its animation does not play."""
        return _NO_OFFSET if self.is_route or self.loops else np.asarray(self.offsets[0])


class MoverBox(NamedTuple):
    """The pivot and the bounding box of a mover's brushes, as placed in the editor."""

    pivot: Floats
    low: Floats
    high: Floats
    # True if an origin brush or key sets the pivot. If False, the pivot is the box's centre.
    has_origin: bool

    @property
    def size(self) -> Floats:
        return np.maximum(self.high - self.low, 0)


class Timing(NamedTuple):
    """How long a straight move takes, and how much of that is spent on changing speed."""

    seconds: float
    accelerating: float = 0.0
    braking: float = 0.0


# Computes an entity's keyframes. It returns None if the entity does not move.
Mover = Callable[[GameEntity, MoverBox], Travel | None]
Movers = Mapping[str, Mover]  # Keyed by classname.
# Computes the timing of an entity's move over a given distance.
TimingRule = Callable[[GameEntity, float], Timing]
EntityTest = Callable[[GameEntity], bool]
EntityNumber = Callable[[GameEntity], float]


def travel_of(entity: GameEntity, box: MoverBox, movers: Movers) -> Travel | None:
    mover = movers.get(entity.classname)
    return mover(entity, box) if mover else None


def by_script(entity: GameEntity, box: MoverBox) -> None:
    """A `Mover` with no keyframes, for classes that scripts or physics move, and not their keys."""


def never(entity: GameEntity) -> bool:
    return False


def spawnflag(bit: int) -> EntityTest:
    return lambda entity: bool(int(entity.number("spawnflags")) & bit)


def default_if_zero(key: str, default: float) -> EntityNumber:
    """Make a function that reads a number key. As in Quake, 0 also means the default."""
    return lambda entity: entity.number(key) or default


def default_if_absent(key: str, default: float) -> EntityNumber:
    """Make a function that reads a number key. As in Quake 3, an explicit 0 stays 0."""
    return lambda entity: entity.number(key, default)


def speed_of(entity: GameEntity, default: float) -> float:
    return max(abs(entity.number("speed")) or default, _MIN_SPEED)


def constant_speed(default_speed: float) -> TimingRule:
    return lambda entity, distance: Timing(distance / speed_of(entity, default_speed))


def game_angles(entity: GameEntity) -> Floats:
    """Read pitch, yaw and roll as the game's code does. A positive pitch looks down."""
    angles = entity.vector("angles")
    # Ignore "angles" "0 0 0": some editors write it on every entity, even if "angle" is set.
    if angles is not None and angles.any():
        return angles
    return np.array([0, entity.number("angle"), 0])


def direction_of(pitch: float, yaw: float, roll: float) -> Floats:
    """Convert angles to a direction as SetMovedir does: a yaw of -1 is up, and -2 is down."""
    if not (pitch or roll) and yaw in VERTICAL_ANGLES:
        pitch, yaw = VERTICAL_ANGLES[yaw], 0
    return euler(pitch, yaw, 0)[:, 0].round(12)


def _extent_along(direction: Floats, size: Floats) -> float:
    """Return the length of a box's projection onto a direction."""
    return float(np.abs(direction) @ size)


def diagonal_along(direction: Floats, size: Floats) -> float:
    """Return a door's length along `direction`, as Quake computes it.

    The result is too short if `direction` has both positive and negative components.
    """
    return abs(float(direction @ size))


@dataclass(frozen=True, slots=True, kw_only=True)
class Door:
    """A door or a button. It slides by its own length, minus its `lip` key."""

    timing: TimingRule
    lip: EntityNumber
    margin: float = 0.0  # The padding that the game adds to the size of the bounding box.
    length: Callable[[Floats, Floats], float] = _extent_along
    direction: Callable[[GameEntity], Floats] = lambda entity: direction_of(*game_angles(entity))
    starts_open: EntityTest = never

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        direction = self.direction(entity)
        opened = direction * (self.length(direction, box.size + self.margin) - self.lip(entity))
        start, end = (opened, _NO_OFFSET) if self.starts_open(entity) else (_NO_OFFSET, opened)
        return _slide("open", start, end, entity, self.timing)


@dataclass(frozen=True, slots=True, kw_only=True)
class SecretDoor:
    """A door that sinks into the wall, waits for a second, and slides aside."""

    margin: float = 0.0
    has_size_keys: bool = True  # `t_width` and `t_length` replace the door's own size.

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        forward, left, up = euler(*game_angles(entity)).round(12).T
        first = -up if spawnflag(4)(entity) else left if spawnflag(2)(entity) else -left
        width, length = (
            self.has_size_keys * entity.number(key) or diagonal_along(axis, box.size + self.margin)
            for key, axis in (("t_width", first), ("t_length", forward))
        )
        sunk, speed = first * width, 50.0
        stops = [(_NO_OFFSET, 0.0), (sunk, abs(width) / speed), (sunk, 1.0)]
        return _chain_moves("open", [*stops, (sunk + forward * length, abs(length) / speed)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Lift:
    """A func_plat. Mappers build it in its raised position."""

    timing: TimingRule
    lip: EntityNumber = lambda _: 8.0
    margin: float = 0.0
    # Reads the `height` key: `default_if_zero` or `default_if_absent`.
    read: Callable[[str, float], EntityNumber] = default_if_zero
    starts_up: EntityTest = lambda entity: bool(entity.link_name)

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        height = self.read("height", box.size[2] + self.margin - self.lip(entity))(entity)
        bottom = np.array([0, 0, -height])
        start, end = (_NO_OFFSET, bottom) if self.starts_up(entity) else (bottom, _NO_OFFSET)
        return _slide("move", start, end, entity, self.timing)


@dataclass(frozen=True, slots=True, kw_only=True)
class Rotator:
    """A hinged door, a lever or a fan. It rotates about Z unless a spawnflag says X or Y."""

    x_flag: int
    y_flag: int
    degrees: EntityNumber
    speed: float = 100.0
    reverses: EntityTest = spawnflag(2)  # noqa: RUF009
    starts_open: EntityTest = never
    # If True, the entity's angles are its starting rotation. If False, they are ignored.
    keeps_angles: bool = True
    loops: bool = False

    def axis(self, entity: GameEntity) -> Floats:
        is_x, is_y = spawnflag(self.x_flag)(entity), spawnflag(self.y_flag)(entity)
        return np.array([is_x, is_y and not is_x, not (is_x or is_y)], dtype=np.float64)

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        whole = self.degrees(entity) * (-1 if self.reverses(entity) else 1)
        if not (rotations := rotation_steps(whole)).any():
            return None
        seconds = max(abs(rotations[-1]) / speed_of(entity, self.speed), _MIN_SECONDS)
        angles = np.outer(
            rotations[::-1] if self.starts_open(entity) else rotations, self.axis(entity)
        )
        return Travel(
            "turn" if self.loops else "open",
            np.linspace(0, seconds, len(rotations)),
            np.zeros(angles.shape),
            angles + self.keeps_angles * as_xyz(game_angles(entity)),
            loops=self.loops,
        )


def rotation_steps(degrees: float) -> Floats:
    """Divide a rotation from 0 to `degrees` into the angles of its keyframes."""
    degrees = float(np.clip(degrees, -360 * _MAX_REVOLUTIONS, 360 * _MAX_REVOLUTIONS))
    return np.linspace(0, degrees, math.ceil(abs(degrees) / _MAX_DEGREES) + 1)


def as_xyz(angles: Floats) -> Floats:
    """Reorder pitch, yaw and roll into the XYZ order of `Travel.angles`."""
    return angles[[2, 0, 1]]


def sine_wave(period: float, phase: float) -> tuple[Floats, Floats]:
    """Sample one cycle of a sine as times and values. `phase` is its lag, in cycles."""
    fractions = np.linspace(0, 1, _KEYFRAMES_PER_CYCLE)
    return fractions * period, np.sin(2 * math.pi * (fractions - phase)).round(12)


@dataclass(frozen=True, slots=True, kw_only=True)
class Train:
    """A func_train, which goes from one path corner to the next."""

    # Returns the point on the train that is placed at each path_corner. In Quake, this is the
    # minimum corner of its bounding box.
    anchor: Callable[[MoverBox], Floats] = lambda box: box.low
    # Returns the speed after a path corner, given (train, corner, previous speed).
    speed_after: Callable[[GameEntity, GameEntity, float], float] = lambda _, __, speed: speed
    # The seconds to wait at a path corner. A negative value stops the train for good.
    wait: EntityNumber = lambda corner: corner.number("wait")
    waits_at_start: bool = False
    is_teleport: EntityTest = never  # Tests whether the train jumps straight to a corner.

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        corners = list(path_of(entity, ends_at=lambda corner: self.wait(corner) < 0))
        if not corners:
            return None
        anchor, speed, loops = self.anchor(box), speed_of(entity, 100.0), corners[-1] is corners[0]
        stops = [(corners[0].origin - anchor, 0.0)]
        if self.waits_at_start and (wait := self.wait(corners[0])) > 0:
            stops.append((stops[0][0], wait))
        for before, corner in pairwise(corners):
            place, speed = corner.origin - anchor, self.speed_after(entity, before, speed)
            seconds = max(float(lengths(place - stops[-1][0])) / speed, _MIN_SECONDS)
            stops.append((place, _TELEPORT_SECONDS if self.is_teleport(corner) else seconds))
            has_waited = self.waits_at_start and corner is corners[0]
            if (wait := self.wait(corner)) > 0 and not has_waited:
                stops.append((place, wait))
        return _chain_moves(
            "route", stops, loops=loops and self.wait(corners[0]) >= 0, is_route=True
        )


def _links_from(corner: GameEntity) -> list[Link[GameEntity]]:
    """List the links to the entities that a path corner names, starting with its `target`."""
    keys = {key.strip().lower() for key, _ in corner.record.pairs}
    ordered = sorted(filter(_LINK_KEY.fullmatch, keys), key=lambda key: (key[0] != "t", key))
    ends = dict.fromkeys(filter(None, map(corner.corner_at, ordered)))
    return [Link(corner, end, math.dist(corner.origin, end.origin)) for end in ends]


# The graph of any map's path corners. Its trains run on it, and its curves are drawn from it.
CORNER_GRAPH = Graph(_links_from)


def path_of(train: GameEntity, ends_at: EntityTest) -> Iterator[GameEntity]:
    """Yield a train's path_corner entities in order.

    Stop after one that has no target, that repeats, or (except the first) that passes `ends_at`.
    """
    if first := train.corner_at("target"):
        yield first
        for link in CORNER_GRAPH.follow(first):
            # A train takes a branch, such as Half-Life's `altpath`, only once it is switched.
            if link.end is not link.start.corner_at("target"):
                return
            yield link.end
            if ends_at(link.end):
                return


def _chain_moves(
    name: str, stops: list[tuple[Floats, float]], *, loops: bool = False, is_route: bool = False
) -> Travel | None:
    """Chain straight moves. Each stop is an offset, and the seconds that it takes to get there."""
    offsets = np.array([offset for offset, _ in stops])
    if not np.ptp(offsets, axis=0).any():
        return None
    times = np.cumsum([0.0, *(max(seconds, _TELEPORT_SECONDS) for _, seconds in stops[1:])])
    return Travel(name, times, offsets, np.zeros(offsets.shape), loops, is_route)


def _slide(
    name: str, start: Floats, end: Floats, entity: GameEntity, timing: TimingRule
) -> Travel | None:
    """Make one straight move, with extra keyframes where it accelerates or brakes."""
    if not (distance := float(lengths(end - start))):
        return None
    seconds, *ramps = timing(entity, distance)
    seconds = max(seconds, _MIN_SECONDS)
    rise, fall = np.maximum(ramps, 0) * seconds / max(np.maximum(ramps, 0).sum(), seconds)
    steps = np.linspace(0, 1, _KEYFRAMES_PER_RAMP)
    times = np.unique(np.append(rise * steps, seconds - fall * steps).round(9))
    speeds = np.ones(len(times))
    for ramp, elapsed in ((rise, times), (fall, seconds - times)):
        speeds = np.minimum(speeds, elapsed / ramp) if ramp else speeds
    covered = np.append(0, np.cumsum(np.diff(times) * (speeds[1:] + speeds[:-1])))
    offsets = start + np.outer(covered / covered[-1], end - start)
    return Travel(name, times, offsets, np.zeros(offsets.shape))


HINGED_DOOR = Rotator(
    x_flag=64,
    y_flag=128,
    degrees=default_if_zero("distance", 90.0),
    starts_open=spawnflag(1),
    keeps_angles=False,
)
FAN = Rotator(
    x_flag=4,
    y_flag=8,
    degrees=lambda entity: -360.0 if entity.number("speed") < 0 else 360.0,
    loops=True,
)
