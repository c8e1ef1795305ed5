"""The add-on's preferences: game folders, definitions, and each game's compilers and engine."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ..core.games import GAMES
from ..core.games.toolchains import PROFILES, TOOLCHAINS, ToolPreferences
from .paths import RELATIVE_PATH

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import OperatorReturnItems

# Preferences are registered under the extension's module name, which is this package's name without
# ".addon.blender". When installed with pip, Brushwork has no preferences.
_ADD_ON = (__package__ or "").removesuffix(".addon.blender")


class BrushworkGameFolder(bpy.types.PropertyGroup):
    path: StringProperty(  # type: ignore[valid-type]
        name="Folder",
        description="A game's or a mod's folder, such as Quake, id1 or baseq3",
        subtype="DIR_PATH",
        options=RELATIVE_PATH,
    )


class BrushworkPreferences(bpy.types.AddonPreferences):
    bl_idname = _ADD_ON

    game_folders: CollectionProperty(type=BrushworkGameFolder)  # type: ignore[valid-type]
    definitions: StringProperty(  # type: ignore[valid-type]
        name="Definitions",
        description="Entity definition files (.fgd, .def or .ent) for every map, separated by ;",
    )

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column()
        column.label(
            text="Game folders, searched in this order for every map's textures and models:"
        )
        for index, folder in enumerate(self.game_folders):
            row = column.row(align=True)
            row.prop(folder, "path", text="")
            row.operator(RemoveGameFolder.bl_idname, text="", icon="X").index = index
        column.operator(AddGameFolder.bl_idname, icon="ADD")
        column.separator()
        column.prop(self, "definitions")
        for game in TOOLCHAINS:
            header, body = self.layout.panel(f"brushwork_{game}", default_closed=True)
            header.label(text=f"Compile and Play: {GAMES[game]}")
            for name in _tool_properties(game) if body else ():
                body.use_property_split = True
                body.prop(self, name)


def _tool_properties(game: str) -> dict[str, Any]:
    """Define the preferences of one game, by their names."""
    toolchain, prefix = TOOLCHAINS[game], game.lower()
    text: Any = StringProperty
    found = {
        f"{prefix}_compilers": text(
            name="Compilers",
            description=f"The folder of {toolchain.package}, or a program in it. "
            "If empty, they are looked for on PATH",
            subtype="FILE_PATH",
            update=_make_absolute,
        )
    }
    for profile, (label, _) in PROFILES.items():
        for step in toolchain.steps:
            if (default := step.default_options(profile)) is not None:
                found[_option_name(game, profile, step.label)] = text(
                    name=f"{label}: {step.label}",
                    description="The options for this step, as on a command line",
                    default=default,
                )
    found[f"{prefix}_engine"] = text(
        name="Engine",
        description=f"The game's program. If empty, {toolchain.engine.programs[0]} and its "
        "like are looked for on PATH",
        subtype="FILE_PATH",
        update=_make_absolute,
    )
    found[f"{prefix}_engine_options"] = text(
        name="Engine Options", description="More options for the game, as on a command line"
    )
    return found


def _option_name(game: str, profile: str, step: str) -> str:
    return f"{game}_{profile}_{step}".lower()


def _make_absolute(preferences: Any, context: bpy.types.Context) -> None:
    """Resolve a `//` path from the file browser now. Later it could lead beside another .blend."""
    for name in (
        f"{game.lower()}_{each}" for game in TOOLCHAINS for each in ("compilers", "engine")
    ):
        if (path := getattr(preferences, name)).startswith("//") and bpy.data.is_saved:
            setattr(preferences, name, str(Path(bpy.path.abspath(path)).resolve()))


for _game in TOOLCHAINS:
    BrushworkPreferences.__annotations__ |= _tool_properties(_game)


class AddGameFolder(bpy.types.Operator):
    """Add a folder to search for textures"""

    bl_idname = "preferences.brushwork_game_folder_add"
    bl_label = "Add Game Folder"
    bl_options = {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> "set[OperatorReturnItems]":
        return _edit_folders(context, remove=None)


class RemoveGameFolder(bpy.types.Operator):
    """Stop searching this folder"""

    bl_idname = "preferences.brushwork_game_folder_remove"
    bl_label = "Remove Game Folder"
    bl_options = {"INTERNAL"}

    index: IntProperty(min=0)  # type: ignore[valid-type]

    def execute(self, context: bpy.types.Context) -> "set[OperatorReturnItems]":
        return _edit_folders(context, remove=self.index)


def game_folders() -> list[str]:
    preferences = _preferences()
    folders = preferences.game_folders if preferences else ()
    return [bpy.path.abspath(folder.path) for folder in folders if folder.path]


def preferred_definitions() -> str:
    preferences = _preferences()
    return str(preferences.definitions) if preferences else ""


def tool_preferences(game: str) -> ToolPreferences:
    if not (preferences := _preferences()):
        return ToolPreferences()
    compilers, engine, engine_options = (
        getattr(preferences, f"{game.lower()}_{each}")
        for each in ("compilers", "engine", "engine_options")
    )
    options = {
        (profile, step.label): getattr(preferences, _option_name(game, profile, step.label), "")
        for profile in PROFILES
        for step in TOOLCHAINS[game].steps
    }
    return ToolPreferences(compilers, options, engine, engine_options)


def _preferences() -> Any:
    add_on = bpy.context.preferences.addons.get(_ADD_ON) if bpy.context.preferences else None
    return add_on.preferences if add_on else None


def _edit_folders(context: Any, remove: int | None) -> "set[OperatorReturnItems]":
    preferences = _preferences()
    if preferences is None:
        return {"CANCELLED"}
    if remove is None:
        preferences.game_folders.add()
    else:
        preferences.game_folders.remove(remove)
    context.preferences.is_dirty = True
    return {"FINISHED"}


_CLASSES = (BrushworkGameFolder, BrushworkPreferences, AddGameFolder, RemoveGameFolder)


register, unregister = bpy.utils.register_classes_factory(_CLASSES)  # type: ignore[func-returns-value, misc]
