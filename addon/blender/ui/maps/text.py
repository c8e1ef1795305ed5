"""Text that wraps to the sidebar's width."""

import textwrap
from typing import Any

MAX_LINES = 4
# In pixels, at an interface scale of 1: an average letter, and what the margins and an icon take.
_LETTER_WIDTH, _MARGINS = 6.2, 90


def text_width(context: Any) -> int:
    """In letters."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGINS
    return max(int(pixels / _LETTER_WIDTH), 10)


def draw_text(layout: Any, text: str, width: int, icon: str = "NONE") -> Any:
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(textwrap.wrap(text, width, max_lines=MAX_LINES)):
        column.label(text=line, icon="NONE" if index else icon, translate=False)
    return column
