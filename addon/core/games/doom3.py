"""Doom 3, Quake 4 and The Dark Mod."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, lengths
from ..formats.map.records import FaceFormat, MapFile
from ..geometry.rotations import facing
from . import GAMES
from .contents import ContentRules
from .entities import EntityRules, GameEntity
from .lights import (
    DEFAULT_STRENGTH,
    DOWN,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    point_light,
    spot_light,
    sun_light,
)
from .models import ModelRules
from .profile import GameProfile
from .quake3 import SHADER_NAMES
from .render_modes import NORMAL
from .signs import Evidence, Sign, has_format


def _has_its_format(source: MapFile) -> bool:
    return source.version is not None or has_format(source, FaceFormat.BRUSH_DEF3)


def _is_light(entity: GameEntity) -> bool:
    return entity.classname.startswith("light") and "fog" not in entity.get("texture").lower()


def _read_light(entity: GameEntity, brightness: float) -> PlacedLight:
    def vector(key: str) -> Floats:
        value = entity.vector(key)
        return np.zeros(3) if value is None else value

    origin, rotation = entity.origin, entity.rotation
    if (columns := entity.vector("light_rotation", 9)) is not None:
        rotation = columns.reshape(3, 3).T
    if entity.get("light_origin"):
        origin = vector("light_origin")
    centre, target = rotation @ vector("light_center"), rotation @ vector("light_target")

    if entity.number("parallel"):
        light = sun_light(brightness / 2)
        rotation = facing(-centre) if centre.any() else DOWN
    elif target.any():
        depth = float(lengths(target))
        width = float(max(lengths(vector("light_right")), lengths(vector("light_up"))))
        cone = 2 * math.degrees(math.atan2(width, depth))
        light, rotation = spot_light(_box_light(brightness, depth), cone, 1), facing(target)
    else:
        half_size = float(np.abs(vector("light_radius")).mean())
        light = _box_light(brightness, half_size or abs(entity.number("light", DEFAULT_STRENGTH)))
        origin, rotation = origin + centre, facing(rotation[:, 0])
        if "ambient" in entity.get("texture").lower():
            # Inside a source this wide, the light is nearly even.
            wide = light.reach / 2
            light = replace(light, intensity=4 * light.intensity, radius=wide, shadows=False)
    if entity.number("noshadows") and light.kind is not LightKind.SUN:
        light = replace(light, shadows=False)
    return PlacedLight(light, rotation, origin)


def _box_light(brightness: float, half_size: float) -> Light:
    """It fades to nothing at the sides of its box."""
    return point_light(brightness / 2 * (half_size / 2) ** 2, half_size)


PROFILE = GameProfile(
    label=GAMES["DOOM3"],
    folders=("base", "q4base"),
    editor_names=r"(rb)?doom[- ]?3.*|quake ?4|(the )?dark ?mod",
    signs=(Sign(Evidence.FORMAT, _has_its_format),),
    entities=EntityRules(name_key="name", has_rotation_key=True, render_mode=lambda _: NORMAL),
    contents=ContentRules(names=SHADER_NAMES, detail_bit=0, blended_is_window=True),
    lights=LightRules(
        brightness=4.0, read=_read_light, is_light=_is_light, full_colour=lambda _: 1.0
    ),
    models=ModelRules(
        model_keys=("model",), scale_keys=(), tiles_materials=True, interchange_angles=(0, 0, -90)
    ),
    eye_height=68,  # A spawn's origin is at the feet, and not in the middle of the player's box.
    has_shaders=True,
    pixel_art_size=64,
    pivots_at_zero=True,
    floods_from_zero=True,
    flood_lift=1.0,
)
