"""Replaces a few brushes in a parsed map, which is much faster than parsing all its text again."""

from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np

from ...arrays import Ints, starts_of
from ..text import encode_exactly
from .parser import parse_map
from .records import MapFile, Spans
from .splices import Splicer


def with_brushes(file: MapFile, texts: Mapping[int, str]) -> MapFile | None:
    """Return what parsing would give if the brushes with these indices had these texts.

    Returns None unless each brush keeps its number of lines and sides, and its sides' textures.
    """
    brushes = np.array(sorted(texts), np.int64)
    if not len(brushes) or brushes[-1] >= len(file.brushes.lines):
        return None
    spans = file.spans.brushes[brushes]
    news = [texts[each] for each in brushes.tolist()]
    if [_line_ends(each) for each in news] != [_line_ends(file.text[a:b]) for a, b in spans]:
        return None
    parsed = parse_map(encode_exactly("\n".join(news)))
    if parsed.problems or not _has_same_sides(file, brushes, parsed):
        return None

    old, new = file.sides, parsed.sides
    rows = np.isin(old.brushes, brushes)
    columns = {}
    for name in ("formats", "planes", "projections", "flags", "has_flags", "extras"):
        columns[name] = getattr(old, name).copy()
        columns[name][rows] = getattr(new, name)
    # Each offset in the text moves by the growth of the brushes that end before it.
    shifts = starts_of(np.array(list(map(len, news))) - np.diff(spans)[:, 0])
    offsets = {}
    for field in fields(Spans):
        before = getattr(file.spans, field.name)
        offsets[field.name] = before + shifts[np.searchsorted(spans[:, 1], before, "right")]
    starts = offsets["brushes"][old.brushes[rows], :1] - parsed.spans.brushes[new.brushes, :1]
    offsets["sides"][rows] = parsed.spans.sides + starts
    splicer = Splicer(file.text)
    for span, text in zip(spans.tolist(), news, strict=True):
        splicer.replace(span, text)
    text = splicer.result()
    if len(text) != len(file.text) + shifts[-1]:
        return None
    return replace(file, text=text, sides=replace(old, **columns), spans=Spans(**offsets))


def _line_ends(text: str) -> tuple[int, int]:
    return text.count("\r"), text.count("\n")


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
