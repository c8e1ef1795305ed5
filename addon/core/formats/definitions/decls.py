"""Parses Doom 3's `entityDef`, `model` and `skin` declarations."""

import re
from contextlib import suppress
from typing import NamedTuple

from ..shaders.syntax import blocks_of
from .records import EntityClass, KeyDefinition, box_of_words

_STRING = re.compile(r'//[^\n]*+|/\*.*?(?:\*/|\Z)|"([^"\n]*+)"', re.DOTALL)


class ModelDef(NamedTuple):
    inherit: str
    mesh: str
    skin: str
    offset: tuple[float, ...]  # Empty if the declaration has no offset.


def read_entity_def(text: str) -> EntityClass:
    """Parse an entityDef. Its key/value pairs are the class's defaults, including `model`."""
    strings = [each[1] for each in _STRING.finditer(text) if each[1] is not None]
    pairs = dict(zip(map(str.lower, strings[::2]), strings[1::2], strict=False))
    keys = {key: KeyDefinition("", value) for key, value in pairs.items() if " " not in key}
    for key, value in pairs.items():
        kind, _, name = key.partition(" ")
        if name and kind.startswith("editor_") and not kind.startswith("editor_setkey"):
            keys[name] = KeyDefinition(value, pairs.get(name, ""))
    box: tuple[float, ...] = ()
    with suppress(ValueError):  # Brush classes have "?" as `editor_mins` and `editor_maxs`.
        box = box_of_words(f"{pairs.get('editor_mins')} {pairs.get('editor_maxs')}".split())
    return EntityClass(
        description=pairs.get("editor_usage", ""),
        bases=tuple(pairs.get("inherit", "").split()),
        box=box,
        keys=keys,
    )


def read_model_def(text: str) -> ModelDef:
    block = blocks_of(text)[0]
    inherit, mesh, skin = ([*block.after(word), ""][0] for word in ("inherit", "mesh", "skin"))
    offset: tuple[float, ...] = ()
    with suppress(ValueError):
        offset = tuple(map(float, block.after("offset")[1:4]))
    return ModelDef(inherit, mesh, skin, offset if len(offset) == 3 else ())


def read_skin(text: str) -> list[tuple[str, str]]:
    """Return a skin's (old, new) pairs of material names. An old name of `*` matches any."""
    words = blocks_of(text)[0].words
    return [pair for pair in zip(words[::2], words[1::2], strict=False) if pair[0] != "model"]
