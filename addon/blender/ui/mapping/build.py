"""The Build panel and its operators: Add > Brush, Hollow, Carve, Make Entity and Move to World."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, IntVectorProperty, StringProperty
from bpy.types import Context, Object

from ....core.mapping import SHAPES
from ....core.problems import BrushworkError
from ...stored import StoredMap, editable_maps
from ..maps.edit_brushes import EditBrushes, finish_editing
from ..maps.views import ViewFromAbove, ViewFromPlayer
from .base import MappingPanel, MapTool, selected_meshes, settings_of, shown_map
from .classes import ClassSearch
from .grid import draw_grid, on_grid
from .links import LinkEntities
from .new_map import NewBrushMap

_MAX_SIZE = 65536


def current_texture(context: Context, stored: StoredMap) -> str:
    """Return the texture last chosen in the browser, or else the first of the map's world."""
    from ...mapping.active_map import catalogue_of, world_objects
    from ...reload.own_geometry import texture_name

    chosen, catalogue = settings_of(context).texture, catalogue_of(stored)
    if chosen and catalogue.search.has(chosen):
        return str(chosen)
    slots = (slot for each in world_objects(stored) for slot in each.material_slots)
    names = [texture_name(slot.material) for slot in slots]
    plain = (name for name in names if catalogue.surface_type(name).is_plain)
    return next(plain, texture_name(None))


class AddBrush(MapTool, bpy.types.Operator):
    """Add a brush on the grid at the 3D cursor, with the current texture"""

    bl_idname = "mesh.add_map_brush"
    bl_label = "Add Brush"
    modes = ("OBJECT",)

    shape: EnumProperty(  # type: ignore[valid-type]
        name="Shape",
        items=[(key, row[0], "", row[1], index) for index, (key, row) in enumerate(SHAPES.items())],
    )
    size: IntVectorProperty(  # type: ignore[valid-type]
        name="Size",
        description="In map units",
        subtype="XYZ",
        default=(64, 64, 64),
        min=1,
        max=_MAX_SIZE,
        options={"SKIP_SAVE"},
    )
    corner: IntVectorProperty(  # type: ignore[valid-type]
        name="Lowest Corner",
        description="In map units",
        subtype="XYZ",
        min=-_MAX_SIZE,
        max=_MAX_SIZE,
        options={"SKIP_SAVE"},
    )
    count: IntProperty(name="Count", default=8, min=1, max=64)  # type: ignore[valid-type]
    thickness: IntProperty(name="Thickness", description="In map units", default=16, min=1)  # type: ignore[valid-type]

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("shape", "size", "corner"):
            layout.prop(self, name)
        if counted := SHAPES[self.shape][2]:
            layout.prop(self, "count", text=counted)
        if self.shape == "ARCH":
            layout.prop(self, "thickness")

    def run(self, context: Any, stored: StoredMap) -> None:
        from ....core.mapping.shapes import Dimensions
        from ...mapping.brushes import add_brush

        if not self.properties.is_property_set("size"):
            self.size = SHAPES[self.shape][3]
        if not self.properties.is_property_set("corner"):
            x, y, z = context.scene.cursor.location / stored.options.scale
            self.corner = on_grid(context, stored, (x - self.size[0] / 2, y - self.size[1] / 2, z))
        wanted = Dimensions(self.size[:], self.count, self.thickness)
        add_brush(stored, self.shape, wanted, self.corner[:], current_texture(context, stored))


class HollowBrush(MapTool, bpy.types.Operator):
    """Turn each selected brush into a room of the same outer size"""

    bl_idname = "mesh.hollow_map_brush"
    bl_label = "Hollow"

    thickness: IntProperty(name="Walls", description="In map units", default=16, min=1)  # type: ignore[valid-type]

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.brushes import hollow

        hollow(selected_meshes(context, stored), stored, self.thickness)


class CarveWithBrush(MapTool, bpy.types.Operator):
    """Cut the selected brush out of the walls that it is in, with a Boolean modifier on each"""

    bl_idname = "object.carve_with_brush"
    bl_label = "Carve"
    modes = ("OBJECT",)

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.brushes import carve

        if not carve(selected_meshes(context, stored), stored):
            raise BrushworkError("the selection is in no wall of the world that it has not cut yet")


def _chosen_brushes(operator: Any, context: Any, stored: StoredMap) -> list[Object]:
    """Return the selected meshes. In Edit Mode, the selected brushes become objects first."""
    from ...mapping.brushes import separate_selected

    objects = selected_meshes(context, stored)
    if context.mode == "EDIT_MESH" and not (objects := separate_selected(objects, stored)):
        raise BrushworkError("select a face of a brush first")
    finish_editing(operator)
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    return objects


