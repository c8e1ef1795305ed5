"""Half-Life and the games on its engine."""

from dataclasses import replace

from ..formats.map.records import FaceFormat, MapFile
from ..geometry.rotations import facing
from . import GAMES
from .contents import Content, ContentRules, Rule
from .entities import EntityRules, GameEntity
from .lights import (
    DEFAULT_STRENGTH,
    LightRules,
    PlacedLight,
    inverse_square_light,
    pitched_rotation,
    spot_light,
    strength_and_colour,
    sun_light,
)
from .profile import GameProfile
from .quake import WAD_NAMES
from .signs import Evidence, Sign, has_any_class, has_format

_CLASSES = frozenset(
    {"light_environment", "light_spot", "ambient_generic", "multi_manager", "env_sprite"}
    | {"func_water", "path_track", "func_tracktrain", "infodecal", "env_glow"}
)


def _has_its_entities(source: MapFile) -> bool:
    return has_format(source, FaceFormat.VALVE) and bool(
        has_any_class(source, _CLASSES)
        or source.worldspawn.get("maxrange")
        or source.worldspawn.get("skyname")
        or any(name.lower() == "aaatrigger" or name.startswith("!") for name in source.textures)
        or any(len(entity.get("_light").split()) == 4 for entity in source.entities)
    )


def _read_light(entity: GameEntity, brightness: float) -> PlacedLight:
    offset = entity.offset_to_target()
    is_spot = entity.classname == "light_spot" or offset is not None
    strength, colour = strength_and_colour(entity, "_light", "light")
    strength = strength or (500.0 if is_spot else DEFAULT_STRENGTH)
    rotation = pitched_rotation(entity) if offset is None else facing(offset)
    if entity.classname == "light_environment" or (is_spot and entity.number("_sky")):
        light = sun_light(brightness * strength, entity.number("_spread"))
    else:
        # The compiler does cube the strength.
        light = inverse_square_light(brightness, strength**3 / 10)
        if is_spot:
            inner = entity.number("_cone") or 10
            light = spot_light(light, 2 * max(inner, entity.number("_cone2")), 2 * inner)
    return PlacedLight(replace(light, colour=colour), rotation)


PROFILE = GameProfile(
    label=GAMES["HALF_LIFE"],
    folders=("valve",),
    editor_names=("half-life",),
    signs=(Sign(Evidence.ENTITIES, _has_its_entities),),
    entities=EntityRules(),
    contents=ContentRules(names=WAD_NAMES | {r"@.*|translucent.*": Rule(Content.WINDOW)}),
    lights=LightRules(brightness=2.0 / 128, read=_read_light),
    eye_height=28,
)
