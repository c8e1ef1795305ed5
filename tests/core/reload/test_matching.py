"""Recognising entities after an edit, and noticing a save."""

import numpy as np
import pytest

from brushwork.core.identity import Part, Role
from brushwork.core.problems import BrushworkError
from brushwork.core.reload.manifest import Manifest, MapState, ObjectRecord, decode, encode
from brushwork.core.reload.map_file import FileWatch
from brushwork.core.reload.object_matcher import match


def at(x, classname="light", **keys):
    pairs, place = (("classname", classname), ("origin", f"{x} 0 0"), *keys.items()), (x, 0, 0)
    return MapState(Role(Part.LIGHT), pairs, place, 0, 0, classname, "", place, (0, 0, 0), {}, "")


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
    assert decode(*encode(manifest)) == manifest
    with pytest.raises(BrushworkError, match="damaged"):
        decode(encode(manifest)[0][:40], b"")


def test_a_save_is_due_once_the_file_is_there_and_has_stopped_changing():
    watch, stamps = FileWatch(), ["old", "old", "", "", "half", "whole", "whole"]
    due = [watch.is_due(stamp, "old", now) for now, stamp in enumerate(stamps)]
    assert due == [False] * 6 + [True]


def light_at(place, **keys):
    return at(0, **keys)._replace(centre=tuple(map(float, place)))


def origins(before, after):
    found = match([ObjectRecord(state, 1, number=n) for n, state in enumerate(before)], after)
    return [record and record.number for record in found]


GRID = np.array([(x, y, 0) for x in range(44) for y in range(25)]) * 64


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    "deleted", [[], [0], [500], range(3, 1100, 97)], ids=["none", "first", "one", "many"]
)
@pytest.mark.parametrize("move", [(0, 0, 8), (64, 0, 0), (512, -512, 0)], ids=str)
def test_equal_lights_that_moved_together_stay_themselves(move, deleted, is_shuffled):
    kept = np.delete(np.arange(len(GRID)), list(deleted))
    kept = np.random.default_rng(0).permutation(kept) if is_shuffled else kept
    assert origins([*map(light_at, GRID)], [*map(light_at, GRID[kept] + move)]) == kept.tolist()


def test_a_few_of_many_that_moved_by_their_spacing_stay_themselves():
    after = GRID + np.outer(np.arange(len(GRID)) < 25, (0, 64, 0))
    assert origins([*map(light_at, GRID)], [*map(light_at, after)]) == list(range(len(GRID)))


def test_a_level_that_moved_keeps_what_was_added_and_altered_apart():
    random = np.random.default_rng(1)
    places, strengths = random.integers(-40, 40, (300, 3)) * 32, random.integers(0, 60, 300)
    before = [light_at(place, light=str(n)) for place, n in zip(places, strengths, strict=True)]
    strengths[:30] += 1
    after = [light_at(p + 512, light=str(n)) for p, n in zip(places, strengths, strict=True)]
    assert origins(before, [light_at((1, 2, 3), light="5"), *after]) == [None, *range(300)]


def test_thousands_that_each_moved_a_little_find_their_own_place():
    random = np.random.default_rng(2)
    order = random.permutation(len(GRID))[1:]
    after = GRID[order] + random.uniform(-8, 8, (len(order), 3))
    assert origins([*map(light_at, GRID)], [*map(light_at, after)]) == order.tolist()
