"""Doors, lifts, trains and whatever else the game moves, and where their keys send them.

These are the kinds of mover. Each game's profile fills them in with the rules of its own code.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..geometry.rotations import euler
from .entities import VERTICAL_ANGLES, GameEntity

# The largest rotation between two poses. A larger one could be played the other way round.
_MOST_DEGREES = 45.0
_MOST_TURNS = 100
# The games move nothing in less than a frame. The least speed keeps every duration finite.
_LEAST_SECONDS, _LEAST_SPEED = 0.05, 0.01
# A teleport takes this long, because two keyframes cannot have the same time.
_TELEPORT_SECONDS = 1e-3
_POSES_PER_RAMP, _POSES_PER_SWING = 5, 25
_STILL = np.zeros(3)


@dataclass(frozen=True, slots=True, eq=False)
class Travel:
    """The poses of a mover, between which it goes at an even pace. The first is at time 0."""

    name: str
    times: Floats  # In seconds.
    offsets: Floats  # (poses, 3) from where the editor has it.
    angles: Floats  # (poses, 3) in degrees about X, then Y, then Z, through its pivot.
    loops: bool = False
    is_route: bool = False  # It goes by other entities, wherever the editor has it.

    @property
    def start(self) -> Floats:
        """The offset at which the mover is shown while its animation does not play."""
        return _STILL if self.is_route or self.loops else np.asarray(self.offsets[0])


class MoverBox(NamedTuple):
    """Where the editor has a mover's brushes."""

    pivot: Floats
    low: Floats
    high: Floats
    has_origin: bool  # An origin brush or key gives the pivot. Otherwise it is the box's centre.

    @property
    def size(self) -> Floats:
        return np.maximum(self.high - self.low, 0)


class Timing(NamedTuple):
    """How long a straight move takes, and how much of that is spent on changing speed."""

    seconds: float
    accelerating: float = 0.0
    braking: float = 0.0


# A mover gives None if it has nowhere to go.
Mover = Callable[[GameEntity, MoverBox], Travel | None]
Movers = Mapping[str, Mover]  # By class.
# The timing of an entity's move of a given length.
Pace = Callable[[GameEntity, float], Timing]
EntityTest = Callable[[GameEntity], bool]
EntityNumber = Callable[[GameEntity], float]


def travel_of(entity: GameEntity, box: MoverBox, movers: Movers) -> Travel | None:
    mover = movers.get(entity.classname)
    return mover(entity, box) if mover else None


def by_script(entity: GameEntity, box: MoverBox) -> None:
    """For a class that moves, but whose keys do not say how."""


def never(entity: GameEntity) -> bool:
    return False


def spawnflag(bit: int) -> EntityTest:
    return lambda entity: bool(int(entity.number("spawnflags")) & bit)


def nonzero(key: str, default: float) -> EntityNumber:
    """Reads a key as Quake does, where 0 means the default."""
    return lambda entity: entity.number(key) or default


def given(key: str, default: float) -> EntityNumber:
    """Reads a key as Quake 3 does, where only an absent key means the default."""
    return lambda entity: entity.number(key, default)


def speed_of(entity: GameEntity, default: float) -> float:
    return max(abs(entity.number("speed")) or default, _LEAST_SPEED)


def steady(default_speed: float) -> Pace:
    return lambda entity, distance: Timing(distance / speed_of(entity, default_speed))


def game_angles(entity: GameEntity) -> Floats:
    """Pitch, yaw and roll as the game's code has them. A positive pitch looks down."""
    angles = entity.vector("angles")
    # Some editors write "angles" "0 0 0" on every entity, beside the "angle" that counts.
    return (
        np.array([0, entity.number("angle"), 0]) if angles is None or not angles.any() else angles
    )


def direction_of(pitch: float, yaw: float, roll: float) -> Floats:
    """The games' SetMovedir: a yaw of -1 is up, and one of -2 is down."""
    if not (pitch or roll) and yaw in VERTICAL_ANGLES:
        pitch, yaw = VERTICAL_ANGLES[yaw], 0
    return euler(pitch, yaw, 0)[:, 0].round(12)


def extent_along(direction: Floats, size: Floats) -> float:
    """The length of a box's shadow on a line."""
    return float(np.abs(direction) @ size)


def diagonal_along(direction: Floats, size: Floats) -> float:
    """Quake's measure of a door, which is short where the direction's signs are mixed."""
    return abs(float(direction @ size))


