"""Keeps the .darkradiant file beside a map in step with the map's entities, brushes and patches.

DarkRadiant stores layers, selection groups and selection sets there. It calls an entity, a brush or
a patch a node, and refers to nodes only by their order in the map.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

SUFFIX = ".darkradiant"

_LAYER_NODES = re.compile(r"(NodeToLayerMapping\s*\{[ \t]*\r?\n)((?:\s*Node\s*\{[^}]*\}.*\n)*)")
_LAYER_NODE = re.compile(r"\s*Node\s*\{[^}]*\}.*\n")
_GROUP_NODE = re.compile(r"([ \t]*Node\s*\{\s*)\(([\d\s]+)\)(.*\n)")
_SET_NODES = re.compile(r'(SelectionSet\s+\d+\s*\{\s*"[^"]*"\s*\}\s*\{)([^}]*)')


class MapNode(NamedTuple):
    """An entity, brush or patch of the written map, in the file's order."""

    # The entity's index. For a brush or patch, also its own index among all those in the file.
    place: tuple[int, ...]
    old_place: tuple[int, ...] | None  # The node's place in the old map, or its original's.
    is_copy: bool = False


def updated_info(text: str, old_places: Sequence[tuple[int, ...]], nodes: Sequence[MapNode]) -> str:
    """Rewrite a .darkradiant file for `nodes`. `old_places` lists the old map's nodes in order.

    A node keeps its layers, groups and sets. A copy gets only the layers of its original. A new
    brush is in its entity's layers, and a new entity in the default layer.
    """
    places: dict[tuple[int, ...] | None, list[str]] = {}
    for node in (each for each in nodes if not each.is_copy):
        places.setdefault(node.old_place, []).append(" ".join(map(str, node.place)))

    def new_places(numbers: str) -> list[str]:
        return places.get(tuple(map(int, numbers.split())), [])

    def with_layers(match: re.Match[str]) -> str:
        old = dict(zip(old_places, _LAYER_NODE.findall(match[2]), strict=False))
        default = "\t\tNode { 0 }" + ("\r\n" if match[1].endswith("\r\n") else "\n")
        lines: dict[tuple[int, ...], str] = {}
        for node in nodes:
            inherited = lines.get(node.place[:1], default)
            lines[node.place] = old.get(node.old_place or (), inherited)
        return match[1] + "".join(lines.values())

    def with_groups(match: re.Match[str]) -> str:
        return "".join(f"{match[1]}( {place} ){match[3]}" for place in new_places(match[2]))

    def with_sets(match: re.Match[str]) -> str:
        members = re.findall(r"\(([\d\s]+)\)", match[2])
        return match[1] + "".join(f" ( {p} )" for each in members for p in new_places(each)) + " "

    if all(node.place == node.old_place for node in nodes) and len(nodes) == len(old_places):
        return text
    text = _GROUP_NODE.sub(with_groups, _LAYER_NODES.sub(with_layers, text))
    return _SET_NODES.sub(with_sets, text)
