"""Quake and Hexen 2, as ericw-tools compiles them."""

from . import GAMES
from .classes.quake import CLASSES
from .contents import SKIP, Content, ContentRules, Rule, Warp
from .entities import EntityRules
from .ericw import EricwLights
from .logic import LogicRules, is_unnamed
from .models import QUAKE_SKILLS, ModelRules
from .movers import (
    Door,
    Lift,
    Movers,
    SecretDoor,
    Train,
    by_script,
    constant_speed,
    default_if_zero,
    diagonal_along,
    spawnflag,
)
from .profile import (
    Clue,
    Evidence,
    GameProfile,
    MappingRules,
    TextureSource,
    WritingRules,
    has_primitives,
    is_mod_with_wads,
    uses_wads,
)

LIQUID_NAMES = {
    r"[*!]lava.*": Rule(Content.LAVA),
    r"[*!]slime.*": Rule(Content.SLIME),
    r"[*!].*": Rule(Content.WATER),
}
# Trigger textures are not special to the compiler, but the game hides the entities that use them.
TRIGGER_NAMES = {r"trigger|aaatrigger.*": Rule(Content.TRIGGER, tool=True)}
_NAMES = {
    r"sky.*": Rule(Content.SKY),
    r"\*lavaskip": Rule(Content.LAVA, tool=True),
    r"\*slimeskip": Rule(Content.SLIME, tool=True),
    r"\*waterskip": Rule(Content.WATER, tool=True),
    **LIQUID_NAMES,
    r"clip|cliphull[123]|clipbevel.*": Rule(Content.CLIP, tool=True),
    r"skip": SKIP,
    r"null|bevel|nodraw|caulk": Rule(None, tool=True),
    r"hint|hintskip": Rule(Content.HINT, tool=True),
    r"origin": Rule(Content.ORIGIN, tool=True),
}
# No `margin` is needed in Quake: the compiler shrinks a brush entity's bounding box by 1 unit, and
# the engine pads it by 1 again.
MOVERS: Movers = {
    "func_door": Door(
        timing=constant_speed(100.0),
        lip=default_if_zero("lip", 8.0),
        length=diagonal_along,
        starts_open=spawnflag(1),
    ),
    "func_button": Door(
        timing=constant_speed(40.0), lip=default_if_zero("lip", 4.0), length=diagonal_along
    ),
    "func_door_secret": SecretDoor(),
    "func_plat": Lift(timing=constant_speed(150.0)),
    # A train rests for a tenth of a second at a corner that has no wait.
    "func_train": Train(wait=default_if_zero("wait", 0.1)),
    **dict.fromkeys(("rotate_object", "func_movewall", "func_new_plat"), by_script),
}

PROFILE = GameProfile(
    label=GAMES["QUAKE"],
    folders=("id1", "lq1", "data1", "portals"),
    editor_names=r"(libre)?quake( (?!2|3|4|ii|live).*)?|hexen ?(2|ii)|arcane dimensions|copper",
    clues=(
        Clue(Evidence.PRIMITIVES, lambda source: has_primitives(source) and uses_wads(source)),
        Clue(Evidence.WADS, is_mod_with_wads),
        Clue(Evidence.DEFAULT, lambda _: True),
    ),
    entities=EntityRules(reverses_model_pitch=True, light_angle_is_cone=True),
    contents=ContentRules(names=_NAMES, entity_names=TRIGGER_NAMES, warp=Warp(8.0, 128.0)),
    lights=EricwLights().rules(exposure=24.0),
    models=ModelRules(
        classes=CLASSES,
        every_class=QUAKE_SKILLS,
        reversed_pitch=(".mdl", ".md2", ".md3", ".md5mesh"),
    ),
    movers=MOVERS,
    logic=LogicRules(
        joins=lambda door: not spawnflag(4)(door),
        ignores_players=spawnflag(1),
        teleports_on_demand=lambda teleporter: not is_unnamed(teleporter),
    ),
    writing=WritingRules(
        light_shape=EricwLights().shape_keys, origin_is_offset=True, max_texture=15, max_key=31
    ),
    mapping=MappingRules(texture_source=TextureSource.WADS),
    eye_height=22,
    has_layered_skies=True,
)
