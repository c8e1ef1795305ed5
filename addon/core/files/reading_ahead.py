"""Reads files in another thread, before they are needed."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Generic, TypeVar

from .disk import GameFile

Result = TypeVar("Result")


class FileReader(Generic[Result]):
    """Calls `read` once for each file, either ahead of time or when its result is asked for.

    Inflating and hashing release the GIL, so they overlap with the work of the calling thread.
    """

    def __init__(self, read: Callable[[GameFile], Result]) -> None:
        self._read = read
        self._results: dict[GameFile, Callable[[], Result]] = {}

    def start(self, file: GameFile, threads: Executor) -> None:
        if file not in self._results:
            self._results[file] = threads.submit(self._read, file).result

    def result(self, file: GameFile) -> Result:
        """Return what `read` returns, or raise what it raises, in whichever thread it ran."""
        if file not in self._results:
            result = self._read(file)
            self._results[file] = lambda: result
        return self._results[file]()
