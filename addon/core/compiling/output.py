"""Reads what the compilers print and write: their progress, their warnings and a leak's trail."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..formats.text import decode_readable
from ..level.brushes.hulls import primitive_bounds
from ..level.map_source import MapSource
from ..problems import Problem
from ..writing.editor import MapEditor

_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
# Colour codes, and the progress that ericw-tools and q3map2 print in front of a message.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|(?:\d0?%?\.\.\.)+")
_STAGE = re.compile(r"^-{3,} (.+?) -{3,}", re.MULTILINE)
_PERCENT = re.compile(r"\[ *(\d+)%\]|(\d)\.\.\.")
_ERROR_BANNER = re.compile(r"\*+ ERROR \*+")
_SEVERITY = re.compile(r"^(?:\w+: )?(warning|error)(?: \d+)?: *", re.IGNORECASE)
# The ways in which a message names a place in the map.
_LINE = re.compile(r"^.*\[line (\d+)\]:? *|\bline (\d+):? *", re.IGNORECASE)
_BRUSH = re.compile(r"Entity (\d+), Brush (\d+)[:,] *")
_POINT = re.compile(rf"\( *({_NUMBER}),? +({_NUMBER}),? +({_NUMBER}) *\)")
_TEXTURE = re.compile(r"(?:find|locate) (?:texture|image for shader|\w+ data)(?: for)? '?([^\s']+)")
# These say nothing about the map. ericw-tools reports each folder in which a file is not, and its
# light stumbles over the nameless texture that qbsp writes if no WAD has "skip".
_NOISE = re.compile(
    r"archive '.*' not found|failed to find basedir|Is a directory|data for$|Texture  duplicated"
)

_Point = tuple[float, float, float]


def clean_lines(output: bytes) -> list[str]:
    """Split a compiler's output into lines, without its colours and its progress counters."""
    # After a carriage return, a line overwrites what a terminal has shown so far.
    lines = (each.rstrip(b"\r").rpartition(b"\r")[2] for each in output.split(b"\n"))
    return [_DECORATION.sub("", decode_readable(each)).rstrip() for each in lines]


def read_stage(output: bytes) -> str:
    """Describe what a compiler is doing, as in "DirectLighting 40%"."""
    *before, last = _STAGE.split(decode_readable(output))
    percents = [percent or f"{tenth}0" for percent, tenth in _PERCENT.findall(last)]
    return " ".join([*before[-1:], *(f"{int(each)}%" for each in percents[-1:])])


def read_trail(data: bytes) -> Floats | None:
    """Read a .pts or a .lin file, which has one or two points on each line."""
    numbers = re.findall(_NUMBER, decode_readable(data))
    points = np.array(numbers[: len(numbers) // 3 * 3], np.float64).reshape(-1, 3)
    return points if len(points) > 1 else None


class CompilerMessages:
    """Turns the compilers' warnings and errors into problems, with a line and a place."""

    def __init__(self, source: MapSource, added_lines: int = 0) -> None:
        """The compiled copy of the map has `added_lines` more lines in its worldspawn's keys."""
        self._source, self._file, self._added_lines = source, source.file, added_lines
        self._found: dict[Problem, None] = {}

    @property
    def problems(self) -> list[Problem]:
        return list(self._found)

    def read(self, label: str, lines: Sequence[str]) -> str:
        """Collect the problems in one step's output. Returns its last error, or ""."""
        error = ""
        for before, line in zip(["", *lines], lines, strict=False):
            severity = _SEVERITY.match(line)
            is_error = _ERROR_BANNER.match(before) or (severity and severity[1].lower() == "error")
            is_placed = "[line " in line or _BRUSH.search(line)
            if not (severity or is_error or is_placed) or _NOISE.search(line):
                continue
            if problem := self._problem(label, _SEVERITY.sub("", line)):
                self._found[problem] = None
                error = problem.message.removeprefix(f"{label}: ") if is_error else error
        return error

    def _problem(self, label: str, text: str) -> Problem | None:
        line, primitive, entity = 0, None, None
        if found := _BRUSH.search(text):
            text, entity = _BRUSH.sub("", text), int(found[1])
            primitives = self._editor.primitives_of(entity)[int(found[2]) :]
            primitive = primitives[0] if primitives else None
        elif found := _LINE.search(text):
            text, line = _LINE.sub("", text), int(found[1] or found[2]) - self._added_lines
            primitive, entity = self._at_line(line)
        elif found := _TEXTURE.search(text):
            # A compiler also misses the textures that it adds itself, such as "skip".
            primitive = self._first_with(found[1])
            if primitive is None:
                return None
        position = None
        if primitive is not None:
            line, position = line or int(self._lines[primitive]), self._centre(primitive)
        elif entity is not None and entity < len(self._file.entities):
            own = self._source.game_map.entities[entity]
            line = line or own.record.line
            position = _point(own.origin) if own.get("origin") else None
        if point := _POINT.search(text):
            position = _point(np.array(point.groups(), np.float64))
        return Problem(line, f"{label}: {text.strip()}", position)

    def _at_line(self, line: int) -> tuple[int | None, int | None]:
        """Return the brush or patch that a line belongs to, if any, and the entity."""
        entity = sum(each.line <= line for each in self._file.entities) - 1
        started = [each for each in self._editor.primitives_of(entity) if self._lines[each] <= line]
        return started[-1] if started else None, entity if entity >= 0 else None

    def _first_with(self, texture: str) -> int | None:
        file, wanted = self._file, texture.lower().removeprefix("textures/")
        used = np.append(file.sides.textures, [each.texture for each in file.patches])
        owners = np.append(
            file.sides.brushes, len(file.brushes.lines) + np.arange(len(file.patches))
        )
        indices = [index for index, name in enumerate(file.textures) if name.lower() == wanted]
        rows = np.flatnonzero(np.isin(used, indices))
        return int(owners[rows[0]]) if len(rows) else None

    def _centre(self, primitive: int) -> _Point | None:
        low, high = (each[primitive] for each in self._bounds)
        if np.isfinite(low).all():
            return _point((low + high) / 2)
        # A broken brush has no corners, but the points that define its planes are near it.
        points = self._file.sides.planes[self._file.sides.brushes == primitive].reshape(-1, 3)
        return _point(np.median(points, axis=0)) if len(points) else None

    @cached_property
    def _editor(self) -> MapEditor:
        return MapEditor(self._file)

    @cached_property
    def _lines(self) -> list[int]:
        return [*self._file.brushes.lines.tolist(), *(each.line for each in self._file.patches)]

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return primitive_bounds(self._source.game_map, self._source.geometry.hulls)


def _point(values: Floats) -> _Point | None:
    x, y, z = values.tolist()
    return (x, y, z) if np.isfinite(values).all() else None
