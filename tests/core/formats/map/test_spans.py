"""Every record's span covers exactly its own text."""

import zlib
from dataclasses import fields

import numpy as np
import pytest

from brushwork.core.formats.map.parser import parse_map
from brushwork.core.writing.editor import MapEditor
from support import SMALL_MAPS
from support.layouts import LAYOUTS
from support.maps import box, world

# A legacy byte, characters of two to four bytes, and a sequence that is cut short.
AWKWARD = b'{ "message" "caf\xe9 \xc3\xa9\xec\xa7\x80\xf0\x9f\x99\x82\xef\xbb\xbf\xe2\x82" }\r\n'


def cut_out(data, spans):
    text = data.decode("utf-8", "surrogateescape")
    return [text[start:end].encode("utf-8", "surrogateescape") for start, end in spans.tolist()]


def assert_each_span_reads_as_its_record(data):
    source = parse_map(data)
    spans, header = source.spans, b"Version 2 " * bool(source.version)
    written = len(source.entities) - source.is_clipboard
    entities = [parse_map(header + text).entities for text in cut_out(data, spans.entities)]
    assert [e.pairs for (e,) in entities[:written]] == [e.pairs for e in source.entities[:written]]
    pairs = b"{\n%s\n}" % b"\n".join(cut_out(data, spans.pairs))
    assert parse_map(header + pairs).entities[0].pairs == sum(
        (e.pairs for e in source.entities[:written]), ()
    )

    brushes = parse_map(b"{" + b"".join(cut_out(data, spans.brushes)) + b"}")
    sides = parse_map(b"{{\n%s\n}}" % b"\n".join(cut_out(data, spans.sides)))
    for column in ("planes", "projections", "formats", "flags"):
        for again in (brushes, sides):
            np.testing.assert_array_equal(
                getattr(again.sides, column), getattr(source.sides, column)
            )
    assert brushes.sides.brushes.tolist() == source.sides.brushes.tolist()
    patches = parse_map(b"{" + b"".join(cut_out(data, spans.patches)) + b"}").patches
    assert [p.points.tolist() for p in patches] == [p.points.tolist() for p in source.patches]
    for each in fields(spans):
        assert all(text == text.strip() for text in cut_out(data, getattr(spans, each.name)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SMALL_MAPS)
def test_a_span_holds_its_record_in_any_layout(name, layout):
    data = LAYOUTS[layout](SMALL_MAPS[name].read_text()).encode()
    assert_each_span_reads_as_its_record(data)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_spans_hold_whatever_bytes_the_file_has(start):
    data = start + AWKWARD + world(box(texture="mousse_é"), box()).encode()
    assert_each_span_reads_as_its_record(data)
    spans = parse_map(data).spans
    assert cut_out(data, spans.entities)[0] == AWKWARD.strip()
    assert cut_out(data, spans.pairs) == [AWKWARD[2:-4], b'"classname" "worldspawn"']


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_the_bytes_are_kept_exactly_and_shown_readably(start, line_end):
    entity = b'{\n"k\xe9y" "caf\xe9"\n"lines" "a \n b"\n"open" "c\xe9\n"last" "1"\n'
    entity += box(texture="th\xe9").encode("latin-1") + b"}"
    entity = entity.replace(b"\n", line_end)
    data = start + b"// Game: Qu\xe9" + line_end + entity + line_end + b"\xe9h"
    source = parse_map(data)
    assert source.data == MapEditor(source).result()[0] == data
    assert list(source.checksums().values()) == [zlib.crc32(entity)]
    assert source.entities[0].pairs == (
        (r"k\xe9y", r"caf\xe9"),
        ("lines", "a \n b"),
        ("open", r"c\xe9"),
        ("last", "1"),
    )
    assert (source.textures, source.editor_game) == ((r"th\xe9",), r"Qu\xe9")
    assert source.sides.lines.tolist() == [9, 10, 11, 12, 13, 14]
    assert [problem.line for problem in source.problems] == [6, 17]
    assert source.problems[1].message.endswith(r"'\\xe9h'")


def test_a_broken_record_ends_at_its_last_word():
    data = b'{ "a" \n"b" "1"\n"c" bare  // note\n\n{ "d" "2" }'
    spans = parse_map(data).spans
    assert cut_out(data, spans.pairs) == [b'"a"', b'"b" "1"', b'"c" bare', b'"d" "2"']
    assert cut_out(data, spans.entities)[0].endswith(b"bare")


def test_the_spans_of_real_maps_hold_their_records(corpus):
    checked = 0
    for path in sorted(corpus.rglob("*.map")):
        data = path.read_bytes()
        if len(data) < 300_000 and not parse_map(data).problems:
            assert_each_span_reads_as_its_record(data)
            checked += 1
    assert checked > 200
