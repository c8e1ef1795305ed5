"""Updates a parsed map after a small edit, which is much faster than parsing all its text again."""

from dataclasses import fields, replace

import numpy as np

from ...arrays import Ints, owners_of, starts_of
from ..text import common_ends, decode_exactly, encode_exactly
from .parser import PLAIN_PAIR, parse_map
from .records import Entity, MapFile, Spans

# If more lines than this have changed, parsing the whole text is as fast.
_MAX_LINES = 2000


def amended_file(file: MapFile, data: bytes) -> MapFile | None:
    """Return what parsing `data` would give, where `file` is an earlier version of that map.

    Returns None unless only keys' values and brush sides' numbers have changed, and every line has
    kept its number. An entity whose keys are unchanged is the same object in both files.
    """
    if file.problems or (edits := _edits(file.data, data)) is None:
        return None
    ranges, growths = edits[:, :2], edits[:, 2]
    brushes, pairs = (_holding(each, ranges) for each in (file.spans.brushes, file.spans.pairs))
    if ((brushes < 0) & (pairs < 0)).any():
        return None
    # Each offset in the text moves by the growth of the edits that end before it.
    shifts, offsets = starts_of(growths), {}
    for field in fields(Spans):
        before = getattr(file.spans, field.name)
        offsets[field.name] = before + shifts[np.searchsorted(ranges[:, 1], before)]
    moved = replace(file, text=decode_exactly(data), spans=Spans(**offsets))
    amended = _with_values(moved, np.unique(pairs[pairs >= 0]))
    return amended and _with_brushes(amended, np.unique(brushes[brushes >= 0]))


def _edits(old: bytes, new: bytes) -> Ints | None:
    """List each changed line's first and last changed offset in `old`, and how much it grows."""
    head, tail = common_ends(old, new)
    head, tail = old.rfind(b"\n", 0, head) + 1, len(old[len(old) - tail :].partition(b"\n")[2])
    olds, news = (decode_exactly(e[head : len(e) - tail]).split("\n") for e in (old, new))
    if len(olds) != len(news):
        return None
    changed = [index for index, line in enumerate(olds) if line != news[index]]
    if len(changed) > _MAX_LINES:
        return None
    starts = starts_of(np.fromiter(map(len, olds), np.int64) + 1) + len(decode_exactly(old[:head]))
    edits = []
    for index in changed:
        before, after, start = olds[index], news[index], starts[index]
        if "\r" in before[:-1] + after[:-1] or before.endswith("\r") != after.endswith("\r"):
            return None  # A lone CR also ends a line.
        head = _shared_length(before, after)
        tail = _shared_length(before[head:][::-1], after[head:][::-1])
        edits.append((start + head, start + len(before) - tail, len(after) - len(before)))
    return np.array(edits, np.int64).reshape(-1, 3)


def _shared_length(first: str, second: str) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _holding(spans: Ints, ranges: Ints) -> Ints:
    """For each range, return the index of the span that it is strictly inside, or -1."""
    found = np.searchsorted(spans[:, 0], ranges[:, 0]) - 1
    return np.where(ranges[:, 1] < np.append(spans[:, 1], 0)[found], found, -1)


def _with_values(file: MapFile, pairs: Ints) -> MapFile | None:
    """Read the values of the key/value pairs with these indices again."""
    entities = list(file.entities)
    counts = np.array([len(each.pairs) for each in entities], np.int64)
    owners, firsts = owners_of(counts), starts_of(counts)
    for pair in pairs.tolist():
        entity, place = entities[owners[pair]], pair - firsts[owners[pair]]
        found = PLAIN_PAIR.fullmatch(file.text, *file.spans.pairs[pair])
        if not found or found[2] != entity.pairs[place][0]:
            return None
        edited = (*entity.pairs[:place], (found[2], found[3]), *entity.pairs[place + 1 :])
        entities[owners[pair]] = Entity(entity.line, edited) if edited != entity.pairs else entity
    return replace(file, entities=tuple(entities))


def _with_brushes(file: MapFile, brushes: Ints) -> MapFile | None:
    """Read the sides of the brushes with these indices again."""
    if not len(brushes):
        return file
    spans = file.spans.brushes[brushes]
    parsed = parse_map(encode_exactly("\n".join(file.text[a:b] for a, b in spans.tolist())))
    is_whole = np.array_equal(np.diff(parsed.spans.brushes), np.diff(spans))
    if parsed.problems or not is_whole or not _has_same_sides(file, brushes, parsed):
        return None

    old, new = file.sides, parsed.sides
    rows = np.isin(old.brushes, brushes)
    columns = {}
    for name in ("formats", "planes", "projections", "flags", "has_flags", "extras"):
        columns[name] = getattr(old, name).copy()
        columns[name][rows] = getattr(new, name)
    sides = file.spans.sides.copy()
    sides[rows] = parsed.spans.sides + (spans - parsed.spans.brushes)[new.brushes, :1]
    return replace(file, sides=replace(old, **columns), spans=replace(file.spans, sides=sides))


def _has_same_sides(file: MapFile, brushes: Ints, parsed: MapFile) -> bool:
    """Whether the sides of `parsed` match those of the file's `brushes` in texture and line."""
    old, new = file.sides, parsed.sides
    rows = np.isin(old.brushes, brushes)
    names = np.array([name.lower() for name in (*file.textures, *parsed.textures)])
    old_lines = old.lines[rows] - file.brushes.lines[old.brushes[rows]]
    return (
        np.array_equal(brushes[new.brushes], old.brushes[rows])
        and np.array_equal(names[old.textures[rows]], names[len(file.textures) + new.textures])
        and np.array_equal(old_lines, new.lines - parsed.brushes.lines[new.brushes])
    )
