"""The progress bar, cancelling and reporting that the import and reload operators share."""

import time
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Event, UILayout

from ....core.problems import printable
from ....core.progress import advance, run
from ...removal import cancelling_unseen

if TYPE_CHECKING:
    from ...map_import import Outcome, Progress, Results

# The most problems to show in the report for one map. A text block has the full list.
_PROBLEMS_IN_REPORT = 10
# How long to keep working before letting Blender redraw.
_SECONDS_PER_REDRAW = 0.1

# Only these events reach Blender during an import. Others could edit or save half-built objects.
_VIEW_EVENTS = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF_MOTION", "TIMER")


class StagedOperator:
    """A mix-in that runs `import_in_steps` for an operator, with a progress bar and Esc to stop."""

    report: Any
    options: Any

    def conclude(self, context: Context, results: "Results") -> None:
        raise NotImplementedError

    def start(self, context: Any, steps: "Generator[Progress, None, Results]") -> set[str]:
        """Run the steps: as a modal operator if invoked in a window, or else all at once."""
        if not self.options.is_invoke or bpy.app.background or context.window is None:
            return self._finish(context, run(steps))
        self._steps = steps
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window.cursor_modal_set("WAIT")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Event) -> Any:
        if event.type == "ESC" and event.value == "PRESS":
            with cancelling_unseen(context):
                self.cancel(context)
            self.report({"INFO"}, "Cancelled: the scene is unchanged")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH" if event.type.startswith(_VIEW_EVENTS) else "RUNNING_MODAL"}
        until = time.monotonic() + _SECONDS_PER_REDRAW
        try:
            progress = advance(self._steps)
            while time.monotonic() < until:
                progress = advance(self._steps)
        except StopIteration as end:
            self.cancel(context)
            return self._finish(context, end.value)
        except BaseException:
            self.cancel(context)
            raise
        context.workspace.status_text_set(lambda bar, _: _draw_progress(bar.layout, progress))
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)

    def report_on(self, outcome: "Outcome", summary: str) -> None:
        problems = outcome.imported.problems
        for problem in problems[:_PROBLEMS_IN_REPORT]:
            self.report({"WARNING"}, problem.describe(outcome.path.name))
        if problems:
            summary += f'. Problems: {len(problems)}, listed in the text "{outcome.text}"'
        self.report({"WARNING" if problems else "INFO"}, printable(summary))

    def report_failures(self, messages: list[str], results: "Results") -> None:
        # If some maps succeeded, only warn: an error would raise an exception in a script.
        for message in messages:
            self.report({"WARNING" if results[0] else "ERROR"}, printable(message))

    def _finish(self, context: Context, results: "Results") -> set[str]:
        self.conclude(context, results)
        if context.screen:
            for area in context.screen.areas:
                area.tag_redraw()
        return {"FINISHED" if results[0] else "CANCELLED"}


def _draw_progress(layout: UILayout, progress: "Progress") -> None:
    bar = layout.row()
    bar.ui_units_x = 20
    bar.progress(factor=progress.fraction, text=progress.text, translate=False)
    layout.label(text="Cancel", icon="EVENT_ESC")
