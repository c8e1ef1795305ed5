"""The rules by which a reload merges properties, follows origins and finds its file."""

import json
import math
import os

import numpy as np
import pytest

from brushwork.core.reload import baseline, map_file
from brushwork.core.reload.conflicts import Merge, Preference, is_same
from brushwork.core.reload.entity_data import EntityKeys
from brushwork.core.reload.manifest import ALL_PAIRS, Anchor
from brushwork.core.reload.snapshot import Setting

OPEN, MAP, USER = Preference.UNDECIDED, Preference.MAP, Preference.USER


@pytest.mark.parametrize(
    ("base", "preference", "options", "values", "wanted"),
    [
        ({}, OPEN, {}, (1, 2, 1), (True, None, {})),
        ({}, MAP, {}, (1, 1, 3), (False, None, {})),
        ({}, OPEN, {}, (1, 2, 2), (False, None, {})),
        ({}, OPEN, {}, (1, 2, 3), (False, OPEN, {"a": 1})),
        ({}, MAP, {}, (1, 2, 3), (True, MAP, {})),
        ({}, USER, {}, (1, 2, 3), (False, USER, {})),
        ({"a": 0}, OPEN, {}, (2, 2, 3), (False, OPEN, {"a": 0})),
        ({"a": 0}, OPEN, {}, (2, 2, 0), (True, None, {})),
        ({}, OPEN, {"keeps_users": True}, (1, 2, 3), (False, USER, {})),
        ({}, MAP, {"keeps_users": True}, (1, 2, 3), (True, MAP, {})),
        ({"a": 0}, OPEN, {"keeps_users": True}, (1, 2, 3), (False, OPEN, {"a": 0})),
        ({}, OPEN, {"written": ["a"]}, (1, 1, 3), (True, None, {})),
    ],
)
def test_a_property_is_merged_three_ways(base, preference, options, values, wanted):
    merge = Merge(base, preference, lambda: None, **options)
    assert (merge.takes("a", *values), merge.winners.get("a"), merge.conflict_base) == wanted
    assert merge.has_updated == wanted[0]


def test_the_users_work_is_saved_once_and_a_postponed_conflict_stays_open():
    saves = []
    merge = Merge({"c": 7}, MAP, lambda: saves.append(1))
    for name in "ab":
        merge.takes(name, 1, 2, 3)
    for name in "cd":
        merge.postpone(name)
    assert (saves, merge.conflict_base) == ([1], {"c": 7})


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        (0, 5e-7, True),
        (1e6, 1e6 + 0.5, True),
        (1, 1.00001, False),
        ([1, (2,)], (1, [2.0]), True),
        ([1], [1, 2], False),
        ([1, 2], [1, 3], False),
        ("1", 1, False),
    ],
)
def test_values_are_the_same_up_to_rounding(first, second, wanted):
    assert is_same(first, second) is wanted


def test_a_setting_is_clamped_at_both_ends():
    assert [Setting(v, (2, 5)).equals(w) for v, w in ((2, -9), (5, 9), (2, 3))] == [
        True,
        True,
        False,
    ]


def test_a_key_that_blender_cannot_name_is_only_in_the_list_of_all():
    pairs = tuple(
        (key, "v") for key in ("a" * 63, "a" * 64, "é" * 32, "", "a\0", "mine", ALL_PAIRS)
    )
    found = EntityKeys(["mine"]).properties(pairs)
    assert set(found) == {"a" * 63, ALL_PAIRS}
    assert json.loads(found[ALL_PAIRS]) == [list(pair) for pair in pairs]


def anchor(location=(1, 2, 3), box=(-1, -2, -3, 1, 2, 3), *, has_origin=False):
    return Anchor(location, (0, 0, 0), box, has_origin)


@pytest.mark.parametrize(
    ("had_origin", "new", "moved", "after"),
    [
        (False, anchor((2, 2, 3), (-2, -2, -3, 2, 2, 3)), [1, 2, 3], [1, 2, 3]),
        (False, anchor((6, -5, 3), (-2, -3, -3, 2, 3, 3)), [5, -4, 3], [5, -4, 3]),
        (False, anchor((0, 0, 0), (0, 0, 0, 2, 4, 6), has_origin=True), [1, 2, 3], [0, 0, 0]),
        (True, anchor(box=(4, 4, 4, 9, 9, 9), has_origin=True), [1, 2, 3], [1, 2, 3]),
    ],
)
def test_a_resized_object_moves_only_as_far_as_both_its_ends(had_origin, new, moved, after):
    motion = baseline.follow(anchor(has_origin=had_origin), new, is_same_shape=False)
    assert [each[:3, 3].tolist() for each in motion[:3]] == [[1, 2, 3], moved, after]


def test_a_pose_is_scaled_then_turned_about_x_y_and_z():
    pose = baseline.Pose((5, 6, 7), (math.pi / 2, 0, math.pi / 2), (2, 3, 4))
    assert baseline.matrix_of(pose) @ [1, 1, 1, 1] == pytest.approx([9, 8, 10, 1])


def test_a_new_scale_applies_to_the_pivot_the_box_and_the_users_origin():
    rest = np.eye(4)
    rest[:3, 3] = (4, 0, 9)
    found = baseline.scaled(baseline.resting_at(anchor(), rest), 2)
    assert (found.location, found.box) == ((2, 4, 6), (-2, -4, -6, 2, 4, 6))
    assert baseline.rest_matrix(found) @ [1, 0, 0, 1] == pytest.approx([9, 0, 18, 1])


@pytest.mark.parametrize(
    ("files", "relative", "wanted"),
    [
        (["old/maps/a.map", "new/maps/a.map"], "../maps/a.map", "new/maps/a.map"),
        (["old/maps/a.map"], "../maps/a.map", "old/maps/a.map"),
        ([], "../maps/a.map", "new/maps/a.map"),
        (["new/art/a.map", "new/maps/a.map"], "", "new/art/a.map"),
        (["new/maps/a.map"], "", "new/maps/a.map"),
        (["new/a.map"], "", "old/maps/a.map"),
    ],
)
def test_a_moved_project_finds_its_own_map(tmp_path, files, relative, wanted):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = map_file.locate(
        str(tmp_path / "old/maps/a.map"), relative, str(tmp_path / "new/art/a.blend")
    )
    assert found == tmp_path / wanted


def test_a_stamp_changes_with_the_size_and_with_the_time(tmp_path):
    path, stamps = tmp_path / "a.map", set()
    assert map_file.stamp_of(path) == ""
    for text, time in (("a", 1e9), ("ab", 1e9), ("ab", 1e9 + 10)):
        path.write_text(text)
        os.utime(path, (time, time))
        stamps.add(map_file.stamp_of(path))
    assert len(stamps) == 3


def test_a_save_is_due_after_half_a_second_of_quiet():
    watch = map_file.FileWatch()
    assert [watch.is_due("new", "old", now) for now in (7, 7.4, 7.5)] == [False, False, True]
