"""Single vectors in plain numbers, which is several times as quick as in arrays."""

import math

Triple = tuple[float, float, float]


def difference(first: Triple, second: Triple) -> Triple:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def inner(first: Triple, second: Triple) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def scaled(vector: Triple, factor: float) -> Triple:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def normalized(vector: Triple) -> Triple:
    return scaled(vector, 1 / (math.hypot(*vector) or 1.0))


def crossed(first: Triple, second: Triple) -> Triple:
    (ax, ay, az), (bx, by, bz) = first, second
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def square_to(direction: Triple, vector: Triple) -> Triple:
    return normalized(crossed(crossed(direction, vector), direction))


def combined(weights: Triple, rows: list[Triple]) -> Triple:
    """weights @ rows"""
    (a, b, c), ((ax, ay, az), (bx, by, bz), (cx, cy, cz)) = weights, rows
    return a * ax + b * bx + c * cx, a * ay + b * by + c * cy, a * az + b * bz + c * cz
