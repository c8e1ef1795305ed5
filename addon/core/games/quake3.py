"""Quake 3 and the games on its engine, as q3map2 compiles them."""

import math
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..arrays import Colour, Floats, lengths
from ..formats.map.formatter import Dialect, number, numbers
from ..formats.map.records import Entity, FaceFormat, MapFile
from ..formats.shaders.records import Floodlight
from ..geometry.rotations import facing
from . import GAMES
from .classes.quake3 import CLASSES
from .contents import NON_PLAYER_CLIP, Content, ContentRules, Rule
from .entities import EntityRules, GameEntity, KeyValues
from .lights import (
    BRIGHTEST,
    DEFAULT_STRENGTH,
    LAMP_DISTANCE,
    MIN_FADE,
    Bounce,
    Falloff,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    SurfaceLights,
    Tone,
    WorldDirt,
    WorldLight,
    as_spot,
    as_sun,
    bytes_or_fractions,
    colour_of,
    find_key,
    is_light_class,
    lamp_distance_keys,
    linear,
    ratios,
    scale_colour,
    strength_and_colour,
)
from .logic import LogicRules
from .models import ModelRules
from .movers import (
    FAN,
    HINGED_DOOR,
    Door,
    Lift,
    MoverBox,
    Movers,
    Train,
    Travel,
    as_xyz,
    constant_speed,
    default_if_absent,
    default_if_zero,
    game_angles,
    never,
    sine_wave,
    spawnflag,
    speed_of,
)
from .profile import (
    AIM_DISTANCE,
    Clue,
    Evidence,
    GameProfile,
    Keys,
    MappingRules,
    WritingRules,
    has_any_class,
    has_primitives,
    uses_texture_files,
    uses_wads,
)

_COMMON = r"((common|editor|system)/)?"
SHADER_NAMES = {
    _COMMON + r"(water|slime|lava)caulk|system/caulk_(water|slime|lava)": Rule(
        Content.WATER, tool=True
    ),
    _COMMON + r"(shadow)?caulk.*": Rule(Content.SOLID, tool=True),
    _COMMON + r"origin": Rule(Content.ORIGIN, tool=True),
    _COMMON + r"(hint|skip|hintskip|\w*portal)": Rule(Content.HINT, tool=True),
    _COMMON + r"(trigger|nodrop|donotenter|lightgrid)|common/trig.*": Rule(
        Content.TRIGGER, tool=True
    ),
    r"nodraw|(common|editor|system)/((bot|monster|mov\w+|ik)_?clip|nodraw(nonsolid)?|shadow\d*"
    r"|aassolid|aasobstacle)|common/alpha_?\d+": NON_PLAYER_CLIP,
    r"clip|(common|editor)/(\w*clip\w*|nodraw\w*|cushion|slick|collision|ladder)"
    r"|system/.*|common/invisible": Rule(Content.CLIP, tool=True),
    r"skies/.*": Rule(Content.SKY),
    r"liquids/.*lava.*": Rule(Content.LAVA),
    r"liquids/.*slime.*": Rule(Content.SLIME),
    r"liquids/.*": Rule(Content.WATER),
}

_TEXTURE = re.compile(r"(?:textures/)?(?:common|system|base_\w+|gothic_\w+|skies|sfx)/", re.I)
_CLASSES = frozenset({"misc_model", "target_position", "target_location", "trigger_fog"})
# q3map2's `pointScale`: a point light adds `strength * 7500 / distance ** 2`.
_POINT_SCALE = 7500
# q3map2 ignores a point light where it adds less than this. With `-fast`, which nearly every
# released level is compiled with, it ignores each triangle of a glowing surface there too.
_GATE = 1.0
# A white face passes on this fraction of its light. `-bounce 8` is the usual option.
_BOUNCE = Bounce(passes=8, gain=0.55)
# The engine pads a brush entity's bounding box by 1 unit on every side, so it is 2 units larger.
_MARGIN = 2.0
_GRAVITY = 800.0


def _has_its_names(source: MapFile) -> bool:
    """Tell Quake 3 from Quake 2, whose sides look the same, by names and texture scales."""
    if not uses_texture_files(source):
        return False
    if has_any_class(source, _CLASSES) or any(map(_TEXTURE.match, source.textures)):
        return True
    # Quake 3's editors write flags on every side, and apply textures at half scale.
    sides = source.sides
    is_valve = sides.formats == FaceFormat.VALVE
    is_half_scale = (
        np.abs(np.where(is_valve, sides.projections[:, 9], sides.projections[:, 3])) <= 0.5
    )
    return bool((sides.extras == 3).all() and 2 * is_half_scale.sum() > len(is_half_scale))


def _is_light(entity: GameEntity) -> bool:
    # A lightJunior lights only moving models, not walls.
    return is_light_class(entity) and not entity.classname.startswith("lightjunior")


