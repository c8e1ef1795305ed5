import math

import pytest

from brushwork.core.curves.clicks import Click, Mark


@pytest.mark.parametrize(
    ("last", "step", "place"), [("a", True, 1), ("c", True, 0), ("b", False, 1), ("gone", True, 0)]
)
def test_a_repeated_click_steps_round_the_stack(last, step, place):
    assert Click((0, 0), last).place_in(["a", "b", "c"], step) == place


def test_a_click_repeats_despite_a_small_slip():
    assert Click((10, 10), "a").is_near((12, 9))
    assert not Click((10, 10), "a").is_near((20, 10))


@pytest.mark.parametrize(
    ("track", "loop", "distance"), [("a", math.inf, 80), ("a", 100, 20), ("b", 100, None)]
)
def test_a_measurement_takes_the_short_way_along_one_track(track, loop, distance):
    assert Mark("a", (0, 0, 0), 90, loop).distance_to(Mark(track, (0, 0, 0), 10, loop)) == distance
