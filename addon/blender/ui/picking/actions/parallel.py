"""Adds a second track beside the curve, on the side of its centre line that is clicked."""

from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext
from .base import PickAction, Pointer, Preview, Report


class ParallelAction(PickAction):
    operator = "object.add_parallel_track"
    options = ("distance",)

    def preview(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick | None, pointer: Pointer
    ) -> Preview:
        if pick is None:
            return Preview()
        hit, side = pick.hit, -1 if pick.hit.offset < 0 else 1
        beside = hit.point + side * self.properties(context).distance * hit.left
        return Preview(
            (f"Parallel on the {'right' if side < 0 else 'left'}",), (beside.to_tuple(),)
        )

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> Report | None:
        return self.call(context, pick.hit, right=pick.hit.offset < 0)


ACTION = ParallelAction
