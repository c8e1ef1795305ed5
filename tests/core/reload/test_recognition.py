"""The evidence by which altered brushes and entities are taken for their earlier selves."""

import numpy as np
import pytest

from brushwork.core.identity import Part, Role
from brushwork.core.reload.manifest import MapState, ObjectRecord
from brushwork.core.reload.object_matcher import match
from brushwork.core.reload.successors import are_rotated, level_primitives, link_primitives
from support.maps import box, entity, level_of, world

BOX, FAR = (0, 0, 0, 100, 40, 20), (900, 0, 0, 950, 30, 10)


def row(bounds=BOX, normals=1, texture=1, owner=0, area=0):
    return np.array([[*bounds, normals, texture, owner, area, 0, 0, 0]], float)


@pytest.mark.parametrize(
    ("old", "new", "is_linked"),
    [
        (row(), row((0, 0, 0, 100, 400, 200), texture=2), True),
        (row(), row((0, 0, 0, 999, 400, 200), texture=2), False),
        (row(), row((0, 0, 0, 999, 400, 200)), True),
        (row(), row((0, 0, 1, 999, 400, 200)), False),
        (row(), row((1, 1, 1, 41, 39, 19)), True),
        (row(), row((1, 1, 1, 26, 39, 19)), False),
        (row(), row((100, 0, 0, 150, 40, 20)), False),
        (row(), row(normals=-9), False),
        (row(), row((900, 0, 0, 1000, 40, 20)), True),
        (row(), row(FAR), False),
        (row(owner=5), row(FAR, owner=5), True),
        (row(owner=5), row(FAR, owner=6), False),
        (row(owner=5), row(FAR, normals=2, owner=5), False),
        (row(area=500), row(FAR, area=500), True),
        (row(area=500), row(FAR, area=502), False),
        (row(area=500), row(FAR, texture=2, area=500), False),
    ],
)
def test_a_brush_is_known_by_its_bounds_size_entity_or_area(old, new, is_linked):
    assert link_primitives(old, new).tolist() == [0 if is_linked else -1]


def test_a_rotated_brush_has_its_old_area_but_another_box_or_other_normals():
    after = [row(area=9), row(FAR, area=9), row(normals=2, area=9), row(FAR, area=10)]
    assert are_rotated(row(area=9), np.vstack(after)).tolist() == [False, True, True, False]


def test_a_brushs_row_has_its_box_area_middle_and_owner(tmp_path):
    low, high = (8, 16, 32), (18, 36, 72)
    others = [entity(name, box()) for name in ("func_detail", "func_door", "func_wall")]
    table = level_primitives(level_of(tmp_path, world(box(low, high)), *others))
    assert table[0, [*range(6), *range(9, 13)]] == pytest.approx([*low, *high, 2800, 13, 26, 52])
    assert (table[:2, 8].tolist(), len(set(table[:, 8]))) == ([0, 0], 3)


def at(x, classname="light", **keys):
    pairs, place = (("classname", classname), *keys.items()), (x, 0, 0)
    return MapState(Role(Part.LIGHT), pairs, place, 0, 0, classname, "", place, (0, 0, 0), {}, "")


@pytest.mark.parametrize(
    ("old", "new", "is_aside", "is_same"),
    [
        (at(0, a="1"), at(64, a="2"), False, True),
        (at(0, a="1"), at(65, a="2"), False, False),
        (at(0, a="1", b="1"), at(999, a="1", b="2"), False, True),
        (at(0, a="1"), at(999, a="1", b="2", c="3"), False, False),
        (at(0, name="x", a="1"), at(999, name="y", a="1"), False, False),
        (at(0, name="x"), at(999, "item", name="x"), False, True),
        (at(0, _tb_id="4"), at(999, "item", _tb_id="4"), False, True),
        (at(0, a="1"), at(0, a="1"), True, True),
        (at(0, a="1"), at(0, a="2"), True, False),
        (at(0, name="x"), at(999, name="x", a="2"), True, True),
    ],
)
def test_an_entity_is_known_by_its_name_its_nearness_or_half_its_keys(old, new, is_aside, is_same):
    record = ObjectRecord(old, 1, is_aside=is_aside)
    assert match([record], [new]) == [record if is_same else None]
