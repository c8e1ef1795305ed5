"""Doom 3, Quake 4 and The Dark Mod."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Colour, Floats, lengths
from ..formats.map.formatter import Dialect, number, numbers
from ..formats.map.records import FaceFormat, MapFile
from ..geometry.rotations import facing
from . import GAMES
from .contents import Content, ContentRules
from .entities import NORMAL, EntityRules, GameEntity, KeyValues
from .lights import (
    DEFAULT_STRENGTH,
    DOWN,
    Falloff,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    as_spot,
    as_sun,
    colour_of,
    ratios,
)
from .logic import LogicRules
from .models import ModelRules
from .movers import (
    Door,
    Lift,
    Movers,
    Timing,
    TimingRule,
    by_script,
    default_if_absent,
    direction_of,
    never,
    speed_of,
)
from .profile import (
    Clue,
    CollisionRules,
    Evidence,
    GameProfile,
    Keys,
    MappingRules,
    TextureSource,
    WritingRules,
    colour_text,
    content_by_class,
    has_format,
)
from .quake3 import SHADER_NAMES

# The strength of a light with `_color` "1 1 1". At its centre, textures appear twice as bright as
# normal.
_STRENGTH = 255.0


def _has_its_format(source: MapFile) -> bool:
    return source.version is not None or has_format(source, FaceFormat.BRUSH_DEF3)


def _is_light(entity: GameEntity) -> bool:
    return entity.classname.startswith("light") and "fog" not in entity.get("texture").lower()


def _read_light(entity: GameEntity, world: KeyValues) -> PlacedLight:
    def vector(key: str) -> Floats:
        value = entity.vector(key)
        return np.zeros(3) if value is None else value

    origin, rotation = entity.origin, entity.rotation
    if (columns := entity.vector("light_rotation", 9)) is not None:
        rotation = columns.reshape(3, 3).T
    if entity.get("light_origin"):
        origin = vector("light_origin")
    centre, target = rotation @ vector("light_center"), rotation @ vector("light_target")

    colour = colour_of(entity, "_color", ratios)
    brightness = max(0.0, *(entity.numbers("_color")[:3] or [1.0]))
    light = Light(
        LightKind.POINT,
        _STRENGTH * brightness,
        colour,
        shadows=not entity.number("noshadows"),
        is_on=not entity.number("start_off"),
    )
    if entity.number("parallel"):
        sun = as_sun(replace(light, strength=light.strength / 2, shadows=True))
        return PlacedLight(sun, facing(-centre) if centre.any() else DOWN, origin)
    if target.any():
        depth = float(lengths(target))
        width = float(max(lengths(vector("light_right")), lengths(vector("light_up"))))
        light = replace(light, falloff=Falloff(max(depth, 1)))
        spot = as_spot(light, 2 * math.degrees(math.atan2(width, depth)), 0.5)
        return PlacedLight(spot, facing(target), origin)
    # A point light fades to nothing at the sides of its box, which is treated as a sphere here.
    radius = float(np.abs(vector("light_radius")).mean())
    radius = radius or abs(entity.number("light", DEFAULT_STRENGTH))
    light = replace(light, falloff=Falloff(max(radius, 1)))
    if "ambient" in entity.get("texture").lower():
        light = replace(light, angle_scale=0.0, shadows=False)
    return PlacedLight(light, facing(rotation[:, 0]), origin + centre)


def _light_shape(entity: GameEntity, kind: LightKind, cone: float) -> Keys:
    keys: dict[str, str | None] = {"parallel": "1" if kind is LightKind.SUN else None}
    keys |= dict.fromkeys(("light_target", "light_right", "light_up"))
    if kind is not LightKind.SPOT:
        return keys | ({"light_center": "-32 0 0"} if kind is LightKind.SUN else {})
    target = entity.vector("light_target")
    depth = round(DEFAULT_STRENGTH if target is None else float(lengths(target)), 2)
    width = number(round(depth * math.tan(math.radians(min(cone, 178) / 2)), 2))
    sides = {"light_right": f"0 -{width} 0", "light_up": f"0 0 {width}"}
    return keys | sides | {"light_target": f"{number(depth)} 0 0"}


def _light_strength(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """Write a light's strength into `_color`, since Doom 3 has no key for the strength."""
    hue = hue or colour_of(entity, "_color", ratios)
    return {"_color": colour_text([channel * strength / _STRENGTH for channel in hue])}


