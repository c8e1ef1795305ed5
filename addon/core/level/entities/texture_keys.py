"""Applies the entity keys and import options that make a texture glow, translucent or hidden."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...files.rad import SurfaceStrengths
from ...games.entities import GameEntity
from ...games.lights import DEFAULT_STRENGTH, strength_and_colour
from ...materials.textures import Texture
from ...paths import path_parts

# Maps a word in a liquid texture's name to the worldspawn key that sets the liquid's opacity. The
# first match wins.
_OPACITY_KEYS = {"lava": "lavaalpha", "slime": "slimealpha", "tele": "telealpha", "": "wateralpha"}


def changes_textures(entity: GameEntity) -> bool:
    """Whether `texture_settings` reads an entity's keys."""
    is_listed = entity.classname in ("worldspawn", "info_texlights", "light_surface")
    return is_listed or bool(entity.get("_surface"))


def texture_settings(
    entities: Sequence[GameEntity], tool_patterns: Sequence[str], listed: SurfaceStrengths
) -> Callable[[Texture], Texture]:
    """Return a function that applies the entities' keys and the tool patterns to a texture.

    A pattern must match the whole texture path, or all of the path after some slash. It may contain
    the wildcards `*` and `?`.
    """
    escaped = (re.escape("/".join(path_parts(pattern))) for pattern in tool_patterns)
    wanted = "|".join(escaped).replace(r"\*", ".*").replace(r"\?", ".")
    is_tool = re.compile(f"(.*/)?({wanted})").fullmatch
    lights, opacities = dict(listed), dict[str, float]()
    for entity in entities:
        if entity.classname == "worldspawn":
            for word, key in _OPACITY_KEYS.items():
                opacities[word] = entity.number(f"_{key}") or entity.number(key)
        elif entity.classname == "info_texlights":
            names = {key.strip().lower() for key, _ in entity.record.pairs}
            lights |= {name: entity.numbers(name) for name in names - {"classname", "origin"}}
        elif entity.classname == "light_surface":
            lights[entity.get("_tex").lower()] = entity.numbers("_light")
        elif entity.classname.startswith("light") and entity.get("_surface"):
            lights[entity.get("_surface").lower()] = entity.numbers("light") or [DEFAULT_STRENGTH]

    def with_settings(texture: Texture) -> Texture:
        name = texture.name.lower()
        if name in lights:
            strength, colour = strength_and_colour(lights[name], 0)
            texture = replace(texture, light=max(strength, 0.0), light_colour=colour)
        if name.startswith(("*", "!")):
            opacity = next((opacities[word] for word in opacities if word in name), 0.0)
            if opacity > 0:
                texture = replace(texture, liquid_opacity=min(opacity, 1.0))
        if tool_patterns and is_tool("/".join(["textures", *path_parts(name)])):
            texture = replace(texture, is_tool=True)
        return texture

    return with_settings
