"""The map's objects that the user has given parents."""

from collections.abc import Iterable
from typing import Any

from mathutils import Matrix


class Families:
    """Make it before anything moves."""

    def __init__(self, members: Iterable[Any]) -> None:
        children = [each for each in members if each.parent and each.parent_type == "OBJECT"]
        self._before = [
            (child, parent_frame(child), child.matrix_basis.copy())
            for child in sorted(children, key=depth_of)
        ]

    def count_moves_once(self) -> None:
        """A child that the map has moved itself does not go along with its parent as well."""
        for child, frame, basis in self._before:
            if child.matrix_basis != basis and parent_frame(child) != frame:
                child.matrix_parent_inverse = _world(child.parent).inverted_safe() @ frame


def parent_frame(target: Any) -> Matrix:
    """From an object's own transform to the world. Blender's matrices wait for an evaluation."""
    if target.parent is None:
        return Matrix.Identity(4)
    frame: Matrix = _world(target.parent) @ target.matrix_parent_inverse
    return frame


def _world(target: Any) -> Matrix:
    world: Matrix = parent_frame(target) @ target.matrix_basis
    return world


def depth_of(target: Any) -> int:
    return 1 + depth_of(target.parent) if target.parent else 0
