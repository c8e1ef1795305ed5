"""Writes a model railway, its network and a Godot game: `python railway.py FOLDER`.

`model` makes what a user would model. `build` then does, with the picker's operators, what
docs/railway.md does with clicks.
"""

import shutil
import sys
from pathlib import Path

import bpy

# isort: split
import bmesh  # The bpy wheel has it only once bpy is imported.
from mathutils import Matrix, Vector

import brushwork
from brushwork.api import CurvePicker

RAIL_TOP = 0.8  # Above the ground. Each curve runs at the top of its rails.
GAUGE = 1.435
GAME = Path(__file__).parents[1] / "railway_game"
COLOURS = {
    "ballast": (0.5, 0.47, 0.43),
    "wood": (0.3, 0.17, 0.09),
    "steel": (0.6, 0.62, 0.66),
    "meadow": (0.2, 0.33, 0.1),
    "blue": (0.03, 0.1, 0.4),
    "red": (0.6, 0.03, 0.02),
    "black": (0.02, 0.02, 0.02),
    "white": (0.8, 0.8, 0.8),
}

Triple = tuple[float, float, float]
# A material, a centre, a size, and a shape: "box", or the axis of a rod.
Part = tuple[str, Triple, Triple, str]


def material(name: str) -> bpy.types.Material:
    found = bpy.data.materials.get(name) or bpy.data.materials.new(name)
    found.diffuse_color = (*COLOURS[name], 1)
    if found.node_tree:  # From Blender 5, every material has nodes.
        found.node_tree.nodes["Principled BSDF"].inputs[
            "Base Color"
        ].default_value = found.diffuse_color
    return found


def add(name: str, data: bpy.types.ID) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def solid(name: str, *parts: Part) -> bpy.types.Object:
    mesh, editable = bpy.data.meshes.new(name), bmesh.new()
    for colour, centre, size, shape in parts:
        matrix, old = Matrix.LocRotScale(centre, None, size), set(editable.faces)
        if shape == "box":
            bmesh.ops.create_cube(editable, size=1, matrix=matrix)
        else:
            axis = Vector([letter == shape for letter in "xyz"])
            matrix @= axis.to_track_quat("Z").to_matrix().to_4x4()
            sizes = {"radius1": 0.5, "radius2": 0.5, "depth": 1}
            bmesh.ops.create_cone(editable, cap_ends=True, segments=20, matrix=matrix, **sizes)
        if colour not in mesh.materials:
            mesh.materials.append(material(colour))
        for face in set(editable.faces) - old:
            face.material_index = mesh.materials.find(colour)
    editable.to_mesh(mesh)
    editable.free()
    return add(name, mesh)


def rails() -> bpy.types.Object:
    profile = bpy.data.curves.new("Rail profile", "CURVE")
    half = [(0.07, -0.16), (0.02, -0.13), (0.02, -0.05), (0.04, -0.04), (0.04, 0)]
    outline = half + [(-x, y) for x, y in reversed(half)]
    for side in (-1, 1):
        spline = profile.splines.new("POLY")
        spline.use_cyclic_u = True
        spline.points.add(len(outline) - 1)
        for point, (x, y) in zip(spline.points, outline, strict=True):
            point.co = (x + side * GAUGE / 2, y, 0, 1)
    added = add(profile.name, profile)
    added.hide_render = True
    added.hide_set(True)
    return added


def first_straight() -> None:
    """Twenty metres of rails, with sleepers and ballast that modifiers lay along them."""
    bpy.context.scene.cursor.location = (-100, 0, RAIL_TOP)
    bpy.ops.object.add_track()
    rail = bpy.context.object
    rail.name, rail.data.resolution_u = "Main", 24
    rail.data.bevel_mode, rail.data.bevel_object = "OBJECT", rails()
    rail.data.materials.append(material("steel"))
    sleepers = solid("Main sleepers", ("wood", (0.3, 0, -0.23), (0.26, 2.5, 0.14), "box"))
    ballast = solid("Main ballast", ("ballast", (0.4, 0, -0.55), (0.8, 3.4, 0.55), "box"))
    for laid, pitch in ((sleepers, 0.7), (ballast, 0.8)):
        array = laid.modifiers.new("Array", "ARRAY")
        array.fit_type, array.curve, array.use_relative_offset = "FIT_CURVE", rail, False
        array.use_constant_offset, array.constant_offset_displace = True, (pitch, 0, 0)
        laid.modifiers.new("Curve", "CURVE").object = laid.parent = rail