def _read_light(entity: GameEntity, world: KeyValues) -> PlacedLight:
    strength, colour = strength_and_colour(entity.numbers(find_key(entity, "light")), 0)
    strength = (strength or DEFAULT_STRENGTH) * (entity.number("scale") or 1)
    offset, flags = entity.offset_to_target(), int(entity.number("spawnflags"))
    colour = colour_of(entity, "_color", bytes_or_fractions if flags & 32 else ratios, colour)
    # q3map2 cuts a light off at the distance where it has fallen to 1.
    envelope = abs(strength * _POINT_SCALE / _GATE) ** 0.5
    falloff = Falloff(
        power=2,
        unit=_POINT_SCALE**0.5,
        envelope=envelope,
        lamp_distance=entity.number(LAMP_DISTANCE),
        nearest=16.0,
    )
    light = Light(
        LightKind.POINT, strength, colour, falloff, gate=_GATE / max(abs(strength), MIN_FADE)
    )
    if offset is not None and entity.number("_sun"):
        return PlacedLight(as_sun(light, entity.number("_deviance")), facing(offset))
    if offset is not None:
        radius, distance = (entity.number("radius") or 64) + 16, float(lengths(offset))
        cones = (2 * math.degrees(math.atan2(r, distance)) for r in (radius, max(radius - 32, 1)))
        return PlacedLight(as_spot(light, *cones), facing(offset))
    if flags & 1:
        strength *= _POINT_SCALE / 8000
        light = replace(
            light, strength=strength, falloff=linear(strength, entity.number("fade") or 1)
        )
    return PlacedLight(replace(light, angle_scale=0.0 if flags & 3 else 1.0), np.eye(3))


def _light_shape(entity: GameEntity, kind: LightKind, cone: float) -> Keys:
    if kind is not LightKind.SPOT:
        return {"_sun": "1"} if kind is LightKind.SUN else {"_sun": None, "target": None}
    offset = entity.offset_to_target()
    distance = AIM_DISTANCE if offset is None else float(lengths(offset))
    radius = distance * math.tan(math.radians(min(cone, 178) / 2)) - 16
    return {"_sun": None, "radius": number(round(max(radius, 0.01), 2))}


def _read_world(world: KeyValues) -> WorldLight:
    colour = colour_of(world, "_color", ratios)
    # q3map2 keeps its command line in this key, so a compiled or a decompiled level has it.
    words = world.get("_q3map2_cmdline").lower().split()

    def option(name: str, default: float, low: float, high: float) -> float:
        after = [value for word, value in pairwise(words) if word == f"-{name}"]
        given = KeyValues(Entity(0, ((name, after[-1] if after else ""),))).number(name, default)
        return min(max(given, low), high)

    gamma, compensation = option("gamma", 1, 0.1, 10), option("compensate", 1, 0.1, 10)
    passes = int(option("bounce", 0, 0, _BOUNCE.passes))
    return WorldLight(
        tone=Tone(compensation**-gamma, 1 / gamma, min(BRIGHTEST / compensation, BRIGHTEST)),
        dirt=WorldDirt(is_on="-dirty" in words),
        minlight=scale_colour(colour, max(world.number("_minlight"), 0)),
        ambient=scale_colour(colour, max(world.number(find_key(world, "ambient")), 0)),
        bounce=_BOUNCE._replace(is_on=passes > 0, passes=passes or _BOUNCE.passes),
        has_shader_suns=not world.number("_noshadersun"),
        floodlight=_floodlight(world.numbers("_floodlight")) if world.get("_floodlight") else None,
    )


def _ambient_keys(
    world: KeyValues, _: str, strength: float, hue: Colour | None, *__: object
) -> Keys:
    """Scale `_minlight` and `_ambient` alike, so that the larger of them is `strength`."""
    given = {key: world.number(key) for key in ("_minlight", find_key(world, "ambient"))}
    factor = strength / max(given.values())
    keys = {key: number(round(value * factor, 3)) for key, value in given.items() if value > 0}
    return keys | ({"_color": numbers(round(each, 4) for each in hue)} if hue else {})


def _floodlight(given: list[float]) -> Floodlight:
    """Parse `_floodlight`: red, green, blue, distance and strength. A 0 selects the default."""
    # An omitted strength is 512, but a strength of 0 is 128.
    left_out = [0.0, 0.0, 0.0, 0.0, 512.0]
    *colour, distance, strength = [*given, *left_out[len(given) :]][:5]
    hue = ratios(colour) if any(colour) else (0.94, 0.94, 1.0)
    return Floodlight(
        scale_colour(hue, strength if strength >= 1 else 128), distance if distance >= 1 else 1024
    )


def _casts_shadows(entity: GameEntity, is_world: bool) -> bool:
    """Read `_castShadows`, treating every positive value as 1.

    In q3map2, a value above 1 is a shadow group, which casts shadows only on its own members.
    """
    usual = is_world or (entity.classname == "misc_model" and not entity.get("target"))
    return entity.number("_castshadows", entity.number("_cs", usual)) > 0


def _origin(box: MoverBox) -> Floats:
    """Return a brush entity's origin, which is 0 0 0 unless the entity has an origin brush."""
    return box.pivot if box.has_origin else np.zeros(3)


