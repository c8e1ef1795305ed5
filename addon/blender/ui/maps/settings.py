"""The import options as Blender properties, for the import dialog and for a map's panel.

A map's properties store nothing themselves: they read and write the data on its collection.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import UILayout

from ....core.options import DESCRIPTIONS, EARLIER_OPTIONS, PRESETS, ImportOptions
from ...paths import RELATIVE_PATH
from ...stored import STORE, StoredMap

SETTINGS = "brushwork"  # `BrushworkMapSettings` is registered on collections under this name.
# The options that are always shown, and those in each folding panel.
_COMMON = ("scale", "surfaces", "lighting", "texture_paths")
_FOLDED = {
    "Geometry": ("split", "tool_faces", "tool_textures", "patch_tolerance", "lightmap_uvs"),
    "Textures and Light": ("game", "crisp_pixels", "light_strength", "bounce", "dirt"),
    "Entities": ("outliner", "models", "definitions", "assets"),
    "Game Engine": ("collision", "animate_movers"),
}


def option_property(name: str, **more: Any) -> Any:
    default = getattr(ImportOptions(), name)
    description = DESCRIPTIONS[name]
    common = {"name": description.label, "description": description.help, "default": default}
    common |= more
    if description.choices:
        items = [(value, *texts) for value, texts in description.choices.items()]
        return EnumProperty(items=items, **common)
    if description.limits:
        return FloatProperty(
            min=description.limits[0], max=description.limits[1], precision=5, **common
        )
    return (BoolProperty if isinstance(default, bool) else StringProperty)(**common)


def preset_property(options: set[Any]) -> Any:
    """Define the Preset menu, whose value is not stored but derived from the current options."""
    presets = list(PRESETS.values())

    def read(owner: Any) -> int:
        chosen = ImportOptions(**{name: getattr(owner, name) for name in presets[0].values})
        return [*(each.matches(chosen, Path(owner.filepath)) for each in presets), True].index(True)

    def write(owner: object, index: int) -> None:
        if index < len(presets):
            for name, value in presets[index].values.items():
                setattr(owner, name, value)

    items = [(value, each.label, each.help) for value, each in PRESETS.items()]
    return EnumProperty(
        name="Preset",
        description="Set the options for a common task",
        items=[*items, ("CUSTOM", "Custom", "The options match no preset")],
        get=read,
        set=write,
        options=options,
    )


class OptionProperties:
    """A mix-in that gives an operator a property for each option."""

    def import_options(self) -> ImportOptions:
        return ImportOptions(**{name: getattr(self, name) for name in DESCRIPTIONS})


def draw_options(owner: object, layout: UILayout, browse: Callable[[UILayout], None]) -> None:
    """Draw the options of an operator or a map. `browse` draws Texture Paths' folder button."""
    column = layout.column(align=True)
    for preset in PRESETS:
        column.prop_enum(owner, "preset", preset)
    layout.use_property_split = True
    layout.use_property_decorate = False
    for name in _COMMON:
        row = layout.row(align=True)
        row.prop(owner, name)
        if name == "texture_paths":
            browse(row)
    for title, names in _FOLDED.items():
        header, body = layout.panel(f"brushwork_{names[0]}", default_closed=True)
        header.label(text=title)
        if body:
            for name in names:
                body.prop(owner, name)


OptionProperties.__annotations__ = {name: option_property(name) for name in DESCRIPTIONS}


def _values(settings: Any) -> Any:
    """Return the data stored on a map's collection, or dummy data for any other collection."""
    return settings.id_data.get(STORE, {"options": {}, "reload_on_save": False})


def _stored_option(name: str) -> Any:
    choices, default = list(DESCRIPTIONS[name].choices or ()), EARLIER_OPTIONS[name]

    def read(settings: Any) -> Any:
        value = _values(settings)["options"].get(name, default)
        return choices.index(value if value in choices else default) if choices else value

    def write(settings: Any, value: Any) -> None:
        _values(settings)["options"][name] = choices[value] if choices else value

    return option_property(name, get=read, set=write, options=set())


def _read_path(settings: Any) -> str:
    return str(StoredMap(settings.id_data).path) if STORE in settings.id_data else ""


def _write_path(settings: Any, value: str) -> None:
    if STORE in settings.id_data and value:
        StoredMap(settings.id_data).point_at(Path(bpy.path.abspath(value)), bpy.data.filepath)


def _write_reload_on_save(settings: Any, value: bool) -> None:
    from .reload_map import start_watching

    _values(settings)["reload_on_save"] = value
    start_watching()


class BrushworkMapSettings(bpy.types.PropertyGroup):
    filepath: StringProperty(  # type: ignore[valid-type]
        name="File",
        description="The .map or .bsp that a reload reads",
        subtype="FILE_PATH",
        options=RELATIVE_PATH,
        get=_read_path,
        set=_write_path,
    )
    preset: preset_property(set())  # type: ignore[valid-type]
    reload_on_save: BoolProperty(  # type: ignore[valid-type]
        name="Reload on Save",
        description="Reload whenever the level editor saves the file",
        options=set(),
        get=lambda settings: bool(_values(settings)["reload_on_save"]),
        set=_write_reload_on_save,
    )


BrushworkMapSettings.__annotations__ |= {name: _stored_option(name) for name in DESCRIPTIONS}
