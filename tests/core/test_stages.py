import gc

import pytest

from brushwork.core.progress import advance, run


def stages():
    yield gc.isenabled()
    raise ValueError("a stage failed")


@pytest.fixture(params=[True, False], ids=["collecting", "not collecting"])
def is_collecting(request):
    (gc.enable if request.param else gc.disable)()
    yield request.param
    gc.enable()


def test_the_collector_rests_during_a_stage_only(is_collecting):
    assert advance(stages()) is False
    assert gc.isenabled() == is_collecting


def test_a_failure_leaves_the_collector_as_it_was(is_collecting):
    with pytest.raises(ValueError, match="a stage failed"):
        run(stages())
    assert gc.isenabled() == is_collecting
