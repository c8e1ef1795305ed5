"""Half-Life and the games on its engine."""

import re
from dataclasses import replace

from ..formats.map.records import FaceFormat, MapFile
from ..geometry.rotations import facing
from . import GAMES
from .classes.half_life import CLASSES
from .contents import WORLD_CLASSES, Content, ContentRules, Rule, WorldClass
from .entities import EntityRules, GameEntity
from .keys import KeyValues
from .lights import (
    DEFAULT_STRENGTH,
    LightRules,
    PlacedLight,
    inverse_square_light,
    is_light_class,
    pitched_rotation,
    spot_light,
    strength_and_colour,
    sun_light,
)
from .models import ModelRules
from .profile import GameProfile
from .quake import LIQUID_NAMES, TRIGGER_NAMES
from .render_modes import RenderMode
from .signs import Evidence, Sign, has_any_class, has_format, is_mod_with_wads, wad_list

# Its compilers look only at how a name starts.
_NAMES = {
    r"sky.*": Rule(Content.SKY),
    r"env_sky.*": Rule(Content.SKY, tool=True),
    **LIQUID_NAMES,
    r"contentsolid.*": Rule(Content.SOLID, tool=True, overrides=True),
    r"contentwater.*": Rule(Content.WATER, tool=True, overrides=True),
    r"contentsky.*": Rule(Content.SKY, tool=True, overrides=True),
    r"(contentempty|skip).*": Rule(Content.MIST, tool=True, overrides=True),
    r"clip.*": Rule(Content.CLIP, tool=True, overrides=True),
    r"(null|bevel|noclip|solidhint|aaatrigger).*|.*_hidden|nodraw|caulk": Rule(None, tool=True),
    r"(hint|splitface|boundingbox).*": Rule(Content.HINT, tool=True),
    r"origin.*": Rule(Content.ORIGIN, tool=True),
    r"@.*|translucent.*": Rule(Content.WINDOW),
}
_OWN_WAD = re.compile(r"\b(halflife|(sd|z|v)hlt|cstrike)\.wad", re.IGNORECASE)
_NO_LIGHTS = ("light_surface", "light_shadow", "light_bounce")
# The values of `rendermode`, but for 0, which is opaque whatever `renderamt` says.
_COLOUR, _TEXTURE, _GLOW, _SOLID, _ADDITIVE = range(1, 6)
_CONVEYOR_SPEED = 100.0

_CLASSES = frozenset(
    {"light_environment", "light_spot", "ambient_generic", "multi_manager", "env_sprite"}
    | {"func_water", "path_track", "func_tracktrain", "infodecal", "env_glow"}
)


def _has_its_world_keys(source: MapFile) -> bool:
    get = source.worldspawn.get
    return bool(get("maxrange") or get("skyname") or _OWN_WAD.search(wad_list(source)))


def _has_its_entities(source: MapFile) -> bool:
    return has_format(source, FaceFormat.VALVE) and bool(
        has_any_class(source, _CLASSES)
        or _has_its_world_keys(source)
        or any(name.lower() == "aaatrigger" or name.startswith("!") for name in source.textures)
        or any(len(entity.get("_light").split()) == 4 for entity in source.entities)
    )


def _render_mode(entity: KeyValues) -> RenderMode:
    is_conveyor = entity.classname == "func_conveyor"
    scroll = (entity.number("speed") or _CONVEYOR_SPEED) if is_conveyor else 0.0
    mode = int(entity.number("rendermode"))
    if not _COLOUR <= mode <= _ADDITIVE:
        return RenderMode(scroll=scroll)
    amount = min(entity.number("renderamt") / 255, 1.0)
    red, green, blue, *_ = (
        min(max(n / 255, 0), 1) for n in [*entity.numbers("rendercolor"), 0, 0, 0]
    )
    return RenderMode(
        opacity=float(amount > 0) if mode == _SOLID else amount,
        adds=mode == _ADDITIVE,
        colour=(red, green, blue) if mode == _COLOUR else None,
        scroll=scroll,
    )


def _is_light(entity: GameEntity) -> bool:
    return is_light_class(entity) and entity.classname not in _NO_LIGHTS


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
    editor_names=r"half[- ]?life.*|counter[- ]?strike.*|sven ?co-?op|nazi zombies.*",
    signs=(
        Sign(
            Evidence.WORLD_KEYS, lambda map_: is_mod_with_wads(map_) and _has_its_world_keys(map_)
        ),
        Sign(Evidence.ENTITIES, _has_its_entities),
    ),
    entities=EntityRules(render_mode=_render_mode, invisible_key="zhlt_invisible"),
    contents=ContentRules(
        names=_NAMES,
        entity_names=TRIGGER_NAMES,
        scrolling="scroll",
        # Detail does not cut the brushes of a lower level of detail.
        world_classes=WORLD_CLASSES | {"func_detail": WorldClass(seals=False, unseen_hide=False)},
    ),
    lights=LightRules(brightness=2.0 / 128, read=_read_light, is_light=_is_light),
    models=ModelRules(classes=CLASSES, reversed_pitch=(".mdl",)),
    eye_height=28,
    frame_rate=10.0,
)
