"""Reads the numbers in an entity's values, and notes those that are malformed."""

import math
import re

import numpy as np

from ..arrays import Floats
from ..formats.map.records import Entity
from ..problems import Problem, ProblemKind

# Far beyond any game's coordinates and strengths, and still safe in Blender's 32-bit floats.
MAX_VALUE = 1e9

_LEADING_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# Nearly every value is like this, and needs no more care.
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]{1,9}(?:\.[0-9]+)?(?: |\Z))*")


class KeyValues:
    """Reads as the games do, by C's `atof`: "187,5" is 187. Each such guess is a problem."""

    __slots__ = ("_complaints", "classname", "get", "record")

    def __init__(self, record: Entity) -> None:
        self.record, self.get, self.classname = record, record.get, record.classname
        self._complaints: dict[str, str] = {}

    @property
    def problems(self) -> list[Problem]:
        """With the values that have been read so far. A key that nothing reads has none."""
        messages = (f'"{k}" is "{self.get(k)[:60]}", {c}' for k, c in self._complaints.items())
        return [Problem(self.record.line, message, kind=ProblemKind.KEY) for message in messages]

    @property
    def has_problems(self) -> bool:
        return bool(self._complaints)

    def report(self, key: str, complaint: str) -> None:
        """Note what is wrong with a value, once however often it is read."""
        self._complaints.setdefault(key, complaint)

    def retract(self, key: str) -> None:
        """A later stage has found a use for the value."""
        self._complaints.pop(key, None)

    def numbers(self, key: str, ignoring: str = "") -> list[float]:
        """All the numbers in a value; none if the key is absent, empty or unreadable."""
        text = self.get(key)
        if _PLAIN_NUMBERS.fullmatch(text):
            return list(map(float, text.split()))
        words = text.translate(dict.fromkeys(map(ord, ignoring), " ")).split()
        matches = [_LEADING_NUMBER.match(word) for word in words]
        values = [float(match[0]) if match else math.inf for match in matches]
        if any(abs(value) > MAX_VALUE for value in values):
            self.report(key, "which is no usable number; ignored")
            return []
        if [match[0] for match in matches if match] != words:
            reading = " ".join(f"{value:g}" for value in values)
            self.report(key, f"which is malformed; read as {reading}")
        return values

    def number(self, key: str, default: float = 0.0) -> float:
        """The first number in a value."""
        values = self.numbers(key) if self.get(key) else None
        return values[0] if values else default

    def vector(self, key: str, size: int = 3) -> Floats | None:
        """The first `size` numbers in a value, with zeros for those that it lacks."""
        values = self.numbers(key) if self.get(key) else None
        if not values:
            return None
        if len(values) < size:
            self.report(key, f"but needs {size} numbers; the rest are read as 0")
        return np.array((values + [0.0] * size)[:size])
