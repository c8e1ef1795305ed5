"""Pairs things from before and after an edit, by the moves that many of them have in common."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, lengths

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
