"""Finds the compilers and the engine, from the user's preferences and PATH alone."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..games.toolchains import Step, Toolchain, ToolPreferences
from ..problems import BrushworkError

# A .bat file is not among these, because Windows runs one through a shell.
_SUFFIX = ".exe" if os.name == "nt" else ""


class Command(NamedTuple):
    step: Step
    program: Path
    options: list[str]


def find_compilers(toolchain: Toolchain, profile: str, chosen: ToolPreferences) -> list[Command]:
    """List a profile's commands. Raises `BrushworkError` if a compiler is missing."""
    named = _chosen_path(chosen.compilers)
    folders = [named if named.is_dir() else named.parent] if named else list(_path_folders())
    steps = [each for each in toolchain.steps if each.default_options(profile) is not None]
    commands: list[Command] = []
    for step in steps:
        # The user may choose the first program under any name. The others are looked for beside
        # the first, so that an unrelated program named `light` or `vis` is not taken for one.
        is_named = named and named.is_file() and not _is_another_step(named, toolchain)
        program = named if is_named and step.programs == steps[0].programs else None
        beside = [each.program.parent for each in commands[:1]]
        program = program or _find(step.programs, [*beside, *folders])
        if program is None:
            where = f"in {folders[0]}" if named else "on PATH"
            raise BrushworkError(
                f"{min(step.programs, key=len)} was not found {where}: install "
                f"{toolchain.package}, and choose its folder in Brushwork's preferences"
            )
        options = chosen.options.get((profile, step.label), step.default_options(profile) or "")
        commands.append(Command(step, program, split_options(options)))
    return commands


def find_engine(toolchain: Toolchain, chosen: ToolPreferences) -> Path:
    programs, named = toolchain.engine.programs, _chosen_path(chosen.engine)
    if named and not named.is_dir():
        return named
    # On macOS, an application is a folder with the program inside it.
    inside = named.glob("Contents/MacOS/*") if named else iter(())
    if found := next(inside, None) or _find(programs, [named] if named else _path_folders()):
        return found
    raise BrushworkError(
        f"no engine was found: install one such as {' or '.join(programs[:2])}, "
        "and choose it in Brushwork's preferences"
    )


def split_options(text: str) -> list[str]:
    """Split a command line at its spaces, except inside quotes. Backslashes are kept."""
    try:
        return shlex.split(text.replace("\\", "\\\\"))
    except ValueError as error:
        raise BrushworkError(f"the options {text} in the preferences have an open quote") from error


def _chosen_path(text: str) -> Path | None:
    """Resolve a path from the preferences, or a program's bare name on PATH."""
    if not (text := text.strip().strip('"')):
        return None
    path = Path(text).expanduser()
    # A relative path would start at the open .blend or map, which could bring its own program.
    is_absolute = path.is_absolute() and not text.startswith("//")
    found = path if is_absolute else _find([text], _path_folders()) if path.name == text else None
    if not (found and found.exists()):
        raise BrushworkError(f"{text}, from Brushwork's preferences, is no full path of a program")
    return found


def _is_another_step(program: Path, toolchain: Toolchain) -> bool:
    first, *others = (each.programs for each in toolchain.steps)
    return program.stem not in first and any(program.stem in each for each in others)


def _path_folders() -> Iterator[Path]:
    return (Path(each) for each in os.get_exec_path() if Path(each).is_absolute())


def _find(names: Sequence[str], folders: Iterable[Path]) -> Path | None:
    paths = (each / (name.removesuffix(_SUFFIX) + _SUFFIX) for each in folders for name in names)
    return next((each for each in paths if os.path.isfile(each) and os.access(each, os.X_OK)), None)  # noqa: PTH113
