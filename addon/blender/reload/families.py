"""Parents that the user has given to the map's objects."""

from collections.abc import Iterable

from bpy.types import Object
from mathutils import Matrix


class ParentedObjects:
    """Remembers where each child and its parent were. Create it before a reload moves anything."""

    def __init__(self, objects: Iterable[Object]) -> None:
        children = [each for each in objects if each.parent and each.parent_type == "OBJECT"]
        self._before = [
            (child, parent_frame(child), child.matrix_basis.copy())
            for child in sorted(children, key=_depth_of)
        ]

    def count_moves_once(self) -> None:
        """Keep a child that the map has moved from also following its parent's move."""
        for child, frame, basis in self._before:
            if child.parent and child.matrix_basis != basis and parent_frame(child) != frame:
                child.matrix_parent_inverse = _world(child.parent).inverted_safe() @ frame


def parent_frame(target: Object) -> Matrix:
    """Compute the matrix from an object's parent space to the world, with no depsgraph update."""
    if target.parent is None:
        return Matrix.Identity(4)
    frame: Matrix = _world(target.parent) @ target.matrix_parent_inverse
    return frame


def _world(target: Object) -> Matrix:
    world: Matrix = parent_frame(target) @ target.matrix_basis
    return world


def _depth_of(target: Object) -> int:
    return 1 + _depth_of(target.parent) if target.parent else 0
