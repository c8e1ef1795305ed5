"""Replaces a few brushes in a parsed map, which is much faster than parsing all its text again."""

from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np

from ...arrays import starts_of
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
    spans, news = file.spans.brushes[brushes], [texts[each] for each in brushes.tolist()]
    parsed, rows = parse_map(encode_exactly("\n".join(news))), np.isin(file.sides.brushes, brushes)
    old, new, owners = file.sides, parsed.sides, file.sides.brushes[rows]
    names = np.array([name.lower() for name in (*file.textures, *parsed.textures)])
    line_ends = [
        [text.count(end) for end in "\r\n"] for text in (*news, *(file.text[a:b] for a, b in spans))
    ]
    if not (
        not parsed.problems
        and line_ends[: len(news)] == line_ends[len(news) :]
        and np.array_equal(brushes[new.brushes], owners)
        and np.array_equal(names[old.textures[rows]], names[len(file.textures) + new.textures])
        and np.array_equal(
            old.lines[rows] - file.brushes.lines[owners],
            new.lines - parsed.brushes.lines[new.brushes],
        )
    ):
        return None

    columns = {}
    for name in ("formats", "planes", "projections", "flags", "has_flags", "extras"):
        columns[name] = getattr(old, name).copy()
        columns[name][rows] = getattr(new, name)
    # Each offset in the text moves by the growth of the brushes that end before it.
    shifts = starts_of(np.array(list(map(len, news))) - np.diff(spans)[:, 0])
    offsets = {each.name: getattr(file.spans, each.name) for each in fields(Spans)}
    offsets = {
        k: at + shifts[np.searchsorted(spans[:, 1], at, "right")] for k, at in offsets.items()
    }
    starts = offsets["brushes"][owners, :1] - parsed.spans.brushes[new.brushes, :1]
    offsets["sides"][rows] = parsed.spans.sides + starts
    splicer = Splicer(file.text)
    for span, text in zip(spans.tolist(), news, strict=True):
        splicer.replace(span, text)
    text = splicer.result()
    is_exact = len(text) == len(file.text) + shifts[-1]
    return (
        replace(file, text=text, sides=replace(old, **columns), spans=Spans(**offsets))
        if is_exact
        else None
    )
