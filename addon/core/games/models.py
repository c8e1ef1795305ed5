"""How a game places an entity's model, and the words for writing down its stock classes."""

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

# Editors show a player or an icon for these, and the games nothing. A camera would be inside it.
_MARKERS = re.compile(
    r"info_.*|testplayerstart|path_.*|team_\w*(spawn|player)|dom_team|(ai)?scripted_.*"
)

_USUAL_KEYS = {
    "classname": "What kind of entity this is",
    "origin": "Where it is, in map units",
    "angle": "The way that it faces or moves, in degrees from +X; -1 is up and -2 down",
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
).over(EVERY_CLASS)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ModelRules:
    classes: Mapping[str, EntityClass] = field(default_factory=dict)  # The stock ones.
    every_class: EntityClass = field(default_factory=lambda: EVERY_CLASS)
    # Of each of these lists of keys, the first that an entity has counts.
    model_keys: tuple[str, ...] = ("model", "mdl")
    scale_keys: tuple[str, ...] = ("modelscale_vec", "modelscale", "scale")
    brush_model_key: str = ""  # Names a model that a brush entity has as well.
    # The compiler draws this class's model. It knows no `scale` or `mangle`, nor an `angle` for up.
    compiled_class: str | None = None
    # The files whose renderer turns them the other way.
    reversed_pitch: tuple[str, ...] = ()
    reversed_roll: tuple[str, ...] = ()
    needs_definitions: bool = False  # Only a definition file can say what its classes show.
    # Map units for each unit of a model's file, from the map and a test for the game's files.
    unit: Callable[[str, Callable[[str], bool]], float] = lambda _, __: 1.0
    tiles_materials: bool = False  # It heeds the tiling of an ASE's material.
    # Pitch, yaw and roll, from how Blender imports an OBJ, a glTF or an FBX to how its tools do.
    interchange_angles: tuple[float, float, float] = (0, 90, 0)


def stock(
    box: Box, models: Mapping[str, str], path: str = "{}", flags: Sequence[str] = ()
) -> dict[str, EntityClass]:
    """Classes of one size. A model is nothing, what goes into `path`, or a whole expression."""
    names = {1 << bit: name for bit, name in enumerate(flags) if name}

    def entity_class(model: str) -> EntityClass:
        if model.startswith("{"):
            return EntityClass(box=box, flags=names, model=parse_expression(model))
        return EntityClass(
            box=box, flags=names, model=constant(path.format(model)) if model else None
        )

    return {name: entity_class(model) for name, model in models.items()}


def boxes(box: Box, *names: str, flags: Sequence[str] = ()) -> dict[str, EntityClass]:
    """Classes that have no model. Those for brushes have no box either."""
    return stock(box, dict.fromkeys(names, ""), flags=flags)


def upright(half_width: float, bottom: float, top: float) -> Box:
    return -half_width, -half_width, bottom, half_width, half_width, top


def is_marker(classname: str) -> bool:
    return bool(_MARKERS.fullmatch(classname))


def model_scale(entity: GameEntity, rules: ModelRules) -> Floats:
    """(3,). A scale of 0 is none."""
    for key in rules.scale_keys:
        # On a light, `scale` is for its strength.
        is_other = entity.classname == rules.compiled_class or entity.classname.startswith("light")
        if (key != "scale" or not is_other) and any(numbers := entity.numbers(key)):
            return np.array(numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3)
    return np.ones(3)


def model_axes(entity: GameEntity, path: str, rules: ModelRules, *, has_matrix: bool) -> Floats:
    """(3, 3). It is a rotation, unless the entity has a matrix that also scales or shears."""
    if has_matrix and is_unrotated_door(entity):
        return np.eye(3)
    if has_matrix and (columns := entity.vector("rotation", 9)) is not None:
        if np.linalg.det(columns.reshape(3, 3)) < 0:
            entity.retract("rotation")  # Brushes cannot be mirrored, but a model can.
        return columns.reshape(3, 3).T
    angles = entity.vector("angles")
    if entity.classname == rules.compiled_class:
        return euler(0, entity.number("angle"), 0) if angles is None else euler(*angles)
    if entity.classname.startswith("light"):  # Its `mangle` aims its light.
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
