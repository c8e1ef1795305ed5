"""Recognises a map's objects after an edit. A .map gives its entities no identity."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..formats.map.records import Entity
from .manifest import MapState, ObjectRecord, Pairs

# In map units. An entity that was both moved and altered is still itself this near to its place.
NEAR = 64.0
# Beyond this many pairs of candidates, the order of the file decides instead of distance.
MAX_CANDIDATES = 1_000_000

# An entity can have any number of these, so its name says nothing about which is which.
_PIECES = ("brush", "patch")


class _Keys(NamedTuple):
    classname: str
    name: str
    others: frozenset[tuple[str, str]]  # All but the class and the origin.


def match(before: Sequence[ObjectRecord], after: Sequence[MapState]) -> list[ObjectRecord | None]:
    """For each state, the record that it continues, if any. The surest evidence counts first."""
    found: list[ObjectRecord | None] = [None] * len(after)
    old, new = list(before), list(range(len(after)))
    for clue in _CLUES:
        if not old or not new:
            break
        buckets: dict[Hashable, tuple[list[ObjectRecord], list[int]]] = defaultdict(
            lambda: ([], [])
        )
        for record in old:
            # What was set aside comes back only with its own entity, not with one much like it.
            if not record.is_aside or clue in (_everything, _class_and_name):
                buckets[record.state.kind, clue(record.state)][0].append(record)
        for index in new:
            if (value := clue(after[index])) is not None:
                buckets[after[index].kind, value][1].append(index)
        taken = set()
        for records, indices in buckets.values():
            olds, news = [record.state for record in records], [after[index] for index in indices]
            for i, j in _candidates(olds, news, in_order=clue is _everything):
                if id(records[i]) in taken or found[indices[j]]:
                    continue
                if clue is not _class or _is_alike(olds[i], news[j]):
                    found[indices[j]] = records[i]
                    taken.add(id(records[i]))
        old = [record for record in old if id(record) not in taken]
        new = [index for index in new if not found[index]]
    _read_keys.cache_clear()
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


def _candidates(
    olds: list[MapState], news: list[MapState], *, in_order: bool
) -> Iterator[tuple[int, int]]:
    """Pairs of indices, the likeliest first."""
    if in_order or not 1 < len(olds) * len(news) <= MAX_CANDIDATES:
        return ((index, index) for index in range(min(len(olds), len(news))))
    starts, ends = (np.array([state.centre for state in states]) for states in (olds, news))
    # A row of lights that moved together must not each take the place of its neighbour.
    if len(olds) == len(news):
        ends = ends - ends.mean(axis=0) + starts.mean(axis=0)
    distances = np.linalg.norm(starts[:, np.newaxis] - ends, axis=2)
    order = np.argsort(distances, axis=None, kind="stable")
    return (divmod(index, len(news)) for index in order.tolist())


@lru_cache(maxsize=4096)
def _read_keys(pairs: Pairs | None) -> _Keys:
    entity = Entity(0, pairs or ())
    if entity.classname == "worldspawn":
        name = entity.classname
    elif entity.get("_tb_id"):
        name = f"_tb_id {entity.get('_tb_id')}"
    else:
        name = entity.get("targetname") or entity.get("name")
    others = (pair for pair in entity.pairs if pair[0].lower() not in ("classname", "origin"))
    return _Keys(entity.classname, name, frozenset(others))
