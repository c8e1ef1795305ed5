"""How a game places an entity's model, and helpers for defining its built-in entity classes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from ..formats.definitions.expressions import constant, parse_expression
from ..formats.definitions.records import EntityClass, KeyDefinition
from ..geometry.rotations import euler
from .entities import GameEntity, is_unrotated_door

Box = tuple[float, ...]

# Classes such as player starts, which only editors draw. They are imported without a model, because
# the camera is often at the same place and would be inside it.
_MARKERS = re.compile(
    r"info_.*|testplayerstart|path_.*|team_\w*(spawn|player)|dom_team|(ai)?scripted_.*"
)

_USUAL_KEYS = {
    "classname": "What kind of entity this is",
    "origin": "Where it is, in map units",
    "angle": "The direction in which it faces or moves, in degrees from +X; -1 is up and -2 down",
    "angles": "Its pitch, yaw and roll, in degrees",
    "target": "The name of what it sets off, aims at or goes to",
    "killtarget": "The name of what it removes",
    "targetname": "The name by which others target it",
    "message": "The text that it shows",
    "speed": "How fast it moves, in units a second",
    "lip": "How much of it still shows when it is open, in units",
    "health": "The damage that it takes to set it off or to break it",
    "dmg": "The damage that it does",
    "light": "How bright it is",
    "_color": "The colour of its light",
    "model": "The file of its model",
    "modelscale": "Scales its model",
    "skin": "Which of its model's skins it shows",
    "frame": "Which of its model's poses it shows",
}
EVERY_CLASS = EntityClass(keys={key: KeyDefinition(text) for key, text in _USUAL_KEYS.items()})
QUAKE_SKILLS = EntityClass(
    flags={256: "Not on Easy", 512: "Not on Normal", 1024: "Not on Hard", 2048: "Not in Deathmatch"}
).inheriting(EVERY_CLASS)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ModelRules:
    classes: Mapping[str, EntityClass] = field(default_factory=dict)  # The game's stock classes.
    # The keys and spawnflags that all of the game's classes inherit.
    every_class: EntityClass = field(default_factory=lambda: EVERY_CLASS)
    # In `model_keys` and `scale_keys`, the first key that an entity has wins.
    model_keys: tuple[str, ...] = ("model", "mdl")
    scale_keys: tuple[str, ...] = ("modelscale_vec", "modelscale", "scale")
    # The key, such as Quake 3's `model2`, that attaches a model to a brush entity.
    brush_model_key: str = ""
    # The class whose model is compiled into the level, such as misc_model. For this class, the
    # compiler ignores `scale`, `mangle` and the up and down values of `angle`.
    compiled_class: str | None = None
    # The suffixes of the model formats whose pitch or roll the game's renderer reverses.
    reversed_pitch: tuple[str, ...] = ()
    reversed_roll: tuple[str, ...] = ()
    # True if the game has no stock classes, so their models must come from a definition file.
    needs_definitions: bool = False
    # Returns the map units per model unit. Its arguments are the editor's name for the game, and a
    # function that tests whether a file exists.
    unit: Callable[[str, Callable[[str], bool]], float] = lambda _, __: 1.0
    # If True, the game applies the UV tiling that an .ase file's materials specify.
    tiles_materials: bool = False
    # The pitch, yaw and roll that take an OBJ, glTF or FBX from Blender's axes to the game's.
    interchange_angles: tuple[float, float, float] = (0, 90, 0)


def stock(
    box: Box, models: Mapping[str, str], path: str = "{}", flags: Sequence[str] = ()
) -> dict[str, EntityClass]:
    """Define several built-in entity classes with the same bounding box and spawnflags.

    `models` maps each classname to a model expression in braces, to "" for no model, or to a name
    to insert into `path`: "dog" with "progs/{}.mdl" means progs/dog.mdl. `flags` names the
    spawnflags from the lowest bit up, with "" for an unused bit.
    """
    names = {1 << bit: name for bit, name in enumerate(flags) if name}

    def entity_class(model: str) -> EntityClass:
        if model.startswith("{"):
            return EntityClass(box=box, flags=names, model=parse_expression(model))
        named = constant(path.format(model)) if model else None
        return EntityClass(box=box, flags=names, model=named)

    return {name: entity_class(model) for name, model in models.items()}


def boxes(box: Box, *names: str, flags: Sequence[str] = ()) -> dict[str, EntityClass]:
    """Define entity classes that have no model. For brush classes, pass () as the box."""
    return stock(box, dict.fromkeys(names, ""), flags=flags)


def centred_box(half_width: float, bottom: float, top: float) -> Box:
    """Return a bounding box that is centred on the Z axis."""
    return -half_width, -half_width, bottom, half_width, half_width, top


def is_marker(classname: str) -> bool:
    return bool(_MARKERS.fullmatch(classname))


def model_scale(entity: GameEntity, rules: ModelRules) -> Floats:
    """Return the (3,) scale of an entity's model. A scale key of 0 is ignored."""
    for key in rules.scale_keys:
        # On a light, `scale` multiplies the strength and not the model.
        is_other = entity.classname == rules.compiled_class or entity.classname.startswith("light")
        if (key != "scale" or not is_other) and any(numbers := entity.numbers(key)):
            return np.array(numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3)
    return np.ones(3)


def model_axes(entity: GameEntity, path: str, rules: ModelRules, *, has_matrix: bool) -> Floats:
    """Return the (3, 3) matrix of an entity's model. Only a `rotation` key can scale or shear."""
    if has_matrix and is_unrotated_door(entity):
        return np.eye(3)
    if has_matrix and (columns := entity.vector("rotation", 9)) is not None:
        if np.linalg.det(columns.reshape(3, 3)) < 0:
            entity.retract("rotation")  # Brushes cannot be mirrored, but a model can.
        return columns.reshape(3, 3).T
    angles = entity.vector("angles")
    if entity.classname == rules.compiled_class:
        return euler(0, entity.number("angle"), 0) if angles is None else euler(*angles)
    if entity.classname.startswith("light"):  # A light's `mangle` aims the light, not its model.
        return euler(0, entity.number("angle"), 0)
    if (mangle := entity.vector("mangle")) is not None and mangle.any():
        angles = mangle
    if angles is None or not angles.any():
        return entity.rotation
    pitch, yaw, roll = angles
    return euler(
        -pitch if path.endswith(rules.reversed_pitch) else pitch,
        yaw,
        -roll if path.endswith(rules.reversed_roll) else roll,
    )
