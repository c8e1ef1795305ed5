"""Reads a .bsp's lumps as arrays, and checks the indices by which they refer to each other."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...arrays import Bools, Floats, Ints, are_within, lengths, owners_of, ranges
from ...geometry.corners import MAX_COORDINATE
from ...geometry.polygons import Planes
from ...paths import decode_name
from ...problems import DamageError
from ..map.parser import parse_map
from ..map.records import MapFile

_BSPX_ENTRY = np.dtype([("name", "S24"), ("start", "<u4"), ("size", "<u4")])
# Rows may refer to the same items again and again, which would let a small file fill the memory. A
# real level refers to fewer than this many times the items that it has.
MAX_REUSE = 16

Rows = NDArray[Any]


class Lumps:
    """A file's lumps by name. BSPX lumps, which modern compilers append, have upper-case names."""

    def __init__(self, data: bytes, names: Sequence[str], directory_at: int) -> None:
        self._data = memoryview(data)
        if len(data) < directory_at + 8 * len(names):
            raise DamageError("is cut short in its header")
        spans = np.frombuffer(data, "2<u4", len(names), directory_at).tolist()
        self.spans: dict[str, tuple[int, int]] = {}
        for name, (start, size) in zip(names, spans, strict=True):
            self._add(name, start, size)
        end = max(start + size for start, size in self.spans.values())
        self._add_bspx(end + -end % 4)

    def _add(self, name: str, start: int, size: int) -> None:
        if size and start + size > len(self._data):
            raise DamageError(
                f"is cut short or damaged: its {name} lump ends at byte {start + size:,}, "
                f"and the file at {len(self._data):,}"
            )
        self.spans[name] = (start, size) if size else (0, 0)

    def _add_bspx(self, at: int) -> None:
        if bytes(self._data[at : at + 4]) == b"BSPX":
            count = int.from_bytes(self._data[at + 4 : at + 8], "little")
            self._add("BSPX", at + 8, count * _BSPX_ENTRY.itemsize)
            for name, start, size in self.rows("BSPX", _BSPX_ENTRY)[:64].tolist():
                self._add(decode_name(name).upper(), start, size)

    def data(self, name: str) -> memoryview:
        """Return a lump's bytes. A lump that the file lacks is empty."""
        start, size = self.spans.get(name, (0, 0))
        return self._data[start : start + size]

    def rows(self, name: str, row: DTypeLike) -> Rows:
        data, row = self.data(name), np.dtype(row)
        if len(data) % row.itemsize:
            raise DamageError(f"is damaged: its {name} lump has an odd size")
        return np.frombuffer(data, row)

    @cached_property
    def entities(self) -> MapFile:
        return parse_entities(bytes(self.data("entities")))


def parse_entities(text: bytes) -> MapFile:
    """Parse an entity lump or an .ent file. As in the games, a NUL byte ends it."""
    return parse_map(text.partition(b"\0")[0])


def ints(values: Rows) -> Ints:
    return values.astype(np.int64)


def floats(values: Rows, limit: float = np.inf) -> Floats:
    """Widen a file's numbers. Those that are beyond `limit`, or are not numbers, become 0."""
    wide: Floats = values.astype(np.float64)
    return wide if limit == np.inf else np.where(np.abs(wide) <= limit, wide, 0.0)


def are_indices(indices: Ints, count: int) -> Bools:
    return (indices >= 0) & (indices < count)


def are_spans(firsts: Ints, counts: Ints, total: int) -> Bools:
    """Mark the spans of `counts` items from `firsts` that lie within a lump of `total` items."""
    return (firsts >= 0) & (counts >= 0) & (firsts + counts <= total)


def checked(indices: Rows, count: int, what: str) -> Ints:
    """Return indices that the level cannot do without. `what` names the rows that hold them."""
    if not are_indices(wide := ints(indices), count).all():
        raise DamageError(f"is damaged: one of its {what} has an index out of range")
    return wide


def spanned(firsts: Rows, counts: Rows, total: int, what: str) -> tuple[Ints, Ints]:
    """List the items that each row spans in a lump of `total` items, and the row of each item."""
    firsts, counts = ints(firsts), ints(counts)
    if not (are_spans(firsts, counts, total) | (counts == 0)).all():
        raise DamageError(f"is damaged: one of its {what} has an index out of range")
    check_reuse(int(counts.sum()), total, what)
    return ranges(firsts, counts), owners_of(counts)


def check_reuse(used: int, total: int, what: str) -> None:
    if used > MAX_REUSE * total:
        raise DamageError(f"is damaged: its {what} refer to far more than the file holds")


def owning_models(spans: Rows, total: int) -> Ints:
    """Return the model of each of `total` faces or brushes, or -1.

    `spans` has each model's first item and its count of items.
    """
    if not len(spans):
        raise DamageError("is damaged: it has no models, not even the world")
    items, models = spanned(spans[:, 0], spans[:, 1], total, "models")
    owners = np.full(total, -1, dtype=np.int64)
    owners[items[::-1]] = models[::-1]
    return owners


def boxes_of(bounds: Rows) -> Floats:
    return floats(bounds, MAX_COORDINATE).reshape(-1, 2, 3)


def planes_of(rows: Rows) -> Planes:
    """Make planes from (n, 4) normals and distances. A damaged one is far off, and cuts nothing."""
    numbers = floats(rows)
    is_sound = are_within(numbers, 2 * MAX_COORDINATE) & (np.abs(lengths(numbers[:, :3]) - 1) < 0.1)
    numbers[~is_sound] = 0, 0, 1, 2 * MAX_COORDINATE
    numbers /= lengths(numbers[:, :3])[:, np.newaxis]
    return Planes(numbers[:, :3].copy(), numbers[:, 3].copy())


def count_damaged(is_sound: Bools, what: str) -> list[str]:
    """Say how many rows are damaged, in the words of `BspFile.damage`, or nothing if none is."""
    damaged = np.flatnonzero(~is_sound)
    return [f"has {what}: {len(damaged)}, from number {n}" for n in damaged[:1].tolist()]
