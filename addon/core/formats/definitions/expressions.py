"""TrenchBroom's expression language, in which a class chooses its model by an entity's keys.

An expression becomes a tree of the functions in `values.py`. None of its text is run.
"""

import re
from collections.abc import Callable

from .values import BINARY, UNARY, Range, Value, item_of, number_of, spread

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
