"""Half-Life's doors, lifts and trains, following its SDK's doors.cpp, buttons.cpp and plats.cpp."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..arrays import Floats, lengths, unit
from .entities import GameEntity
from .movers import (
    FAN,
    HINGED_DOOR,
    Door,
    Lift,
    MoverBox,
    Movers,
    Train,
    Travel,
    by_script,
    constant_speed,
    default_if_absent,
    default_if_zero,
    never,
    path_of,
    rotation_steps,
    spawnflag,
    speed_of,
)

# The engine pads a brush entity's bounding box by 1 unit on every side. The game's door code
# subtracts that padding again, so only lifts need a `margin`.
_DOOR = Door(
    timing=constant_speed(100.0), lip=default_if_zero("lip", 0.0), starts_open=spawnflag(1)
)
_BUTTON = Door(timing=constant_speed(40.0), lip=default_if_zero("lip", 4.0))
_LIFT = Lift(timing=constant_speed(150.0), margin=2.0)
_HINGED_DOOR = replace(HINGED_DOOR, degrees=default_if_absent("distance", 0.0), keeps_angles=True)
# With a negative `distance`, a momentary_rot_button starts in its editor pose and turns backwards.
_WHEEL = replace(_HINGED_DOOR, reverses=never, starts_open=never)
# The default of a func_tracktrain's `wheels` key: how far ahead on its path it looks to steer.
_WHEEL_BASE = 100.0


def _button(entity: GameEntity, box: MoverBox) -> Travel | None:
    return None if spawnflag(1)(entity) else _BUTTON(entity, box)


def _rotating_lift(entity: GameEntity, box: MoverBox) -> Travel | None:
    """Animate a func_platrot, a lift that turns by `rotation` degrees on its way to the top."""
    travel, rotations = _LIFT(entity, box), rotation_steps(entity.number("rotation"))
    if travel is None or not rotations.any():
        return travel
    angles = np.outer(
        rotations[::-1] if _LIFT.starts_up(entity) else rotations, _HINGED_DOOR.axis(entity)
    )
    times, offsets = (
        np.linspace(v[0], v[-1], len(rotations)) for v in (travel.times, travel.offsets)
    )
    return replace(travel, times=times, offsets=offsets, angles=angles)


def _track_train(entity: GameEntity, box: MoverBox) -> Travel | None:
    """Animate a func_tracktrain. It never waits, and faces a point `wheels` units ahead."""
    corners = list(path_of(entity, ends_at=never))
    is_disabled = [spawnflag(1)(corner) for corner in corners[1:]]
    corners = corners[: 1 + is_disabled.index(True)] if any(is_disabled) else corners
    segments = _segments(entity, corners)
    if not segments:
        return None
    loops = corners[-1] is corners[0]
    wheel_base = max(entity.number("wheels"), 0) or _WHEEL_BASE
    directions = [unit(end - start) for start, end, _ in segments]
    following = [*directions[1:], directions[0 if loops else -1]]
    poses = [(0.0, segments[0][0], directions[0])]
    for (start, end, speed), direction, after in zip(segments, directions, following, strict=True):
        time, length = poses[-1][0], float(lengths(end - start))
        if length > wheel_base + 1:
            poses.append(
                (time + (length - wheel_base) / speed, end - wheel_base * direction, direction)
            )
        poses.append((time + length / speed, end, after))
    times, points, headings = (np.array(column) for column in zip(*poses, strict=True))
    # In the editor, a track train's front points toward -X.
    yaws = np.unwrap(np.arctan2(-headings[:, 1], -headings[:, 0]))
    pitches = np.arcsin(headings[:, 2].clip(-1, 1)) * (not spawnflag(1)(entity))
    offsets = points - box.pivot + [0, 0, entity.number("height")]
    angles = np.degrees(np.column_stack([0 * yaws, pitches, yaws]))
    return Travel("route", times, offsets, angles, loops=loops, is_route=True)


def _segments(train: GameEntity, corners: list[GameEntity]) -> list[tuple[Floats, Floats, float]]:
    """List the (start, end, speed) of each straight section of the path.

    A path corner changes the speed only if the player cannot drive the train.
    """
    speed = abs(train.number("startspeed")) or speed_of(train, 100.0)
    segments, is_automatic = [], spawnflag(2)(train)
    for start, end in pairwise(corners):
        if (end.origin != start.origin).any():
            segments.append((start.origin, end.origin, speed))
        is_automatic = is_automatic or spawnflag(8)(end)
        speed = speed_of(end, speed) if is_automatic else speed
    return segments


MOVERS: Movers = {
    **dict.fromkeys(("func_door", "func_water", "momentary_door"), _DOOR),
    "func_button": _button,
    "func_door_rotating": _HINGED_DOOR,
    "func_rot_button": replace(_HINGED_DOOR, speed=40.0, starts_open=never),
    "momentary_rot_button": _WHEEL,
    "func_plat": _LIFT,
    "func_platrot": _rotating_lift,
    "func_train": Train(
        anchor=lambda box: (box.low + box.high) / 2,
        speed_after=lambda _, corner, speed: speed_of(corner, speed),
        # At a corner with spawnflag 1, the train waits until it is triggered again.
        wait=lambda corner: -1.0 if spawnflag(1)(corner) else corner.number("wait"),
        is_teleport=spawnflag(2),
    ),
    "func_tracktrain": _track_train,
    "func_rotating": replace(FAN, degrees=lambda _: 360.0),
    **dict.fromkeys(("func_pendulum", "func_pushable"), by_script),
}
