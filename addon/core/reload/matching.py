"""Recognises a map's objects after an edit. A .map gives its entities no identity."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..formats.map.records import Entity, Pairs
from .manifest import MapState, ObjectRecord
from .moves import Placed, nearest_pairs, pair_by_moves

# In map units. An entity that was both moved and altered is still itself this near to its place.
NEAR = 64.0

# An entity can have any number of these, so its name says nothing about which is which.
_PIECES = ("brush", "patch")


class _Keys(NamedTuple):
    classname: str
    name: str
    others: frozenset[tuple[str, str]]  # All but the class and the origin.


def match(before: Sequence[ObjectRecord], after: Sequence[MapState]) -> list[ObjectRecord | None]:
    """For each state, the record that it continues, if any. The surest evidence counts first."""
    if not before:
        return [None] * len(after)
    present = [index for index, record in enumerate(before) if not record.is_aside]
    pairs, move = pair_by_moves([_placed(before[i].state) for i in present], [*map(_placed, after)])
    found = {new: present[old] for new, old in pairs.items()}

    # What is left has changed in itself. It may have gone along with the rest, or have stayed.
    taken = set(found.values())
    olds = {index: record.state for index, record in enumerate(before) if index not in taken}
    news = {index: state for index, state in enumerate(after) if index not in found}
    carried = {i: s._replace(centre=tuple((s.centre + move).tolist())) for i, s in olds.items()}
    for clue in _CLUES:
        for states in (carried, olds) if move.any() else (olds,):
            # What was set aside comes back only with its own entity, not with one much like it.
            is_sure = clue in (_everything, _class_and_name)
            candidates = {i: states[i] for i in olds if is_sure or not before[i].is_aside}
            for new, old in _pair_by_clue(clue, candidates, news).items():
                found[new] = old
                del olds[old], news[new]
    _read_keys.cache_clear()
    return [before[found[index]] if index in found else None for index in range(len(after))]


def _placed(state: MapState) -> Placed:
    return Placed((state.kind, _keys_and_size(state)), state.centre, state.shape)


def _pair_by_clue(
    clue: Callable[[MapState], Hashable], olds: dict[int, MapState], news: dict[int, MapState]
) -> dict[int, int]:
    buckets: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, states in enumerate((olds, news) if olds and news else ()):
        for index, state in states.items():
            if (value := clue(state)) is not None:
                buckets[state.kind, value][side].append(index)
    found: dict[int, int] = {}
    taken = set()
    for firsts, seconds in buckets.values():
        left = min(len(firsts), len(seconds))
        for i, j in _candidates([olds[i] for i in firsts], [news[j] for j in seconds]):
            old, new = firsts[i], seconds[j]
            is_free = old not in taken and new not in found
            if is_free and (clue is not _class or _is_alike(olds[old], news[new])):
                found[new] = old
                taken.add(old)
                if not (left := left - 1):
                    break
    return found


def _everything(state: MapState) -> Hashable:
    return state.pairs, state.centre, state.shape


def _class_and_name(state: MapState) -> Hashable:
    return (_class(state), name) if (name := _name(state)) else None


def _name_and_place(state: MapState) -> Hashable:
    return (name, _place(state)) if (name := _name(state)) else None


def _keys_and_place(state: MapState) -> Hashable:
    return _read_keys(state.pairs), _place(state)


def _class_and_place(state: MapState) -> Hashable:
    return _class(state), _place(state)


def _keys_and_size(state: MapState) -> Hashable:
    return _read_keys(state.pairs), state.points, round(state.reach, 2)


def _place(state: MapState) -> Hashable:
    return state.centre, state.reach


def _name(state: MapState) -> str | None:
    if state.kind.startswith(_PIECES):
        return None
    return state.kind if state.pairs is None else _read_keys(state.pairs).name or None


def _class(state: MapState) -> Hashable:
    return _read_keys(state.pairs).classname


_CLUES: tuple[Callable[[MapState], Hashable], ...] = (
    _everything,
    _name_and_place,
    _class_and_name,
    _keys_and_place,
    _class_and_place,
    _keys_and_size,
    _place,
    _name,
    _class,
)


def _is_alike(old: MapState, new: MapState) -> bool:
    """Whether two of one class, with nothing else exactly the same, are one that was edited."""
    gap = max(abs(a - b) for a, b in zip(old.centre, new.centre, strict=True))
    if gap <= NEAR + max(old.reach, new.reach):
        return True
    if old.kind.startswith(_PIECES):
        return False
    first, second = _read_keys(old.pairs), _read_keys(new.pairs)
    if first.name and second.name:
        return False
    shared = len(first.others & second.others)
    return shared > 0 and 2 * shared >= max(len(first.others), len(second.others))


def _candidates(olds: list[MapState], news: list[MapState]) -> Iterable[tuple[int, int]]:
    """Pairs of indices, the likeliest first."""
    if len(olds) * len(news) <= 1:
        return [(0, 0)] * (len(olds) * len(news))
    starts, ends = (np.array([state.centre for state in states]) for states in (olds, news))
    # A row of lights that moved together must not each take the place of its neighbour.
    if len(olds) == len(news):
        ends = ends - ends.mean(axis=0) + starts.mean(axis=0)
    return nearest_pairs(starts, ends)


@lru_cache(maxsize=4096)
def _read_keys(pairs: Pairs | None) -> _Keys:
    entity = Entity(0, pairs or ())
    if entity.classname == "worldspawn":
        name = entity.classname
    elif entity.get("_tb_id"):
        name = f"_tb_id {entity.get('_tb_id')}"
    else:
        name = entity.given_name
    others = (pair for pair in entity.pairs if pair[0].lower() not in ("classname", "origin"))
    return _Keys(entity.classname, name, frozenset(others))
