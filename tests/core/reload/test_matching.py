"""Recognising entities after an edit, and noticing a save."""

import pytest

from brushwork.core.problems import BrushworkError
from brushwork.core.reload.manifest import Manifest, MapState, ObjectRecord, decode, encode
from brushwork.core.reload.matching import match
from brushwork.core.reload.watching import FileWatch


def at(x, classname="light", **keys):
    pairs, place = (("classname", classname), ("origin", f"{x} 0 0"), *keys.items()), (x, 0, 0)
    return MapState("light", pairs, place, 0, 0, classname, "", place, (0, 0, 0), {}, "")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([at(0), at(99)], [at(50), at(99), at(0)], [None, 1, 0]),
        ([at(0), at(99)], [at(999), at(99)], [0, 1]),
        ([at(0), at(99), at(200)], [at(290), at(189), at(90)], [2, 1, 0]),
        ([at(0, name="a"), at(9, name="b")], [at(0, name="b"), at(9, name="a")], [1, 0]),
        ([at(0, light="1")], [at(0, "light_flame", light="2")], [0]),
        ([at(0, name="a")], [at(999, name="b")], [None]),
        ([at(0)], [at(8, "item_key")], [None]),
    ],
)
def test_entities_are_recognised(before, after, expected):
    records = [ObjectRecord(state, 1, number=number) for number, state in enumerate(before)]
    assert [record and record.number for record in match(records, after)] == expected


def test_a_record_comes_back_whole_or_says_that_it_is_damaged():
    manifest = Manifest(
        [ObjectRecord(at(1, name="문"), 3, (("wood", "f"),), conflict_base={"energy": 2.0})]
    )
    assert decode(encode(manifest)) == manifest
    with pytest.raises(BrushworkError, match="damaged"):
        decode(encode(manifest)[:40])


def test_a_save_is_due_once_the_file_is_there_and_has_stopped_changing():
    watch, stamps = FileWatch(), ["old", "old", "", "", "half", "whole", "whole"]
    due = [watch.is_due(stamp, "old", now) for now, stamp in enumerate(stamps)]
    assert due == [False] * 6 + [True]
