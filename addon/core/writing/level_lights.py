"""Finds the keys for the lights that have no entity of their own.

Those are the suns, the sky and the minlight, which are keys of worldspawn, and the lights of a
surface, which all come from one entity.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Colour, Floats
from ..formats.images.image import GAMMA
from ..formats.map.formatter import numbers
from ..games.entities import GameEntity
from ..games.lights import Light, LightKind, ratios, strength_and_colour
from ..games.profile import Keys
from ..level.lighting.lights import entity_domes
from .context import WritingContext, read_entity, with_keys
from .editor import MapEditor
from .entity_edits import LightKeys, WantedLamp

_DIGITS = 4


class LightEdit(NamedTuple):
    """How the user has changed a lamp."""

    factor: float  # On the brightness of its brightest channel. It is 0 for a deleted lamp.
    colour: Colour | None = None  # Linear.
    direction: Floats | None = None


class LevelLightWriter:
    """Each method returns whether the game has keys for that light."""

    def __init__(self, editor: MapEditor, context: WritingContext, lights: LightKeys) -> None:
        self._editor, self._context, self._lights = editor, context, lights
        self._rules = context.game.lights
        self._gamma = GAMMA * self._rules.read_world(context.world).tone.gamma

    def write_daylight(self, name: str, edit: LightEdit) -> bool:
        """Write a sun or a sky, whose lamp is named `name` in lower case."""
        for index, world in self._entities(lambda each: each.classname == "worldspawn"):
            for own, placed in self._rules.read_world(world).lights:
                if own.lower() == name:
                    strength, hue = self._changed(placed.light, edit, 1 / self._gamma)
                    keys = self._rules.world_keys(world, own, strength, hue, edit.direction)
                    return self._set(index, keys)
            # Only the first sky of a name has no number in its name.
            entities = dict(self._entities(lambda each: each.classname.startswith("light")))
            for own, placed, source in entity_domes(list(entities.values()), self._rules, world):
                if own.lower() == name:
                    index = next(i for i, each in entities.items() if each is source)
                    strength, hue = self._changed(placed.light, edit, 1 / self._gamma)
                    return self._set(index, self._dome_keys(source, placed.light, strength, hue))
        return False

    def write_minlight(self, edit: LightEdit) -> bool:
        for index, world in self._entities(lambda each: each.classname == "worldspawn"):
            found = self._rules.read_world(world)
            levels = np.maximum(found.minlight, found.ambient).tolist()
            if max(levels) and not found.floodlight:
                light = Light(LightKind.SUN, max(levels), ratios(levels))
                strength, hue = self._changed(light, edit, 1 / self._gamma)
                return self._set(
                    index, self._rules.world_keys(world, "Ambient", strength, hue, None)
                )
        return False

    def write_surface(self, texture: str, edit: LightEdit, *, is_area: bool) -> bool:
        """Write the light of a texture, which is named in lower case."""
        is_written = False
        for index, entity in self._entities(lambda each: each.get("_surface").lower() == texture):
            if is_area:
                light = self._rules.read(entity, self._context.world).light
                strength, hue = self._changed(light, edit, 1.0)
                self._set(index, self._context.game.writing.light_strength(entity, strength, hue))
            elif not edit.factor:
                self._editor.removed.add(index)
            else:
                pairs = self._editor.pairs[index]
                lamp = self._lights.lamp_of(pairs)
                wanted = WantedLamp(
                    lamp.kind, edit.colour, lamp.intensity * edit.factor, keeps_falloff=True
                )
                self._editor.pairs[index] = self._lights.with_lamp(pairs, wanted, texture)
            is_written = True
        return is_written

    def write_listed_surface(self, texture: str, light: Light, edit: LightEdit) -> bool:
        """Write a texture's light as Half-Life lists it. `light` has the listed values."""
        if not self._rules.surfaces.reads_rad_files:
            return False
        strength, hue = self._changed(light, edit, 1.0)
        value = _packed(strength, hue or light.colour)
        for index, _ in self._entities(
            lambda e: e.classname == "light_surface" and e.get("_tex").lower() == texture
        ):
            return self._set(index, {"_light": value})
        for index, _ in reversed(list(self._entities(lambda e: e.classname == "info_texlights"))):
            return self._set(index, {texture: value})
        self._editor.add_entity(
            (("classname", "info_texlights"), ("origin", "0 0 0"), (texture, value))
        )
        return True

    def _dome_keys(
        self, entity: GameEntity, old: Light, strength: float, hue: Colour | None
    ) -> Keys:
        if entity.classname != "light_environment":
            return self._context.game.writing.light_strength(entity, strength, hue)
        given = entity.numbers("_diffuse_light")
        before = (
            strength_and_colour(given, 0)[0]
            if given
            else self._rules.read(entity, self._context.world).light.strength
        )
        return {"_diffuse_light": _packed(before * strength / old.strength, hue or old.colour)}

    def _changed(self, light: Light, edit: LightEdit, power: float) -> tuple[float, Colour | None]:
        """Return a light's new strength, and its new colour if that has changed."""
        strength, hue = light.strength * max(edit.factor, 0) ** power, None
        if edit.colour:
            red, green, blue = (value ** (1 / self._gamma) for value in ratios(edit.colour))
            strength, hue = strength * max(light.colour), (red, green, blue)
        return float(f"{strength:.{_DIGITS}g}"), hue

    def _entities(
        self, is_wanted: Callable[[GameEntity], bool]
    ) -> Iterator[tuple[int, GameEntity]]:
        for index, pairs in enumerate(self._editor.pairs):
            if index not in self._editor.removed and is_wanted(
                entity := read_entity(pairs, self._context)
            ):
                yield index, entity

    def _set(self, index: int, keys: Keys) -> bool:
        self._editor.pairs[index] = with_keys(self._editor.pairs[index], keys)
        return bool(keys)


def _packed(strength: float, colour: Colour) -> str:
    return numbers([*(round(255 * each) for each in colour), float(f"{strength:.{_DIGITS}g}")])