def _content_of(entity: KeyValues) -> Content | None:
    if entity.classname == "func_liquid":
        return Content.WATER
    return content_by_class(entity) or (None if entity.number("solid", 1) else Content.MIST)


def _has_solid_model(entity: KeyValues) -> bool:
    is_fixed = entity.classname in ("func_static", "func_mover", "func_door")
    return is_fixed and bool(entity.number("solid", 1)) and not entity.number("noclipmodel")


def _timed(default_speed: float, default_ramp: float | None = None) -> TimingRule:
    """Make a `TimingRule` that uses the entity's `time` key, or else its `speed`.

    `default_ramp` is the default `accel_time` and `decel_time`. If None, the speed is constant.
    """

    def timing(entity: GameEntity, distance: float) -> Timing:
        seconds = entity.number("time", distance / speed_of(entity, default_speed))
        if default_ramp is None:
            return Timing(seconds)
        return Timing(
            seconds, *(entity.number(k, default_ramp) for k in ("accel_time", "decel_time"))
        )

    return timing


_MOVERS: Movers = {
    "func_door": Door(
        timing=_timed(400.0),
        lip=default_if_absent("lip", 8.0),
        margin=2.0,  # The game pads a door's bounding box by 1 unit on every side.
        direction=lambda door: direction_of(0, door.number("movedir", door.number("angle")), 0),
        starts_open=lambda door: bool(int(door.number("start_open"))),
    ),
    "func_plat": Lift(
        timing=_timed(100.0, 0.25),
        lip=default_if_absent("lip", 8.0),
        read=default_if_absent,
        starts_up=never,
    ),
    **dict.fromkeys(("func_mover", "func_elevator", "func_rotating"), by_script),
    **dict.fromkeys(("func_bobbing", "func_pendulum", "func_riser"), by_script),
}

PROFILE = GameProfile(
    label=GAMES["DOOM3"],
    folders=("base", "q4base"),
    editor_names=r"(rb)?doom[- ]?3.*|quake ?4|(the )?dark ?mod",
    clues=(Clue(Evidence.FORMAT, _has_its_format),),
    entities=EntityRules(name_key="name", has_rotation_key=True, render_mode=lambda _: NORMAL),
    contents=ContentRules(names=SHADER_NAMES, detail_bit=0, blended_is_window=True),
    lights=LightRules(
        read=_read_light,
        # A lamp's power is measured at half of its radius.
        plain_falloff=lambda distance: {"light_radius": numbers([round(2 * distance)] * 3)},
        is_light=_is_light,
        casts_shadows=lambda entity, _: not entity.number("noshadows"),
        static_classes=("func_static",),
        exposure=3.0,
    ),
    movers=_MOVERS,
    # Every entity has a name here, so a name does not lock a door.
    logic=LogicRules(
        trigger_wait=default_if_absent("wait", 0.5),
        opens_by_touch=lambda door: not (door.number("no_touch") or door.number("locked")),
        toggles=lambda door: bool(door.number("toggle")),
        ignores_players=lambda trigger: bool(trigger.number("notouch")),
    ),
    collision=CollisionRules(content_of=_content_of, has_solid_model=_has_solid_model),
    models=ModelRules(
        model_keys=("model",), scale_keys=(), tiles_materials=True, interchange_angles=(0, 0, -90)
    ),
    writing=WritingRules(
        trigger_texture="textures/common/trigmulti",
        texture_scale=0.5,
        dialect=Dialect(FaceFormat.BRUSH_DEF3, "0 0 0", version=2),
        light_shape=_light_shape,
        light_strength=_light_strength,
        brush_class="func_static",
        model_class="func_static",
        marker_class="target_null",
        hidden_texture="textures/common/caulk",
        has_unique_names=True,
        has_patches=True,
        origin_texture="",
        directed_classes="func_door",
    ),
    mapping=MappingRules(
        room_light_keys=(),
        editor_format="",
        texture_source=TextureSource.MATERIALS,
        light_keys=(("light_radius", "400 400 400"),),
    ),
    eye_height=68,  # In Doom 3, a player start's origin is at the player's feet.
    has_shaders=True,
    pixel_art_size=64,
    pivots_at_zero=True,
    floods_from_zero=True,
    flood_lift=1.0,
)
