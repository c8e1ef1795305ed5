"""What an imported map says about a curve that is one of its paths."""

import math
from typing import Any

from ...core.games.entities import PATH_CLASSES
from ..stored import map_of

# A control point stands for a corner that is within this many map units.
ON_CORNER = 0.5


class MapPath:
    def __init__(self, scale: float, corners: list[tuple[str, tuple[float, ...]]]) -> None:
        self.scale, self._corners = scale, corners

    def corner_at(self, point: tuple[float, ...]) -> str | None:
        """The name of the path entity at a point of the world."""
        gap, name = min(
            ((math.dist(at, point), name) for name, at in self._corners), default=(0, "")
        )
        return name if name and gap <= ON_CORNER * self.scale else None


def map_path(curve: Any) -> MapPath | None:
    stored = map_of(curve)
    if stored is None:
        return None
    corners = [
        (str(each.get("targetname", each.name)), each.matrix_world.translation.to_tuple())
        for each in stored.root.all_objects
        if each.type == "EMPTY" and str(each.get("classname")).lower() in PATH_CLASSES
    ]
    return MapPath(stored.options.scale, corners)
