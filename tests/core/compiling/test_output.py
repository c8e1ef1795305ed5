"""Reading the compilers' output. The samples are as ericw-tools, q3map2 and VHLT print them."""

import pytest

from brushwork.core.compiling.output import CompilerMessages, clean_lines, read_stage, read_trail
from support.maps import box, entity, level_of, world


@pytest.fixture
def source(tmp_path):
    # The brushes start on lines 3 and 11, the light on line 20, and the door's brush on line 26.
    things = world(box(), box((100, 0, 0), (120, 40, 60), "wood")), entity("light", origin="1 2 3")
    return level_of(tmp_path, *things, entity("func_door", box((0, 0, 200), (8, 8, 208)))).source


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (b"[ 20%]  est: 00:00\rWARNING: /a/b.map[line 13]: bad\r\n", [(13, "bad", (110, 20, 30))]),
        (
            b"\x1b[33mb.map[line 28]: twice\x1b[0m\nb.map[line 28]: twice",
            [(28, "twice", (4, 4, 204))],
        ),
        (
            b"WARNING 09: line 5: Brush with duplicate plane",
            [(5, "Brush with duplicate plane", (32, 32, 32))],
        ),
        (b"WARNING: b.map[line 21]: odd key", [(21, "odd key", (1, 2, 3))]),
        (b"Entity 0, Brush 1: duplicate plane", [(11, "duplicate plane", (110, 20, 30))]),
        (b"0...1...Entity 1, Brush 0: Entity in solid", [(20, "Entity in solid", (1, 2, 3))]),
        (b"Error: Entity 2, Brush 0, Side 3: no normal", [(26, "Side 3: no normal", (4, 4, 204))]),
        (b"Entity 9, Brush 9: gone", [(0, "gone", None)]),
        (b"Warning: leaf at ( 1, -2.5, 3)", [(0, "leaf at ( 1, -2.5, 3)", (1, -2.5, 3))]),
        (
            b"WARNING: unable to find texture WOOD",
            [(11, "unable to find texture WOOD", (110, 20, 30))],
        ),
        (b"WARNING: unable to find texture skip\n  6 brushes\n0 errors\n\xff", []),
        (b"************ ERROR ************\nMAX_MAP_PLANES\n", [(0, "MAX_MAP_PLANES", None)]),
    ],
)
def test_a_warning_has_its_line_and_its_place(source, output, found):
    messages = CompilerMessages(source)
    messages.read("x", clean_lines(output))
    assert [(p.line, p.message.removeprefix("x: "), p.position) for p in messages.problems] == found


def test_lines_are_counted_in_the_users_file(source):
    messages = CompilerMessages(source, added_lines=1)
    messages.read("x", ["b.map[line 11]: bad"])
    assert [(each.line, each.position) for each in messages.problems] == [(10, (32, 32, 32))]


@pytest.mark.parametrize(
    ("output", "stage"),
    [
        (
            b"---- A ----\n[100%]\n---- Direct Lighting ----\n[  0%] ...\r[  7%] est",
            "Direct Lighting 7%",
        ),
        (b"--- TraceGrid ---\n0...1...2...", "TraceGrid 20%"),
        (b"", ""),
    ],
)
def test_the_stage_and_its_progress(output, stage):
    assert read_stage(output) == stage


def test_a_trail_may_have_two_points_on_a_line_or_be_cut_short():
    assert read_trail(b"1.5 -2 3 - -4 5 6e1\n7 8").tolist() == [[1.5, -2, 3], [-4, 5, 60]]
    assert read_trail(b"") is None
