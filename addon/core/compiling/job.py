"""Compiles a copy of a map in a staging folder, so that a failure leaves the last .bsp alone."""

import glob
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..arrays import Floats
from ..games.toolchains import Toolchain
from ..level.map_source import MapSource
from ..materials.search import TextureSearch
from ..paths import COMPILED_SUFFIX, path_parts
from ..problems import Problem
from ..writing.context import with_keys
from ..writing.editor import MapEditor
from .output import CompilerMessages, clean_lines, read_stage, read_trail
from .programs import Command

# How much of a log's end is searched for the compiler's progress.
_TAIL_BYTES = 4096


class CompileStatus(NamedTuple):
    text: str
    fraction: float


class Compiled(NamedTuple):
    failure: str  # Why there is no new .bsp, or "".
    problems: list[Problem]
    leak_trail: Floats | None  # (n, 3) points in map units.
    log: str


class CompileJob:
    def __init__(
        self, path: Path, source: MapSource, toolchain: Toolchain, commands: Sequence[Command]
    ) -> None:
        """`source` is the map at `path`, as it was loaded."""
        self._path, self._source = path.absolute(), source
        self._toolchain, self._commands = toolchain, commands
        resources = source.geometry.resources
        games = (each for each in resources.files.game_paths if each.is_folder)
        self._folders = [each.path for each in games if not each.is_restricted]
        self._wads = _wads_of(source, resources.search) if toolchain.uses_wads else []

    def run(self, staging: Path) -> Generator[CompileStatus, None, Compiled]:
        """Yield at once, again and again, while a compiler runs. Closing stops the compiler."""
        copy = self._stage(staging)
        added_lines = copy.read_bytes().count(b"\n") - self._source.file.text.count("\n")
        messages, logs = CompilerMessages(self._source, added_lines), []
        failure, trail = "", None
        for index, command in enumerate(self._commands):
            arguments, log = self._arguments(command, copy), staging / f"{index}.log"
            with log.open("wb") as file:
                process = start(arguments, self._path.parent, file.fileno())
            try:
                while process.poll() is None:
                    yield self._status(index, log)
            finally:
                _stop(process)
            lines = clean_lines(log.read_bytes())
            logs += [f"> {subprocess.list2cmdline(arguments)}", *lines, ""]
            error = messages.read(command.step.label, lines)
            if (leak := copy.with_suffix(self._toolchain.leak_suffix)).is_file():
                failure, trail = "the level leaks", read_trail(leak.read_bytes())
            elif code := process.returncode:
                ending = f"stopped: {error}" if error else f"stopped with the code {code}"
                failure = f"{command.program.stem} {ending}"
            if failure:
                break
        if not failure and not copy.with_suffix(COMPILED_SUFFIX).is_file():
            failure = "the compilers wrote no .bsp"
        if not failure:
            self._move_results(copy)
        return Compiled(failure, messages.problems, trail, "\n".join(logs))

    def _stage(self, staging: Path) -> Path:
        """Copy the map, with a `wad` key that names the WADs in which its textures were found."""
        copy = staging / "maps" / f"{self._path.stem}.map"
        copy.parent.mkdir()
        (staging / "scripts").mkdir()  # q3map2 may write shaders here.
        file, editor = self._source.file, MapEditor(self._source.file)
        if self._wads and file.worldspawn in file.entities:
            # The key ends up in the .bsp, so it has full paths only if the compiler needs them.
            is_named = any(each.step.wad_option for each in self._commands)
            ordered = self._wads[:: -1 if self._toolchain.last_wad_wins else 1]
            wads = ";".join(each.name if is_named else each.as_posix() for each in ordered)
            index = file.entities.index(file.worldspawn)
            key = "_wad" if file.worldspawn.get("_wad") else "wad"
            editor.pairs[index] = with_keys(editor.pairs[index], {key: wads})
        copy.write_bytes(editor.result()[0])
        for each in self._matches(self._path, self._toolchain.inputs):
            shutil.copyfile(each, copy.parent / each.name)
        return copy

    def _arguments(self, command: Command, copy: Path) -> list[str]:
        step = command.step
        arguments = [str(command.program), *step.fixed, *command.options]
        wad_folders = list(dict.fromkeys(each.parent for each in self._wads))
        for option, folders in (step.folder_option, self._folders), (step.wad_option, wad_folders):
            arguments += [word for each in folders if option for word in (option, str(each))]
        return [*arguments, str(copy.with_suffix(step.reads))]

    def _status(self, index: int, log: Path) -> CompileStatus:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
            stage = read_stage(file.read())
        text = f"{self._commands[index].step.label} {stage}".strip()
        return CompileStatus(text, (index + 0.5) / len(self._commands))

    def _move_results(self, copy: Path) -> None:
        """Replace the .bsp, and the files that belong with it, such as a .lit."""
        patterns = self._toolchain.outputs
        results = [*self._matches(copy, patterns), copy.with_suffix(COMPILED_SUFFIX)]
        targets = [self._path.parent / each.relative_to(copy.parent) for each in results]
        outdated = set(self._matches(self._path, patterns)) - set(targets)
        for result, target in zip(results, targets, strict=True):
            target.parent.mkdir(exist_ok=True)
            result.replace(target)
        for each in outdated:
            each.unlink()

    def _matches(self, map_path: Path, patterns: Sequence[str]) -> list[Path]:
        names = (each.format(glob.escape(map_path.stem)) for each in patterns)
        return [each for name in names for each in map_path.parent.glob(name) if each.is_file()]


def start(arguments: Sequence[str], folder: Path, output: int) -> "subprocess.Popen[bytes]":
    """Start a program without a shell, and without a console window."""
    return subprocess.Popen(
        arguments,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        if sys.platform != "win32":
            # The program may be a script that has started the real compiler.
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _wads_of(source: MapSource, search: TextureSearch) -> list[Path]:
    """List the WADs that the map names or takes a texture from, in search order."""
    world = source.file.worldspawn
    entries = map(path_parts, (world.get("_wad") or world.get("wad")).split(";"))
    named = {parts[-1] for parts in entries if parts}
    used = set(map(search.wad_of, source.file.textures))
    paths = (each.path for each in source.geometry.resources.files.search_paths)
    wads: dict[str, Path] = {}
    for path in paths:
        if path in used or (path.name.lower() in named and path.is_file()):
            wads.setdefault(path.name.lower(), path)
    return list(wads.values())
