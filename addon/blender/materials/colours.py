"""Arithmetic on colours that makes a node only where a constant will not do."""

from ...core.formats.images.image import GAMMA
from .nodes import NodeGraph, Socket

Colour = Socket | tuple[float, ...]
BLACK, WHITE = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)


class Colours:
    def __init__(self, graph: NodeGraph) -> None:
        self._graph = graph
        self._linear: dict[Colour, Colour] = {}
        self._leading: set[Colour] = set()

    def lead_with(self, colour: Colour) -> None:
        """Keep it in each node's first input. An exporter takes the first image that it finds."""
        self._leading.add(colour)

    def times(self, a: Colour, b: Colour) -> Colour:
        if BLACK in (a, b):
            return BLACK
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(x * y for x, y in zip(a, b, strict=True))
        return a if b == WHITE else b if a == WHITE else self._node("MULTIPLY", a, b)

    def plus(self, a: Colour, b: Colour) -> Colour:
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(x + y for x, y in zip(a, b, strict=True))
        return a if b == BLACK else b if a == BLACK else self._node("ADD", a, b)

    def minus(self, a: Colour, b: Colour) -> Colour:
        if isinstance(a, tuple) and isinstance(b, tuple):
            return tuple(max(x - y, 0.0) for x, y in zip(a, b, strict=True))
        return a if b == BLACK else self._graph.vector("SUBTRACT", a, b)

    def over(self, a: Colour, b: Colour) -> Colour:
        return a if a == BLACK or b == WHITE else self._graph.vector("DIVIDE", a, b)

    def at_most_white(self, a: Colour) -> Colour:
        if isinstance(a, tuple):
            return tuple(min(x, 1.0) for x in a)
        return a if a in self._linear else self._node("MINIMUM", a, WHITE)

    def painted(self, linear: Colour) -> Colour:
        """As the games have it when they blend."""
        painted = self._gamma(linear, 1 / GAMMA)
        self._linear[painted] = linear
        return painted

    def linear(self, painted: Colour) -> Colour:
        return self._linear.get(painted) or self._gamma(painted, GAMMA)

    def _gamma(self, colour: Colour, power: float) -> Colour:
        if isinstance(colour, tuple):
            return tuple(x**power for x in colour)
        return self._following(self._graph.output("Gamma", colour, power), colour)

    def _node(self, operation: str, a: Colour, b: Colour) -> Socket:
        a, b = (b, a) if b in self._leading and a not in self._leading else (a, b)
        return self._following(self._graph.vector(operation, a, b), a)

    def _following(self, result: Socket, first: Colour) -> Socket:
        if first in self._leading:
            self._leading.add(result)
        return result