def _bobbing(entity: GameEntity, box: MoverBox) -> Travel | None:
    """Animate a func_bobbing. Its `speed` key is the duration of one cycle, in seconds."""
    axis = 0 if spawnflag(1)(entity) else 1 if spawnflag(2)(entity) else 2
    times, wave = sine_wave(speed_of(entity, 4.0), entity.number("phase"))
    offsets = np.outer(wave * entity.number("height", 32), np.eye(3)[axis])
    return Travel("bob", times, offsets, 0 * offsets, loops=True) if offsets.any() else None


def _pendulum(entity: GameEntity, box: MoverBox) -> Travel | None:
    """Animate a func_pendulum. `speed` is its swing in degrees, and its length sets the period."""
    length = max(abs(box.low[2] - _MARGIN / 2 - box.pivot[2]), 8)
    times, wave = sine_wave(2 * math.pi * (3 * length / _GRAVITY) ** 0.5, entity.number("phase"))
    rolls = np.outer(wave * entity.number("speed", 30), [1, 0, 0])
    angles = rolls + as_xyz(game_angles(entity))
    return Travel("swing", times, 0 * angles, angles, loops=True) if rolls.any() else None


_MOVERS: Movers = {
    "func_door": Door(
        timing=constant_speed(400.0),
        lip=default_if_absent("lip", 8.0),
        margin=_MARGIN,
        starts_open=spawnflag(1),
    ),
    "func_button": Door(
        timing=constant_speed(40.0), lip=default_if_absent("lip", 4.0), margin=_MARGIN
    ),
    "func_door_rotating": HINGED_DOOR,
    "func_plat": Lift(
        timing=constant_speed(200.0),
        lip=default_if_absent("lip", 8.0),
        margin=_MARGIN,
        read=default_if_absent,
        starts_up=never,
    ),
    "func_train": Train(
        anchor=_origin,
        # A path corner's speed applies only until the next corner. A negative wait counts as 0.
        speed_after=lambda train, corner, _: max(speed_of(corner, speed_of(train, 100.0)), 1),
        wait=lambda corner: max(corner.number("wait"), 0),
        waits_at_start=True,
    ),
    "func_rotating": replace(FAN, reverses=never, keeps_angles=False),
    "func_bobbing": _bobbing,
    "func_pendulum": _pendulum,
}

PROFILE = GameProfile(
    label=GAMES["QUAKE3"],
    folders=("baseq3", "baseoa"),
    editor_names=r"quake ?(3|iii|live)\b.*|open ?arena|nexuiz|xonotic|unvanquished|jedi .*|wrath",
    clues=(
        Clue(Evidence.PRIMITIVES, lambda source: has_primitives(source) and not uses_wads(source)),
        Clue(Evidence.NAMES, _has_its_names),
    ),
    dialect_names=("Quake 3 (legacy)", "Quake 3 (Valve)"),
    entities=EntityRules(
        shade_angle_keys=("_shadeangle", "_smoothnormals", "_sn", "_smooth"),
        decal_class="_decal",
        sky_box_class="_skybox",
    ),
    # Invisible brushes such as caulk leave no holes in the faces that they cover, because q3map2
    # draws the convex hull of each side's visible fragments.
    contents=ContentRules(names=SHADER_NAMES, invisible_hides_faces=False),
    lights=LightRules(
        read=_read_light,
        read_world=_read_world,
        world_keys=_ambient_keys,
        plain_falloff=lamp_distance_keys,
        fade_key="fade",
        is_light=_is_light,
        casts_shadows=_casts_shadows,
        surfaces=SurfaceLights(
            gain=0.75 / math.pi,
            tint=ratios,
            backsplash=0.05,
            sky_gain=0.75,
            gate=_GATE,
            two_sided=True,
        ),
        shadows_by_parms=True,
        static_classes=("misc_model",),
        full=64.0,
        exposure=1.0,
    ),
    movers=_MOVERS,
    logic=LogicRules(
        door_wait=default_if_zero("wait", 2.0),
        trigger_wait=default_if_absent("wait", 0.5),
        toggles=never,
        starts_running=lambda _: True,
    ),
    models=ModelRules(
        classes=CLASSES,
        model_keys=("model",),
        brush_model_key="model2",
        compiled_class="misc_model",
        interchange_angles=(0, 0, 0),
    ),
    writing=WritingRules(
        trigger_texture="common/trigger",
        texture_scale=0.5,
        dialect=Dialect(FaceFormat.BRUSH_DEF, "0 0 0"),
        light_shape=_light_shape,
        aims_by_target=True,
        hidden_texture="common/caulk",
        has_patches=True,
        origin_texture="common/origin",
        max_texture=54,  # The engine's limit of 63 includes "textures/".
    ),
    mapping=MappingRules(
        room_light_keys=(), editor_format="Quake3 (legacy)", start_class="info_player_deathmatch"
    ),
    eye_height=26,
    has_shaders=True,
    has_overbright_stages=True,
    pixel_art_size=64,
    axis_epsilon=1e-4,
    floods_from_zero=True,
    flood_lift=1.0,
)
