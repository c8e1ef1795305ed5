"""Blender as a process: silencing its output, and a clean exit when it is the bpy wheel."""

import atexit
import io
import os
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy

# Silences Blender's importers and exporters, which print from Python and from C.


@contextmanager
def quiet() -> Iterator[None]:
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    try:
        with Path(os.devnull).open("w") as sink:
            for number in saved:
                os.dup2(sink.fileno(), number)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)


def at_exit(action: Callable[[], None]) -> None:
    """Have `action` run once at exit. A real Blender tidies up by itself."""
    atexit.unregister(action)
    if not bpy.app.binary_path:
        atexit.register(action)


def release_exporter_types() -> None:
    """The glTF exporter's annotations stay in `typing`'s caches, and then 4.2 crashes at exit."""
    for clear in typing._cleanups:  # type: ignore[attr-defined]
        clear()
