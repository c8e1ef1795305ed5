"""Formatting and splicing a map's text, and telling it from other files."""

import numpy as np
import pytest

from brushwork.core.formats.map import formatter
from brushwork.core.formats.map.formatter import Dialect, SideText
from brushwork.core.formats.map.parser import parse_map
from brushwork.core.formats.map.reader import map_of
from brushwork.core.formats.map.records import Entity, FaceFormat
from brushwork.core.formats.map.splices import Splicer, with_side
from brushwork.core.problems import BrushworkError

POINTS = "( 1 2 3 ) ( 4 5 6 ) ( 7 8 9 )"


@pytest.mark.parametrize(
    ("function", "arguments", "value"),
    [
        ("number", [-1e-15], "0"),
        ("number", [1e-7], "0.0000001"),
        ("number", [1 / 3], "0.333333333333"),
        ("shortest", [1.2345, 0.01], 1.23),
        ("shortest", [1.2345, 0.3], 1),
        ("plain_text", ['a\\"b\r\nc\td'], "a'b\\nc d"),
        ("plain_key", ["\\a\\\\"], "\\a"),
        ("plain_name", [' #a b;c//d"# '], "_a_b_c_/d_#"),
        ("plain_name", ["{"], "__TB_empty"),
        ("plain_name", ["{a"], "{a"),
        ("name_text", ["a", FaceFormat.BRUSH_DEF3], '"a"'),
        ("name_text", ["a", FaceFormat.BRUSH_DEF], "a"),
        ("name_text", ["", FaceFormat.VALVE], '""'),
        ("name_text", ['a"', FaceFormat.VALVE], '"a\\""'),
    ],
)
def test_numbers_and_names_are_safe_for_a_compiler(function, arguments, value):
    assert getattr(formatter, function)(*arguments) == value


def test_a_patch_keeps_its_rows_and_columns():
    points = np.arange(75.0).reshape(3, 5, 5)
    text = formatter.patch_text(points, "a", Dialect(FaceFormat.STANDARD))
    assert "( 3 5 0 0 0 )" in text
    assert parse_map(text.encode()).patches[0].points.tolist() == points.tolist()


@pytest.mark.parametrize(
    ("text", "method", "arguments", "result"),
    [
        ("a\r\n  b \r\nc", "remove", [(5, 6)], "a\r\nc"),
        ("a b\nc", "remove", [(2, 3)], "a \nc"),
        (" a\nb", "remove", [(1, 2)], "b"),
        ("a b\n", "remove", [(0, 1)], " b\n"),
        ("\ta // n\r\nb", "add_after", [(1, 2), "x\ny"], "\ta // n\r\n\tx\r\n\ty\r\nb"),
        ("a\rb", "add_before", [2, "x"], "a\rx\rb"),
        ("a // n\nb", "append", [1, "x"], "a // n\nx\nb"),
        ("a", "append", [1, "x"], "a\nx\n"),
    ],
)
def test_a_splice_keeps_indents_comments_and_line_ends(text, method, arguments, result):
    splicer = Splicer(text)
    getattr(splicer, method)(*arguments)
    assert splicer.result() == result


@pytest.mark.parametrize(("is_renamed", "name"), [(False, "a"), (True, "b")])
def test_a_side_keeps_the_spelling_of_what_is_unchanged(is_renamed, name):
    side = SideText(range(1, 10), "b", [1, 2.000001, 3, 4, 5], FaceFormat.QUARK_TX2)
    text = with_side(
        f"{POINTS} a 1.00 2 3 4 5 7 8 9 //TX1", FaceFormat.QUARK_TX1, side, is_renamed=is_renamed
    )
    assert text == f"{POINTS} {name} 1.00 2.000001 3 4 5 7 8 9 //TX2"


@pytest.mark.parametrize(
    ("word", "contents", "surface"),
    [
        ("window", 2, 0),
        ("lava", 8, 0),
        ("slime", 16, 0),
        ("water", 32, 0),
        ("playerclip", 1 << 16, 0),
        ("monsterclip", 1 << 17, 0),
        ("origin", 1 << 24, 0),
        ("sky", 0, 4),
        ("nodraw", 0, 128),
        ("hint", 0, 256),
        ("skip +SKY +skip", 0, 516),
    ],
)
def test_a_sin_word_is_a_quake_2_flag(word, contents, surface):
    source = parse_map(f"{{\n{POINTS} a 0 0 0 1 1 +{word}\n}}".encode())
    assert source.sides.flags.tolist() == [[contents, surface, 0]]


def test_a_targetname_comes_before_a_name():
    entity = Entity(1, (("name", "a"), ("targetname", " b "), ("classname", "Light")))
    assert (entity.given_name, entity.classname) == ("b", "light")


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"\xfe\xff", "UTF-16"),
        (b"a\0" * 8, "UTF-16"),
        (b"\0a" * 8, "UTF-16"),
        *(
            (start, "compiled BSP")
            for start in (b"\x1d\0\0\0", b"\x1e\0\0\0", b"IBSP", b"RBSP", b"BSP2", b"2PSB")
        ),
        (b"\7\0\0\0", "Build"),
        (b"BLM\x1a", "Build"),
        (b"abcdRMF", "Hammer"),
        (b"JHMF", "Hammer"),
        (b"// a\niwmap 4", "Call of Duty"),
        (b"world\n{", "VMF"),
        (b'{"version":3', "JavaScript"),
        (b'[{"a": 1', "JSON"),
        (b"a\1b\2c\3d\4", "binary data"),
        (b"// a", "is empty"),
        (b"hello", "other text"),
    ],
)
def test_another_kind_of_file_is_named(data, says):
    with pytest.raises(BrushworkError, match=says):
        map_of(data, "a.map")
