"""The objects and instances that a depsgraph shows, each with its matrix and its box."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.curves.meshes import ColliderMesh
from ...core.geometry.boxes import BoxIndex, BoxProbe, transformed_bounds

SOLID_TYPES = {"MESH", "SURFACE", "META"}
TREE_WIDTH = 128

# The `session_uid` of an object; for an instance also its instancer's, and its `persistent_id`.
Key = tuple[int, ...]


@dataclass(eq=False, slots=True)
class Appearance:
    """One place where an object is shown. Its objects are the originals."""

    object: Any
    instancer: Any
    key: Key  # Tells it from every other appearance, and outlives undo.
    matrix: Floats
    box: Floats | None = None  # (2, 3) in its own space, if it is a solid.
    is_curve: bool = False
    track: Key | None = None  # That of the curve which shapes or instances it.
    mesh: ColliderMesh | None = None  # What nodes made, which is no object's own.
    instances_curves: bool = False  # Whether its nodes output curves as instances.
    is_placed: bool = True

    @property
    def owner(self) -> Any:
        """What a click on it selects."""
        return self.instancer or self.object


def box_of(evaluated: Any) -> Floats:
    corners = evaluated.bound_box
    return np.array([corners[0][:], corners[6][:]])


class AppearanceIndex:
    """Finds the appearances that a ray may reach. `box_for` gives one's box in its own space."""

    def __init__(self, items: Sequence[Appearance], box_for: Callable[[Appearance], Any]) -> None:
        self._items, self._box_for = items, box_for
        self._rows = {item: row for row, item in enumerate(items)}
        self._is_hit = [True] * len(items)
        bounds = self._bounds(range(len(items)))
        self._tree = BoxIndex(bounds[:3].T, -bounds[3:].T, TREE_WIDTH)

    def move(self, items: Iterable[Appearance]) -> None:
        if rows := [self._rows[item] for item in items if item in self._rows]:
            self._tree.refit(np.array(rows), self._bounds(rows))

    def reached(self, probe: BoxProbe) -> list[Appearance]:
        return [self._items[row] for row in self._tree.reached(probe).tolist() if self._is_hit[row]]

    def _bounds(self, rows: Sequence[int]) -> Floats:
        items = [self._items[row] for row in rows]
        boxes = np.array([self._box_for(item) for item in items]).reshape(-1, 2, 3)
        matrices = np.array([item.matrix for item in items]).reshape(-1, 4, 4)
        usable = are_placed(matrices) & np.isfinite(boxes).all(axis=(1, 2))
        boxes[~usable], matrices[~usable] = 0, 0
        for row, item, is_usable in zip(rows, items, usable.tolist(), strict=True):
            self._is_hit[row] = is_usable and item.is_placed
        return transformed_bounds(boxes, matrices)


def are_placed(matrices: Floats) -> Any:
    """What is nowhere, or is scaled to a point, cannot be hit."""
    return np.isfinite(matrices).all(axis=(-2, -1)) & matrices[..., :3, :3].any(axis=(-2, -1))
