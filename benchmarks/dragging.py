"""Times one step of dragging a track's point, with 1,000 things placed along the track.

The yardstick is the same mesh, laid along the same track by an Array and a Curve modifier. A step
includes Blender's evaluation and our handlers, but no drawing. The scenes take turns.
"""

import statistics
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import bpy

import brushwork
from support.curves import activate, add_curve

COUNT, STEPS, ROUNDS = 1000, 20, 5
# A mast is a prism with this many sides, and so twice as many vertices.
SIDES = (4, 8, 32)


def by_modifiers(track, model, spacing):
    array = model.modifiers.new("Array", "ARRAY")
    array.count, array.use_relative_offset, array.use_constant_offset = COUNT, False, True
    array.constant_offset_displace = (spacing, 0, 0)
    model.modifiers.new("Curve", "CURVE").object = track


def by_place(track, model, spacing, **options):
    activate(model)
    bpy.ops.object.place_on_curve(curve=track.name, spacing=spacing, count=COUNT, **options)


WAYS = {
    "Array and Curve": by_modifiers,
    "Place": by_place,
    "Place, without Instance Long Rows": lambda *given: by_place(*given, instances=False),
}


def median_step(sides, lay):
    bpy.ops.wm.read_homefile(use_empty=True)
    track = add_curve([(150 * i, 40 * (i % 2)) for i in range(21)], "BEZIER", width=3)
    bpy.ops.mesh.primitive_cylinder_add(vertices=sides)
    mesh = bpy.context.object.data
    lay(track, bpy.context.object, 3)
    bpy.context.view_layer.update()
    # Moving the second point changes the distances, and so the places, of all that comes after it.
    point, times = track.data.splines[0].bezier_points[1], []
    for _ in range(STEPS):
        start = time.perf_counter()
        point.co.y += 0.1
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - start)
    shown = bpy.context.evaluated_depsgraph_get().object_instances
    if lay != by_modifiers and sum(each.object.original.data == mesh for each in shown) != COUNT:
        raise SystemExit("The row does not have all its objects.")
    return statistics.median(times)


def main():
    brushwork.register()
    for sides in SIDES:
        rounds = [[median_step(sides, lay) for lay in WAYS.values()] for _ in range(ROUNDS)]
        steps = [statistics.median(column) for column in zip(*rounds, strict=True)]
        for name, step in zip(WAYS, steps, strict=True):
            print(f"{2 * sides} vertices, {name}: {step / steps[0]:.2f} ({step * 1e3:.2f} ms)")
    brushwork.unregister()


if __name__ == "__main__":
    main()
