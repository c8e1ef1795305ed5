"""Lays track from a clicked end or turnout, to each point or track that is clicked next."""

import numpy as np

from .....core.arrays import Floats, lengths
from .....core.curves.junctions import Stop
from .....core.curves.segments import BEZIER_MATRIX
from .....core.problems import BrushworkError
from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext, view_ray
from ....railway.ground import Ground
from ....railway.laying import plan_track
from ..measurement import set_mark, stop_at
from ..readouts import length_text
from ..settings import key_text, picker_settings
from .base import PickAction, Pointer, Preview, Report

# A click this many pick radii from an end, or one track width, is a click on that end.
END_RADIUS = 4
# The powers of `t` at which the preview samples each new Bezier segment.
_TERMS = np.vander(np.linspace(0, 1, 17), 4, increasing=True)


class LayAction(PickAction):
    shows_junctions = True
    ctrl_hint = "Snap, or Straight On"
    keys = {"BACK_SPACE": ("BACK", "Backspace: Start Elsewhere")}
    operator = "object.lay_track"
    options = ("min_radius", "on_ground")

    def preview(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick | None, pointer: Pointer
    ) -> Preview:
        if not (start := stop_at(curves, picker_settings(context).lay_from)):
            return Preview(("Lay from here",) if pick else ())
        goal = (
            _stop_or_end(context, pick, pointer) if pick else self._point(context, start, pointer)
        )
        dots = (tuple(start.point),)
        if goal is None:
            return Preview(dots=dots)
        point = goal.point if isinstance(goal, Stop) else goal
        try:
            plan = plan_track(
                curves, start, goal, self.properties(context).min_radius, pointer.ctrl
            )
        except BrushworkError as error:
            return Preview((str(error),), dots, point=point)
        segments = np.hstack([plan.points[:-1, 1:], plan.points[1:, :2]])
        line = (_TERMS @ BEZIER_MATRIX @ segments).reshape(-1, 3)
        length = length_text(context.scene, round(float(lengths(np.diff(line, axis=0)).sum()), 1))
        radius = (
            length_text(context.scene, round(plan.radius, 1)) if np.isfinite(plan.radius) else ""
        )
        text = f"{'Join' if pick else 'Lay'} {length}, " + (
            f"radius {radius}" if radius else "straight"
        )
        return Preview((text,), dots, (line,), point=line[-1])

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> Report | None:
        mark, stop = picker_settings(context).lay_from, _stop_or_end(context, pick, pointer)
        if not (start := stop_at(curves, mark)):
            set_mark(mark, pick.instance, pick.instance.at(stop.along, pick.hit.spline))
            return None
        onto = {"onto": pick.hit.object.name, "onto_instance": key_text(pick.hit.key)}
        return self._lay(
            context, curves, start, **onto, onto_spline=pick.hit.spline, onto_along=stop.along
        )

    def click_nothing(
        self, context: ViewportContext, curves: SceneCurves, pointer: Pointer
    ) -> Report | None:
        if not (start := stop_at(curves, picker_settings(context).lay_from)):
            raise BrushworkError("Click a track to lay from. Add > Curve > Track makes a first one")
        if (point := self._point(context, start, pointer)) is None:
            raise BrushworkError("Look down on the track to lay more of it")
        return self._lay(context, curves, start, to=point.tolist(), straight=pointer.ctrl)

    def press(self, context: ViewportContext, key: str) -> None:
        picker_settings(context).lay_from.name = ""

    def _lay(
        self, context: ViewportContext, curves: SceneCurves, start: Stop, **given: object
    ) -> Report | None:
        hit = curves.owner_of(start.spline).at(start.along, start.spline.index)
        return self.call(context, hit, **given)

    def _point(self, context: ViewportContext, start: Stop, pointer: Pointer) -> Floats | None:
        """Return the point under the pointer: at the start's level, or as high above the ground."""
        ray, here = view_ray(context, pointer.pixel)[0], start.point
        if self.properties(context).on_ground:
            ground = Ground(context.evaluated_depsgraph_get())
            if (point := ground.point_on(ray)) is not None:
                clearance = np.nan_to_num(here[2] - ground.heights(here[np.newaxis])[0])
                return np.asarray(point + np.array([0, 0, clearance]))
        distance = (here[2] - ray.origin[2]) / (ray.direction[2] or np.nan)
        return ray.origin + distance * ray.direction if distance > 0 else None


ACTION = LayAction


def _stop_or_end(context: ViewportContext, pick: Pick, pointer: Pointer) -> Stop:
    """Return the place that was picked, or the spline's end if that is close."""
    (instance, hit), ray = pick, view_ray(context, pointer.pixel)[0]
    near = max(END_RADIUS * ray.radius_at(hit.distance), instance.world.track_width)
    end = hit.length * (hit.along > hit.length / 2)
    is_at_end = not hit.cyclic and abs(hit.along - end) <= near
    return instance.stop(end if is_at_end else hit.along, hit.spline)
