"""Recognises a map's objects after an edit. A .map gives its entities no identity."""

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

# Pairs things from before and after an edit, by the moves that many of them have in common.

# Places are compared on a grid with this many cells to a map unit.
CELLS_PER_UNIT = 64
# How many moves are tried of those that each way of guessing suggests.
GUESSES = 6
# A move of its own has to explain this share of a kind's remaining members, or it is chance.
LEAST_SHARE = 0.25
# Beyond this many pairs of candidates, space is halved instead of measuring them all.
MAX_CANDIDATES = 1_000_000

Cell = tuple[int, int, int]
STILL: Cell = (0, 0, 0)


class Placed(NamedTuple):
    kind: Hashable  # Only things of one kind are paired.
    place: tuple[float, ...]
    variant: Hashable = None  # Tells apart those of one kind in one place.


def pair_by_moves(
    before: Sequence[Placed], after: Sequence[Placed]
) -> tuple[dict[int, int], Floats]:
    """For each index of `after` that is explained, that of `before`; and the commonest move.

    Distance alone misleads: in a row that has moved by its own spacing, each stands where its
    neighbour stood.
    """
    groups: dict[Hashable, tuple[dict[int, Cell], dict[int, Cell]]] = defaultdict(lambda: ({}, {}))
    for side, things in enumerate((before, after)):
        places = np.array([thing.place for thing in things]).reshape(-1, 3) * CELLS_PER_UNIT
        for index, (x, y, z) in enumerate(np.rint(places).astype(np.int64).tolist()):
            groups[things[index].kind][side][index] = x, y, z
    kinds = [(olds, news) for olds, news in groups.values() if olds and news]

    votes = Counter({STILL: 1})
    for olds, news in kinds:
        move, count = _best_move([*olds.values()], [*news.values()], STILL)
        votes[move] += count
    common = votes.most_common(1)[0][0]

    pairs: dict[int, int] = {}
    for olds, news in kinds:
        if _keep_their_order([*olds.values()], [*news.values()], common):
            pairs.update(zip(news, olds, strict=True))
            continue
        while olds and news:
            move, count = _best_move([*olds.values()], [*news.values()], common)
            least = (
                1 if move in (common, STILL) else max(2, LEAST_SHARE * min(len(olds), len(news)))
            )
            if count < least:
                break
            for by_variant in (True, False):
                waiting = defaultdict(list)
                for index, cell in reversed(olds.items()):
                    waiting[_sum(cell, move), by_variant and before[index].variant].append(index)
                for index, cell in list(news.items()):
                    if found := waiting.get((cell, by_variant and after[index].variant)):
                        pairs[index] = found.pop()
                        del olds[pairs[index]], news[index]
    return pairs, np.array(common) / CELLS_PER_UNIT


def nearest_pairs(starts: Floats, ends: Floats) -> Iterator[tuple[int, int]]:
    """Candidates for pairs of two (n, 3) sets of points: within a part of space, nearest first."""
    if len(starts) * len(ends) <= MAX_CANDIDATES:
        order = np.argsort(lengths(starts[:, np.newaxis] - ends), axis=None, kind="stable")
        yield from (divmod(index, len(ends)) for index in order.tolist())
        return
    axis = np.ptp(starts, axis=0).argmax()
    halves = (
        np.array_split(np.argsort(each[:, axis], kind="stable"), 2) for each in (starts, ends)
    )
    for firsts, seconds in zip(*halves, strict=True):
        for first, second in nearest_pairs(starts[firsts], ends[seconds]):
            yield int(firsts[first]), int(seconds[second])


def _keep_their_order(olds: list[Cell], news: list[Cell], common: Cell) -> bool:
    """Editors keep a file's order. Whether by that each has stayed, or made one common move."""
    if len(olds) != len(news) or (common == STILL and olds == news):
        return len(olds) == len(news)
    others = [move for move in map(_difference, olds, news) if move != common]
    return not others or len(set(others)) == 1 < len(others)


def _best_move(olds: list[Cell], news: list[Cell], likeliest: Cell) -> tuple[Cell, int]:
    """The move that takes the most of `olds` to one of `news`, and how many that is."""
    if olds == news:
        return STILL, len(olds)
    guesses = {likeliest, STILL}
    for firsts, seconds in ((olds, news), (sorted(olds), sorted(news))):
        for step in (1, -1):
            moves = list(map(_difference, firsts[::step], seconds[::step]))
            guesses |= {moves[0], *(move for move, _ in Counter(moves).most_common(GUESSES))}
    starts, ends = np.array(olds, dtype=np.int64), np.array(news, dtype=np.int64)
    for start in starts[:: len(starts) // GUESSES + 1]:
        x, y, z = (ends[np.abs(ends - start).sum(axis=1).argmin()] - start).tolist()
        guesses.add((x, y, z))
    wanted = set(news)
    counts = {move: sum(_sum(cell, move) in wanted for cell in olds) for move in sorted(guesses)}
    return min(counts.items(), key=lambda item: (-item[1], math.dist(item[0], likeliest)))


def _sum(cell: Cell, move: Cell) -> Cell:
    return cell[0] + move[0], cell[1] + move[1], cell[2] + move[2]


def _difference(start: Cell, end: Cell) -> Cell:
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


# In map units. An entity that was both moved and altered is still itself this near to its place.
NEAR = 64.0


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
    return Placed((state.role, _keys_and_size(state)), state.centre, state.shape)


def _pair_by_clue(
    clue: Callable[[MapState], Hashable], olds: dict[int, MapState], news: dict[int, MapState]
) -> dict[int, int]:
    buckets: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, states in enumerate((olds, news) if olds and news else ()):
        for index, state in states.items():
            if (value := clue(state)) is not None:
                buckets[state.role, value][side].append(index)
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


def _name(state: MapState) -> Hashable:
    """An entity has any number of brushes, so its name does not tell them apart."""
    if state.role.is_primitive:
        return None
    return state.role if state.pairs is None else _read_keys(state.pairs).name or None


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
    if old.role.is_primitive:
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
    elif number := entity.get(trenchbroom.ID_KEY):
        name = f"editor's id {number}"
    else:
        name = entity.given_name
    others = (pair for pair in entity.pairs if pair[0].lower() not in ("classname", "origin"))
    return _Keys(entity.classname, name, frozenset(others))
