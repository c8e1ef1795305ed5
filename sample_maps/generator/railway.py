"""Writes a model railway: `python sample_maps/generator/railway.py FILE.blend`.

`model` makes what a user would model. `equip` then does, with the track tool's operators, what
docs/railway.md does with clicks.
"""

import cmath
import math
import sys
from pathlib import Path

import bpy

# isort: split
import bmesh  # The bpy wheel has it only once bpy is imported.
from mathutils import Matrix, Vector

RAIL_TOP = 0.8  # Above the ground. Each curve runs at the top of its rails.
GAUGE = 1.435
HILL = (-4.0, 0.0)
COLOURS = {
    "ballast": (0.5, 0.47, 0.43),
    "wood": (0.3, 0.17, 0.09),
    "steel": (0.6, 0.62, 0.66),
    "meadow": (0.2, 0.33, 0.1),
    "grass": (0.45, 0.7, 0.2),
    "rock": (0.3, 0.33, 0.2),
    "stone": (0.55, 0.5, 0.42),
    "red": (0.6, 0.03, 0.02),
    "black": (0.02, 0.02, 0.02),
    "white": (0.8, 0.8, 0.8),
}

Triple = tuple[float, float, float]
# The length of a straight, or the radius of a bend and its degrees to the left; and its rise.
Piece = tuple[float, float, float]


def material(name: str) -> bpy.types.Material:
    found = bpy.data.materials.get(name) or bpy.data.materials.new(name)
    found.diffuse_color = (*COLOURS[name], 1)
    return found


def add(name: str, data: bpy.types.ID) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def solid(name: str, *parts: tuple[str, Triple, Triple, str]) -> bpy.types.Object:
    """Each part is a material, a centre, a size and a shape: a box, a cone, or a rod's axis."""
    mesh, editable = bpy.data.meshes.new(name), bmesh.new()
    for colour, centre, size, shape in parts:
        matrix, count = Matrix.LocRotScale(centre, None, size), len(editable.faces)
        if shape == "box":
            bmesh.ops.create_cube(editable, size=1, matrix=matrix)
        else:
            axis = Vector([letter == shape.replace("cone", "z") for letter in "xyz"])
            matrix @= axis.to_track_quat("Z").to_matrix().to_4x4()
            sizes = {"radius1": 0.5, "radius2": 0.08 if shape == "cone" else 0.5, "depth": 1}
            bmesh.ops.create_cone(editable, cap_ends=True, segments=20, matrix=matrix, **sizes)
        if colour not in mesh.materials:
            mesh.materials.append(material(colour))
        for face in list(editable.faces)[count:]:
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


def track(name: str, start: complex, pieces: list[Piece], is_closed: bool = False) -> None:
    """Rails, with sleepers and ballast that modifiers lay along them. It sets out along X."""
    place, heading, height = start, 1 + 0j, RAIL_TOP
    rows = [[place, height, heading, 0.0, 0.0]]  # The last two are the lengths of its handles.
    for size, degrees, rise in pieces:
        turn = cmath.rect(1, math.radians(degrees))
        step = size * (turn - 1) / 1j * math.copysign(1, degrees) if degrees else size
        handle = size * (4 * math.tan(math.radians(abs(degrees)) / 4) if degrees else 1) / 3
        place, heading, height = place + heading * step, heading * turn, height + rise
        rows[-1][4] = handle
        rows.append([place, height, heading, handle, handle])
    rows[0][3] = rows.pop()[3] if is_closed else rows[0][4]

    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.twist_mode = "3D", "Z_UP"
    curve.bevel_mode, curve.bevel_object = "OBJECT", bpy.data.objects["Rail profile"]
    curve.materials.append(material("steel"))
    spline = curve.splines.new("BEZIER")
    spline.use_cyclic_u = is_closed
    spline.bezier_points.add(len(rows) - 1)
    rises = [0, *(rise for *_, rise in pieces), 0]
    for index, (point, row) in enumerate(zip(spline.bezier_points, rows, strict=True)):
        place, height, heading, behind, ahead = row
        slope = min(rises[index] / behind, rises[index + 1] / ahead) / 3
        direction = Vector((heading.real, heading.imag, slope))
        point.co = (place.real, place.imag, height)
        point.handle_left, point.handle_right = (
            point.co - behind * direction,
            point.co + ahead * direction,
        )
    rail = add(name, curve)

    sleepers = solid(f"{name} sleepers", ("wood", (0.3, 0, -0.23), (0.26, 2.5, 0.14), "box"))
    ballast = solid(f"{name} ballast", ("ballast", (0.4, 0, -0.55), (0.8, 3.4, 0.55), "box"))
    for laid, pitch in ((sleepers, 0.7), (ballast, 0.8)):
        array = laid.modifiers.new("Array", "ARRAY")
        array.fit_type, array.curve, array.use_relative_offset = "FIT_CURVE", rail, False
        array.use_constant_offset, array.constant_offset_displace = True, (pitch, 0, 0)
        laid.modifiers.new("Curve", "CURVE").object = rail


