"""The three-way decision, between what the map said, what it says now, and what Blender has."""

import math
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any

# Blender keeps 32-bit floats, and takes a matrix apart with a few roundings more.
RELATIVE_NOISE, ABSOLUTE_NOISE = 1e-6, 1e-6


def is_same(first: Any, second: Any) -> bool:
    if type(first) is type(second) and first == second:
        return True
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=RELATIVE_NOISE, abs_tol=ABSOLUTE_NOISE)
    return bool(first == second)


class Preference(Enum):
    """Whose change wins where both have changed the same thing."""

    UNDECIDED = auto()  # The user's stays, and the conflict stays open.
    MAP = auto()
    USER = auto()


class Merge:
    """The decisions about one object. None stands for an aspect that is absent.

    A conflict stays open from one reload to the next, so that it can be settled later:
    `conflict_base` goes back into the object's record. `before_loss` is called once, before the
    map first wins one. With `by_options`, the map has not changed the object: the options have.
    """

    def __init__(
        self,
        conflict_base: Mapping[str, Any],
        preference: Preference,
        before_loss: Callable[[], None],
        *,
        by_options: bool = False,
    ) -> None:
        self._base_before, self._preference = conflict_base, preference
        self._before_loss, self._by_options = before_loss, by_options
        self.conflict_base: dict[str, Any] = {}
        # The aspects that both have changed, by who has won.
        self.disputed: dict[str, Preference] = {}
        self.has_written = False
        self.hidden: list[str] = []  # The map's changes that the user's work keeps from showing.

    def base(self, aspect: str, old: Any) -> Any:
        """What the user's value started from."""
        return self._base_before.get(aspect, old)

    def takes(self, aspect: str, old: Any, new: Any, current: Any) -> bool:
        """Whether `new` is to be written over `current`."""
        if is_same(current, new):
            return False
        return self.takes_unless(aspect, old, new, lambda base: not is_same(current, base))

    def takes_unless(
        self, aspect: str, old: Any, new: Any, user_changed: Callable[[Any], bool]
    ) -> bool:
        """`takes`, where Blender's side is costly to read or cannot be compared with `new`."""
        base = self.base(aspect, old)
        if is_same(base, new):
            return False
        if user_changed(base) and self.dispute(aspect, base) is not Preference.MAP:
            return False
        self.has_written = True
        return True

    def dispute(self, aspect: str, base: Any) -> Preference:
        """Note that both sides have changed an aspect, and say who wins."""
        winner = self._preference
        if winner is Preference.UNDECIDED and self._by_options and aspect not in self._base_before:
            winner = Preference.USER
        if winner is Preference.UNDECIDED:
            self.conflict_base[aspect] = base
        elif winner is Preference.MAP and Preference.MAP not in self.disputed.values():
            self._before_loss()
        self.disputed[aspect] = winner
        return winner

    def postpone(self, aspect: str) -> None:
        """Leave any open conflict about an aspect for a later reload to decide."""
        if aspect in self._base_before:
            self.conflict_base[aspect] = self._base_before[aspect]
