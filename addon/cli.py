"""The command line: `brushwork convert` and `brushwork check`."""

import argparse
import glob
import importlib.util
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from .blender.exporter.interruption import raising_on_signals
from .blender.exporter.staged_files import Converted
from .core.engines import ENGINES
from .core.level.pipeline import load_level
from .core.options import DESCRIPTIONS, ImportOptions
from .core.paths import is_compiled
from .core.problems import BrushworkError, Problem, explain, printable
from .core.reload.map_file import FileWatch, stamp_of
from .workers import Workers, usable_cores

FORMATS = ("blend", "glb", "obj", "png", "map")
# Exit codes. `argparse` also exits with 2, for an invalid command line.
CLEAN, PROBLEMS, FAILED, INTERRUPTED = 0, 1, 2, 130
_WATCH_SECONDS = 0.2  # How often --watch looks at the maps.


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        request = _parser().parse_args(arguments)
        request.maps = [path for pattern in request.maps for path in _expanded(pattern)]
        if request.command == "check":
            return _check(request)
        with raising_on_signals():
            return _convert(request)
    except SystemExit as end:  # `blender -c` needs the exit code returned, not raised.
        return int(end.code or 0)
    except BrushworkError as error:
        print(f"brushwork: {error}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="brushwork", description="Quake-family levels.")
    commands = parser.add_subparsers(dest="command", required=True)

    convert = commands.add_parser(
        "convert",
        help="write maps as .blend, .glb, .obj, .map or a .png of the player's view",
        epilog="Exits with 0 if every map was written, and 1 if some were not.",
    )
    convert.add_argument("maps", nargs="+", type=Path, metavar="MAP")
    convert.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a file, or a folder for a file per map",
    )
    convert.add_argument(
        "--format", choices=FORMATS, help="for a folder (default: blend, or glb with --engine)"
    )
    convert.add_argument(
        "--engine",
        type=str.upper,
        choices=list(ENGINES),
        help="write a .glb as a level for this engine, with collision, triggers and doors",
    )
    convert.add_argument(
        "-j",
        "--jobs",
        type=_positive,
        metavar="N",
        help="how many maps to convert at once (default: one for each core, or 1 for .png)",
    )
    convert.add_argument(
        "--watch",
        action="store_true",
        help="convert a map again whenever it is saved, until Ctrl-C",
    )
    for option in fields(ImportOptions):
        _add_option(convert, option.name, option.default)

    check = commands.add_parser(
        "check",
        help="list each map's dialect, counts and problems; needs no Blender",
        epilog="Exits with 0 for no problems, 1 for problems, and 2 if a file is not a map.",
    )
    check.add_argument("maps", nargs="+", type=Path, metavar="MAP")
    check.add_argument("--json", action="store_true", help="print a JSON list, an item per map")
    check.add_argument("--leaks", action="store_true", help="also look for a leak to the outside")
    _add_option(check, "game", ImportOptions().game)
    return parser


def _add_option(parser: argparse.ArgumentParser, name: str, default: Any) -> None:
    description = DESCRIPTIONS[name]
    keywords: dict[str, Any] = {"type": type(default)}
    if description.choices:
        keywords = {"type": str.upper, "choices": list(description.choices)}
    elif isinstance(default, bool):
        keywords = {"action": argparse.BooleanOptionalAction}
    text = description.help + (f" (default: {default})" if default != "" else "")
    parser.add_argument(f"--{name.replace('_', '-')}", default=default, help=text, **keywords)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _expanded(pattern: Path) -> list[Path]:
    """Expand wildcards, which Windows' shells do not. Parts of the path that exist are literal."""
    parts, existing = pattern.parts, 0
    while existing < len(parts) and os.path.lexists(Path(*parts[: existing + 1])):
        existing += 1
    folder, rest = Path(*parts[:existing]), str(Path(*parts[existing:]))
    found = glob.glob(rest, root_dir=folder, recursive=True) if parts[existing:] else []  # noqa: PTH207
    return sorted(folder / each for each in found) or [pattern]


def _check(request: argparse.Namespace) -> int:
    surfaces = "PLAYABLE" if request.leaks else "BRUSHES"
    options = ImportOptions(surfaces=surfaces, game=request.game, models=False)
    reports, status = [], CLEAN
    for path in request.maps:
        report: dict[str, Any] = {"file": str(path), "error": None, "problems": []}
        try:
            level = load_level(path, options)
        except (BrushworkError, OSError) as error:
            status, report["error"] = FAILED, explain(error)
            lines = [Problem(0, report["error"]).describe(str(path))]
        else:
            status = max(status, PROBLEMS if level.problems else CLEAN)
            report |= {
                "game": level.game.label,
                "dialects": level.source.dialects,
                **asdict(level.counts),
            }
            report["problems"] = [
                {"line": each.line, "message": each.message, "position": each.position}
                for each in level.problems
            ]
            if request.leaks:
                report["leaks"] = None if is_compiled(level.path) else level.leaks
            dialects = " + ".join(level.source.dialects) or "entities only"
            lines = [f"{path}: {dialects}: {level.counts.describe()}"]
            if request.leaks and is_compiled(level.path):
                lines.append(f"{path}: only a .map can be tested for leaks")
            lines += [problem.describe(str(path)) for problem in level.problems]
        reports.append(report)
        if not request.json:
            _print_lines(*lines)
    if request.json:
        print(json.dumps(reports, indent=2), flush=True)
    return status


