"""Half-Life and the games on its engine."""

import re
from dataclasses import replace

from ..arrays import Colour
from ..formats.map.formatter import Dialect, number
from ..formats.map.records import FaceFormat, MapFile
from ..geometry.rotations import facing
from . import GAMES
from .classes.half_life import CLASSES
from .contents import (
    OPENGL_WAVELENGTH,
    WORLD_CLASSES,
    Content,
    ContentRules,
    Rule,
    Warp,
    WorldClass,
)
from .entities import EntityRules, GameEntity, KeyValues, RenderMode
from .half_life_movers import MOVERS
from .lights import (
    BRIGHTEST,
    DEFAULT_STRENGTH,
    LAMP_DISTANCE,
    MIN_FADE,
    WHITE,
    Bounce,
    EntityLight,
    Falloff,
    Light,
    LightKind,
    LightRules,
    PlacedLight,
    SurfaceLights,
    Tone,
    WorldLight,
    as_spot,
    as_sun,
    find_key,
    is_light_class,
    lamp_distance_keys,
    pitched_rotation,
    scale_colour,
    strength_and_colour,
    with_switch_and_style,
)
from .logic import LogicRules, flag_starts_fans
from .models import ModelRules
from .movers import spawnflag
from .profile import (
    Clue,
    CollisionRules,
    Evidence,
    GameProfile,
    Keys,
    MappingRules,
    TextureSource,
    WritingRules,
    content_by_class,
    has_any_class,
    has_format,
    is_mod_with_wads,
    packed_light,
    wad_list,
)
from .quake import LIQUID_NAMES, TRIGGER_NAMES

# Half-Life's compilers match only the start of a texture's name.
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
_HALF_LIFE_WAD = re.compile(r"\b(halflife|(sd|z|v)hlt|cstrike)\.wad", re.IGNORECASE)
_NOT_LIGHTS = ("light_surface", "light_shadow", "light_bounce")
# The nonzero values of `rendermode`. Mode 0 is always opaque, and ignores `renderamt`.
_COLOUR, _TEXTURE, _GLOW, _SOLID, _ADDITIVE = range(1, 6)
_CONVEYOR_SPEED = 100.0
# On func_water and func_illusionary, the `skin` key sets the contents.
_SKIN_CONTENTS = {-1.0: Content.MIST, -3.0: Content.WATER, -4.0: Content.SLIME, -5.0: Content.LAVA}
# The spawnflag that makes each class non-solid.
_PASSABLE_FLAGS = {
    **dict.fromkeys(("func_door", "func_door_rotating", "func_train", "func_tracktrain"), 8),
    **{"func_pendulum": 8, "func_rotating": 64, "func_conveyor": 2, "func_rot_button": 1},
}
_TONE = Tone(scale=2.0, gamma=0.55)

_CLASSES = frozenset(
    {"light_environment", "light_spot", "ambient_generic", "multi_manager", "env_sprite"}
    | {"func_water", "path_track", "func_tracktrain", "infodecal", "env_glow"}
)


def _has_its_world_keys(source: MapFile) -> bool:
    get = source.worldspawn.get
    return bool(get("maxrange") or get("skyname") or _HALF_LIFE_WAD.search(wad_list(source)))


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
    return is_light_class(entity) and entity.classname not in _NOT_LIGHTS


def _read_light(entity: GameEntity, world: KeyValues) -> PlacedLight:
    offset = entity.offset_to_target()
    is_spot = entity.classname == "light_spot" or offset is not None
    strength, colour = strength_and_colour(entity.numbers(find_key(entity, "light")), 0)
    strength = strength or (500.0 if is_spot else DEFAULT_STRENGTH)
    light = with_switch_and_style(Light(LightKind.POINT, strength, colour), entity)
    rotation = pitched_rotation(entity) if offset is None else facing(offset)
    if entity.classname == "light_environment" or (is_spot and entity.number("_sky")):
        return PlacedLight(as_sun(light, entity.number("_spread")), rotation)
    # Not a typo: in hlrad, the light at a point is strength ** 3 / (10 * fade * distance ** 2).
    unit = abs(strength) / (10 * max(entity.number("_fade") or 1, MIN_FADE)) ** 0.5
    light = replace(
        light,
        falloff=Falloff(
            power=2, unit=max(unit, MIN_FADE), lamp_distance=entity.number(LAMP_DISTANCE)
        ),
    )
    if is_spot:
        inner = entity.number("_cone") or 10
        light = as_spot(light, 2 * max(inner, entity.number("_cone2")), 2 * inner)
    return PlacedLight(light, rotation)


