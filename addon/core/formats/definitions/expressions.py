"""TrenchBroom's expression language, in which a class chooses its model by an entity's keys.

An expression becomes a tree of the functions in `values.py`. None of its text is run.
"""

import math
import operator
import re
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

from ...problems import DamageError

# What the operators of TrenchBroom's expressions do. None is a value that is not defined.

# No path is longer, and so no expression can fill the memory.
_MAX_TEXT = 4096


class Range(NamedTuple):
    """Both ends are included, and it may count down. An open end is a text's or a list's last."""

    first: int | None
    last: int | None

    def places(self, size: int) -> range:
        first, last = (max(size - 1, 0) if end is None else end for end in self)
        return range(first, last + 1) if first <= last else range(first, last - 1, -1)


Value = None | bool | float | str | Range | list[Any] | dict[str, Any]


def number_of(value: Value) -> float:
    """A key's value is text, and a key that is not there counts as 0."""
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


def is_true(value: Value) -> bool:
    return bool(value) and not (isinstance(value, str) and value.lower() == "false")


def spread(items: Value, size: int = 0) -> list[Value]:
    """A list with each range replaced by its numbers. `size` is that of what they index."""
    parts = (
        map(float, each.places(size)) if isinstance(each, Range) else [each]
        for each in (items if isinstance(items, list) else [items])
    )
    return list(islice(chain.from_iterable(parts), _MAX_TEXT))


def item_of(whole: Value, index: Value) -> Value:
    """A subscript. With a range or a list of places, it gives a part of the text or the list."""
    if isinstance(whole, dict):
        if isinstance(index, list):
            return {key: whole[key] for key in map(text_of, index) if key in whole}
        return whole.get(text_of(index))
    if not isinstance(whole, list | str):
        return None
    places = (int(number_of(each)) for each in spread(index, len(whole)))
    items = [whole[place] for place in places if -len(whole) <= place < len(whole)]
    if isinstance(whole, str):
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
        convert = is_true if bool in kinds else number_of if float in kinds else text_of
        return compare(convert(left), convert(right))

    return apply


def _arithmetic(work: Callable[[float, float], float]) -> Callable[[Value, Value], Value]:
    return lambda left, right: work(number_of(left), number_of(right))


def _bitwise(work: Callable[[int, int], int]) -> Callable[[Value, Value], Value]:
    return _arithmetic(lambda left, right: float(work(int(left) % 2**32, int(right) % 2**32)))


UNARY: dict[str, Callable[[Value], Value]] = {
    "!": lambda value: not is_true(value),
    "-": lambda value: -number_of(value),
    "+": number_of,
    "~": lambda value: float(~int(number_of(value))),
}
# From the loosest to the tightest.
BINARY: tuple[dict[str, Callable[[Value, Value], Value]], ...] = (
    {"->": lambda condition, value: value if is_true(condition) else None},
    {"||": lambda left, right: is_true(left) or is_true(right)},
    {"&&": lambda left, right: is_true(left) and is_true(right)},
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


Variables = Callable[[str], Value]  # By lower-case name.
Expression = Callable[[Variables], Value]

MAX_DEPTH = 64

_TOKEN = re.compile(
    r"""//[^\n]*+|"(?:\\"(?![\s,})\]]|$)|[^"\n])*+"|'[^'\n]*+'|\.\.|\d++(?:\.\d++)?|\.\d++|\w++"""
    r"|\{\{|->|[=!<>]=|&&|\|\||<<|>>|\S",
    re.ASCII,
)
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "null": None, "undefined": None}
_OPERATORS = {sign: (rank, work) for rank, row in enumerate(BINARY) for sign, work in row.items()}
# Before it had expressions: `"path" SKIN FRAME KEY = VALUE`, or `pathKey = "model"`.
_OLD_CASE = re.compile(
    r'\s*+("[^"]*+")\s*+(\d*+)\s*+(\d*+)\s*+(?:(\w++)\s*+=\s*+("[^"]*+"|\d++))?\s*+'
)
_OLD_KEY = re.compile(r'\b(path|skin|frame)Key\s*+=\s*+"(\w++)"', re.IGNORECASE)


def parse_expression(text: str) -> Expression:
    """Raises `ValueError`."""
    parser = _ExpressionParser(_modernised(text))
    expression = parser.expression(0)
    parser.expect("")
    return expression


def constant(value: Value) -> Expression:
    return lambda _: value


def switch(*cases: Expression) -> Expression:
    """The first of the cases that has a value."""
    return _applied(lambda *values: next((v for v in values if v is not None), None), *cases)


def _modernised(text: str) -> str:
    if keys := _OLD_KEY.findall(text):
        return "{" + ", ".join(f"{what.lower()}: {key}" for what, key in keys) + "}"
    cases = [_OLD_CASE.fullmatch(part) for part in text.split(",")]
    if not all(cases) or text.strip() == cases[0][1]:  # type: ignore[index]
        return text
    choices = []
    for path, skin, frame, key, value in (case.groups() for case in cases if case):
        sign = "==" if value and value.startswith('"') else "&"
        model = f"{{path: {path}, skin: {skin or 0}, frame: {frame or 0}}}"
        choices.append(f"{key} {sign} {value} -> {model}" if key else model)
    return "{{" + ", ".join(choices[::-1]) + " }}"


class _ExpressionParser:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *(t for t in _TOKEN.findall(text)[::-1] if not t.startswith("//"))]

    def expect(self, wanted: str) -> None:
        if not self._accept(wanted):
            found = self._tokens[-1][:20] or "the end"
            raise ValueError(f"expected {wanted or 'the end'} and found {found}")

    def expression(self, depth: int, loosest: int = 0) -> Expression:
        left = self._operand(depth + 1)
        while (operator := _OPERATORS.get(self._tokens[-1])) and operator[0] >= loosest:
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
        if depth > MAX_DEPTH:
            raise ValueError(f"it nests deeper than the limit of {MAX_DEPTH}")
        if self._tokens[-1] in UNARY:
            return _applied(UNARY[self._tokens.pop()], self._operand(depth + 1))
        operand = self._term(depth)
        while self._accept("["):
            places = self._items("]", depth := depth + 1)
            operand = _applied(item_of, operand, places[0] if len(places) == 1 else _listed(places))
        return operand

    def _term(self, depth: int) -> Expression:
        token = self._tokens.pop() if self._tokens[-1] else ""
        if token == "(":
            inner = self.expression(depth)
            self.expect(")")
            return inner
        if token == "[":
            items = self._items("]", depth)
            return _applied(spread, _listed(items))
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
        """An expression, or a range such as `1..3`, `1..` or `..3`."""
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


def _applied(work: Callable[..., Value], *operands: Expression) -> Expression:
    return lambda get: work(*[operand(get) for operand in operands])


# TrenchBroom's GameConfig.cfg. The whole file is one expression, which looks like JSON.

GAME_CONFIG = "GameConfig.cfg"


def read_model_scale(text: str) -> Expression:
    """The scale of a model whose class gives none. It may depend on the entity's keys."""
    try:
        config = parse_expression(text)
    except ValueError as error:
        raise DamageError(f"cannot be read: {error}") from error
    return lambda get: item_of(item_of(config(get), "entities"), "scale")
