import threading
from concurrent.futures import CancelledError

import pytest

from brushwork.core.progress import Worker, run


def test_a_stage_runs_in_another_thread_and_can_call_back():
    worker = Worker()
    thread_of = worker.called_back(lambda _: threading.current_thread())

    def stages():
        yield "Asking"
        return threading.current_thread(), thread_of(None)

    own, asked = run(worker.follow(stages()))
    assert own is not asked is threading.current_thread()


def test_a_failure_reaches_the_thread_that_waits():
    def stages():
        yield "Failing"
        raise ValueError("a stage failed")

    with pytest.raises(ValueError, match="a stage failed"):
        run(Worker().follow(stages()))


def test_work_can_be_given_up_in_the_middle_of_a_stage():
    worker, may_go_on, has_ended, seen = Worker(), threading.Event(), threading.Event(), []

    def stages():
        yield "Waiting"
        may_go_on.wait(30)
        try:
            worker.called_back(seen.append)("called")
        except CancelledError:
            has_ended.set()
        yield "Never"

    steps = worker.follow(stages())
    assert [next(steps) for _ in range(3)] == ["Waiting"] * 3
    steps.close()
    may_go_on.set()
    assert has_ended.wait(30)
    assert not seen
