"""Doors, lifts, trains and whatever else the game moves, and where their keys send them."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths, unit
from ..geometry.rotations import euler
from .entities import VERTICAL_ANGLES, GameEntity

# Between two poses. A longer turn could be taken the other way round.
_MOST_DEGREES = 45.0
_MOST_TURNS = 100
# The games move nothing in less than a frame. With the least speed, no time is endless.
_LEAST_SECONDS, _LEAST_SPEED = 0.05, 0.01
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
        """The offset at which it is shown while it stands still."""
        return _STILL if self.is_route else np.asarray(self.offsets[0])


class MoverBox(NamedTuple):
    """Where the editor has a mover's brushes."""

    pivot: Floats
    low: Floats
    high: Floats

    @property
    def size(self) -> Floats:
        return np.maximum(self.high - self.low, 0)


# None if it has nowhere to go.
Mover = Callable[[GameEntity, MoverBox], Travel | None]
Movers = Mapping[str, Mover]  # By class.


def travel_of(entity: GameEntity, box: MoverBox, movers: Movers) -> Travel | None:
    mover = movers.get(entity.classname)
    return mover(entity, box) if mover else None


def by_script(entity: GameEntity, box: MoverBox) -> None:
    """It moves, but its keys do not say how."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Door:
    """It slides by its own length. A button is one too."""

    speed: float = 100.0
    lip: float = 8.0  # How much of it still shows when it is open.
    margin: float = 2.0  # The game takes its brushes for this much larger.
    open_flag: int = 1  # It starts open, and closes.
    direction_key: str = ""  # An angle that comes before the entity's own.

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        rotation = entity.rotation
        if entity.get(self.direction_key):
            angle = entity.number(self.direction_key)
            rotation = euler(VERTICAL_ANGLES.get(angle, 0), angle * (angle not in (-1, -2)), 0)
        way = rotation[:, 0].round(12)
        reach = float(np.abs(way) @ (box.size + self.margin)) - (entity.number("lip") or self.lip)
        stops = [_STILL, way * reach]
        stops = stops[::-1] if _has_flag(entity, self.open_flag) else stops
        return _along("open", stops, _speed(entity, self.speed))


def secret_door(entity: GameEntity, box: MoverBox) -> Travel | None:
    """It sinks into the wall, waits for a second, and slides aside."""
    forward, left, up = entity.rotation.round(12).T
    first = -up if _has_flag(entity, 4) else left if _has_flag(entity, 2) else -left
    width = entity.number("t_width") or abs(float(first @ (box.size + 2)))
    length = entity.number("t_length") or abs(float(forward @ (box.size + 2)))
    stops = [_STILL, first * width, first * width + forward * length]
    return _along("open", stops, 50.0, waits=[0.0, 1.0, 0.0])


@dataclass(frozen=True, slots=True, kw_only=True)
class Lift:
    """The editor has it at the top."""

    speed: float = 150.0
    speed_unit: float = 1.0  # Of its `speed` key.
    margin: float = 2.0
    starts_up: Callable[[GameEntity], bool] = lambda entity: bool(entity.link_name)

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        height = entity.number("height") or box.size[2] + self.margin - (entity.number("lip") or 8)
        stops = [np.array([0, 0, -height]), _STILL]
        speed = _speed(entity, self.speed / self.speed_unit) * self.speed_unit
        return _along("move", stops[::-1] if self.starts_up(entity) else stops, speed)


@dataclass(frozen=True, slots=True, kw_only=True)
class Turner:
    """A door on a hinge or, with no `distance`, a fan. It turns about Z unless a flag is set."""

    x_flag: int
    y_flag: int
    distance: float = 0.0
    reverse_flag: int = 2
    open_flag: int = 0

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        axis = 0 if _has_flag(entity, self.x_flag) else 1 if _has_flag(entity, self.y_flag) else 2
        whole = (entity.number("distance") or self.distance) if self.distance else 360.0
        whole = float(np.clip(whole, -360 * _MOST_TURNS, 360 * _MOST_TURNS))
        if _has_flag(entity, self.reverse_flag) != (entity.number("speed") < 0):
            whole = -whole
        shares = np.linspace(0, 1, math.ceil(abs(whole) / _MOST_DEGREES) + 1)
        turns = whole * (1 - shares if _has_flag(entity, self.open_flag) else shares)
        return Travel(
            "open" if self.distance else "turn",
            shares * max(abs(whole) / _speed(entity, 100.0), _LEAST_SECONDS),
            np.zeros((len(shares), 3)),
            np.outer(turns, np.eye(3)[axis]),
            loops=not self.distance,
        )


def bobber(entity: GameEntity, box: MoverBox) -> Travel | None:
    """Its `speed` is the seconds that a swing takes."""
    axis = 0 if _has_flag(entity, 1) else 1 if _has_flag(entity, 2) else 2
    shares = np.linspace(0, 1, 25)
    swings = np.sin(2 * math.pi * shares).round(12) * (entity.number("height") or 32)
    offsets = np.outer(swings, np.eye(3)[axis])
    return Travel("bob", shares * _speed(entity, 4.0), offsets, 0 * offsets, loops=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Train:
    # The point of it that passes through each corner.
    anchor: Callable[[GameEntity, MoverBox], Floats] = lambda _, box: box.low - 1
    corners_set_speed: bool = False
    steers: bool = False  # Its front, which the editor has toward -X, follows the track.

    def __call__(self, entity: GameEntity, box: MoverBox) -> Travel | None:
        corners = list(_corners(entity))
        speeds = [_speed(entity, 100.0)]
        for corner in corners[:-1]:
            speeds.append(_speed(corner, speeds[-1]) if self.corners_set_speed else speeds[-1])
        stops = [corner.origin - self.anchor(entity, box) for corner in corners]
        # At the first corner it waits only when it comes round again.
        waits = [0.0, *(corner.number("wait") for corner in corners[1:])]
        way = _along("route", stops, np.array(speeds[1:]), waits) if corners else None
        if way is None:
            return None
        loops = corners[-1] is corners[0]
        angles = _headings(way.offsets, loops) if self.steers else way.angles
        return Travel(way.name, way.times, way.offsets, angles, loops=loops, is_route=True)


def _corners(train: GameEntity) -> Iterator[GameEntity]:
    """Until one comes again, or says to wait for ever."""
    seen: set[GameEntity] = set()
    corner = train.target
    while corner:
        yield corner
        if corner in seen or (seen and corner.number("wait") < 0):
            return
        seen.add(corner)
        corner = corner.target


def _headings(offsets: Floats, loops: bool) -> Floats:
    ways = unit(np.diff(offsets, axis=0))
    ends = (ways[-1:], ways[:1]) if loops else (ways[:1], ways[-1:])
    means = np.vstack([ends[0], ways]) + np.vstack([ways, ends[1]])
    yaws = np.degrees(np.unwrap(np.arctan2(-means[:, 1], -means[:, 0])))
    return np.outer(yaws, [0.0, 0.0, 1.0])


def _along(
    name: str, stops: list[Floats], speeds: float | Floats, waits: list[float] | None = None
) -> Travel | None:
    """In straight lines. There is a speed for each leg, and a wait for each stop."""
    legs = lengths(np.diff(stops, axis=0))
    if not legs.any():
        return None
    times, offsets = [0.0], [stops[0]]
    for index, seconds in enumerate((legs / speeds).tolist(), 1):
        wait = waits[index] if waits else 0.0
        for span in (seconds, wait) if wait > 0 else (seconds,):
            times.append(times[-1] + max(span, _LEAST_SECONDS))
            offsets.append(stops[index])
    return Travel(name, np.array(times), np.array(offsets), np.zeros((len(times), 3)))


def _speed(entity: GameEntity, default: float) -> float:
    return max(abs(entity.number("speed")) or default, _LEAST_SPEED)


def _has_flag(entity: GameEntity, flag: int) -> bool:
    return bool(int(entity.number("spawnflags")) & flag)


QUAKE_MOVERS: Movers = {
    "func_door": Door(),
    "func_button": Door(speed=40.0, lip=4.0, open_flag=0),
    "func_door_secret": secret_door,
    "func_plat": Lift(),
    "func_train": Train(),
    **dict.fromkeys(("rotate_object", "func_movewall", "func_new_plat"), by_script),
}
HINGED_DOOR = Turner(x_flag=64, y_flag=128, distance=90.0, open_flag=1)
FAN = Turner(x_flag=4, y_flag=8)
