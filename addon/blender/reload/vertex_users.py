"""Keeps hooks and children on their vertices when a mesh is filled anew and numbers them anew."""

from collections.abc import Iterable
from typing import Any

import bpy
from mathutils import Matrix, Vector

from ...core.arrays import Floats, lengths
from ..rna import read_array


class VertexUsers:
    def __init__(self) -> None:
        self._children: dict[Any, list[Any]] = {}
        for each in bpy.data.objects:
            if each.parent and each.parent_type.startswith("VERTEX"):
                self._children.setdefault(each.parent, []).append(each)

    def has_any(self, target: Any) -> bool:
        return target in self._children or bool(_hooks(target))

    def renumber(self, target: Any, before: Floats) -> None:
        """`before` has the old vertices, in the object's present space. Each finds the nearest."""
        after = read_array(target.data.vertices, "co", 3)

        def nearest(indices: Iterable[int]) -> list[int]:
            points = before.take(list(indices), axis=0, mode="clip")
            return [int(lengths(after - point).argmin()) for point in points]

        for hook in _hooks(target):
            hook.vertex_indices_set(sorted(set(nearest(hook.vertex_indices))))
        for child in self._children.get(target, ()):
            first = min(child.parent_vertices[0], len(before) - 1)
            child.parent_vertices = nearest(child.parent_vertices)
            if child.parent_type == "VERTEX":
                # If its vertex is gone, it stays where it is all the same.
                gap = Vector(before[first] - after[child.parent_vertices[0]])
                stay = Matrix.Translation(target.matrix_world.to_3x3() @ gap)
                child.matrix_parent_inverse = stay @ child.matrix_parent_inverse


def _hooks(target: Any) -> list[Any]:
    return [each for each in target.modifiers if each.type == "HOOK" and each.vertex_indices]
