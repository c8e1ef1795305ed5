"""The three-way merge of one property: what the map said, what it says now, and what Blender has.

Blender loads this module at its start, so it must not import NumPy.
"""

import math
from collections.abc import Callable, Container, Mapping
from enum import Enum, auto
from typing import Any

# Property names, as stored in the manifest. Settings, such as `energy`, use the setting's name.
SHAPE = "shape"
POSE_PROPERTIES = ("location", "rotation", "scale")
KEY_PREFIX = "key "  # An entity key's name follows this.
DELETED = "deleted"  # The property in conflict when the user has deleted the object.

# Blender keeps 32-bit floats, and decomposing a matrix rounds them a few times more.
_NOISE = 1e-6

_Equality = Callable[[Any, Any], bool]


def is_same(first: object, second: object) -> bool:
    """Compare two values, or nested sequences of them, ignoring rounding errors in numbers."""
    if type(first) is type(second) and first == second:
        return True
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=_NOISE, abs_tol=_NOISE)
    return bool(first == second)


class Preference(Enum):
    """Whose change wins where the user and the map have changed the same property."""

    UNDECIDED = auto()  # The user's value stays, and the conflict stays open.
    MAP = auto()
    USER = auto()


class Merge:
    """Decides for each property of one object whether the map's value or the user's is kept.

    A property that an object lacks has the value None.
    """

    def __init__(
        self,
        conflict_base: Mapping[str, Any],
        preference: Preference,
        set_copy_aside: Callable[[], None],
        *,
        keeps_users: bool = False,
        written: Container[str] = (),
    ) -> None:
        """`set_copy_aside` is called once, before the map first wins a conflict.

        With `keeps_users`, the user's value wins without a new conflict. Use it for changes that
        come from the import options or from Write Back, rather than from the level editor.
        `written` names the properties that Write Back has just put into the map.
        """
        self._base_before, self.preference = conflict_base, preference
        self.set_copy_aside, self.keeps_users, self.written = set_copy_aside, keeps_users, written
        # The conflicts that stay open. They go into the object's record, to be settled later.
        self.conflict_base: dict[str, Any] = {}
        self.winners: dict[str, Preference] = {}  # For each property in conflict, who has won.
        self.has_updated = False  # The object has taken at least one of the map's changes.
        # Properties that the map changed with no visible effect, because of the user's edits.
        self.hidden: list[str] = []

    def base(self, name: str, old: Any) -> Any:
        """Return the map's value that the user started from: `old`, unless a conflict is open."""
        return self._base_before.get(name, old)

    def takes(self, name: str, old: Any, new: Any, current: Any, same: _Equality = is_same) -> bool:
        """Decide whether the map's `new` value replaces the `current` value in Blender."""
        if same(current, new):
            return False
        return self.takes_unless(name, old, new, lambda base: not same(current, base), same)

    def takes_unless(
        self,
        name: str,
        old: Any,
        new: Any,
        is_edited: Callable[[Any], bool],
        same: _Equality = is_same,
    ) -> bool:
        """Decide as `takes` does. `is_edited(base)` says whether the user has changed the value."""
        if name not in self.written:
            base = self.base(name, old)
            if same(base, new):
                return False
            if is_edited(base) and self.resolve(name, base) is not Preference.MAP:
                return False
        self.has_updated = True
        return True

    def resolve(self, name: str, base: Any) -> Preference:
        """Record that the user and the map have both changed a property, and return who wins."""
        winner = self.preference
        if winner is Preference.UNDECIDED and self.keeps_users and name not in self._base_before:
            winner = Preference.USER
        if winner is Preference.UNDECIDED:
            self.conflict_base[name] = base
        elif winner is Preference.MAP and Preference.MAP not in self.winners.values():
            self.set_copy_aside()
        self.winners[name] = winner
        return winner

    def postpone(self, name: str) -> None:
        """Leave a property's open conflict, if it has one, for a later reload to decide."""
        if name in self._base_before:
            self.conflict_base[name] = self._base_before[name]