def grass(count: int) -> None:
    ground = solid("Ground", ("meadow", (0, 0, -0.5), (170, 110, 1), "box"))
    blade = solid("Blade", ("grass", (0, 0, 0.2), (0.12, 0.12, 0.4), "box"))
    bpy.context.scene.collection.objects.unlink(blade)
    tree = bpy.data.node_groups.new("Grass", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = ("ObjectInfo", "ObjectInfo", "DistributePointsOnFaces", "InstanceOnPoints")
    soil, seed, points, sown = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    soil.inputs[0].default_value, seed.inputs[0].default_value = ground, blade
    points.inputs["Density"].default_value = count / (170 * 110)
    normal, axes = (
        tree.nodes.new("GeometryNodeInputNormal"),
        tree.nodes.new("ShaderNodeSeparateXYZ"),
    )
    for output, socket in (
        (normal.outputs[0], axes.inputs[0]),
        (axes.outputs["Z"], points.inputs["Selection"]),
        (soil.outputs["Geometry"], points.inputs[0]),
        (points.outputs[0], sown.inputs[0]),
        (seed.outputs["Geometry"], sown.inputs["Instance"]),
        (sown.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0]),
    ):
        tree.links.new(output, socket)
    for index, node in enumerate(tree.nodes):
        node.location = (220 * (index % 4), -260 * (index // 4))
    add("Grass", bpy.data.meshes.new("Grass")).modifiers.new("Grass", "NODES").node_group = tree


def model(blades: int = 12_000) -> None:
    """An oval with a passing loop, and a branch that climbs a helix round a hill."""
    rails()
    bend = [(32, 90, 0)] * 2
    track("Main line", -36 - 32j, [(72, 0, 0), *bend, (72, 0, 0), *bend], is_closed=True)
    out, back = [(30, -24, 0), (30, 24, 0)], [(30, 24, 0), (30, -24, 0)]
    track("Passing loop", -34 - 32j, [*out, (19, 0, 0), *back])
    helix = [(24, 90, 2), (20, 90, 3), (18, 90, 3), (15, 90, 3), (13, 90, 2), (11, 90, 2)]
    track("Branch", -33 - 32j, [(30, 28, 0), (30, -28, 0), *helix])
    grass(blades)
    solid("Hill", ("rock", (*HILL, 8), (24, 24, 16), "cone"))

    wheels = [
        ("black", (x, y, 0.55), (0.15, 1.1, 1.1), "x")
        for x in (-0.72, 0.72)
        for y in (-1.6, 0, 1.6)
    ]
    engine = solid(
        "Engine",
        *wheels,
        ("black", (0, 0, 1.2), (2.4, 6.4, 0.2), "box"),
        ("red", (0, 0.9, 2.1), (1.6, 4, 1.6), "y"),
        ("red", (0, -2, 2.4), (2.3, 2, 2.2), "box"),
        ("black", (0, -2, 3.55), (2.5, 2.4, 0.15), "box"),
        ("black", (0, 2.3, 3.2), (0.45, 0.45, 1), "z"),
    )
    signal = solid(
        "Signal",
        ("white", (0, 0, 2.2), (0.25, 0.25, 6), "box"),
        ("red", (0.7, -0.15, 4.6), (1.7, 0.08, 0.4), "box"),
    )
    pier = solid("Pier", ("stone", (0, 0, -8.8), (2.2, 0.9, 16), "box"))
    engine.location, signal.location, pier.location = (-8, -46, 0), (0, -46, 0.8), (8, -46, 17)


def equip() -> None:
    bpy.context.view_layer.update()
    objects, place = bpy.context.view_layer.objects, bpy.ops.object.place_on_curve
    objects.active = objects["Signal"]
    place(curve="Main line", along=40, offset=2.5, upright=True, spacing=60)
    objects.active = objects["Pier"]
    place(curve="Branch", along=50, upright=True, spacing=8)
    objects.active = objects["Engine"]
    bpy.ops.object.ride_curve(curve="Main line", along=10, speed=15)


def main(path: Path) -> None:
    import brushwork

    bpy.ops.wm.read_homefile(use_empty=True)
    brushwork.register()
    model()
    equip()
    bpy.context.scene.frame_end = 552  # Once round.
    for area in (each for screen in bpy.data.screens for each in screen.areas):
        if area.type == "VIEW_3D":
            area.spaces.active.region_3d.view_distance = 130
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path.resolve()))
    brushwork.unregister()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
