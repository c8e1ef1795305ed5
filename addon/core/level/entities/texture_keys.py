"""What entities and options say about textures: which give light, and which are seen through."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...formats.paths import path_parts
from ...games.entities import GameEntity
from ...games.lights import DEFAULT_STRENGTH
from ...materials.textures import Texture

# The compiler strews a `_surface` light over the faces. Together the copies are about as bright
# as a surface light this many times as strong.
_COPIES_AS_SURFACE = 2

# In the order in which they are tried against a liquid's name. The last fits any.
_OPACITY_KEYS = {"lava": "lavaalpha", "slime": "slimealpha", "tele": "telealpha", "": "wateralpha"}


def texture_settings(
    entities: Sequence[GameEntity], tool_patterns: Sequence[str]
) -> Callable[[Texture], Texture]:
    """A pattern is for a whole name or for its end from a slash on, and may have `*` and `?`."""
    escaped = (re.escape("/".join(path_parts(pattern))) for pattern in tool_patterns)
    wanted = "|".join(escaped).replace(r"\*", ".*").replace(r"\?", ".")
    is_tool = re.compile(f"(.*/)?({wanted})").fullmatch
    lights: dict[str, float] = {}
    opacities: dict[str, float] = {}
    for entity in entities:
        if entity.classname == "worldspawn":
            for word, key in _OPACITY_KEYS.items():
                opacities[word] = entity.number(f"_{key}") or entity.number(key)
        elif entity.classname == "info_texlights":
            for name in {key.strip().lower() for key, _ in entity.record.pairs} - {
                "classname",
                "origin",
            }:
                lights[name] = max(entity.numbers(name)[-1:], default=0.0)
        elif entity.classname == "light_surface":
            lights[entity.get("_tex").lower()] = max(entity.numbers("_light")[-1:], default=0.0)
        elif entity.classname.startswith("light") and entity.get("_surface"):
            strength = entity.number("light") or DEFAULT_STRENGTH
            lights[entity.get("_surface").lower()] = strength * _COPIES_AS_SURFACE

    def settled(texture: Texture) -> Texture:
        name = texture.name.lower()
        if name in lights:
            texture = replace(texture, light=max(lights[name], 0.0))
        if name.startswith(("*", "!")):
            opacity = next((opacities[word] for word in opacities if word in name), 0.0)
            if opacity > 0:
                texture = replace(texture, liquid_opacity=min(opacity, 1.0))
        if tool_patterns and is_tool("/".join(["textures", *path_parts(name)])):
            texture = replace(texture, is_tool=True)
        return texture

    return settled
