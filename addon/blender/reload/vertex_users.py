"""A refill renumbers a mesh's vertices, so hooks and vertex parents have to follow."""

from collections.abc import Iterable

import bpy
from bpy.types import HookModifier, Object
from mathutils import Matrix, Vector

from ...core.arrays import Floats, lengths
from ..rna import read_array
from .layers import mesh_of


class _VertexUsers:
    def __init__(self) -> None:
        self._children: dict[Object, list[Object]] = {}
        for each in bpy.data.objects:
            if each.parent and each.parent_type.startswith("VERTEX"):
                self._children.setdefault(each.parent, []).append(each)

    def has_any(self, target: Object) -> bool:
        return target in self._children or bool(_hooks(target))

    def renumber(self, target: Object, before: Floats) -> None:
        """Move each reference to the new vertex nearest its old one, in `before`."""
        after = read_array(mesh_of(target).vertices, "co", 3)

        def nearest(indices: Iterable[int]) -> list[int]:
            points = before.take(list(indices), axis=0, mode="clip")
            return [int(lengths(after - point).argmin()) for point in points]

        for hook in _hooks(target):
            hook.vertex_indices_set(sorted(set(nearest(hook.vertex_indices))))
        for child in self._children.get(target, ()):
            first = min(child.parent_vertices[0], len(before) - 1)
            child.parent_vertices = nearest(child.parent_vertices)
            if child.parent_type == "VERTEX":
                # Keep the child in place, even if its old vertex is gone.
                gap = Vector(before[first] - after[child.parent_vertices[0]])
                stay = Matrix.Translation(target.matrix_world.to_3x3() @ gap)
                child.matrix_parent_inverse = stay @ child.matrix_parent_inverse


def _hooks(target: Object) -> list[HookModifier]:
    return [m for m in target.modifiers if isinstance(m, HookModifier) and m.vertex_indices]
