"""An entity's keys, as custom properties of its objects."""

import json

import bpy

from ...core.formats.map.records import Pairs
from ..stored import ALL_PAIRS, LIGHT_MAP, TAG

_MAX_NAME_BYTES = 63
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class EntityKeys:
    def __init__(self) -> None:
        # Before Blender 5, add-ons keep their settings among an object's custom properties.
        registered = (p.identifier for p in bpy.types.Object.bl_rna.properties if p.is_runtime)
        self.taken = {
            ALL_PAIRS,
            LIGHT_MAP,
            TAG,
            "_RNA_UI",
            "cycles",
            "cycles_visibility",
            *registered,
        }
        self._known: dict[Pairs | None, dict[str, str]] = {None: {}}

    def properties(self, pairs: Pairs | None) -> dict[str, str]:
        """A key that cannot be a property's name is kept in `ALL_PAIRS` alone."""
        known = self._known.get(pairs)
        if known is None:
            known = self._known[pairs] = {k: v for k, v in pairs or () if self._can_name(k)}
            known[ALL_PAIRS] = _to_json(pairs)
        return known

    def _can_name(self, key: str) -> bool:
        fits = 0 < len(key.encode()) <= _MAX_NAME_BYTES
        return fits and "\0" not in key and key not in self.taken
