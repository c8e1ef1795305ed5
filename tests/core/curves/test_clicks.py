import pytest

from brushwork.core.curves.clicks import Click


@pytest.mark.parametrize(
    ("last", "step", "place"), [("a", True, 1), ("c", True, 0), ("b", False, 1), ("gone", True, 0)]
)
def test_a_repeated_click_steps_round_the_stack(last, step, place):
    assert Click((0, 0), last).index_in(["a", "b", "c"], step) == place


def test_a_click_repeats_despite_a_small_slip():
    assert Click((10, 10), "a").is_near((12, 9))
    assert not Click((10, 10), "a").is_near((20, 10))
