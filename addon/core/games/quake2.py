"""Quake 2, Heretic 2, Daikatana, Kingpin and SiN."""

from ..formats.map.records import FaceFormat
from ..formats.map.writing import Dialect
from . import GAMES
from .classes.quake2 import CLASSES
from .contents import OTHERS_CLIP, SKIP, Content, ContentRules, FlagRules, Rule
from .entities import EntityRules
from .ericw import EricwLights
from .lights import ratios
from .models import QUAKE_SKILLS, ModelRules
from .movers import FAN, HINGED_DOOR, QUAKE_MOVERS, Door, Lift, by_script
from .profile import GameProfile
from .signs import Evidence, Sign, uses_texture_files
from .writing import WritingRules

_NAMES = {
    r"(.*/)?sky\d*": Rule(Content.SKY),
    r"(.*/)?clip": Rule(Content.CLIP, tool=True),
    r"(.*/)?clip_mon": OTHERS_CLIP,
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
        0x20000: OTHERS_CLIP,
        0x8000: Rule(Content.HINT, tool=True),
    },
    light=0x1,
    sky=0x4,
    nodraw=0x80,
    hint=0x100,
    skip=0x200,
    alpha_test=0x2000000,
    flowing=0x40,
    opacities={0x10: 0.33, 0x20: 0.66},
)
_LIGHTS = EricwLights(
    scale=1.0,
    cone=20.0,
    angle_is_cone=False,
    read_colour=ratios,
    least_is_share=True,
    radiates=True,
    liquids_need_textures=False,
)

PROFILE = GameProfile(
    label=GAMES["QUAKE2"],
    folders=("baseq2",),
    editor_names=r"(.*quake|heretic|.*paintball) ?(2|ii)\b.*|daikatana|kingpin|d-day.*|sof|quetoo",
    signs=(Sign(Evidence.SIDES, uses_texture_files),),
    dialect_names=("Quake 2", "Quake 2 (Valve)"),
    entities=EntityRules(),
    contents=ContentRules(names=_NAMES, flags=_FLAGS, one_sky_face_is_enough=True),
    lights=_LIGHTS.rules(exposure=3.2),
    models=ModelRules(classes=CLASSES, every_class=QUAKE_SKILLS, reversed_roll=(".md2",)),
    movers={
        **QUAKE_MOVERS,
        "func_water": Door(speed=25.0, lip=0.0),
        "func_plat": Lift(speed=200.0, speed_unit=10.0),
        "func_door_rotating": HINGED_DOOR,
        "func_rotating": FAN,
        **dict.fromkeys(("func_object", "turret_base", "turret_breach"), by_script),
    },
    writing=WritingRules(
        dialect=Dialect(FaceFormat.STANDARD, "0 0 0"), light_shape=_LIGHTS.shape_keys
    ),
    eye_height=22,
    frame_rate=2.0,
    flood_lift=1.0,
)