def _convert(request: argparse.Namespace) -> int:
    options = ImportOptions(**{name: getattr(request, name) for name in DESCRIPTIONS})
    default_format = "glb" if request.engine else "blend"
    outputs = _outputs(request.maps, request.output, request.format or default_format)
    if request.engine and outputs[0].suffix.lower() != ".glb":
        raise BrushworkError(f"--engine writes a .glb, not a {outputs[0].suffix}")
    if "bpy" not in sys.modules and importlib.util.find_spec("bpy") is None:
        raise BrushworkError(
            "convert needs Blender: install Brushwork on Python 3.11 or 3.13, which have the bpy "
            "wheel, or run `blender -c brushwork convert`"
        )
    tasks, engine = list(zip(request.maps, outputs, strict=True)), request.engine or ""
    suffix = outputs[0].suffix.lower()
    if request.watch:
        _watch(tasks, partial(_convert_here, options, engine))
    # Convert to .png one map at a time by default, since a render already uses every core. Never
    # use workers for .map output, which takes less time than starting one.
    count = min(request.jobs or (1 if suffix == ".png" else usable_cores()), len(tasks))
    if count == 1 or suffix == ".map":
        return _convert_each(tasks, partial(_convert_here, options, engine))
    workers = Workers(tasks, options, engine, count)
    with workers.running():
        return _convert_each(
            tasks, lambda path, to: workers.collect(to) or _convert_here(options, engine, path, to)
        )


def _convert_here(options: ImportOptions, engine: str, path: Path, output: Path) -> Converted:
    from .blender.exporter.conversion import convert_map
    from .blender.writing.map_export import convert_to_map

    if output.suffix.lower() == ".map":
        return convert_to_map(path.absolute(), output, options)
    return convert_map(path.absolute(), output, options, engine)


def _convert_each(
    tasks: list[tuple[Path, Path]], convert: Callable[[Path, Path], Converted]
) -> int:
    status = CLEAN
    for number, (path, output) in enumerate(tasks, 1):
        _print_lines(f"[{number}/{len(tasks)}] {path} -> {output}")
        try:
            problems, notes = convert(path, output)
        except (BrushworkError, OSError) as error:
            status, notes = PROBLEMS, []
            lines = [f"not converted: {explain(error)}", *getattr(error, "__notes__", ())]
            problems = tuple(Problem(0, line) for line in lines)
        for problem in problems:
            print(problem.describe(str(path)), file=sys.stderr)
        for note in notes:
            _print_lines(f"{output}: {note}")
    return status


def _watch(tasks: list[tuple[Path, Path]], convert: Callable[[Path, Path], Converted]) -> NoReturn:
    """Convert the maps, and then each one again whenever it is saved. A signal ends this."""
    if any(path.resolve() == output.resolve() for path, output in tasks):
        raise BrushworkError("--watch cannot write a map over itself")
    watches, due = {path: FileWatch() for path, _ in tasks}, tasks
    while True:
        for path, _ in due:
            # Take the stamp before converting, so that a save during the conversion is noticed.
            watches[path].handled = stamp_of(path)
        if due:
            _convert_each(due, convert)
            _print_lines("Watching for changes. Press Ctrl-C to stop.")
        time.sleep(_WATCH_SECONDS)
        now = time.monotonic()
        due = [(path, to) for path, to in tasks if watches[path].is_due(stamp_of(path), "", now)]


def _outputs(maps: list[Path], output: str, folder_format: str) -> list[Path]:
    """Return each map's output path, from an `-o` that names a file or a folder."""
    target = Path(output)
    if target.is_dir() or output.endswith(("/", "\\")) or not target.suffix:
        outputs = [target / f"{path.stem}.{folder_format}" for path in maps]
        name, count = Counter(path.name.lower() for path in outputs).most_common(1)[0]
        if count > 1:
            raise BrushworkError(f"{count} of the maps would be written to {name}")
        return outputs
    suffix = target.suffix[1:]
    if suffix.lower() not in FORMATS:
        raise BrushworkError(f"cannot write .{suffix}: use .{', .'.join(FORMATS)} or a folder")
    if len(maps) > 1:
        raise BrushworkError(f"several maps need a folder: -o FOLDER --format {suffix.lower()}")
    return [target]


def _print_lines(*lines: str) -> None:
    """Print lines, escaping any characters that the terminal's encoding lacks."""
    encoding, text = sys.stdout.encoding or "utf-8", "\n".join(map(printable, lines))
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
