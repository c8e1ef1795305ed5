"""Progress reports and cancelling for long work.

The work is a plain function that calls `start_stage` and `report_progress` now and then. If the
work is called directly, those calls do nothing. Under `in_background` it runs in another thread,
where the calls update its status, and raise `CancelledError` once it has been cancelled.
"""

import gc
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, as_completed
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# The main thread waits for the worker at most this long before it lets the interface redraw.
_SECONDS_PER_WAIT = 0.05


class Status(NamedTuple):
    """The progress of the background work."""

    stage: str = ""
    stages_done: int = -1
    fraction: float | None = None  # How much of the current stage is done, if the stage reports it.


class _Task:
    """The state that the main thread and the worker thread share."""

    def __init__(self) -> None:
        self.status = Status()
        self.range = 0.0, 1.0  # `report_progress` maps its 0..1 to this part of the current stage.
        self.cancelled: Future[Any] = Future()
        # Functions that the worker asks the main thread to call.
        self.callbacks: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def update(self, status: Status) -> None:
        if self.cancelled.done():
            raise CancelledError
        self.status = status


_task: ContextVar[_Task | None] = ContextVar("task", default=None)


def start_stage(name: str) -> None:
    if task := _task.get():
        task.update(Status(name, task.status.stages_done + 1))


def report_progress(fraction: float) -> None:
    if task := _task.get():
        start, end = task.range
        task.update(task.status._replace(fraction=start + (end - start) * fraction))


@contextmanager
def progress_range(start: float, end: float) -> Iterator[None]:
    """Scale the progress reported inside the `with` block from 0..1 to `start`..`end`."""
    task = _task.get() or _Task()
    task.range = start, end
    yield
    task.range = 0.0, 1.0


def on_main_thread(function: Callable[[Argument], Result], argument: Argument) -> Result:
    """Call a function that touches Blender's data, which only the main thread may do."""
    if not (task := _task.get()):
        return function(argument)
    answer: Future[Result] = Future()
    task.callbacks.put(lambda: answer.set_result(function(argument)))
    first: Future[Result] = next(as_completed([answer, task.cancelled]))
    return first.result()


def in_background(
    work: Callable[[], Result], meanwhile: Callable[[], object] | None = None
) -> Generator[Status, None, Result]:
    """Run work in another thread, and yield its status while waiting. Closing this cancels it.

    The calling thread runs `meanwhile` once, as soon as the work has started.
    """
    task, outcome = _Task(), Future[Result]()
    if meanwhile:
        task.callbacks.put(meanwhile)

    def run_work() -> None:
        _task.set(task)
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        task.callbacks.put(lambda: None)  # Wakes the main thread.

    Thread(target=run_work).start()
    try:
        while True:
            with suppress(Empty):
                task.callbacks.get(timeout=_SECONDS_PER_WAIT)()
            is_done = outcome.done()
            yield task.status
            if is_done:
                return outcome.result()
    finally:
        task.cancelled.set_exception(CancelledError())


@contextmanager
def garbage_collector_paused() -> Iterator[None]:
    """Pause Python's cycle collector, which would scan a level's many new objects repeatedly."""
    if not gc.isenabled():  # Another caller has paused the collector, and will resume it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def advance(steps: Generator[Result, None, Any]) -> Result:
    """Run a generator to its next `yield`, with the garbage collector paused.

    A modal operator calls this between redraws, to keep the interface responsive.
    """
    with garbage_collector_paused():
        return next(steps)


def run(steps: Generator[Any, None, Result]) -> Result:
    """Run a generator to its end, and return its return value."""
    while True:
        try:
            advance(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
