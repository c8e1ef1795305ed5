"""Times what the picking tool does for one move of the pointer, in Blender's default viewport.

Every figure is a ratio of medians in one run, in which the scenes take turns. The time that Blender
needs to evaluate a frame or to draw is not the tool's, and is left out. The tool's handlers count.

In a window, a redraw empties the processor's caches between any two hovers. Here only a heavy frame
would, so every hover is made to start with them empty, unless --warm is given.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

import brushwork
from brushwork.blender.curves.watcher import CurveWatcher
from brushwork.blender.ui.picking.session import Pointer, Session

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.curves import add_block, add_curve, add_spline
from support.nodes import add_grass

HOVERS, ROUNDS = 100, 3
SWEEP_BYTES = 128 << 20
RAIL = np.array(
    [(-7, 0), (7, 0), (2, 3), (2, 11), (4, 12), (4, 15), (-4, 15), (-4, 12), (-2, 11), (-2, 3)]
)


def add_track(count):
    """Two rails along a winding line of so many points, whose middle is at the origin."""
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
    """They lie beyond the track, where the ray does not come."""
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


def hovers(plays, sweep):
    """The seconds of each, from a fresh start, along a rail of the track."""
    context = bpy.context
    window = context.window_manager.windows[0]
    area = next(each for each in window.screen.areas if each.type == "VIEW_3D")
    region = next(each for each in area.regions if each.type == "WINDOW")
    context.view_layer.update()
    with context.temp_override(window=window, area=area, region=region):
        session, times = Session(), []
        session._watcher = watcher = TimedWatcher()
        watcher.start()
        for frame, x in enumerate(np.linspace(-0.5, 0.5, HOVERS), 2):
            if plays:
                context.scene.frame_set(frame)
            at = location_3d_to_region_2d(region, context.region_data, (x, 0.77 + x / 5.3, 0.1))
            # A pointer that stays on its pixel costs nothing.
            pointer = Pointer((region.x + round(at.x) + frame % 2 * 2, region.y + round(at.y)))
            sweep += 1
            start = time.perf_counter()
            session.hover(context, pointer)
            times.append(time.perf_counter() - start + watcher.seconds)
            watcher.seconds = 0.0
            if session._overlay._highlight is None:
                raise SystemExit("A hover that was aimed at the track missed it.")
        watcher.stop()
    return times


SCENES = {
    "A short track": ([add_yard], (False, True)),
    "With 100,000 blades of grass": ([add_yard, lambda: add_grass(100_000)], (False, True)),
    "With that grass swaying": ([add_yard, lambda: add_grass(100_000, sways=True)], (True,)),
    "With 5,000 houses": ([add_yard, add_houses], (False, True)),
    "With 2,000 curves": ([add_yard, add_curves], (False,)),
    "A track of 1,000 points": ([lambda: add_track(1000)], (False,)),
    "A track of 5 points": ([lambda: add_track(5)], (False,)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warm", action="store_true", help="leave the caches as they are")
    sweep = np.zeros(0 if parser.parse_args().warm else SWEEP_BYTES, np.uint8)
    brushwork.register()
    firsts, medians = {}, {}
    for _ in range(ROUNDS):
        for name, (builders, modes) in SCENES.items():
            bpy.ops.wm.read_homefile(use_empty=True)
            for build in builders:
                build()
            for plays in modes:
                times = hovers(plays, sweep)
                firsts.setdefault(name, []).append(times[0])
                medians.setdefault((name, plays), []).append(statistics.median(times))
    for (name, plays), found in medians.items():
        base = "A track of 5 points" if name.startswith("A track") else "A short track"
        seconds, first = statistics.median(found), statistics.median(firsts[name])
        ratio = seconds / statistics.median(medians[base, plays])
        state = "playing" if plays else "still"
        print(f"{name}, {state}: {ratio:.2f} ({seconds * 1e3:.2f} ms; the first {first:.2f} s)")


if __name__ == "__main__":
    main()
