"""Changes to keys, entities and brushes are spliced into a map's text."""

import pytest

from brushwork.core.formats.map.parser import parse_map
from brushwork.core.formats.map.records import FaceFormat
from brushwork.core.games import quake
from brushwork.core.writing.context import dialect_of, with_exact_keys, with_keys
from brushwork.core.writing.editor import MapEditor
from support.maps import box, entity, group, parsed, world

VALVE = "[ 1 0 0 0 ] [ 0 1 0 0 ] 0 1 1"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (world(), (FaceFormat.STANDARD, "")),
        (world(mapversion=220), (FaceFormat.VALVE, "")),
        (world(box(), box(rest=VALVE), box(rest=VALVE)), (FaceFormat.VALVE, "")),
        (world(box(), box(), box(rest=VALVE), mapversion=220), (FaceFormat.STANDARD, "")),
        (world(box(rest="0 0 0 1 1 4 5 6")), (FaceFormat.STANDARD, "0 0 0")),
        (world(box(rest="0 0 0 1 1 7")), (FaceFormat.STANDARD, "-1")),
        (world(box(rest="0 0 0 1 1 //TX1")), (FaceFormat.QUARK_TX2, "")),
    ],
    ids=range(7),
)
def test_new_sides_are_written_like_most_of_the_maps(text, wanted):
    assert dialect_of(parsed(text), quake.PROFILE)[:2] == wanted


def test_a_key_is_set_in_every_spelling_unless_the_spelling_must_match():
    pairs = (("Wait ", "1"), ("x", "2"), ("wait", "3"))
    assert with_keys(pairs, {"wait": "9", "x": None, "y": "", "z": None}) == (
        ("Wait ", "9"),
        ("wait", "9"),
        ("y", ""),
    )
    assert with_exact_keys(pairs, {"wait": None}) == pairs[:2]


def test_a_new_name_is_the_first_that_is_free_and_a_new_id_follows_the_highest():
    editor = MapEditor(parsed(world(target="aim2", wait=9) + group(8) + group(3) + group("x")))
    names = [editor.unused(stem) for stem in ("aim", "aim", "", "")]
    assert names == ["aim1", "aim3", "10", "11"]
    assert MapEditor(parsed(world())).unused("") == "1"


def test_the_entities_after_a_removed_one_move_up():
    editor = MapEditor(parsed(world(box()) + entity("a", box()) + entity("b")))
    editor.rewrite(1, [box(texture="lost").strip()])
    editor.removed.add(1)
    assert editor.add_entity((("classname", "c"),)) == 3
    assert editor.result() == (
        (world(box()) + entity("b") + entity("c")).encode(),
        {0: 0, 2: 1, 3: 2},
    )


def test_brushes_are_replaced_removed_and_added_in_place():
    a, b, c, d, e = (box(texture=name) for name in "abcde")
    editor = MapEditor(parsed(world(a, b, c)))
    editor.rewrite(0, [d.strip()])
    editor.rewrite(1, [])
    editor.add_primitives(0, [e.strip()])
    assert editor.result()[0].decode() == world(d, c, e)


def test_additions_leave_out_what_the_map_had():
    editor = MapEditor(parsed(world(box()) + entity("a", box())))
    editor.add_entity((("classname", "c"),))
    assert editor.additions() == entity("c")
    editor.add_primitives(1, [box(texture="new").strip()])
    assert editor.additions() == world(box(texture="new")) + entity("c")


def test_an_edited_value_keeps_its_gap_and_its_old_encoding():
    data = b'{\n"classname" "worldspawn"\n"message"\t "caf\xe9"\n}\n'
    editor = MapEditor(parse_map(data))
    editor.pairs[0] = with_keys(editor.pairs[0], {"message": editor.pairs[0][1][1] + " 2"})
    assert editor.result()[0] == data.replace(b"\xe9", b"\xe9 2")
