"""The picker's keys, in the status bar."""

from typing import Any

from .actions import current_action


def draw_keys(header: Any, context: Any) -> None:
    layout, action = header.layout, current_action(context)
    layout.label(text=action.label, icon="MOUSE_LMB")
    if action.shift_hint:
        layout.label(text="", icon="EVENT_SHIFT")
        layout.label(text=action.shift_hint, icon="MOUSE_LMB")
    if action.steps:
        layout.label(text="Again: Next Track", icon="MOUSE_LMB")
    for icon, hint in action.keys.values():
        layout.label(text=hint, icon=icon)
    layout.label(text="Ctrl: Snap")
    layout.label(text="0-9: Distance")
    layout.label(text="Done", icon="MOUSE_RMB")
    layout.separator_spacer()
    layout.template_reports_banner()
    layout.separator_spacer()
