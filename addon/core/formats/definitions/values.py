"""What the operators of TrenchBroom's expressions do. None is a value that is not defined."""

import math
import operator
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, NamedTuple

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
