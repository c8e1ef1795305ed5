"""The Entity panel, which edits the keys of the selected entities of the active one's class.

Blender draws a widget only for a registered property, but each class has other keys. So there is a
pool of numbered properties. They store nothing: each reads and writes the key in its row.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolVectorProperty,
    StringProperty,
)
from bpy.types import Context, Event, Object, UILayout

from ....core.problems import BrushworkError, explain
from ...stored import StoredMap, map_holding, maps_in
from ..maps.panel import draw_text, text_width
from .base import MappingPanel, redraw_viewports
from .links import forget_links, links_in

if TYPE_CHECKING:
    from ....core.formats.definitions.records import EntityClass
    from ....core.mapping.keys import KeyRow

# `EntityWidgets` is registered on collections under this name. Blender makes an undo step for a
# property of a collection, but not for one of the window manager.
WIDGETS = "brushwork_entity"
_MAX_ROWS, _MAX_LINKS = 96, 12
# The items of each row's menu. Blender keeps no reference to their strings.
_menus: dict[int, list[tuple[str, str, str]]] = {}


def _class_of(target: Object, stored: StoredMap) -> "EntityClass":
    """Describe an entity's class. The .blend's own copy serves if the definitions are missing."""
    from ....core.formats.definitions.records import EntityClass
    from ....core.reload.entity_data import decode_classes
    from ...entities import classname_of
    from ...mapping.active_map import catalogue_of

    name = classname_of(target)
    known = catalogue_of(stored).entity_class(name) if "game" in stored.values else EntityClass()
    return known.inheriting(decode_classes(stored.values.get("classes", b"{}")).get(name, known))


def rows_of(target: Object, stored: StoredMap) -> "list[KeyRow]":
    from ....core.mapping.keys import key_rows
    from ...mapping.entities import shown_keys

    return key_rows(shown_keys(target), _class_of(target, stored))[:_MAX_ROWS]


def _row_at(widgets: Any, index: int) -> "KeyRow | None":
    target, root = bpy.context.active_object, widgets.id_data
    maps = maps_in(bpy.context.scene, root.name) if target else []
    return next(iter(rows_of(target, maps[0])[index:]), None) if target and maps else None


def _edited(stored: StoredMap) -> list[Object]:
    """List the active object, and the other selected entities of its class."""
    context: Any = bpy.context
    if not (active := context.active_object):
        return []
    selected = context.view_layer.objects.selected
    alike = (e for e in selected if e != active and e.get("classname") == active.get("classname"))
    return [active, *(each for each in alike if map_holding(each, [stored]))]


def _change(stored: StoredMap, key: str, value: str, targets: Sequence[Object] = ()) -> None:
    from ...mapping.entities import change_key

    forget_links()
    for target in targets or _edited(stored):
        change_key(target, stored, key, value)
    redraw_viewports()


def _accessors(
    index: int, read: "Callable[[KeyRow], Any]", to_text: "Callable[[KeyRow, Any], str]", unset: Any
) -> dict[str, Any]:
    def get(widgets: Any) -> Any:
        return read(row) if (row := _row_at(widgets, index)) else unset

    def put(widgets: Any, value: Any) -> None:
        if row := _row_at(widgets, index):
            _change(StoredMap(widgets.id_data), row.name, to_text(row, value))

    return {"get": get, "set": put, "name": "Value", "options": set()}


def _row_properties(index: int) -> dict[str, Any]:
    """Define one row's property for each `Widget`."""

    def menu(widgets: Any, context: Context) -> list[tuple[str, str, str]]:
        row = _row_at(widgets, index)
        items = (
            [(f"={value}", label, f"{value}: {label}") for value, label in row.choices]
            if row
            else []
        )
        if items != _menus.get(index):
            _menus[index] = items
        return _menus[index]

    def chosen(row: "KeyRow") -> int:
        return [value for value, _ in row.choices].index(row.shown)

    text = _accessors(index, lambda row: row.value, lambda _, value: value, "")
    choice = _accessors(index, chosen, lambda row, number: row.choices[number][0], 0)
    switch = _accessors(index, lambda row: row.shown == "1", lambda _, on: str(int(on)), False)
    colour = _accessors(
        index, lambda row: row.colour, lambda row, rgb: row.with_colour(rgb), [1] * 3
    )
    props: Any = bpy.props
    return {
        f"text_{index}": props.StringProperty(**text),
        f"choice_{index}": props.EnumProperty(items=menu, **choice),
        f"switch_{index}": props.BoolProperty(**switch),
        f"colour_{index}": props.FloatVectorProperty(subtype="COLOR_GAMMA", min=0, max=1, **colour),
    }


def _read_flags(widgets: Any) -> list[bool]:
    from ....core.mapping.keys import spawnflags_of
    from ...entities import keys_of

    bits = spawnflags_of(keys_of(target)) if (target := bpy.context.active_object) else 0
    return [bool(bits >> index & 1) for index in range(32)]


def _write_flags(widgets: Any, flags: Sequence[bool]) -> None:
    """Set or clear the flags that have changed. Each selected entity keeps its other flags."""
    from ....core.mapping.keys import spawnflags_of
    from ...entities import keys_of

    stored = StoredMap(widgets.id_data)
    new, old = (sum(on << i for i, on in enumerate(e)) for e in (flags, _read_flags(widgets)))
    for target in _edited(stored):
        bits = spawnflags_of(keys_of(target)) & ~(new ^ old) | new & ~old
        _change(stored, "spawnflags", str(bits or ""), [target])


