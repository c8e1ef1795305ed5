"""Reads all the settings of Blender data by introspection, to detect the user's edits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from bpy.types import bpy_struct

# Properties that hold Blender's bookkeeping or the interface's state, and so are not settings.
_NOT_SETTINGS = frozenset(
    {"rna_type", "original", "library", "library_weak_reference", "preview", "tag", "interface"}
    | {"is_runtime_data", "use_extra_user", "select", "active", "show_expanded"}
    | {"location_absolute"}
)
# The collection properties that are read item by item. For the others, only the length is read.
_ITEMS_READ = ("nodes", "inputs", "links", "splines")
# Pointers from a socket or a link to its node. They are skipped, since the node is read anyway.
_BACK_POINTERS = ("node", "from_node", "to_node")
_MAX_DEPTH = 5


class _Properties(NamedTuple):
    scalars: tuple[str, ...]
    defaults: tuple[Any, ...]
    read_scalars: Callable[[Any], tuple[Any, ...]]
    arrays: tuple[str, ...]
    pointers: tuple[str, ...]
    collections: tuple[str, ...]


class SettingsReader:
    """Reads settings recursively, leaving out at every depth the properties named in `ignored`."""

    def __init__(self, ignored: Iterable[str]) -> None:
        self._ignored = _NOT_SETTINGS.union(_BACK_POINTERS, ignored)
        self._known: dict[type, _Properties] = {}

    def read(self, owner: bpy_struct, depth: int = 0) -> list[Any]:
        """Return the settings as nested lists, to compare with `==`.

        Another data-block that `owner` points to is listed, but its own settings are not read.
        """
        properties = self._properties(owner)
        found: list[Any] = [properties.read_scalars(owner)]
        found += [_copied(getattr(owner, name)[:]) for name in properties.arrays]
        for name in properties.pointers if depth < _MAX_DEPTH else ():
            value = getattr(owner, name)
            is_embedded = value is not None and getattr(value, "is_embedded_data", True)
            found.append(self.read(value, depth + 1) if is_embedded else value)
        for name in properties.collections:
            items = getattr(owner, name)
            if name == "nodes":  # Sort, because Blender lists nodes in drawing order.
                items = sorted(items, key=attrgetter("name"))
            is_read = name in _ITEMS_READ
            found.append([self.read(each, depth + 1) for each in items] if is_read else len(items))
        return found

    def non_default(self, owner: bpy_struct) -> list[tuple[str, Any]]:
        """Return the scalar settings that differ from their defaults.

        Defaults are left out so that the result stays the same when a later Blender adds settings.
        """
        names, defaults, read_scalars, *_ = self._properties(owner)
        values = zip(names, read_scalars(owner), defaults, strict=True)
        return [(name, value) for name, value, default in values if value != default]

    def _properties(self, owner: Any) -> _Properties:
        if type(owner) not in self._known:
            by_kind = defaultdict(list)
            for each in owner.bl_rna.properties:
                name = each.identifier
                is_class_setting = name.startswith("bl_") and name != "bl_idname"
                is_deprecated = getattr(each, "is_deprecated", False)
                is_our_widget = name.startswith("brushwork_")
                if name in self._ignored or is_class_setting or is_deprecated or is_our_widget:
                    continue
                if each.type in ("POINTER", "COLLECTION"):
                    by_kind[each.type].append(each)
                elif not each.is_readonly:
                    by_kind["ARRAY" if getattr(each, "is_array", False) else "PLAIN"].append(each)
            scalars, *others = (
                tuple(each.identifier for each in by_kind[kind])
                for kind in ("PLAIN", "ARRAY", "POINTER", "COLLECTION")
            )
            defaults = tuple(each.default for each in by_kind["PLAIN"])
            self._known[type(owner)] = _Properties(scalars, defaults, _getter(scalars), *others)
        return self._known[type(owner)]


def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    """Return an `attrgetter` that gives a tuple even for fewer than two names."""
    return (
        attrgetter(*names) if names[1:] else lambda owner: tuple(getattr(owner, n) for n in names)
    )


def _copied(items: Any) -> Any:
    """Copy a matrix's rows, which would otherwise be live views of Blender's data."""
    return [row[:] for row in items] if items and hasattr(items[0], "__len__") else items
