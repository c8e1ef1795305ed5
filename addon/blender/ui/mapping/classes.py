"""The search among a game's entity classes, for Add Map Entity and Make Entity."""

import re
from typing import Any

from bpy.props import EnumProperty
from bpy.types import Context, Event

from ....core.problems import BrushworkError
from .base import shown_map

# The items of the last search. Blender keeps no reference to their strings.
_items: list[tuple[str, str, str]] = []


def _list_classes(context: Context, wanted: str) -> list[tuple[str, str, str]]:
    from ...mapping.active_map import catalogue_of

    classes = catalogue_of(stored).classes if (stored := shown_map(context)) else {}
    names = (name for name, kind in classes.items() if wanted in ("", kind.name))
    return [(name, name, "") for name in names]


def _found_items(operator: object, context: object) -> list[tuple[str, str, str]]:
    return _items


class ClassSearch:
    """A mix-in that asks for the class in a search menu, unless `classname` is given.

    The operator sets `bl_property` to "found", since Blender does not look for that in a mix-in.
    """

    classname: Any
    layout: Any
    properties: Any
    execute: Any

    def wanted_kind(self, context: Context) -> str:
        """Name the `ClassKind` of the classes to offer, or return "" for all."""
        return ""

    def invoke(self, context: Any, event: Event) -> Any:
        if self.classname:
            return self.execute(context)
        _items[:] = _list_classes(context, self.wanted_kind(context))
        context.window_manager.invoke_search_popup(self)
        return {"CANCELLED"}

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "classname")

    def chosen_class(self) -> str:
        if not self.classname and self.properties.is_property_set("found"):
            self.classname = self.properties.found
        classname = str(self.classname).strip()
        if not re.fullmatch(r'[^\s"]+', classname) or classname.lower() == "worldspawn":
            raise BrushworkError(f'"{classname}" cannot be the class of a new entity')
        return classname


ClassSearch.__annotations__ = {
    "found": EnumProperty(items=_found_items, options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[func-returns-value]
}