class EntityWidgets(bpy.types.PropertyGroup):
    flags: BoolVectorProperty(  # type: ignore[valid-type]
        name="Spawnflags", size=32, get=_read_flags, set=_write_flags, options=set()
    )


for _index in range(_MAX_ROWS):
    EntityWidgets.__annotations__ |= _row_properties(_index)


def _map_of_active(context: Any) -> StoredMap | None:
    target = context.active_object
    maps = (each for each in maps_in(context.scene) if each.is_readable)
    return map_holding(target, maps) if target and "classname" in target else None


class SetEntityKey(bpy.types.Operator):
    """Add a key that is not listed"""

    bl_idname = "object.set_map_entity_key"
    bl_label = "Add Key"
    bl_options = {"UNDO"}
    bl_property = "key"

    key: StringProperty(name="Key", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    value: StringProperty(name="Value", description="Empty removes the key", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(_map_of_active(context))

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return "Remove this key, so that its default counts" if properties.key else ""

    def invoke(self, context: Any, event: Event) -> Any:
        return (
            self.execute(context) if self.key else context.window_manager.invoke_props_dialog(self)
        )

    def execute(self, context: Context) -> Any:
        stored = _map_of_active(context)
        assert stored
        try:
            _change(stored, self.key.strip(), self.value)
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class _EntityPanel(MappingPanel):
    bl_label = "Entity"
    layout: Any

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(_map_of_active(context))

    def draw(self, context: Context) -> None:
        _draw_entity(self.layout, context)


class VIEW3D_PT_brush_entity(_EntityPanel, bpy.types.Panel):
    bl_category = "Brushwork"


class VIEW3D_PT_brush_mapping_entity(_EntityPanel, bpy.types.Panel):
    """The same panel again, beside the tools that make entities."""


def _draw_entity(layout: Any, context: Any) -> None:
    from ....core.mapping.keys import flag_rows
    from ...entities import classname_of, keys_of

    target, stored, width = context.active_object, _map_of_active(context), text_width(context)
    assert stored
    entity_class, widgets = _class_of(target, stored), getattr(stored.root, WIDGETS)
    count = len(_edited(stored))
    title = classname_of(target) + f" ({count} selected)" * (count > 1)
    layout.label(text=title, icon="OBJECT_DATA", translate=False)
    draw_text(layout, entity_class.description, width).active = False
    _draw_links(layout, target, stored, width)
    for index, row in enumerate(rows_of(target, stored)):
        _draw_row(layout.column(align=True), widgets, index, row, width)
    flags = layout.column(align=True)
    for index, name in flag_rows(keys_of(target), entity_class).items():
        flags.prop(widgets, "flags", index=index, text=name, translate=False)
    layout.operator(SetEntityKey.bl_idname, icon="ADD")


def _draw_row(column: UILayout, widgets: Any, index: int, row: "KeyRow", width: int) -> None:
    split = column.split(factor=0.4, align=True)
    split.label(text=row.name, translate=False)
    line, default = split.row(align=True), row.definition.default
    field = line.row(align=True)
    is_text = row.widget == "text"
    field.active = is_text or bool(row.value)
    field.prop(widgets, f"{row.widget}_{index}", text="", placeholder=default, translate=False)
    if row.value:
        line.operator(SetEntityKey.bl_idname, text="", icon="X").key = row.name
    if row.widget == "colour" and len(row.shown.split()) > 3:  # The fourth number is a strength.
        column.prop(widgets, f"text_{index}", text="", placeholder=default, translate=False)
    shown_default = dict(row.definition.choices).get(default, default)
    notes = [row.definition.description, f"Default: {shown_default}" * bool(default and row.value)]
    draw_text(column, ". ".join(each.rstrip(".") for each in notes if each), width).active = False


def _draw_links(layout: UILayout, target: Object, stored: StoredMap, width: int) -> None:
    links = links_in(stored)
    for link in (each for each in links if each.source == target.name):
        layout.label(text=f"{link.key}: {link.name}", icon="FORWARD", translate=False)
        if not link.targets:
            draw_text(layout, "No entity has that name", width, icon="ERROR")
        _draw_entities(layout, link.targets)
    if sources := [each.source for each in links if target.name in each.targets]:
        layout.label(text="Targeted by", icon="BACK")
        _draw_entities(layout, list(dict.fromkeys(sources)))


def _draw_entities(layout: UILayout, names: Sequence[str]) -> None:
    column = layout.column(align=True)
    for name in names[:_MAX_LINKS]:
        found = bpy.data.objects.get(name)
        classname = str(found.get("classname", "")) if found else ""
        text = name if name.startswith(classname) else f"{name} ({classname})"
        column.operator(SelectEntity.bl_idname, text=text, translate=False).name = name
    if more := names[_MAX_LINKS:]:
        column.label(text=f"{len(more)} more")


class SelectEntity(bpy.types.Operator):
    """Select this entity"""

    bl_idname = "object.brush_map_select_entity"
    bl_label = "Select Entity"
    bl_options = {"UNDO", "INTERNAL"}

    name: StringProperty(options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.mode == "OBJECT")

    def execute(self, context: Any) -> Any:
        target = context.view_layer.objects.get(self.name)
        if target is None or not target.visible_get():
            self.report({"WARNING"}, f'"{self.name}" is hidden, or in an excluded collection')
            return {"CANCELLED"}
        for each in context.selected_objects:
            each.select_set(False)
        target.select_set(True)
        context.view_layer.objects.active = target
        return {"FINISHED"}
