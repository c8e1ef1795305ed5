"""Quake 2, Heretic 2, Daikatana, Kingpin and SiN."""

from dataclasses import replace
from functools import partial

from . import GAMES
from .classes.quake2 import CLASSES
from .contents import (
    NON_PLAYER_CLIP,
    OPENGL_WAVELENGTH,
    SKIP,
    Content,
    ContentRules,
    FlagRules,
    Rule,
    Warp,
)
from .entities import EntityRules, GameEntity
from .ericw import EricwLights
from .lights import ratios
from .logic import LogicRules, flag_starts_fans
from .models import QUAKE_SKILLS, ModelRules
from .movers import (
    FAN,
    HINGED_DOOR,
    Door,
    Lift,
    Movers,
    SecretDoor,
    Timing,
    Train,
    by_script,
    constant_speed,
    default_if_zero,
    spawnflag,
    speed_of,
)
from .profile import Clue, Evidence, GameProfile, MappingRules, WritingRules, uses_texture_files

_NAMES = {
    r"(.*/)?sky\d*": Rule(Content.SKY),
    r"(.*/)?clip": Rule(Content.CLIP, tool=True),
    r"(.*/)?clip_mon": NON_PLAYER_CLIP,
    r"(.*/)?hint": Rule(Content.HINT, tool=True),
    r"(.*/)?skip": SKIP,
    r"(.*/)?(null|nodraw|caulk)": Rule(None, tool=True),
    r"(.*/)?origin": Rule(Content.ORIGIN, tool=True),
    r"(.*/)?trigger": Rule(Content.TRIGGER, tool=True),
}
_FLAGS = FlagRules(
    contents={
        0x1000000: Rule(Content.ORIGIN, tool=True),
        0x1: Rule(Content.SOLID),
        0x2: Rule(Content.WINDOW),
        0x8: Rule(Content.LAVA),
        0x10: Rule(Content.SLIME),
        0x20: Rule(Content.WATER),
        0x4 | 0x40: Rule(Content.MIST),
        0x10000: Rule(Content.CLIP, tool=True),
        0x20000: NON_PLAYER_CLIP,
        0x8000: Rule(Content.HINT, tool=True),
    },
    light=0x1,
    sky=0x4,
    nodraw=0x80,
    hint=0x100,
    skip=0x200,
    alpha_test=0x2000000,
    flowing=0x40,
    warp=0x8,
    opacities={0x10: 0.33, 0x20: 0.66},
)
_LIGHTS = EricwLights(
    scale=1.0,
    cone=20.0,
    angle_is_cone=False,
    read_colour=ratios,
    minlight_is_fraction=True,
    radiates=True,
    liquids_need_textures=False,
    bounces=1,
    bounce_scale=0.85,
    bounce_colour_scale=0.5,
    bounces_styles=True,
)
# The engine pads a brush entity's bounding box by 1 unit on every side, so it is 2 units larger.
_MARGIN = 2.0
_FRAME_SECONDS = 0.1


def _accelerated(distance: float, speed: float, accel: float, decel: float) -> Timing:
    """Time a move like the game's Think_AccelMove, which changes the speed once per frame."""
    accel, decel = (max(abs(each), 1e-3) / _FRAME_SECONDS for each in (accel, decel))
    peak = min(speed, (2 * distance * accel * decel / (accel + decel)) ** 0.5)
    # The mover has some speed in both its first and last frame, so accelerating and braking each
    # take one frame less than they would if the speed changed continuously.
    rise, fall = (max(peak / each - _FRAME_SECONDS, 0) for each in (accel, decel))
    return Timing(distance / peak + (rise + fall) / 2, rise, fall)


def _lift_timing(entity: GameEntity, distance: float) -> Timing:
    accel, decel = (entity.number(key) or 50.0 for key in ("accel", "decel"))
    return _accelerated(distance, speed_of(entity, 200.0), accel, decel)


def _door_timing(default_speed: float, entity: GameEntity, distance: float) -> Timing:
    """Time a door's move.

    If `accel` or `decel` differs from `speed`, the game reads all three per frame, not per second.
    """
    speed = speed_of(entity, default_speed)
    rates = [speed, *(entity.number(key) or speed for key in ("accel", "decel"))]
    if len(set(rates)) == 1:
        return Timing(distance / speed)
    return _accelerated(distance, *(rate / _FRAME_SECONDS for rate in rates))


_DOOR = Door(
    timing=partial(_door_timing, 100.0),
    lip=default_if_zero("lip", 8.0),
    margin=_MARGIN,
    starts_open=spawnflag(1),
)
_IS_TELEPORT = spawnflag(1)
_MOVERS: Movers = {
    "func_door": _DOOR,
    "func_water": replace(_DOOR, timing=constant_speed(25.0), lip=default_if_zero("lip", 0.0)),
    "func_button": Door(
        timing=partial(_door_timing, 40.0), lip=default_if_zero("lip", 4.0), margin=_MARGIN
    ),
    "func_door_secret": SecretDoor(margin=_MARGIN, has_size_keys=False),
    "func_plat": Lift(timing=_lift_timing, lip=default_if_zero("lip", 8.0), margin=_MARGIN),
    "func_train": Train(
        anchor=lambda box: box.low - _MARGIN / 2,
        wait=lambda corner: 0.0 if _IS_TELEPORT(corner) else corner.number("wait"),
        is_teleport=_IS_TELEPORT,
    ),
    "func_door_rotating": HINGED_DOOR,
    "func_rotating": FAN,
    **dict.fromkeys(("func_object", "turret_base", "turret_breach"), by_script),
}

PROFILE = GameProfile(
    label=GAMES["QUAKE2"],
    folders=("baseq2",),
    editor_names=r"(.*quake|heretic|.*paintball) ?(2|ii)\b.*|daikatana|kingpin|d-day.*|sof|quetoo",
    clues=(Clue(Evidence.SIDES, uses_texture_files),),
    dialect_names=("Quake 2", "Quake 2 (Valve)"),
    entities=EntityRules(),
    contents=ContentRules(
        names=_NAMES,
        flags=_FLAGS,
        one_sky_face_is_enough=True,
        warp=Warp(4.0, OPENGL_WAVELENGTH, needs_flag=True),
    ),
    lights=_LIGHTS.rules(exposure=3.2),
    models=ModelRules(classes=CLASSES, every_class=QUAKE_SKILLS, reversed_roll=(".md2",)),
    movers=_MOVERS,
    logic=LogicRules(ignores_players=spawnflag(2), starts_running=flag_starts_fans(1)),
    writing=WritingRules(
        trigger_texture="e1u1/trigger",
        light_shape=_LIGHTS.shape_keys,
        origin_texture="e1u1/origin",
        max_texture=31,
        max_key=30,
        max_value=1022,
    ),
    mapping=MappingRules(editor_format="Quake2"),
    eye_height=22,
    frame_rate=2.0,
    flood_lift=1.0,
)
