"""Measures along the track between two clicks."""

import math
from typing import Any

from .....core.curves.clicks import Mark
from ....curves.picker import CurveHit, CurveInstance
from ..settings import length_text, picker_settings
from .base import Pick, PickAction, Report


class MeasureAction(PickAction):
    _first: Mark | None = None

    def describe(self, context: Any, pick: Pick) -> list[str]:
        distance = self._first.distance_to(_mark(*pick)) if self._first else None
        if distance is None:
            return []
        return [f"{length_text(context.scene, distance)} from the first click"]

    def click(self, context: Any, pick: Pick, shift: bool) -> Report | None:
        first, mark = self._first, _mark(*pick)
        distance = first.distance_to(mark) if first else None
        picker_settings(context).measured = distance or 0.0
        if first is None or distance is None:
            self._first, self.marks = mark, [mark.point]
            return ("WARNING", "That is another spline: measuring from it") if first else None
        self._first, self.marks = None, [first.point, mark.point]
        return "INFO", f"{length_text(context.scene, distance)} along the track"


ACTION = MeasureAction


def _mark(instance: CurveInstance, hit: CurveHit) -> Mark:
    track = (instance.key, instance.collider, instance.matrix.tobytes(), hit.spline)
    return Mark(track, hit.point.to_tuple(), hit.along, hit.length if hit.cyclic else math.inf)
