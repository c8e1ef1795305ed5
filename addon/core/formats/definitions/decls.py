"""Doom 3's declarations of classes, of the models that those name, and of skins."""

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
    offset: tuple[float, ...]  # Empty if it has none.


def read_entity_def(text: str) -> EntityClass:
    """Its pairs are the defaults of its entities' keys, the model among them."""
    strings = [each[1] for each in _STRING.finditer(text) if each[1] is not None]
    pairs = dict(zip(map(str.lower, strings[::2]), strings[1::2], strict=False))
    keys = {key: KeyDefinition("", value) for key, value in pairs.items() if " " not in key}
    for key, value in pairs.items():
        kind, _, name = key.partition(" ")
        if name and kind.startswith("editor_") and not kind.startswith("editor_setkey"):
            keys[name] = KeyDefinition(value, pairs.get(name, ""))
    box: tuple[float, ...] = ()
    with suppress(ValueError):  # A class for brushes has "?" here.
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
    """Each material, or `*` for any, and the one that takes its place."""
    words = blocks_of(text)[0].words
    return [pair for pair in zip(words[::2], words[1::2], strict=False) if pair[0] != "model"]
