"""A map's bytes as text, and the way back from a place in that text to the bytes."""

import io
import re
from collections.abc import Iterator

import numpy as np

from ...arrays import Ints, starts_of

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def decode_map(data: bytes) -> str:
    """No encoding is declared. A byte that is not UTF-8 stays visible, as \\xe9."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "backslashreplace").read()


def byte_offsets(data: bytes, positions: Ints) -> Ints:
    """Where each of the `positions` in `decode_map(data)` is in `data`."""
    # Each piece of the file that has another length as text: where it ends, and how much shorter.
    pieces = np.array(list(_wide_characters(data)), dtype=np.int64).reshape(-1, 2)
    if b"\r" in data:
        codes = np.frombuffer(data, np.uint8)
        feeds = np.flatnonzero(codes[1:] == ord("\n")).astype(np.int64) + 1
        ends = feeds[codes[feeds - 1] == ord("\r")] + 1
        pieces = np.vstack([pieces, np.column_stack([ends, np.ones_like(ends)])])
    if not len(pieces):
        return positions
    ends, losses = pieces[np.argsort(pieces[:, 0], kind="stable")].T
    shifts = starts_of(losses)
    return positions + shifts[np.searchsorted(ends - shifts[1:], positions, side="right")]


def _wide_characters(data: bytes) -> Iterator[tuple[int, int]]:
    if data.isascii():
        return
    extra = 0
    for match in _NOT_ASCII.finditer(data.decode("utf-8", "surrogateescape")):
        raw = match[0].encode("utf-8", "surrogateescape")
        extra += len(raw) - 1
        # A byte order mark is dropped at the start of the file only.
        text = raw.decode("utf-8" if match.start() else "utf-8-sig", "backslashreplace")
        yield match.end() + extra, len(raw) - len(text)
