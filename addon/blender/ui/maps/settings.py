"""A map's stored settings as Blender properties, for the panel. They keep nothing themselves."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ....core.options import DESCRIPTIONS, EARLIER_OPTIONS
from ...paths import RELATIVE_PATH
from ...stored import STORE, StoredMap
from .option_properties import option_property, preset_property

# The settings' name on a collection.
SETTINGS = "brushwork"


def _values(settings: Any) -> Any:
    """Every collection has the settings. In one that is no map's, they lead nowhere."""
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


def _write_switch(settings: Any, value: bool) -> None:
    from .reload_on_save import start_watching

    _values(settings)["reload_on_save"] = value
    start_watching()


class BrushworkMapSettings(bpy.types.PropertyGroup):
    filepath: StringProperty(  # type: ignore[valid-type]
        name="File",
        description="The .map that a reload reads",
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
        set=_write_switch,
    )


BrushworkMapSettings.__annotations__ |= {name: _stored_option(name) for name in DESCRIPTIONS}
