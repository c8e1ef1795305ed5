"""Measures the distance along curves from one click to the next."""

from .....core.curves.junctions import Stop
from .....core.curves.routes import RouteSection
from .....core.problems import BrushworkError
from ....curves.scene import Pick, SceneCurves
from ....curves.view import ViewportContext
from ..measurement import add_mark, marked_route, marked_stops
from ..readouts import length_text
from ..settings import picker_settings
from .base import PickAction, Pointer, Preview, Report


class MeasureAction(PickAction):
    shows_junctions = True
    shift_hint = "Go On from Here"
    keys = {"F": ("EVENT_F", "Other Way"), "BACK_SPACE": ("BACK", "Backspace: Take Back")}

    def preview(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick | None, pointer: Pointer
    ) -> Preview:
        stops, sections = marked_stops(context, curves), marked_route(context, curves)
        lines: tuple[str, ...] = ()
        if pick and stops and picker_settings(context).is_measuring:
            onward = _route_to_pick(context, curves, stops[-1], pick)
            sections += onward or []
            length = length_text(context.scene, sum(section.length for section in sections))
            lines = (_no_route(context) if onward is None else f"{length} from the first click",)
        marks = tuple(spline.point(spline.parameter(along)) for spline, along in stops)
        return Preview(lines, marks, tuple(section.line() for section in sections))

    def click(
        self, context: ViewportContext, curves: SceneCurves, pick: Pick, pointer: Pointer
    ) -> Report | None:
        settings, stops = picker_settings(context), marked_stops(context, curves)
        is_first = not (stops and settings.is_measuring)
        if is_first:
            settings.marks.clear()
        elif _route_to_pick(context, curves, stops[-1], pick) is None:
            raise BrushworkError(f"{_no_route(context)}. Backspace takes that click back")
        mark = add_mark(context, *pick)
        mark.other_way, settings.other_way = settings.other_way and not is_first, False
        settings.is_measuring = is_first or pointer.shift
        settings.measured = sum(section.length for section in marked_route(context, curves))
        if settings.is_measuring:
            return None
        return "INFO", f"{length_text(context.scene, settings.measured)} along the track"

    def press(self, context: ViewportContext, key: str) -> None:
        settings = picker_settings(context)
        if key == "F":
            settings.other_way = settings.is_measuring and not settings.other_way
        elif settings.marks:
            settings.marks.remove(len(settings.marks) - 1)
            settings.is_measuring, settings.measured = bool(settings.marks), 0.0


ACTION = MeasureAction


def _route_to_pick(
    context: ViewportContext, curves: SceneCurves, start: Stop, pick: Pick
) -> list[RouteSection] | None:
    return curves.route(start, pick.stop, other_way=picker_settings(context).other_way)


def _no_route(context: ViewportContext) -> str:
    other = "other " if picker_settings(context).other_way else ""
    return f"No {other}track leads here from the last click"
