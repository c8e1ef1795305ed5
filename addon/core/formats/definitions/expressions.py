"""Parses TrenchBroom's expression language, which selects a model from an entity's keys.

An expression is parsed into a tree of functions; its text is never run as Python. The language's
`undefined` value is represented by None.
"""

import math
import operator
import re
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

from ...problems import DamageError

# Maximum length of a computed string or list: enough for any path, too small to exhaust memory.
_MAX_TEXT = 4096
_MAX_DEPTH = 64
GAME_CONFIG = "GameConfig.cfg"


class Range(NamedTuple):
    """An inclusive range, which may count down. An open end means the last index."""

    first: int | None
    last: int | None

    def indices(self, size: int) -> range:
        first, last = (max(size - 1, 0) if end is None else end for end in self)
        return range(first, last + 1) if first <= last else range(first, last - 1, -1)


Value = None | bool | float | str | Range | list[Any] | dict[str, Any]


def number_of(value: Value) -> float:
    """Convert a value to a number. Undefined values and text that is not a number give 0."""
    try:
        number = float(value) if isinstance(value, bool | float | str) else 0.0
    except ValueError:
        return 0.0
    return number if math.isfinite(number) else 0.0


def text_of(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    return value if isinstance(value, str) else ""


def _is_true(value: Value) -> bool:
    return bool(value) and not (isinstance(value, str) and value.lower() == "false")


def _expand_ranges(items: Value, size: int = 0) -> list[Value]:
    """Expand each range in a list into numbers. An open end of a range means `size - 1`."""
    parts = (
        map(float, each.indices(size)) if isinstance(each, Range) else [each]
        for each in (items if isinstance(items, list) else [items])
    )
    return list(islice(chain.from_iterable(parts), _MAX_TEXT))


def _item_of(container: Value, index: Value) -> Value:
    """Evaluate `container[index]`. A range or list of indices gives a slice."""
    if isinstance(container, dict):
        if isinstance(index, list):
            return {key: container[key] for key in map(text_of, index) if key in container}
        return container.get(text_of(index))
    if not isinstance(container, list | str):
        return None
    indices = (int(number_of(each)) for each in _expand_ranges(index, len(container)))
    items = [
        container[position] for position in indices if -len(container) <= position < len(container)
    ]
    if isinstance(container, str):
        return "".join(items)
    return items if isinstance(index, list | Range) else next(iter(items), None)


def _add(left: Value, right: Value) -> Value:
    if isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if isinstance(left, bool | float) or isinstance(right, bool | float):
        return number_of(left) + number_of(right)
    return (text_of(left) + text_of(right))[:_MAX_TEXT]


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Value], Value]:
    def apply(left: Value, right: Value) -> bool:
        kinds = {type(left), type(right)}
        convert = _is_true if bool in kinds else number_of if float in kinds else text_of
        return compare(convert(left), convert(right))

    return apply


def _arithmetic(function: Callable[[float, float], float]) -> Callable[[Value, Value], Value]:
    return lambda left, right: function(number_of(left), number_of(right))


def _bitwise(function: Callable[[int, int], int]) -> Callable[[Value, Value], Value]:
    return _arithmetic(lambda left, right: float(function(int(left) % 2**32, int(right) % 2**32)))


_UNARY: dict[str, Callable[[Value], Value]] = {
    "!": lambda value: not _is_true(value),
    "-": lambda value: -number_of(value),
    "+": number_of,
    "~": lambda value: float(~int(number_of(value))),
}
# Binary operators, from the lowest precedence to the highest.
_BINARY: tuple[dict[str, Callable[[Value, Value], Value]], ...] = (
    {"->": lambda condition, value: value if _is_true(condition) else None},
    {"||": lambda left, right: _is_true(left) or _is_true(right)},
    {"&&": lambda left, right: _is_true(left) and _is_true(right)},
    {"|": _bitwise(operator.or_)},
    {"^": _bitwise(operator.xor)},
    {"&": _bitwise(operator.and_)},
    {"==": _comparison(operator.eq), "!=": _comparison(operator.ne)},
    {
        "<": _comparison(operator.lt),
        "<=": _comparison(operator.le),
        ">": _comparison(operator.gt),
        ">=": _comparison(operator.ge),
    },
    {"<<": _bitwise(lambda a, b: a << b % 32), ">>": _bitwise(lambda a, b: a >> b % 32)},
    {"+": _add, "-": _arithmetic(operator.sub)},
    {
        "*": _arithmetic(operator.mul),
        "/": _arithmetic(lambda a, b: a / b if b else 0.0),
        "%": _arithmetic(lambda a, b: math.fmod(a, b) if b else 0.0),
    },
)


Variables = Callable[[str], Value]  # Looks up a variable by its lower-case name.
Expression = Callable[[Variables], Value]

_TOKEN = re.compile(
    r"""//[^\n]*+|"(?:\\"(?![\s,})\]]|$)|[^"\n])*+"|'[^'\n]*+'|\.\.|\d++(?:\.\d++)?|\.\d++|\w++"""
    r"|\{\{|->|[=!<>]=|&&|\|\||<<|>>|\S",
    re.ASCII,
)
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "null": None, "undefined": None}
_OPERATORS = {
    symbol: (precedence, function)
    for precedence, operators in enumerate(_BINARY)
    for symbol, function in operators.items()
}
# TrenchBroom's older syntax: `"path" SKIN FRAME KEY = VALUE`, or `pathKey = "model"`.
_OLD_CASE = re.compile(
    r'\s*+("[^"]*+")\s*+(\d*+)\s*+(\d*+)\s*+(?:(\w++)\s*+=\s*+("[^"]*+"|\d++))?\s*+'
)
_OLD_KEY = re.compile(r'\b(path|skin|frame)Key\s*+=\s*+"(\w++)"', re.IGNORECASE)


