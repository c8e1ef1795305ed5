"""Times what the picking tool does for one move of the pointer, in Blender's default viewport.

Every figure is a ratio of medians in one run, in which the scenes take turns. The time that Blender
needs to evaluate a frame or to draw is not the tool's, and is left out. The tool's handlers count.
"""
# ruff: noqa: E402

import multiprocessing
import statistics
import sys
import time
from functools import partial
from pathlib import Path

# Importing bpy changes `sys.path`, and a child process could not import bpy with the changed path.
OWN_PATH = [*sys.path, str(Path(__file__).parents[1] / "tests")]
sys.path[:] = OWN_PATH

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

import brushwork
from brushwork.blender.curves.watcher import CurveWatcher
from brushwork.blender.ui.picking.actions.base import Pointer
from brushwork.blender.ui.picking.session import Session
from support.curves import add_block, add_curve, add_spline
from support.nodes import add_grass

HOVERS = 200
RAIL = np.array(
    [(-7, 0), (7, 0), (2, 3), (2, 11), (4, 12), (4, 15), (-4, 15), (-4, 12), (-2, 11), (-2, 3)]
)


def add_track(count):
    """Two rails along a winding line of `count` points, whose middle is at the origin."""
    profile = add_curve(name="Rails")
    for side in (-0.75, 0.75):
        add_spline(profile, RAIL / 100 + (side, 0), use_cyclic_u=True)
    profile.hide_set(True)
    steps = np.arange(count) - count // 2
    points = np.column_stack([5 * steps, np.sin(steps), np.zeros(count)])
    return add_curve(points, "BEZIER", name="Track", bevel_mode="OBJECT", bevel_object=profile)


def add_yard():
    """A short track on the ground, and a wagon that moves."""
    add_track(5)
    add_block("Ground", (-99, -99, -1), (99, 99, 0))
    wagon = add_block("Wagon", (0, 20, 0), (4, 22, 3))
    for frame, wagon.location.x in ((1, 0), (HOVERS, 50)):
        wagon.keyframe_insert("location", frame=frame)


def add_houses():
    first = add_block("00000", (0, 0, 0), (4, 4, 4))
    for index in range(5000):
        house = bpy.data.objects.new(f"{index + 1:05}", first.data) if index else first
        house.location = (index % 70 * 8 - 280, -20 - index // 70 * 8, 0)
        if index:
            bpy.context.scene.collection.objects.link(house)


def add_curves():
    """Add 2,000 curves beyond the track, where the ray does not go."""
    random = np.random.default_rng(0)
    for index in range(2000):
        start = (index % 45 * 20 - 450, 60 + index // 45 * 20, 0)
        points = start + random.normal(size=(8, 3)).cumsum(axis=0)
        add_curve(points, "BEZIER", name=f"{index:04}", bevel_depth=0.2)


class TimedWatcher(CurveWatcher):
    seconds = 0.0

    def _note_updates(self, depsgraph, is_edit):
        start = time.perf_counter()
        super()._note_updates(depsgraph, is_edit)
        self.seconds += time.perf_counter() - start


def serve(pipe, builders, plays):
    """Build a scene, and time a hover along a rail of its track at each step that is asked for."""
    context = bpy.context
    bpy.ops.wm.read_homefile(use_empty=True)
    brushwork.register()
    for build in builders:
        build()
    context.view_layer.update()
    window = context.window_manager.windows[0]
    area = next(each for each in window.screen.areas if each.type == "VIEW_3D")
    region = next(each for each in area.regions if each.type == "WINDOW")
    session = Session()
    session._watcher = watcher = TimedWatcher()
    watcher.start()
    pipe.send("ready")
    with context.temp_override(window=window, area=area, region=region):
        for step in iter(pipe.recv, None):
            x, watcher.seconds = step / HOVERS - 0.5, 0.0
            if plays:
                context.scene.frame_set(step + 2)
            at = location_3d_to_region_2d(region, context.region_data, (x, 0.77 + x / 5.3, 0.1))
            # A pointer that stays on its pixel costs nothing.
            pointer = Pointer((region.x + round(at.x) + step % 2 * 2, region.y + round(at.y)))
            start = time.perf_counter()
            session.hover(context, pointer)
            seconds = time.perf_counter() - start + watcher.seconds
            pipe.send(session._overlay._highlight and seconds)
    watcher.stop()


def measure(group):
    """Return the seconds of each hover in each scene. Each scene runs in its own process."""
    sys.path[:] = OWN_PATH
    spawner, pipes = multiprocessing.get_context("spawn"), []
    for builders, plays in group.values():
        ours, theirs = spawner.Pipe()
        spawner.Process(target=serve, args=(theirs, builders, plays), daemon=True).start()
        theirs.close()
        ours.recv()
        pipes.append(ours)
    times = [[] for _ in pipes]
    for step in range(HOVERS):
        for pipe, own in zip(pipes, times, strict=True):
            pipe.send(step)
            own.append(pipe.recv())
    for pipe in pipes:
        pipe.send(None)
    if not all(map(all, times)):
        raise SystemExit("A hover that was aimed at the track missed it.")
    return times


# What is in each scene, and whether it plays. A group's first scene is its baseline.
GROUPS = [
    {
        "A yard": ([add_yard], False),
        "with 100,000 blades of grass": ([add_yard, partial(add_grass, 100_000)], False),
        "with 5,000 houses": ([add_yard, add_houses], False),
        "with 2,000 curves": ([add_yard, add_curves], False),
    },
    {
        "A yard that plays": ([add_yard], True),
        "with 100,000 blades of grass": ([add_yard, partial(add_grass, 100_000)], True),
        "with that grass swaying": ([add_yard, partial(add_grass, 100_000, sways=True)], True),
        "with 5,000 houses": ([add_yard, add_houses], True),
    },
    {
        "Rails along 5 points": ([partial(add_track, 5)], False),
        "along 1,000 points": ([partial(add_track, 1000)], False),
    },
]


def main():
    for group in GROUPS:
        times = measure(group)
        for name, own in zip(group, times, strict=True):
            seconds = statistics.median(own)
            ratio = seconds / statistics.median(times[0])
            print(f"{name}: {ratio:.2f} ({seconds * 1e3:.2f} ms, the first {own[0]:.2f} s)")


if __name__ == "__main__":
    main()