def _light_shape(entity: GameEntity, kind: LightKind, cone: float) -> Keys:
    if kind is not LightKind.SPOT:
        return {"classname": "light_environment" if kind is LightKind.SUN else "light"}
    inner = min(entity.number("_cone") or 0.4 * cone, cone / 2)
    cones = {"_cone": number(round(inner, 2)), "_cone2": number(round(cone / 2, 2))}
    return {"classname": "light_spot", "_sky": None, **cones}


def _reflectivity(mean: Colour) -> Colour:
    red, green, blue = (0.7 * value**1.76 for value in mean)
    return red, green, blue


def _minlight_of(entity: GameEntity) -> Colour:
    """Convert `_minlight` to a light level, by undoing the scale and gamma of `_TONE`.

    The key is a value in the finished light map, where 1 means 128.
    """
    fraction = min(max(entity.number("_minlight"), 0), 2) / 2
    return scale_colour(WHITE, BRIGHTEST * fraction ** (1 / _TONE.gamma) / _TONE.scale)


def _content_of(entity: KeyValues) -> Content | None:
    if entity.classname in ("func_water", "func_illusionary"):
        usual = Content.WATER if entity.classname == "func_water" else Content.MIST
        return _SKIN_CONTENTS.get(entity.number("skin"), usual)
    has_flag = int(entity.number("spawnflags")) & _PASSABLE_FLAGS.get(entity.classname, 0)
    is_passable = has_flag or entity.number("zhlt_noclip")
    return content_by_class(entity) or (Content.MIST if is_passable else None)


PROFILE = GameProfile(
    label=GAMES["HALF_LIFE"],
    folders=("valve",),
    editor_names=r"half[- ]?life.*|counter[- ]?strike.*|sven ?co-?op|nazi zombies.*",
    clues=(
        Clue(
            Evidence.WORLD_KEYS, lambda map_: is_mod_with_wads(map_) and _has_its_world_keys(map_)
        ),
        Clue(Evidence.ENTITIES, _has_its_entities),
    ),
    entities=EntityRules(render_mode=_render_mode, invisible_key="zhlt_invisible"),
    contents=ContentRules(
        names=_NAMES,
        entity_names=TRIGGER_NAMES,
        warp=Warp(8.0, OPENGL_WAVELENGTH),
        scrolling="scroll",
        # A func_detail brush does not remove faces from brushes with a lower detail level.
        world_classes=WORLD_CLASSES
        | {"func_detail": WorldClass(seals=False, invisible_hides_faces=False)},
    ),
    lights=LightRules(
        read=_read_light,
        read_world=lambda _: WorldLight(_TONE, bounce=Bounce(True, 8, reflectivity=_reflectivity)),
        plain_falloff=lamp_distance_keys,
        is_light=_is_light,
        casts_shadows=lambda each, is_world: (
            is_world or bool(int(each.number("zhlt_lightflags")) & 2)
        ),
        read_brush_entity=lambda entity: EntityLight(_minlight_of(entity)),
        surfaces=SurfaceLights(tint=_reflectivity, reads_rad_files=True),
        exposure=1.3,
    ),
    movers=MOVERS,
    logic=LogicRules(ignores_players=spawnflag(2), starts_running=flag_starts_fans(1)),
    collision=CollisionRules(content_of=_content_of),
    models=ModelRules(classes=CLASSES, reversed_pitch=(".mdl",)),
    writing=WritingRules(
        trigger_texture="aaatrigger",
        dialect=Dialect(FaceFormat.VALVE),
        light_shape=_light_shape,
        light_strength=packed_light,
        model_class="cycler_sprite",
        marker_class="info_target",
        max_texture=15,
        max_key=127,
    ),
    mapping=MappingRules(
        room_light_keys=(),
        texture_source=TextureSource.WADS,
        light_keys=(("_light", "255 255 255 200"),),
    ),
    eye_height=28,
    frame_rate=10.0,
)
