"""Stores entities in the .blend: their keys as custom properties, and their class definitions."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ..formats.definitions.records import EntityClass, KeyDefinition, KeyType
from ..formats.map.records import Entity, Pairs
from .manifest import ALL_PAIRS

# Entity classes. The .blend keeps them, so that the sidebar needs no definition file.


def encode_classes(classes: Mapping[str, EntityClass], entities: Iterable[Entity]) -> bytes:
    """Encode classes as JSON, with only the keys in use: a Doom 3 class has hundreds.

    The other keys that have a type keep just their default, which an export needs.
    """
    used = {(each.classname, key) for each in entities for key, _ in each.pairs}
    keys = {
        name: {key: KeyDefinition(default=each.keys[key].default) for key in each.types}
        for name, each in classes.items()
    }
    for name, key in sorted((name, key.strip().lower()) for name, key in used):
        if key in classes[name].keys:
            keys[name][key] = classes[name].keys[key]
    rows = {
        name: (c.description, c.box, keys[name], sorted(c.flags.items()), c.default_flags, c.types)
        for name, c in classes.items()
    }
    return json.dumps(rows).encode()


@lru_cache(maxsize=4)  # The sidebar asks at every redraw.
def decode_classes(encoded: bytes) -> dict[str, EntityClass]:
    # The last two values of a row are optional.
    rows: dict[str, Any] = {name: [*row, 0, {}][:6] for name, row in json.loads(encoded).items()}
    return {
        name: EntityClass(
            description=description,
            box=tuple(box),
            keys={
                key: KeyDefinition(text, default, tuple(map(tuple, choices)))
                for key, (text, default, choices) in keys.items()
            },
            flags=dict(flags),
            default_flags=default_flags,
            types={key: KeyType(text) for key, text in types.items()},
        )
        for name, (description, box, keys, flags, default_flags, types) in rows.items()
    }


# Entity keys, as custom properties.

_MAX_NAME_BYTES = 63  # Blender's limit for a property's name.
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class EntityKeys:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        """`reserved` are the property names that Blender, Brushwork or an add-on uses itself."""
        self.reserved = frozenset({ALL_PAIRS, *reserved})
        self._known: dict[Pairs | None, dict[str, str]] = {None: {}}

    def properties(self, pairs: Pairs | None) -> dict[str, str]:
        """Convert key-value pairs to custom properties.

        A key that is reserved or is not a valid property name appears only in the `ALL_PAIRS` JSON.
        """
        known = self._known.get(pairs)
        if known is None:
            known = self._known[pairs] = {k: v for k, v in pairs or () if self.can_name(k)}
            known[ALL_PAIRS] = _to_json(pairs)
        return known

    def can_name(self, key: str) -> bool:
        fits = 0 < len(key.encode()) <= _MAX_NAME_BYTES
        return fits and "\0" not in key and key not in self.reserved