def parse_expression(text: str) -> Expression:
    """Parse an expression in the current or legacy syntax. Raise `ValueError` if it is invalid."""
    parser = _ExpressionParser(_modernised(text))
    expression = parser.expression(0)
    parser.expect("")
    return expression


def constant(value: Value) -> Expression:
    return lambda _: value


def switch(*cases: Expression) -> Expression:
    """Make TrenchBroom's `{{ a, b }}`, which evaluates to the first case that is not undefined."""
    return _applied(lambda *values: next((v for v in values if v is not None), None), *cases)


def _modernised(text: str) -> str:
    """Translate TrenchBroom's legacy model syntax into an expression. Other text is unchanged."""
    if keys := _OLD_KEY.findall(text):
        return "{" + ", ".join(f"{what.lower()}: {key}" for what, key in keys) + "}"
    cases = [_OLD_CASE.fullmatch(part) for part in text.split(",")]
    if not all(cases) or text.strip() == cases[0][1]:  # type: ignore[index]
        return text
    choices = []
    for path, skin, frame, key, value in (case.groups() for case in cases if case):
        symbol = "==" if value and value.startswith('"') else "&"
        model = f"{{path: {path}, skin: {skin or 0}, frame: {frame or 0}}}"
        choices.append(f"{key} {symbol} {value} -> {model}" if key else model)
    return "{{" + ", ".join(choices[::-1]) + " }}"


class _ExpressionParser:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *(t for t in _TOKEN.findall(text)[::-1] if not t.startswith("//"))]

    def expect(self, wanted: str) -> None:
        if not self._accept(wanted):
            found = self._tokens[-1][:20] or "the end"
            raise ValueError(f"expected {wanted or 'the end'} and found {found}")

    def expression(self, depth: int, min_precedence: int = 0) -> Expression:
        left = self._operand(depth + 1)
        while (operator := _OPERATORS.get(self._tokens[-1])) and operator[0] >= min_precedence:
            self._tokens.pop()
            depth += 1
            left = _applied(operator[1], left, self.expression(depth, operator[0] + 1))
        return left

    def _accept(self, wanted: str) -> bool:
        is_next = self._tokens[-1] == wanted
        if is_next and wanted:
            self._tokens.pop()
        return is_next

    def _operand(self, depth: int) -> Expression:
        if depth > _MAX_DEPTH:
            raise ValueError(f"it nests deeper than the limit of {_MAX_DEPTH}")
        if self._tokens[-1] in _UNARY:
            return _applied(_UNARY[self._tokens.pop()], self._operand(depth + 1))
        operand = self._term(depth)
        while self._accept("["):
            indices = self._items("]", depth := depth + 1)
            operand = _applied(
                _item_of, operand, indices[0] if len(indices) == 1 else _listed(indices)
            )
        return operand

    def _term(self, depth: int) -> Expression:
        token = self._tokens.pop() if self._tokens[-1] else ""
        if token == "(":
            inner = self.expression(depth)
            self.expect(")")
            return inner
        if token == "[":
            return _applied(_expand_ranges, _listed(self._items("]", depth)))
        if token == "{{":
            cases = self._items("}", depth)
            self.expect("}")
            return switch(*cases)
        if token == "{":
            return self._map(depth)
        if len(token) > 1 and token[0] in "\"'":
            return constant(token[1:-1])
        if re.fullmatch(r"[0-9]*\.?[0-9]+", token):
            return constant(float(token))
        if token.isidentifier():
            name = token.lower()
            return constant(_CONSTANTS[name]) if name in _CONSTANTS else lambda get: get(name)
        raise ValueError(f"expected a value and found {token[:20] or 'the end'}")

    def _items(self, end: str, depth: int) -> list[Expression]:
        items = []
        while not self._accept(end):
            items.append(self._item(depth))
            if self._tokens[-1] != end:
                self.expect(",")
        return items

    def _item(self, depth: int) -> Expression:
        """Parse an expression, or a range such as `1..3`, `1..` or `..3`."""
        first = None if self._tokens[-1] == ".." else self.expression(depth)
        if first and self._tokens[-1] != "..":
            return first
        self.expect("..")
        last = None if self._tokens[-1] in ("]", ",") else self.expression(depth)
        return lambda get: Range(
            *(int(number_of(end(get))) if end else None for end in (first, last))
        )

    def _map(self, depth: int) -> Expression:
        names, items = [], []
        while not self._accept("}"):
            names.append(self._tokens[-1].strip("\"'"))
            self._accept(self._tokens[-1])
            self.expect(":")
            items.append(self.expression(depth))
            if self._tokens[-1] != "}":
                self.expect(",")
        return _applied(lambda *values: dict(zip(names, values, strict=True)), *items)


def _listed(items: list[Expression]) -> Expression:
    return _applied(lambda *values: list(values), *items)


def _applied(function: Callable[..., Value], *operands: Expression) -> Expression:
    """Make an expression that evaluates `operands` and passes their values to `function`."""
    return lambda get: function(*[operand(get) for operand in operands])


def read_model_scale(text: str) -> Expression:
    """Read the default model scale from a GameConfig.cfg. The whole file is one expression."""
    try:
        config = parse_expression(text)
    except ValueError as error:
        raise DamageError(f"cannot be read: {error}") from error
    return lambda get: _item_of(_item_of(config(get), "entities"), "scale")
