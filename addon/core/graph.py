"""The directed graph that trains run on, whether it is a map's path corners or the user's curves.

A node is a place together with a direction of travel. A map's path corner is one node, since a
train leaves it only towards its targets. A place on a curve is two nodes, one for each direction.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Link(Generic[Node]):
    start: Node
    end: Node
    length: float


@dataclass(frozen=True, slots=True)
class Graph(Generic[Node]):
    """A graph whose links are found on demand, so that a search pays only for what it reaches."""

    # Lists the links that leave a node. The first is the one that a train takes if nobody steers.
    links_from: Callable[[Node], Sequence[Link[Node]]]

    def follow(self, start: Node) -> Iterator[Link[Node]]:
        """Yield the links that an unsteered train takes, until they end or it has come round."""
        node, seen = start, set[Node]()
        while node not in seen and (links := self.links_from(node)):
            seen.add(node)
            yield links[0]
            node = links[0].end

    def shortest(
        self, starts: Iterable[Node], is_goal: Callable[[Node], bool]
    ) -> list[Link[Node]] | None:
        """Find the shortest route from any start to any goal by Dijkstra's algorithm, or None."""
        order, arrivals = count(), dict[Node, Link[Node] | None]()
        waiting: list[tuple[float, int, Node, Link[Node] | None]]
        waiting = [(0.0, next(order), start, None) for start in starts]
        while waiting:
            distance, _, node, arrival = heapq.heappop(waiting)
            if node in arrivals:
                continue
            arrivals[node] = arrival
            if is_goal(node):
                route = []
                while link := arrivals[node]:
                    route.append(link)
                    node = link.start
                return route[::-1]
            for link in self.links_from(node):
                heapq.heappush(waiting, (distance + link.length, next(order), link.end, link))
        return None

    def chains(self, nodes: Sequence[Node]) -> Iterator[list[Node]]:
        """Split the links between `nodes` into chains that together use each link exactly once.

        Chains that start where no link arrives come first. A loop ends with its first node again.
        """
        known = set(nodes)
        unused = {
            node: [each.end for each in self.links_from(node)[::-1] if each.end in known]
            for node in nodes
        }
        unused = {node: [end for end in ends if end != node] for node, ends in unused.items()}
        # A chain stops when it revisits a node, which can leave links for another round.
        while entered := Counter(end for ends in unused.values() for end in ends):
            for start in sorted(nodes, key=lambda node: entered[node] > 0):
                while unused[start]:
                    chain, seen = [start], set[Node]()
                    while unused[chain[-1]] and chain[-1] not in seen:
                        seen.add(chain[-1])
                        chain.append(unused[chain[-1]].pop())
                    yield chain
