"""Entity classes. The .blend keeps them, so that the sidebar needs no definition file."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ..formats.definitions.records import EntityClass, KeyDefinition
from ..formats.map.records import Entity


def encode_classes(classes: Mapping[str, EntityClass], entities: Iterable[Entity]) -> bytes:
    """Encode classes as JSON, with only the keys in use: a Doom 3 class has hundreds."""
    used = {(each.classname, key) for each in entities for key, _ in each.pairs}
    keys: dict[str, dict[str, KeyDefinition]] = {name: {} for name in classes}
    for name, key in sorted((name, key.strip().lower()) for name, key in used):
        if key in classes[name].keys:
            keys[name][key] = classes[name].keys[key]
    rows = {
        name: (each.description, each.box, keys[name], sorted(each.flags.items()))
        for name, each in classes.items()
    }
    return json.dumps(rows).encode()


@lru_cache(maxsize=4)  # The sidebar asks at every redraw.
def decode_classes(encoded: bytes) -> dict[str, EntityClass]:
    return {
        name: EntityClass(
            description=description,
            box=tuple(box),
            keys={
                key: KeyDefinition(text, default, tuple(map(tuple, choices)))
                for key, (text, default, choices) in keys.items()
            },
            flags=dict(flags),
        )
        for name, (description, box, keys, flags) in json.loads(encoded).items()
    }
