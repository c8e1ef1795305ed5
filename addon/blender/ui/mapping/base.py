"""What the mapping operators and panels share: their map, their selection and their settings."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ....core.games.toolchains import PROFILES
from ....core.problems import BrushworkError, explain
from ...stored import StoredMap, editable_maps, map_holding

SETTINGS = "brushwork_mapping"  # `MappingSettings` is registered on the window manager as this.


def _first_page(settings: Any, _: Context) -> None:
    settings.page = 1


class MappingSettings(bpy.types.PropertyGroup):
    texture: StringProperty(name="Texture", description="The texture that new brushes get")  # type: ignore[valid-type]
    search: StringProperty(  # type: ignore[valid-type]
        name="Search",
        description="Show only the textures that have each of these words in their name",
        options={"TEXTEDIT_UPDATE"},
        update=_first_page,
    )
    in_use: BoolProperty(  # type: ignore[valid-type]
        name="In Use", description="Show only the textures that the map has", update=_first_page
    )
    page: IntProperty(name="Page", default=1, min=1)  # type: ignore[valid-type]
    links: EnumProperty(  # type: ignore[valid-type]
        name="Show Links",
        description="Which links between entities the viewport draws",
        items=[
            ("SELECTED", "Selected", "Those from and to the selected entities"),
            ("ALL", "All", "Every link"),
            ("NONE", "None", "No link"),
        ],
    )
    profile: EnumProperty(  # type: ignore[valid-type]
        name="Profile", items=[(value, *texts) for value, texts in PROFILES.items()]
    )


def settings_of(context: Context) -> Any:
    return getattr(context.window_manager, SETTINGS)


def shown_map(context: Context) -> StoredMap | None:
    """Return the map that the tools would work on, for drawing a panel."""
    from ...mapping.active_map import active_map

    try:
        stored = active_map(context)
    except BrushworkError:
        return None
    return stored if "game" in stored.values else None


def selected_meshes(context: Any, stored: StoredMap) -> list[Object]:
    """List the map's meshes that are selected or in Edit Mode, with the active one first."""
    chosen = context.objects_in_mode if context.mode == "EDIT_MESH" else context.selected_objects
    meshes = [each for each in chosen if each.type == "MESH"]
    if not meshes:
        raise BrushworkError("select a mesh first")
    if outside := [each for each in meshes if not map_holding(each, [stored])]:
        raise BrushworkError(
            f'move "{outside[0].name}" into the collection "{stored.root.name}" first'
        )
    return sorted(meshes, key=lambda each: each != context.active_object)


class MapTool:
    """A mix-in for an operator that changes the active map's objects, as one undo step."""

    bl_options: Any = {"REGISTER", "UNDO"}
    report: Any
    modes: tuple[str, ...] = ("OBJECT", "EDIT_MESH")

    @classmethod
    def poll(cls: Any, context: Context) -> bool:
        if not editable_maps(context.scene):
            cls.poll_message_set("Make a new map or import one first")
            return False
        cls.poll_message_set("Go to Object Mode first")
        return context.mode in cls.modes

    def run(self, context: Any, stored: StoredMap) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        from ...mapping.active_map import active_map

        try:
            self.run(context, active_map(context))
        except (BrushworkError, OSError) as error:
            self.report({"ERROR"}, explain(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class MappingPanel:
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "Mapping"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(editable_maps(context.scene) and shown_map(context))


def redraw_viewports() -> None:
    manager: Any = bpy.context.window_manager
    for area in (area for window in manager.windows for area in window.screen.areas):
        if area.type == "VIEW_3D":
            area.tag_redraw()
