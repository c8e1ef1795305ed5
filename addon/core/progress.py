"""Runs stages in another thread, so that whoever waits for them can give up at any time."""

import gc
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

# Long work is a generator, which pauses so that its caller can show progress or give up.

Result = TypeVar("Result")
Step = TypeVar("Step")
Told = TypeVar("Told")


class LongStage(str):
    """The name of a long stage, which pauses many times."""

    __slots__ = ("share",)
    share: float  # Of it that is done.

    def __new__(cls, name: str, share: float) -> "LongStage":
        stage = super().__new__(cls, name)
        stage.share = share
        return stage


@contextmanager
def collector_resting() -> Iterator[None]:
    """Python's cycle collector would walk a level's records many times."""
    if not gc.isenabled():  # Whoever has stopped it, in any thread, also starts it.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def advance(steps: Generator[Result, None, Any]) -> Result:
    with collector_resting():
        return next(steps)


def retold(
    steps: Generator[Step, None, Result], tell: Callable[[Step], Told]
) -> Generator[Told, None, Result]:
    """The same work, with other words at its pauses."""
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
        yield tell(step)


def within(
    steps: Generator[float, None, Result], start: float, end: float
) -> Generator[float, None, Result]:
    """Work that says what share of it is done, as a part of larger work."""
    return retold(steps, lambda share: start + (end - start) * share)


def run(steps: Generator[Any, None, Result]) -> Result:
    """What a generator returns, without its pauses."""
    while True:
        try:
            advance(steps)
        except StopIteration as end:
            result: Result = end.value
            return result


Argument = TypeVar("Argument")

# How long the waiting thread goes without a pause.
_SECONDS_PER_WAIT = 0.05


class Worker:
    """For one piece of work. If that is given up, the stage that it is in runs to its end alone."""

    def __init__(self) -> None:
        # What the waiting thread is to do. None says that a stage is done.
        self._errands: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._given_up: Future[Any] = Future()

    def called_back(self, function: Callable[[Argument], Result]) -> Callable[[Argument], Result]:
        """For the work to call, where only the waiting thread may."""

        def errand(answer: Future[Result], argument: Argument) -> None:
            answer.set_result(function(argument))

        def call(argument: Argument) -> Result:
            answer: Future[Result] = Future()
            self._errands.put(partial(errand, answer, argument))
            first: Future[Result] = next(as_completed([answer, self._given_up]))
            return first.result()

        return call

    def follow(self, steps: Generator[Step, None, Result]) -> Generator[Step, None, Result]:
        """The same work. Besides its own pauses, it repeats the last of them while it waits."""
        thread = ThreadPoolExecutor(1)
        try:
            step = advance(steps)
            while True:
                yield step
                stage = thread.submit(advance, steps)
                stage.add_done_callback(lambda _: self._errands.put(None))
                while errand := self._next_errand():
                    errand()
                    yield step
                step = stage.result()
        except StopIteration as end:
            result: Result = end.value
            return result
        finally:
            self._given_up.set_exception(CancelledError())
            thread.shutdown(wait=False)

    def _next_errand(self) -> Callable[[], None] | None:
        try:
            return self._errands.get(timeout=_SECONDS_PER_WAIT)
        except Empty:
            return lambda: None
