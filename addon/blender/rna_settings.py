"""Reads every setting of a piece of Blender's data, whichever this Blender and its add-ons have."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

# Bookkeeping, and the state of the interface.
_NO_SETTINGS = frozenset(
    {"rna_type", "original", "library", "preview", "tag", "is_runtime_data", "use_extra_user"}
    | {
        "select",
        "location_absolute",
        "show_expanded",
        "active",
        "interface",
        "library_weak_reference",
    }
)
# The collections whose items are read too. Of any other, only the length is.
_ITEMS_READ = ("nodes", "inputs", "links", "splines")
# These lead back to a node, which is read once already.
_BACK_POINTERS = ("node", "from_node", "to_node")
_MAX_DEPTH = 5


class _Properties(NamedTuple):
    plain: tuple[str, ...]
    defaults: tuple[Any, ...]
    read_plain: Callable[[Any], tuple[Any, ...]]
    arrays: tuple[str, ...]
    pointers: tuple[str, ...]
    collections: tuple[str, ...]


class SettingsReader:
    """It leaves out the properties named in `ignored`, of the data and of all that is in it."""

    def __init__(self, ignored: Iterable[str]) -> None:
        self._ignored = _NO_SETTINGS.union(_BACK_POINTERS, ignored)
        self._known: dict[type, _Properties] = {}

    def read(self, owner: Any, depth: int = 0) -> list[Any]:
        """Equal for two pieces of data whose settings are. Other data-blocks count by identity."""
        properties = self._properties(owner)
        found: list[Any] = [properties.read_plain(owner)]
        found += [_copied(getattr(owner, name)[:]) for name in properties.arrays]
        for name in properties.pointers if depth < _MAX_DEPTH else ():
            value = getattr(owner, name)
            is_inside = value is not None and getattr(value, "is_embedded_data", True)
            found.append(self.read(value, depth + 1) if is_inside else value)
        for name in properties.collections:
            items = getattr(owner, name)
            if name == "nodes":  # Their order is that in which they are drawn.
                items = sorted(items, key=attrgetter("name"))
            found.append(
                [self.read(each, depth + 1) for each in items]
                if name in _ITEMS_READ
                else len(items)
            )
        return found

    def unusual(self, owner: Any) -> list[tuple[str, Any]]:
        """The plain settings that are not at their default. A later Blender finds the same."""
        properties = self._properties(owner)
        values = zip(
            properties.plain, properties.read_plain(owner), properties.defaults, strict=True
        )
        return [(name, value) for name, value, default in values if value != default]

    def _properties(self, owner: Any) -> _Properties:
        if type(owner) not in self._known:
            by_kind = defaultdict(list)
            for each in owner.bl_rna.properties:
                is_class_setting = (
                    each.identifier.startswith("bl_") and each.identifier != "bl_idname"
                )
                if (
                    each.identifier in self._ignored
                    or is_class_setting
                    or getattr(each, "is_deprecated", False)
                ):
                    continue
                if each.type in ("POINTER", "COLLECTION"):
                    by_kind[each.type].append(each)
                elif not each.is_readonly:
                    by_kind["ARRAY" if getattr(each, "is_array", False) else "PLAIN"].append(each)
            plain, *others = (
                tuple(each.identifier for each in by_kind[kind])
                for kind in ("PLAIN", "ARRAY", "POINTER", "COLLECTION")
            )
            defaults = tuple(each.default for each in by_kind["PLAIN"])
            self._known[type(owner)] = _Properties(plain, defaults, _getter(plain), *others)
        return self._known[type(owner)]


def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter`, which gives a tuple only for two names or more."""
    return (
        attrgetter(*names) if names[1:] else lambda owner: tuple(getattr(owner, n) for n in names)
    )


def _copied(items: Any) -> Any:
    """The rows of a matrix are views of Blender's data."""
    return [row[:] for row in items] if items and hasattr(items[0], "__len__") else items
