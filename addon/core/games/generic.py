"""A game without an id engine, such as one made with Godot. It follows TrenchBroom's rules."""

import re
from collections.abc import Callable
from dataclasses import replace

from . import GAMES
from .contents import NON_PLAYER_CLIP, SKIP, Content, ContentRules, Rule
from .entities import EntityRules, GameEntity
from .ericw import EricwLights
from .lights import is_light_class
from .logic import LogicRules
from .models import ModelRules
from .movers import FAN, HINGED_DOOR, Door, Lift, Train, constant_speed, default_if_absent, never
from .profile import Clue, Evidence, GameProfile, WritingRules
from .quake import MOVERS

_TOOL_NAMES = {
    r"((player|weapon|full)_?)?clip": Rule(Content.CLIP, tool=True),
    r"monster_?clip": NON_PLAYER_CLIP,
    r"skip": SKIP,
    r"null|nodraw|caulk": Rule(None, tool=True),
    r"hint|hintskip": Rule(Content.HINT, tool=True),
    r"origin": Rule(Content.ORIGIN, tool=True),
    r"trigger": Rule(Content.TRIGGER, tool=True),
}
# Matches light classes, but not a custom game's lighthouse, lightning_trap or light_switch.
_LIGHT = re.compile(r"light(_(?!switch|probe|map).*)?")


def _is_light(entity: GameEntity) -> bool:
    return is_light_class(entity) and bool(_LIGHT.fullmatch(entity.classname))


def _casts_shadows(entity: GameEntity, is_world: bool) -> bool:
    """Let every entity cast shadows by default, since generic games are lit in real time."""
    return entity.number("_shadow") >= 0


def _model_unit(editor_game: str, has_file: Callable[[str], bool]) -> float:
    """Return 32 for a Godot project, whose models are in metres, as func_godot does; else 1."""
    return 32.0 if "godot" in editor_game.lower() or has_file("project.godot") else 1.0


PROFILE = GameProfile(
    label=GAMES["GENERIC"],
    folders=(),
    editor_names=r"generic|.*(qodot|godot).*",
    clues=(Clue(Evidence.OTHER_GAME, lambda source: bool(source.editor_game)),),
    entities=EntityRules(angles_come_first=True, reads_definitions=True),
    contents=ContentRules(
        names={f"(.*/)?({name})": rule for name, rule in _TOOL_NAMES.items()},
        invisible_hides_faces=False,
    ),
    lights=replace(
        EricwLights(liquids_need_textures=False).rules(exposure=1.2),
        is_light=_is_light,
        lamps_bounce=False,
        casts_shadows=_casts_shadows,
    ),
    models=ModelRules(needs_definitions=True, unit=_model_unit),
    # Doors, lifts and trains have Quake's class names, but not its quirks. Spawnflags can mean
    # anything in a custom game, so none of them starts open or lowered.
    movers={
        **MOVERS,
        "func_door": Door(timing=constant_speed(100.0), lip=default_if_absent("lip", 8.0)),
        "func_button": Door(timing=constant_speed(40.0), lip=default_if_absent("lip", 4.0)),
        "func_door_rotating": replace(HINGED_DOOR, starts_open=never),
        "func_plat": Lift(
            timing=constant_speed(150.0),
            lip=default_if_absent("lip", 8.0),
            starts_up=lambda _: True,
        ),
        "func_train": Train(),
        "func_rotating": replace(FAN, keeps_angles=False),
    },
    logic=LogicRules(toggles=never, joins=lambda _: True),
    writing=WritingRules(light_shape=EricwLights().shape_keys),
    eye_height=22,
    uses_image_alpha=True,
    pixel_art_size=128,
)
