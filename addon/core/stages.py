"""Long work is a generator, which pauses so that its caller can show progress or give up."""

import gc
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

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
