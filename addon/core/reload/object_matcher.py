"""Recognises a map's objects after an edit, since a .map gives its entities no ids.

Objects are first paired by moves that many of them have in common, and then by a list of ever
weaker criteria.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths
from ..editors import trenchbroom
from ..formats.map.records import Entity, Pairs
from .manifest import MapState, ObjectRecord

# Places are compared on a grid with this many cells to a map unit.
_CELLS_PER_UNIT = 64
# How many candidate moves each heuristic contributes.
_GUESSES = 6
# A move other than the commonest must match this fraction of the unpaired items of one kind.
# Otherwise it is treated as a coincidence.
_MIN_FRACTION = 0.25
# Above this many candidate pairs, the points are split in halves, to save time and memory.
_MAX_CANDIDATES = 1_000_000
# An entity that was both moved and altered is recognised within this many map units.
NEAR = 64.0

_Cell = tuple[int, int, int]
_STILL: _Cell = (0, 0, 0)


class Placed(NamedTuple):
    kind: Hashable  # Only items of the same kind are paired.
    place: tuple[float, ...]
    variant: Hashable = None  # Tells apart items of the same kind in the same place.


def pair_by_moves(
    before: Sequence[Placed], after: Sequence[Placed]
) -> tuple[dict[int, int], Floats]:
    """Pair items that moved together. Returns {new index: old index}, and the commonest move.

    Distance alone would mislead: in a row that has moved by its own spacing, each item stands where
    its neighbour stood.
    """
    groups: dict[Hashable, tuple[dict[int, _Cell], ...]] = defaultdict(lambda: ({}, {}))
    for side, items in enumerate((before, after)):
        places = np.array([item.place for item in items]).reshape(-1, 3) * _CELLS_PER_UNIT
        for index, (x, y, z) in enumerate(np.rint(places).astype(np.int64).tolist()):
            groups[items[index].kind][side][index] = x, y, z
    kinds = [(olds, news) for olds, news in groups.values() if olds and news]

    votes = Counter({_STILL: 1})
    for olds, news in kinds:
        move, count = _best_move([*olds.values()], [*news.values()], _STILL)
        votes[move] += count
    common = votes.most_common(1)[0][0]

    pairs: dict[int, int] = {}
    for olds, news in kinds:
        if _keep_their_order([*olds.values()], [*news.values()], common):
            pairs.update(zip(news, olds, strict=True))
            continue
        while olds and news:
            move, count = _best_move([*olds.values()], [*news.values()], common)
            minimum = max(2, _MIN_FRACTION * min(len(olds), len(news)))
            if count < (1 if move in (common, _STILL) else minimum):
                break
            for by_variant in (True, False):
                waiting = defaultdict(list)
                for index, cell in reversed(olds.items()):
                    waiting[_sum(cell, move), by_variant and before[index].variant].append(index)
                for index, cell in list(news.items()):
                    if found := waiting.get((cell, by_variant and after[index].variant)):
                        pairs[index] = found.pop()
                        del olds[pairs[index]], news[index]
    return pairs, np.array(common) / _CELLS_PER_UNIT


def nearest_pairs(starts: Floats, ends: Floats) -> Iterator[tuple[int, int]]:
    """Yield pairs of indices into two (n, 3) sets of points, nearest first within each region."""
    if len(starts) * len(ends) <= _MAX_CANDIDATES:
        order = np.argsort(lengths(starts[:, np.newaxis] - ends), axis=None, kind="stable")
        yield from (divmod(index, len(ends)) for index in order.tolist())
        return
    axis = np.ptp(starts, axis=0).argmax()
    orders = (np.argsort(each[:, axis], kind="stable") for each in (starts, ends))
    halves = (np.array_split(order, 2) for order in orders)
    for firsts, seconds in zip(*halves, strict=True):
        for first, second in nearest_pairs(starts[firsts], ends[seconds]):
            yield int(firsts[first]), int(seconds[second])


def _keep_their_order(olds: list[_Cell], news: list[_Cell], common: _Cell) -> bool:
    """Test whether, paired in file order, all items made the common move or one other move."""
    if len(olds) != len(news):
        return False
    if common == _STILL and olds == news:
        return True
    others = [move for move in map(_difference, olds, news) if move != common]
    return not others or (len(others) > 1 and len(set(others)) == 1)


def _best_move(olds: list[_Cell], news: list[_Cell], likeliest: _Cell) -> tuple[_Cell, int]:
    """Find the move that takes the most cells of `olds` into `news`, and count those cells."""
    if olds == news:
        return _STILL, len(olds)
    guesses = {likeliest, _STILL}
    for firsts, seconds in ((olds, news), (sorted(olds), sorted(news))):
        for step in (1, -1):
            moves = list(map(_difference, firsts[::step], seconds[::step]))
            guesses |= {moves[0], *(move for move, _ in Counter(moves).most_common(_GUESSES))}
    starts, ends = np.array(olds, dtype=np.int64), np.array(news, dtype=np.int64)
    for start in starts[:: len(starts) // _GUESSES + 1]:
        x, y, z = (ends[np.abs(ends - start).sum(axis=1).argmin()] - start).tolist()
        guesses.add((x, y, z))
    wanted = set(news)
    counts = {move: sum(_sum(cell, move) in wanted for cell in olds) for move in sorted(guesses)}
    return min(counts.items(), key=lambda item: (-item[1], math.dist(item[0], likeliest)))


def _sum(cell: _Cell, move: _Cell) -> _Cell:
    return cell[0] + move[0], cell[1] + move[1], cell[2] + move[2]


def _difference(start: _Cell, end: _Cell) -> _Cell:
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


class _Keys(NamedTuple):
    classname: str
    name: str
    others: frozenset[tuple[str, str]]  # Every pair except the class and the origin.


def match(before: Sequence[ObjectRecord], after: Sequence[MapState]) -> list[ObjectRecord | None]:
    """For each object in `after`, find its record in `before`, or None if the object is new.

    The most reliable criteria are tried first.
    """
    if not before:
        return [None] * len(after)
    present = [index for index, record in enumerate(before) if not record.is_aside]
    pairs, move = pair_by_moves([_placed(before[i].state) for i in present], [*map(_placed, after)])
    found = {new: present[old] for new, old in pairs.items()}

    # The remaining objects were altered. Each may have made the common move, or have stayed.
    taken = set(found.values())
    olds = {index: record.state for index, record in enumerate(before) if index not in taken}
    news = {index: state for index, state in enumerate(after) if index not in found}
    carried = {i: s._replace(centre=tuple((s.centre + move).tolist())) for i, s in olds.items()}
    placements = [carried, olds] if move.any() else [olds]
    for criterion in _CRITERIA:
        for states in placements:
            # Match an object in Set Aside only with the same entity, never with a similar entity.
            is_sure = criterion in (_everything, _class_and_name)
            candidates = {i: states[i] for i in olds if is_sure or not before[i].is_aside}
            for new, old in _pair_by(criterion, candidates, news).items():
                found[new] = old
                del olds[old], news[new]
    _read_keys.cache_clear()
    return [before[found[index]] if index in found else None for index in range(len(after))]


def _placed(state: MapState) -> Placed:
    return Placed((state.role, _keys_and_size(state)), state.centre, state.shape)


def _pair_by(
    criterion: Callable[[MapState], Hashable], olds: dict[int, MapState], news: dict[int, MapState]
) -> dict[int, int]:
    """Pair objects for which `criterion` gives the same value. Returns {new index: old index}."""
    if not (olds and news):
        return {}
    buckets: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, states in enumerate((olds, news)):
        for index, state in states.items():
            if (value := criterion(state)) is not None:
                buckets[state.role, value][side].append(index)
    found: dict[int, int] = {}
    taken = set()
    for firsts, seconds in buckets.values():
        left = min(len(firsts), len(seconds))
        for i, j in _candidates([olds[i] for i in firsts], [news[j] for j in seconds]):
            old, new = firsts[i], seconds[j]
            is_free = old not in taken and new not in found
            if is_free and (criterion is not _class or _is_alike(olds[old], news[new])):
                found[new] = old
                taken.add(old)
                left -= 1
                if not left:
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


def _name(state: MapState) -> Hashable:
    """Return the object's name. A single brush has none, since its entity has many brushes."""
    if state.role.is_primitive:
        return None
    return state.role if state.pairs is None else _read_keys(state.pairs).name or None


