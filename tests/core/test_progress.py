import gc
import threading
from concurrent.futures import CancelledError

import pytest

from brushwork.core.progress import (
    advance,
    in_background,
    on_main_thread,
    progress_range,
    report_progress,
    run,
    start_stage,
)


def steps():
    yield gc.isenabled()
    raise ValueError("a step failed")


@pytest.fixture(params=[True, False], ids=["collecting", "not collecting"])
def is_collecting(request):
    (gc.enable if request.param else gc.disable)()
    yield request.param
    gc.enable()


def test_the_collector_is_paused_during_a_step_only(is_collecting):
    assert advance(steps()) is False
    assert gc.isenabled() == is_collecting


def test_a_failure_leaves_the_collector_as_it_was(is_collecting):
    with pytest.raises(ValueError, match="a step failed"):
        run(steps())
    assert gc.isenabled() == is_collecting


def test_work_runs_in_another_thread_and_can_call_back():
    def work():
        return threading.current_thread(), on_main_thread(lambda _: threading.current_thread(), 0)

    own, asked = run(in_background(work))
    assert own is not asked is threading.current_thread()
    assert work() == (threading.current_thread(),) * 2


def test_a_failure_reaches_the_thread_that_waits():
    with pytest.raises(ZeroDivisionError):
        run(in_background(lambda: 1 / 0))


def test_the_status_has_the_stage_and_its_fraction():
    def work():
        start_stage("Reading")
        start_stage("Baking")
        with progress_range(0.2, 0.6):
            report_progress(0.25)

    *_, last = in_background(work)
    assert last == ("Baking", 1, pytest.approx(0.3))


@pytest.mark.parametrize("call", [start_stage, report_progress, "callback"])
def test_cancelled_work_stops_at_its_next_call(call):
    may_go_on, has_ended, seen = threading.Event(), threading.Event(), []

    def work():
        may_go_on.wait(30)
        try:
            on_main_thread(seen.append, 1) if call == "callback" else call(0)
        except CancelledError:
            has_ended.set()

    waiting = in_background(work)
    next(waiting)
    waiting.close()
    may_go_on.set()
    assert has_ended.wait(30)
    assert not seen


def test_the_calling_thread_does_other_work_while_it_waits():
    has_started, may_end, threads = threading.Event(), threading.Event(), []

    def work():
        has_started.set()
        return may_end.wait(10)

    def meanwhile():
        threads.append((threading.current_thread(), has_started.wait(10)))
        may_end.set()

    assert run(in_background(work, meanwhile))
    assert threads == [(threading.current_thread(), True)]
