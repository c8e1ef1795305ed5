"""Caches the slow stages of loading a map, so that a reload redoes only what has changed."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .arrays import Floats, Ints, owners_of, ranges, run_heads, starts_of

Result = TypeVar("Result")


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    result: Any


class Memo:
    """A cache for one map. It only saves time: results are the same if it is empty."""

    def __init__(self) -> None:
        self._calls: dict[str, Call] = {}
        self._stores: dict[object, Any] = {}

    def call(
        self,
        stage: str,
        function: Callable[..., Result],
        *arguments: Any,
        amend: Callable[..., Result] | None = None,
    ) -> Result:
        """Return `function(*arguments)`, reusing the stage's last result for equal arguments.

        The function must be pure, and its result must never be modified. If the arguments have
        changed, `amend` computes the same result faster, from the last `Call` and the new
        arguments.
        """
        last = self._calls.get(stage)
        if last and is_same(last.arguments, arguments):
            result: Result = last.result
        else:
            result = amend(last, *arguments) if last and amend else function(*arguments)
        self._calls[stage] = Call(arguments, result)
        return result

    def store(self, kind: Callable[[], Result]) -> Result:
        """Return the cached instance of the class `kind`, creating it on the first call.

        This is for stages that manage their own cache instead of using `call`.
        """
        if kind not in self._stores:
            self._stores[kind] = kind()
        found: Result = self._stores[kind]
        return found


def same_runs(olds: Floats, old_counts: Ints, news: Floats, counts: Ints) -> Ints:
    """For each group of rows in `news`, return the index of an identical group in `olds`, or -1.

    The counts divide each array into groups: counts of [2, 3] mean rows 0-1 and rows 2-4. No old
    group is matched twice.
    """
    found = np.full(len(counts), -1, dtype=np.int64)
    _, old, new = np.intersect1d(
        _checksums(olds, old_counts), _checksums(news, counts), return_indices=True
    )
    old, new = (runs[old_counts[old] == counts[new]] for runs in (old, new))
    found[new], sizes = old, counts[new]
    before = olds.take(ranges(starts_of(old_counts)[old], sizes), axis=0)
    differing = np.flatnonzero(before != news.take(ranges(starts_of(counts)[new], sizes), axis=0))
    found[new[owners_of(sizes)[differing // news.shape[1]]]] = -1
    return found


def _checksums(rows: Floats, counts: Ints) -> Ints:
    """Return a checksum for each group of rows, where `counts` gives the groups' lengths.

    Identical groups get c, c + 1, c + 2 and so on, so that each can be matched separately.
    """
    bits = np.ascontiguousarray(rows).view(np.int64)
    factors = np.random.default_rng(0).integers(2**62, size=rows.shape[1]) | 1
    checksums = (bits ^ (bits >> 32)) @ factors
    checksums = np.diff(starts_of(checksums ^ (checksums >> 29))[starts_of(counts)])
    order = np.argsort(checksums, kind="stable")
    heads = np.flatnonzero(run_heads(checksums[order]))
    checksums[order] += ranges(np.zeros_like(heads), np.diff(heads, append=len(checksums)))
    return checksums


def is_same(first: Any, second: Any) -> bool:
    """Compare two values, looking into arrays, dataclasses and tuples."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    if is_dataclass(first):
        return all(is_same(getattr(first, f.name), getattr(second, f.name)) for f in fields(first))
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    return bool(first == second)
