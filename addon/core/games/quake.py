"""Quake and Hexen 2, as ericw-tools compiles them."""

from dataclasses import replace

from ..geometry.rotations import facing
from . import GAMES
from .classes.quake import CLASSES
from .contents import Content, ContentRules, Rule
from .entities import EntityRules, GameEntity
from .lights import (
    DEFAULT_STRENGTH,
    DOWN,
    LEAST_FADE,
    Light,
    LightRules,
    PlacedLight,
    inverse_square_light,
    linear_light,
    pitched_rotation,
    spot_light,
    strength_and_colour,
    sun_light,
)
from .models import QUAKE_SKILLS, ModelRules
from .profile import GameProfile
from .signs import Evidence, Sign, has_primitives, is_mod_with_wads, uses_wads

LIQUID_NAMES = {
    r"[*!]lava.*": Rule(Content.LAVA),
    r"[*!]slime.*": Rule(Content.SLIME),
    r"[*!].*": Rule(Content.WATER),
}
# To the compiler these are textures like any other. It is the game that hides their entities.
TRIGGER_NAMES = {r"trigger|aaatrigger.*": Rule(Content.TRIGGER, tool=True)}
_NAMES = {
    r"sky.*": Rule(Content.SKY),
    r"\*lavaskip": Rule(Content.LAVA, tool=True),
    r"\*slimeskip": Rule(Content.SLIME, tool=True),
    r"\*waterskip": Rule(Content.WATER, tool=True),
    **LIQUID_NAMES,
    r"clip|cliphull[123]|clipbevel.*": Rule(Content.CLIP, tool=True),
    r"skip|null|bevel|nodraw|caulk": Rule(None, tool=True),
    r"hint|hintskip": Rule(Content.HINT, tool=True),
    r"origin": Rule(Content.ORIGIN, tool=True),
}

# The units of light at distance 1 for each unit of strength, by the `delay` key. Inverse square
# (2) is exact; the others are matched at 256 units.
_FALLOFFS = {1: 128 * 256, 2: 128**2, 3: 256**2, 4: 256**2, 5: (128 * 256 / 384) ** 2}


def read_quake_light(
    entity: GameEntity, brightness: float, *, angle_is_cone: bool = True
) -> PlacedLight:
    strength, colour = strength_and_colour(entity, "light", "_light")
    strength = strength or DEFAULT_STRENGTH
    offset = entity.offset_to_target()
    rotation = entity.rotation if offset is None else facing(offset)
    is_aimed = offset is not None or bool(entity.get("mangle"))
    if entity.number("_sun") or entity.classname == "light_environment":
        light = sun_light(brightness * strength, entity.number("_deviance"))
        if entity.get("pitch"):
            rotation, is_aimed = pitched_rotation(entity), True
        return PlacedLight(replace(light, colour=colour), rotation if is_aimed else DOWN)

    light = _fading_light(entity, brightness, strength)
    if is_aimed or entity.classname == "light_spot":
        if angle_is_cone and not entity.get("_cone"):
            cone = entity.number("angle")
        else:
            cone = 2 * (entity.number("_cone") or 10)
        light = spot_light(light, cone if cone > 0 else 40, entity.number("_softangle"))
    return PlacedLight(replace(light, colour=colour), rotation)


def _fading_light(entity: GameEntity, brightness: float, strength: float) -> Light:
    fade = entity.number("wait")
    fade = max(fade, LEAST_FADE) if fade > 0 else 1.0
    delay = int(entity.number("delay"))
    if delay in _FALLOFFS:
        spread = 1.0 if delay in (3, 4) else fade**2
        return inverse_square_light(brightness, strength * _FALLOFFS[delay] / spread)
    if delay:
        entity.report("delay", "which is no kind of falloff; read as 0")
    return linear_light(brightness, strength, fade)


PROFILE = GameProfile(
    label=GAMES["QUAKE"],
    folders=("id1", "lq1", "data1", "portals"),
    editor_names=r"(libre)?quake( (?!2|3|4|ii|live).*)?|hexen ?(2|ii)|arcane dimensions|copper",
    signs=(
        Sign(Evidence.PRIMITIVES, lambda source: has_primitives(source) and uses_wads(source)),
        Sign(Evidence.WADS, is_mod_with_wads),
        Sign(Evidence.DEFAULT, lambda _: True),
    ),
    entities=EntityRules(reverses_model_pitch=True, light_angle_is_cone=True),
    contents=ContentRules(names=_NAMES, entity_names=TRIGGER_NAMES),
    lights=LightRules(brightness=5.0 / 256, read=read_quake_light),
    models=ModelRules(
        classes=CLASSES,
        every_class=QUAKE_SKILLS,
        reversed_pitch=(".mdl", ".md2", ".md3", ".md5mesh"),
    ),
    eye_height=22,
)