def vehicle(name: str, length: float, *body: Part) -> bpy.types.Object:
    axles = [end * 0.35 * length + step for end in (-1, 1) for step in (-0.6, 0.6)]
    wheels = [("black", (x, y, 0.45), (0.15, 0.9, 0.9), "x") for x in (-0.72, 0.72) for y in axles]
    return solid(name, *wheels, ("black", (0, 0, 1.05), (2.4, length, 0.2), "box"), *body)


def model() -> None:
    """The ground, a first piece of track, a mast and three vehicles."""
    solid("Ground", ("meadow", (0, 0, -0.5), (260, 130, 1), "box"))
    first_straight()
    mast = solid(
        "Mast",
        ("white", (0, 0, 3.5), (0.3, 0.3, 7), "z"),
        ("white", (1.7, 0, 6.4), (3.4, 0.14, 0.14), "box"),
    )
    engine = vehicle(
        "Engine",
        7,
        ("red", (0, 1.1, 2), (1.6, 4.4, 1.6), "y"),
        ("red", (0, -2.2, 2.25), (2.3, 2.2, 2.2), "box"),
        ("black", (0, -2.2, 3.4), (2.5, 2.5, 0.15), "box"),
        ("black", (0, 2.6, 3.1), (0.45, 0.45, 1), "z"),
    )
    coach = vehicle(
        "Coach",
        10,
        ("blue", (0, 0, 2.2), (2.5, 9.6, 2.1), "box"),
        ("black", (0, 0, 2.55), (2.54, 8.4, 0.7), "box"),
        ("white", (0, 0, 3.25), (2.5, 9.6, 0.6), "y"),
    )
    wagon = vehicle("Wagon", 7, ("wood", (0, 0, 1.85), (2.4, 6.6, 1.4), "box"))
    for number, each in enumerate((mast, engine, coach, wagon)):
        each.location = (-90 + 9 * number, -28, 0)
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.location, sun.rotation_euler, sun.data.energy = (0, 50, 40), (0.7, 0, 0.6), 4


def select(*names: str) -> None:
    """Select these objects alone, and make the first one active."""
    objects = bpy.context.view_layer.objects
    for each in objects:
        each.select_set(each.name in names)
    objects.active = objects[names[0]]


def length_of(name: str) -> float:
    return CurvePicker(bpy.context.evaluated_depsgraph_get()).at(bpy.data.objects[name], 0).length


def build() -> None:
    lay, objects = bpy.ops.object.lay_track, bpy.data.objects
    lay(curve="Main", along=20, to=(45, 0, RAIL_TOP), straight=True)
    lay(curve="Main", along=145, to=(100, 30, RAIL_TOP))
    lay(curve="Main", along=35, to=(-35, -5.5, RAIL_TOP))
    objects["Main branch"].name = "Loop"
    lay(curve="Loop", along=length_of("Loop"), onto="Main", onto_along=125)
    lay(curve="Main", along=135, to=(65, -7, RAIL_TOP))
    objects["Main branch"].name = "Siding"
    lay(curve="Siding", along=length_of("Siding"), to=(105, -27, RAIL_TOP), straight=True)

    select("Mast")
    row = {"offset": 3, "spacing": 15, "upright": True, "on_ground": True}
    bpy.ops.object.place_on_curve(curve="Main", along=5, **row)
    objects["Main"].location.y += 1.5

    select("Engine", "Coach", "Wagon")
    route = [("Main", 25, 0), ("Loop", 60, 2), ("Siding", 70, 0)]
    stops = [{"name": name, "spline": 0, "along": at, "wait": wait} for name, at, wait in route]
    bpy.ops.object.ride_route(stops=stops, speed=12, acceleration=2, braking=2)
    bpy.context.scene.frame_end = round(objects["Engine"].animation_data.action.frame_range[1])


def main(folder: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    brushwork.register()
    model()
    build()
    for area in (each for screen in bpy.data.screens for each in screen.areas):
        if area.type == "VIEW_3D":
            area.spaces.active.region_3d.view_distance = 180
    game = shutil.copytree(GAME, folder / GAME.name, dirs_exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "railway.blend"))
    bpy.ops.export_scene.track_network(filepath=str(folder / "railway.json"))
    bpy.ops.export_scene.brush_level(filepath=str(game / "railway.glb"), engine="GODOT")
    brushwork.unregister()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