def _class(state: MapState) -> Hashable:
    return _read_keys(state.pairs).classname


_CRITERIA: tuple[Callable[[MapState], Hashable], ...] = (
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
    """Guess whether two objects of one class are the same object, by distance or shared keys."""
    gap = max(abs(a - b) for a, b in zip(old.centre, new.centre, strict=True))
    if gap <= NEAR + max(old.reach, new.reach):
        return True
    if old.role.is_primitive:
        return False
    first, second = _read_keys(old.pairs), _read_keys(new.pairs)
    if first.name and second.name:
        return False
    shared = len(first.others & second.others)
    return shared > 0 and 2 * shared >= max(len(first.others), len(second.others))


def _candidates(olds: list[MapState], news: list[MapState]) -> Iterable[tuple[int, int]]:
    """List pairs of an old and a new index, the likeliest first."""
    if len(olds) * len(news) <= 1:
        return [(0, 0)] if olds and news else []
    starts, ends = (np.array([state.centre for state in states]) for states in (olds, news))
    # Cancel the average move. Otherwise, in a line of lights that moved together, each light could
    # be paired with its neighbour.
    if len(olds) == len(news):
        ends = ends - ends.mean(axis=0) + starts.mean(axis=0)
    return nearest_pairs(starts, ends)


@lru_cache(maxsize=4096)
def _read_keys(pairs: Pairs | None) -> _Keys:
    entity = Entity(0, pairs or ())
    if entity.classname == "worldspawn":
        name = entity.classname
    elif number := entity.get(trenchbroom.ID_KEY):
        name = f"editor's id {number}"
    else:
        name = entity.given_name
    others = (pair for pair in entity.pairs if pair[0].lower() not in ("classname", "origin"))
    return _Keys(entity.classname, name, frozenset(others))
