"""The import options as Blender properties, and their layout."""

from collections.abc import Callable
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ....core.options import DESCRIPTIONS, ImportOptions

_SECTIONS = {
    "Geometry": (
        "scale",
        "surfaces",
        "split",
        "tool_faces",
        "tool_textures",
        "patch_tolerance",
        "lightmap_uvs",
    ),
    "Textures and Light": ("game", "texture_paths", "crisp_pixels", "lighting", "light_strength"),
    "Entities": ("models", "definitions", "assets"),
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


class OptionProperties:
    """A mix-in that gives an operator a property for each option."""

    def import_options(self) -> ImportOptions:
        return ImportOptions(**{name: getattr(self, name) for name in DESCRIPTIONS})


def draw_options(
    owner: Any, layout: Any, browse: Callable[[Any], None], *, closed: bool = False
) -> None:
    """`owner` has a property for each option. `browse` draws the button for the texture paths."""
    layout.use_property_split = True
    layout.use_property_decorate = False
    for title, names in _SECTIONS.items():
        header, body = layout.panel(f"brushwork_{names[0]}", default_closed=closed)
        header.label(text=title)
        for name in names if body else ():
            row = body.row(align=True)
            row.prop(owner, name)
            if name == "texture_paths":
                browse(row)


OptionProperties.__annotations__ = {name: option_property(name) for name in DESCRIPTIONS}
