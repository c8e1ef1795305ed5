"""Converts several maps at once, in worker processes.

A worker is another instance of this Python or this Blender, and writes only into temporary folders.
The main process moves the files to their destinations in the order of the maps, so the result is
the same as converting them one by one.
"""

import json
import os
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .blender.exporter.staged_files import (
    Converted,
    move_into_place,
    remove_staged,
    staged_file,
    staging_folder,
)
from .core.options import ImportOptions
from .core.problems import BrushworkError, Problem, explain

# Blender and its add-ons also print to a worker's standard output. Only the lines with this prefix
# are replies to the main process.
_ANSWER_PREFIX = b"brushwork answers: "
# Waits need a timeout, because on Windows Ctrl-C cannot interrupt a wait that has none.
_WAIT_SECONDS = 0.1


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Workers:
    """Converts maps in `count` processes. Each task is a (map path, output path) pair."""

    def __init__(
        self, tasks: Sequence[tuple[Path, Path]], options: ImportOptions, engine: str, count: int
    ) -> None:
        self._options, self._engine = options, engine
        self._threads, self._per_thread = ThreadPoolExecutor(count), threading.local()
        self._lock, self._is_stopped = threading.Lock(), False
        self._processes: list[subprocess.Popen[bytes]] = []
        self._folders = ExitStack()
        self._command = _command()
        self._tasks = tasks
        self._results: dict[Path, Future[tuple[Path, Converted] | None]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._folders:
            try:
                for path, output in self._tasks:
                    self._results[output] = self._threads.submit(self._stage, path, output)
                yield
            finally:
                self._stop()

    def collect(self, output: Path) -> Converted | None:
        """Wait for a worker to convert one map, then move the file to `output`.

        Returns None if no worker could be started.
        """
        while not wait([self._results[output]], _WAIT_SECONDS).done:
            pass
        if (result := self._results[output].result()) is None:
            return None
        move_into_place(result[0], output)
        remove_staged(result[0].parent)
        return result[1]

    def _stage(self, path: Path, output: Path) -> tuple[Path, Converted] | None:
        """Send one map to a worker and wait for it. Each pool thread has its own worker process."""
        process = getattr(self._per_thread, "process", None) or self._start()
        if process is None:
            return None
        with self._lock:
            staged = staged_file(self._folders.enter_context(staging_folder(output)), output)
        task = str(path.absolute()), str(staged), str(output), asdict(self._options), self._engine
        assert process.stdin
        with suppress(OSError):  # A dead worker is reported below, when no answer comes.
            process.stdin.write(json.dumps(task).encode() + b"\n")
            process.stdin.flush()
        answer = _read_answer(process)
        self._per_thread.process = process if answer else None
        if answer is None:
            raise BrushworkError(f"Blender ended with status {process.wait()}")
        if "error" in answer:
            error = BrushworkError(answer["error"])
            error.__notes__ = answer.get("traceback", "").splitlines()
            raise error
        return staged, Converted(tuple(Problem(*p) for p in answer["problems"]), answer["notes"])

    def _start(self) -> "subprocess.Popen[bytes] | None":
        with self._lock:
            if self._is_stopped:
                return None
            try:
                self._processes.append(process := _launch(self._command))
            except OSError:
                return None
        return process if _read_answer(process) else None

    def _stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            self._threads.shutdown(wait=False, cancel_futures=True)
            for process in self._processes:
                process.kill()
        self._threads.shutdown()
        for process in self._processes:
            # Leaving the block closes the pipes and waits for the process.
            with suppress(OSError), process:
                pass


def serve() -> None:
    """Run as a worker: read one task from each line of standard input, and answer it."""
    from .blender.exporter.conversion import stage_map

    _answer({"is_ready": True})
    for line in sys.stdin.buffer:
        path, staged, output, options, engine = json.loads(line)
        try:
            problems, notes = stage_map(
                Path(path), Path(staged), Path(output), ImportOptions(**options), engine
            )
        except (BrushworkError, OSError) as error:
            _answer({"error": explain(error)})
        except Exception:
            _answer({"error": "an error in Brushwork:", "traceback": traceback.format_exc()})
        else:
            _answer({"problems": [(each.line, each.message) for each in problems], "notes": notes})


def _command() -> list[str]:
    script = f"import importlib; importlib.import_module({__name__!r}).serve()"
    blender = getattr(getattr(sys.modules.get("bpy"), "app", None), "binary_path", "")
    if blender:
        settings = [each for each in sys.argv if each == "--factory-startup"]
        return [blender, "--background", *settings, "--python-expr", script]
    # -P keeps the current folder off `sys.path`, so that no file there is imported.
    package_parent = str(Path(__file__).parents[1])
    return [
        sys.executable,
        "-P",
        "-c",
        f"import sys; sys.path.append({package_parent!r}); {script}",
    ]


def _launch(command: list[str]) -> "subprocess.Popen[bytes]":
    """Start a worker that the terminal's Ctrl-C does not reach. The main process stops it."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _answer(answer: dict[str, Any]) -> None:
    sys.stdout.buffer.write(b"\n" + _ANSWER_PREFIX + json.dumps(answer).encode() + b"\n")
    sys.stdout.buffer.flush()


def _read_answer(process: "subprocess.Popen[bytes]") -> Any:
    """Read a worker's next answer. Returns None if the worker has exited."""
    lines = (line for line in process.stdout or () if line.startswith(_ANSWER_PREFIX))
    complete = (line.removeprefix(_ANSWER_PREFIX) for line in lines if line.endswith(b"\n"))
    return json.loads(next(complete, b"null"))
