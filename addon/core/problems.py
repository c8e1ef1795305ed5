"""Errors, which stop the work, and problems, which are reported while the work carries on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

_FEW = 5
# Control characters, and those that break a line or reverse its direction.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape control characters, so that a map's text cannot send commands to a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


class BrushworkError(Exception):
    """An expected failure. Its message is one sentence, fit to show to the user."""

    def __str__(self) -> str:
        return printable(super().__str__())


class DamageError(BrushworkError):
    """A file cannot be used. The message follows the file's name, as in "is damaged: ..."."""


class ProblemKind(StrEnum):
    SYNTAX = "syntax"  # Text that could not be parsed as written.
    UNSUPPORTED = "unsupported"  # A well-formed block of a kind that is not read.
    GEOMETRY = "geometry"  # A face, brush or patch that produces no geometry.
    KEY = "key"  # An entity's value that is malformed, or that names something missing.
    LEAK = "leak"  # The level's outside could not be separated from its inside.
    FILE = "file"  # A file beside the map that is missing or damaged.
    MISSING = "missing"  # Textures that were not found, and that the user could locate.
    RELOAD = "reload"  # A note on how a reload treated the user's edits.
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Problem:
    """A warning about a map: a part that was skipped, or a mistake that its author should fix."""

    line: int  # The line number, from 1. It is 0 for the file as a whole.
    message: str
    position: tuple[float, float, float] | None = None  # In map units.
    kind: ProblemKind = field(default=ProblemKind.OTHER, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", printable(self.message))

    def describe(self, file: str) -> str:
        """Format the problem as `file:line: message`, which editors and CI logs make a link of."""
        place = f"{file}:{self.line}" if self.line else file
        return f"{printable(place)}: {self.message}"


def operator_error(error: RuntimeError) -> str:
    """Return the message that an operator reported, from the error that calling it raised."""
    return str(error).removeprefix("Error: ").strip()


def explain(error: BrushworkError | OSError) -> str:
    """Return an error's message for the user, without Python's `[Errno 2]`."""
    if isinstance(error, OSError) and error.strerror and error.filename:
        return printable(f"{error.strerror}: {error.filename2 or error.filename}")
    return str(error)


def a_few(items: Sequence[str]) -> str:
    """List the first few items, and say how many more there are."""
    rest = len(items) - _FEW
    return ", ".join(items[:_FEW]) + (f" and {rest} more" if rest > 0 else "")