def _selected_points(context: Any) -> list[Object]:
    """List the selected point entities, unless a mesh is selected too."""
    chosen = context.selected_objects if context.mode == "OBJECT" else []
    if any(each.type == "MESH" for each in chosen):
        return []
    return [each for each in chosen if "classname" in each and "origin" in each]


class MakeBrushEntity(ClassSearch, MapTool, bpy.types.Operator):
    """Make the selected brushes one entity, such as a door, or change an entity's class"""

    bl_idname = "object.make_map_entity"
    bl_label = "Make Entity"
    bl_property = "found"

    classname: StringProperty(name="Class", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def wanted_kind(self, context: Context) -> str:
        return "POINT" if _selected_points(context) else "BRUSH"

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.active_map import catalogue_of
        from ...mapping.brushes import join_as_entity
        from ...mapping.entities import change_key

        classname, wanted = self.chosen_class(), self.wanted_kind(context)
        if (kind := catalogue_of(stored).classes.get(classname)) and kind.name != wanted:
            raise BrushworkError(f"{classname} is a {kind.name.lower()} entity: select one")
        if wanted == "POINT":
            for each in _selected_points(context):
                change_key(each, stored, "classname", classname)
            return
        texture = current_texture(context, stored)
        join_as_entity(_chosen_brushes(self, context, stored), stored, classname, texture)


class MoveToWorld(MapTool, bpy.types.Operator):
    """Take the selected brushes out of their entity, and make them a part of the world"""

    bl_idname = "object.move_to_map_world"
    bl_label = "Move to World"

    def run(self, context: Any, stored: StoredMap) -> None:
        from ...mapping.brushes import move_to_world

        texture = current_texture(context, stored)
        move_to_world(_chosen_brushes(self, context, stored), stored, texture)


class AddMapEntity(ClassSearch, MapTool, bpy.types.Operator):
    """Search the game's classes, and add an entity at the 3D cursor"""

    bl_idname = "object.add_map_entity"
    bl_label = "Add Map Entity"
    bl_property = "found"

    classname: StringProperty(name="Class", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def run(self, context: Any, stored: StoredMap) -> None:
        from ....core.formats.definitions.records import ClassKind
        from ....core.mapping.shapes import Dimensions
        from ...mapping.active_map import catalogue_of
        from ...mapping.brushes import add_brush, join_as_entity
        from ...mapping.entities import add_entity, clear_of_walls

        classname, catalogue = self.chosen_class(), catalogue_of(stored)
        finish_editing(self)
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        x, y, z = origin = (context.scene.cursor.location / stored.options.scale)[:]
        if catalogue.classes.get(classname) is ClassKind.BRUSH:
            wanted, texture = Dimensions(SHAPES["BOX"][3]), current_texture(context, stored)
            corner = on_grid(context, stored, (x - wanted.size[0] / 2, y - wanted.size[1] / 2, z))
            added = add_brush(stored, "BOX", wanted, corner, texture)
            join_as_entity([added], stored, classname, texture)
            return
        if classname not in catalogue.classes:
            self.report({"WARNING"}, f"{classname} is not among the game's known classes")
        # A click puts the cursor on a floor or a wall, where an entity would be stuck.
        if self.properties.is_property_set("found"):
            origin = clear_of_walls(stored, classname, on_grid(context, stored, origin))
        add_entity(stored, classname, origin)


class VIEW3D_MT_brush_add(bpy.types.Menu):
    bl_label = "Brush"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.operator_enum(AddBrush.bl_idname, "shape")


def draw_add_entries(menu: Any, context: Context) -> None:
    if editable_maps(context.scene):
        menu.layout.separator()
        menu.layout.menu(VIEW3D_MT_brush_add.__name__, icon="MESH_CUBE")
        menu.layout.operator_context = "INVOKE_REGION_WIN"
        menu.layout.operator(AddMapEntity.bl_idname, text="Map Entity...", icon="EMPTY_ARROWS")


class VIEW3D_PT_brush_build(MappingPanel, bpy.types.Panel):
    bl_label = "Build"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return True

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        if not (stored := editable_maps(context.scene) and shown_map(context)):
            layout.operator(NewBrushMap.bl_idname, icon="FILE_NEW")
            if editable_maps(context.scene):
                layout.label(text="Or select a map's object")
            return
        draw_grid(layout, context, stored)
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        grid.menu(VIEW3D_MT_brush_add.__name__, text="Add Brush")
        grid.operator(AddMapEntity.bl_idname, text="Add Entity")
        for each in (HollowBrush, CarveWithBrush, MakeBrushEntity, MoveToWorld):
            grid.operator(each.bl_idname)
        grid.operator(EditBrushes.bl_idname)
        grid.operator(LinkEntities.bl_idname)
        for view in (ViewFromAbove, ViewFromPlayer):
            grid.operator(view.bl_idname).collection = stored.root.name
        layout.prop(settings_of(context), "links", text="Links")
