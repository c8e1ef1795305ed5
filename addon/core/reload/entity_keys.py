"""What a .blend keeps of entities: their keys, as custom properties, and their classes."""

import json
from collections.abc import Iterable

from ..formats.map.records import Pairs
from .manifest import ALL_PAIRS

# Entity keys, as custom properties.

_MAX_NAME_BYTES = 63  # Blender's limit for a property's name.
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class EntityKeys:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        """`reserved` are the property names that Blender, Brushwork or an add-on uses itself."""
        self.reserved = frozenset({ALL_PAIRS, *reserved})
        self._known: dict[Pairs | None, dict[str, str]] = {None: {}}

    def properties(self, pairs: Pairs | None) -> dict[str, str]:
        """Convert pairs to custom properties. A key that cannot name one is only in `ALL_PAIRS`."""
        known = self._known.get(pairs)
        if known is None:
            known = self._known[pairs] = {k: v for k, v in pairs or () if self._can_name(k)}
            known[ALL_PAIRS] = _to_json(pairs)
        return known

    def _can_name(self, key: str) -> bool:
        fits = 0 < len(key.encode()) <= _MAX_NAME_BYTES
        return fits and "\0" not in key and key not in self.reserved
