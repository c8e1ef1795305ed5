"""Times the curve picker against Blender's own ray cast, on scenes of bevelled curves.

Every figure is a ratio of times in one run. Each ray is aimed at a curve, so that each cast
pays for a hit and its refinement.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from pathlib import Path

import bpy
import numpy as np

from brushwork.api import CurvePicker

POINTS = 8
# The curves are spread over a square of ground with this much room for each, in square metres.
ROOM = 100
RAYS = 300
# Blender's cast slows with the scene, so it gets fewer rays.
YARDSTICK_RAYS = 60
# When two checkouts are compared, each casts this many rays in its turn.
TURN = 20


def build_scene(count, random):
    """Add `count` bevelled curves, and return a point on each."""
    bpy.ops.wm.read_homefile(use_empty=True)
    side, targets = (count * ROOM) ** 0.5, []
    for index in range(count):
        # Blender keeps names sorted, and is several times as quick when they come in order.
        curve = bpy.data.curves.new(f"{index:06}", "CURVE")
        curve.dimensions, curve.bevel_depth = "3D", 0.2
        points = np.cumsum(random.normal(size=(POINTS, 3)) * (3, 3, 1), axis=0)
        handles = np.gradient(points, axis=0) / 3
        controls = curve.splines.new("BEZIER").bezier_points
        controls.add(POINTS - 1)
        controls.foreach_set("co", points.ravel())
        controls.foreach_set("handle_left", (points - handles).ravel())
        controls.foreach_set("handle_right", (points + handles).ravel())
        added = bpy.data.objects.new(curve.name, curve)
        added.location = location = random.random(3) * (side, side, 10)
        bpy.context.scene.collection.objects.link(added)
        segment = random.integers(POINTS - 1)
        middle = points[segment : segment + 2].mean(axis=0)
        targets.append(location + middle + 3 / 8 * (handles[segment] - handles[segment + 1]))
    return np.array(targets)


def build_scene_and_rays(count):
    random = np.random.default_rng(0)
    targets = random.choice(build_scene(count, random), RAYS)
    # Seen from 100 m up, and aslant by as much as 55 degrees.
    directions = np.column_stack([random.uniform(-1, 1, (RAYS, 2)), np.full(RAYS, -1)])
    return list(zip((targets - 100 * directions).tolist(), directions.tolist(), strict=True))


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure(count):
    """Seconds for the first build, a median cast, and Blender's median cast."""
    rays = build_scene_and_rays(count)
    depsgraph = bpy.context.evaluated_depsgraph_get()

    build, picker = timed(CurvePicker, depsgraph)
    casts, hits = zip(*(timed(picker.cast, *ray) for ray in rays), strict=True)
    theirs = [timed(bpy.context.scene.ray_cast, depsgraph, *ray) for ray in rays[:YARDSTICK_RAYS]]
    if not all(hits):
        raise SystemExit("A ray that was aimed at a curve missed it.")
    yardstick = statistics.median(seconds for seconds, _ in theirs)
    cast = statistics.median(casts)
    print(
        f"{count} curves: build {build:.2f} s, cast {cast * 1e3:.2f} ms, "
        f"scene.ray_cast {yardstick * 1e3:.2f} ms"
    )
    return build, cast, yardstick


def picker_class_of(checkout):
    """Import another checkout's add-on under a name of its own, and return its `CurvePicker`."""
    spec = importlib.util.spec_from_file_location("other", checkout / "addon" / "__init__.py")
    sys.modules["other"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["other"])
    return importlib.import_module("other.api").CurvePicker


def compare(count, checkout):
    """Cast the same rays with this picker and with another checkout's, which take turns."""
    rays, classes = build_scene_and_rays(count), (CurvePicker, picker_class_of(checkout))
    pickers = [each(bpy.context.evaluated_depsgraph_get()) for each in classes]
    ours, theirs = results = [], []
    for first in range(0, RAYS, TURN):
        for picker, casts in zip(pickers, results, strict=True):
            casts += [timed(picker.cast, *ray) for ray in rays[first : first + TURN]]
    now, then = (statistics.median(seconds for seconds, _ in casts) for casts in results)
    print(
        f"{count} curves: a cast takes {now / then:.2f} of the other checkout's time "
        f"({now * 1e3:.3f} ms against {then * 1e3:.3f} ms)"
    )
    gaps = [
        abs(hit.along - other.along) if hit.object == other.object else np.inf
        for (_, hit), (_, other) in zip(ours, theirs, strict=True)
    ]
    print(f"The hits differ by at most {max(gaps):.1g} m along their curves")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=5000, help="in the smaller scene")
    parser.add_argument(
        "--against", type=Path, metavar="CHECKOUT", help="only compare casts, in the smaller scene"
    )
    arguments = parser.parse_args()
    count = arguments.curves
    if arguments.against:
        compare(count, arguments.against)
        return
    build, cast, yardstick = measure(count)
    _, larger_cast, _ = measure(10 * count)
    print(f"A cast is {yardstick / cast:.1f} times as fast as scene.ray_cast")
    print(f"The first build costs {build / yardstick:.0f} of its casts")
    print(f"Ten times the curves: {larger_cast / cast:.2f} times a cast's time")


if __name__ == "__main__":
    main()
