"""The three-way decision, between what the map said, what it says now, and what Blender has."""

import math
from collections.abc import Callable, Mapping
from typing import Any

# Blender keeps 32-bit floats, and takes a matrix apart with a few roundings more.
RELATIVE_NOISE, ABSOLUTE_NOISE = 1e-6, 1e-6


def is_same(first: Any, second: Any) -> bool:
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=RELATIVE_NOISE, abs_tol=ABSOLUTE_NOISE)
    return bool(first == second)


class Merge:
    """The decisions about one object. None stands for an aspect that is absent.

    A conflict stays open from one reload to the next, so that it can be settled later:
    `conflict_base` goes back into the object's record.
    """

    def __init__(self, conflict_base: Mapping[str, Any], *, prefer_map: bool) -> None:
        self._base_before, self._prefer_map = conflict_base, prefer_map
        self.conflict_base: dict[str, Any] = {}
        self.conflicts: list[str] = []
        self.has_written = False

    def takes(self, aspect: str, old: Any, new: Any, current: Any) -> bool:
        """Whether `new` is to be written over `current`."""
        if is_same(current, new):
            return False
        return self.takes_unless(aspect, old, new, lambda base: not is_same(current, base))

    def takes_unless(
        self, aspect: str, old: Any, new: Any, user_changed: Callable[[Any], bool]
    ) -> bool:
        """`takes`, where Blender's side is costly to read or cannot be compared with `new`."""
        base = self._base_before.get(aspect, old)
        if is_same(base, new):
            return False
        if user_changed(base) and not self.overrules(aspect):
            self.conflict_base[aspect] = base
            return False
        self.has_written = True
        return True

    def overrules(self, aspect: str) -> bool:
        """Note that both sides have changed an aspect, and say whether the map wins."""
        if aspect not in self.conflicts:
            self.conflicts.append(aspect)
        return self._prefer_map

    def postpone(self, aspect: str, old: Any) -> None:
        """Leave an aspect for a later reload to decide."""
        self.conflict_base[aspect] = self._base_before.get(aspect, old)