@dataclass(frozen=True, slots=True, kw_only=True)
class Door:
    """A door or a button, which slides by its own length less its lip."""

    pace: Pace
    lip: EntityNumber
    margin: float = 0.0  # The game takes the brushes for this much larger.
    length: Callable[[Floats, Floats], float] = extent_along
    direction: Callable[[GameEntity], Floats] = lambda entity: direction_of(*game_angles(entity))
    starts_open: EntityTest = never

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        direction = self.direction(entity)
        opened = direction * (self.length(direction, box.size + self.margin) - self.lip(entity))
        start, end = (opened, _STILL) if self.starts_open(entity) else (_STILL, opened)
        return _slide("open", start, end, entity, self.pace)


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
        stops = [(_STILL, 0.0), (sunk, abs(width) / speed), (sunk, 1.0)]
        return _through("open", [*stops, (sunk + forward * length, abs(length) / speed)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Lift:
    """A func_plat, which the editor has at the top of its travel."""

    pace: Pace
    lip: EntityNumber = lambda _: 8.0
    margin: float = 0.0
    read: Callable[[str, float], EntityNumber] = nonzero  # How the `height` key is read.
    starts_up: EntityTest = lambda entity: bool(entity.link_name)

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        height = self.read("height", box.size[2] + self.margin - self.lip(entity))(entity)
        bottom = np.array([0, 0, -height])
        start, end = (_STILL, bottom) if self.starts_up(entity) else (bottom, _STILL)
        return _slide("move", start, end, entity, self.pace)


@dataclass(frozen=True, slots=True, kw_only=True)
class Rotator:
    """A door on a hinge, a lever or a fan. It turns about Z unless a spawnflag says X or Y."""

    x_flag: int
    y_flag: int
    degrees: EntityNumber
    speed: float = 100.0
    reverses: EntityTest = spawnflag(2)  # noqa: RUF009
    starts_open: EntityTest = never
    keeps_angles: bool = True  # The game turns the brushes by the entity's angles first.
    loops: bool = False

    def axis(self, entity: GameEntity) -> Floats:
        is_x, is_y = spawnflag(self.x_flag)(entity), spawnflag(self.y_flag)(entity)
        return np.array([is_x, is_y and not is_x, not (is_x or is_y)], dtype=np.float64)

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        whole = self.degrees(entity) * (-1 if self.reverses(entity) else 1)
        if not (turns := turn_in_steps(whole)).any():
            return None
        seconds = max(abs(turns[-1]) / speed_of(entity, self.speed), _LEAST_SECONDS)
        angles = np.outer(turns[::-1] if self.starts_open(entity) else turns, self.axis(entity))
        return Travel(
            "turn" if self.loops else "open",
            np.linspace(0, seconds, len(turns)),
            np.zeros(angles.shape),
            angles + self.keeps_angles * as_xyz(game_angles(entity)),
            loops=self.loops,
        )


def turn_in_steps(degrees: float) -> Floats:
    """The angles of the poses on the way from 0 to `degrees`."""
    degrees = float(np.clip(degrees, -360 * _MOST_TURNS, 360 * _MOST_TURNS))
    return np.linspace(0, degrees, math.ceil(abs(degrees) / _MOST_DEGREES) + 1)


def as_xyz(angles: Floats) -> Floats:
    """Pitch, yaw and roll in the order of `Travel.angles`."""
    return angles[[2, 0, 1]]


def sine_wave(period: float, phase: float) -> tuple[Floats, Floats]:
    """The times and values of one cycle. `phase` is the fraction of a cycle by which it lags."""
    fractions = np.linspace(0, 1, _POSES_PER_SWING)
    return fractions * period, np.sin(2 * math.pi * (fractions - phase)).round(12)


@dataclass(frozen=True, slots=True, kw_only=True)
class Train:
    """A func_train, which goes from one path corner to the next."""

    # The point of the train that passes through each corner.
    anchor: Callable[[MoverBox], Floats] = lambda box: box.low
    # The speed after a corner, from the train, that corner and the speed before it.
    speed_after: Callable[[GameEntity, GameEntity, float], float] = lambda _, __, speed: speed
    wait: EntityNumber = lambda corner: corner.number("wait")  # A negative wait never ends.
    waits_at_start: bool = False
    is_teleport: EntityTest = never  # The train jumps to such a corner.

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
            seconds = max(float(lengths(place - stops[-1][0])) / speed, _LEAST_SECONDS)
            stops.append((place, _TELEPORT_SECONDS if self.is_teleport(corner) else seconds))
            has_waited = self.waits_at_start and corner is corners[0]
            if (wait := self.wait(corner)) > 0 and not has_waited:
                stops.append((place, wait))
        return _through("route", stops, loops=loops and self.wait(corners[0]) >= 0, is_route=True)


def path_of(train: GameEntity, ends_at: EntityTest) -> Iterator[GameEntity]:
    """A train's corners, up to one that it has passed before or at which it stays."""
    seen: set[GameEntity] = set()
    corner = train.next_corner
    while corner:
        yield corner
        if corner in seen or (seen and ends_at(corner)):
            return
        seen.add(corner)
        corner = corner.next_corner


def _through(
    name: str, stops: list[tuple[Floats, float]], *, loops: bool = False, is_route: bool = False
) -> Travel | None:
    """Straight moves. Each stop is an offset, and the seconds that it takes to get there."""
    offsets = np.array([offset for offset, _ in stops])
    if not np.ptp(offsets, axis=0).any():
        return None
    times = np.cumsum([0.0, *(max(seconds, _TELEPORT_SECONDS) for _, seconds in stops[1:])])
    return Travel(name, times, offsets, np.zeros(offsets.shape), loops, is_route)


def _slide(name: str, start: Floats, end: Floats, entity: GameEntity, pace: Pace) -> Travel | None:
    """One straight move, with a few more poses where the speed changes."""
    if not (distance := float(lengths(end - start))):
        return None
    seconds, *ramps = pace(entity, distance)
    seconds = max(seconds, _LEAST_SECONDS)
    rise, fall = np.maximum(ramps, 0) * seconds / max(np.maximum(ramps, 0).sum(), seconds)
    steps = np.linspace(0, 1, _POSES_PER_RAMP)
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
    degrees=nonzero("distance", 90.0),
    starts_open=spawnflag(1),
    keeps_angles=False,
)
FAN = Rotator(
    x_flag=4,
    y_flag=8,
    degrees=lambda entity: -360.0 if entity.number("speed") < 0 else 360.0,
    loops=True,
)
