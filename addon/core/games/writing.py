"""What a game needs said for a new entity, and for a light of a given kind and strength."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..arrays import Colour
from ..formats.map.records import FaceFormat
from ..formats.map.writing import Dialect, number, numbers
from .entities import GameEntity
from .lights import LightKind, ratios, spelled

# By a key in lower case. None takes it away.
Keys = Mapping[str, str | None]
# From a new light to the entity that it is aimed at, where it needs one.
AIM_DISTANCE = 256.0
_STANDARD = Dialect(FaceFormat.STANDARD)


def shares(hue: Colour, peak: float = 1.0) -> str:
    return numbers(round(value * peak, 4 if peak <= 1 else 1) for value in hue)


def light_and_colour(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """`hue` is None to leave the colour. Its peak is 1."""
    key, colour = spelled(entity, "light"), spelled(entity, "color")
    if len(entity.numbers(key)) >= 3:
        return packed_light(entity, strength, hue)
    keys = {key: number(strength)}
    if hue:
        is_bytes = max(entity.numbers(colour), default=0) > 1
        keys[colour if entity.get(colour) else "_color"] = shares(hue, 255 if is_bytes else 1)
    return keys


def packed_light(entity: GameEntity, strength: float, hue: Colour | None) -> Keys:
    """As `red green blue strength`."""
    key = spelled(entity, "light") if entity.get("light") else "_light"
    old = entity.get(key).split()[:3] if len(entity.numbers(key)) >= 3 else ["255"] * 3
    keys = {key: f"{shares(hue, 255) if hue else ' '.join(old)} {number(strength)}"}
    return keys | ({"_color": shares(ratios(hue))} if hue and entity.get("_color") else {})


@dataclass(frozen=True, slots=True, kw_only=True)
class WritingRules:
    dialect: Dialect = _STANDARD  # For a map that has no sides to tell by.
    # Given a spot's whole cone in degrees. It does not aim the light.
    light_shape: Callable[[GameEntity, LightKind, float], Keys]
    light_strength: Callable[[GameEntity, float, Colour | None], Keys] = light_and_colour
    aims_by_target: bool = False
    brush_class: str = "func_group"
    model_class: str = "misc_model"
    marker_class: str = "info_notnull"
    hidden_texture: str = ""  # For a face that cannot be seen. With none, any will do.
    has_unique_names: bool = False  # And an entity's own brushes are the model of its name.
    has_patches: bool = False
