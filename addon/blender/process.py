"""Manages Blender as a process: silences its output, and lets the bpy wheel exit cleanly."""

import atexit
import io
import os
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Blender's importers and exporters, which print from both Python and C."""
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
    """Run `action` once when Python exits, if bpy was installed as a Python module.

    Inside the Blender application this does nothing, because it needs no clean-up.
    """
    atexit.unregister(action)
    if not bpy.app.binary_path:
        atexit.register(action)


def release_exporter_types() -> None:
    """Clear the glTF exporter's types from `typing`'s caches, or Blender 4.2 crashes at exit."""
    for clear in typing._cleanups:  # type: ignore[attr-defined]
        clear()
