"""Reads what an entity does in play: what sets it off, how long it waits, and what it fires.

The defaults are Quake's rules. Each game's profile changes what differs in that game.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from .entities import GameEntity
from .movers import EntityNumber, EntityTest, default_if_zero, never, spawnflag


class Behaviour(StrEnum):
    NONE = ""
    DOOR = "door"
    BUTTON = "button"
    LIFT = "lift"
    MACHINE = "machine"  # A train, a fan or a pendulum, which runs until it is switched off.
    TRIGGER = "trigger"
    RELAY = "relay"  # Fires its targets once it has been fired often enough.
    TELEPORTER = "teleporter"


# The behaviour of each class. The keys are regexes, and the first match wins.
_BEHAVIOURS = {
    r"func_(door(_rotating|_secret)?|water)": Behaviour.DOOR,
    r"func_(rot_)?button": Behaviour.BUTTON,
    r"func_plat(rot)?": Behaviour.LIFT,
    r"func_((track)?train|rotating|bobbing|pendulum)": Behaviour.MACHINE,
    r"trigger_teleport|target_teleporter": Behaviour.TELEPORTER,
    r"trigger_(relay|counter|always|auto)|target_(relay|delay)|multi_manager": Behaviour.RELAY,
    r"trigger_.*": Behaviour.TRIGGER,
}
_ONE_SHOT_CLASSES = ("trigger_once", "trigger_secret", "trigger_counter", "func_door_secret")
_STARTING_CLASSES = ("trigger_always", "trigger_auto")
_TARGET_KEY = re.compile(r"target\d*")
_NUMBER = re.compile(r"\d+\.?\d*|\.\d+", re.ASCII)
_MANAGERS_OWN_KEY = re.compile(r"spawnflags|wait|delay|angle|_.*")
_LIFT_WAIT = 3.0


class Logic(NamedTuple):
    """What one entity does. Times are in seconds."""

    behaviour: Behaviour
    name: str  # The name that other entities fire.
    targets: list[tuple[str, float]]  # Each name that the entity fires, and the delay before that.
    kills: list[tuple[str, float]]  # The same for the names of the entities that it removes.
    touch: bool  # True if a player's touch sets the entity off.
    wait: float  # The time before it returns or can fire again. Negative for never.
    toggles: bool  # True for a door that stays open until it is fired again.
    starts_on: bool  # True if the entity is set off when the level starts.
    needed: int  # How many times it must be fired before it fires.
    team: str  # Doors with the same team open together.
    joins: bool  # True for a door that also opens together with the doors that it touches.


def is_unnamed(entity: GameEntity) -> bool:
    return not entity.link_name


@dataclass(frozen=True, slots=True, kw_only=True)
class LogicRules:
    door_wait: EntityNumber = default_if_zero("wait", 3.0)  # noqa: RUF009
    trigger_wait: EntityNumber = default_if_zero("wait", 0.2)  # noqa: RUF009
    opens_by_touch: EntityTest = is_unnamed  # For a door or a lift.
    toggles: EntityTest = spawnflag(32)  # noqa: RUF009
    joins: EntityTest = never
    ignores_players: EntityTest = never  # Tests whether only firing sets a trigger off.
    # Tests whether a teleporter works only at the moment when it is fired.
    teleports_on_demand: EntityTest = never
    starts_running: EntityTest = is_unnamed  # For a train or a fan.


def flag_starts_fans(bit: int) -> EntityTest:
    """Make a `starts_running` rule for a game in which a spawnflag starts a fan."""
    return lambda e: spawnflag(bit)(e) if e.classname == "func_rotating" else is_unnamed(e)


def logic_of(entity: GameEntity, rules: LogicRules, *, is_trigger: bool) -> Logic:
    """Read an entity's logic. Pass `is_trigger` if its brushes are a trigger's volume."""
    classname = entity.classname
    behaviour = next(
        (each for name, each in _BEHAVIOURS.items() if re.fullmatch(name, classname)),
        Behaviour.TRIGGER if is_trigger else Behaviour.NONE,
    )
    touch, wait = {
        Behaviour.DOOR: (rules.opens_by_touch(entity), rules.door_wait(entity)),
        Behaviour.BUTTON: (True, entity.number("wait") or 1.0),
        Behaviour.LIFT: (rules.opens_by_touch(entity), _LIFT_WAIT),
        Behaviour.TRIGGER: (not rules.ignores_players(entity), rules.trigger_wait(entity)),
        Behaviour.TELEPORTER: (not rules.teleports_on_demand(entity), 0.0),
    }.get(behaviour, (False, 0.0))
    delay = entity.number("delay")
    if classname == "target_delay":
        delay = delay or entity.number("wait", 1.0)
    is_door, is_machine = behaviour is Behaviour.DOOR, behaviour is Behaviour.MACHINE
    return Logic(
        behaviour,
        entity.link_name,
        [(name, delay + more) for name, more in _targets(entity)],
        [(name, delay) for name in [entity.get("killtarget")] if name],
        touch and classname != "func_water",
        -1.0 if classname in _ONE_SHOT_CLASSES else wait,
        is_door and rules.toggles(entity),
        rules.starts_running(entity) if is_machine else classname in _STARTING_CLASSES,
        int(entity.number("count") or 2) if classname == "trigger_counter" else 1,
        entity.get("team") if is_door else "",
        classname == "func_door" and rules.joins(entity),
    )


def _targets(entity: GameEntity) -> Iterator[tuple[str, float]]:
    is_manager = entity.classname == "multi_manager"
    for key, value in dict(entity.record.pairs).items():
        if _TARGET_KEY.fullmatch(key.strip().lower()) and value.strip():
            yield value.strip(), 0.0
        elif is_manager and _NUMBER.fullmatch(value) and not _MANAGERS_OWN_KEY.fullmatch(key):
            # Each key is a name, with a delay as its value. An editor repeats a name as "door#1".
            yield key.partition("#")[0], float(value)
