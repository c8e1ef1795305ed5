"""Reads and changes an object's entity keys, and finds the links between entities."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bpy.types import Object

from ..core.reload.manifest import ALL_PAIRS
from .stored import COLLISION, TEXTURE_NAME

_NAME_KEYS = ("targetname", "name")
# Matches the keys whose value names another entity, such as target, target2, killtarget and
# pathtarget. It does not match targetname or targetShaderName.
_LINK_KEY = re.compile(r"\w*target(\d*|_\w+)")
_NOT_KEYS = (ALL_PAIRS, COLLISION, TEXTURE_NAME)


class EntityLink(NamedTuple):
    """A key that names another entity. It holds objects' names, which stay valid after an undo."""

    source: str
    key: str
    name: str
    targets: list[str]  # The objects whose targetname (or name) is `name`.


def keys_of(target: Object) -> dict[str, str]:
    """Return an object's entity keys as they are now, with their names in lower case."""
    pairs = ((key.strip().lower(), value) for key, value in target.items() if key not in _NOT_KEYS)
    return {key: str(value).strip() for key, value in pairs if isinstance(value, str | int | float)}


def classname_of(target: Object) -> str:
    return keys_of(target).get("classname", "").lower()


def set_key(target: Object, key: str, value: str) -> None:
    """Set a key under the spelling that the object has for it. An empty value removes the key."""
    for name in [each for each in target.keys() if each.strip().lower() == key.lower()] or [key]:  # noqa: SIM118
        # Blender would convert the new value to the type of a property that is no string.
        if not (value and isinstance(target.get(name), str)):
            target.pop(name, None)
        if value:
            target[name] = value
    target.update_tag()


def name_of(keys: dict[str, str]) -> str:
    """Return the name by which other entities target the one with these keys, or ""."""
    return next(filter(None, map(keys.get, _NAME_KEYS)), "")


def find_links(objects: Iterable[Object]) -> list[EntityLink]:
    """List the links that start at these objects, and end among them."""
    named, links = defaultdict[str, list[str]](list), []
    for target in objects:
        keys = keys_of(target)
        named[name_of(keys)].append(target.name)
        own = ((key, name) for key, name in keys.items() if name and "target" in key)
        links += [EntityLink(target.name, k, n, named[n]) for k, n in own if _LINK_KEY.fullmatch(k)]
    return links
