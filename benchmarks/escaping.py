"""Times Esc in a real window, at several points of importing a map that is tiled ten times.

`BLENDER` names the program. With no window, Blender keeps every notice of what was made and
searches them at each removal, so the figure would be another one.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.window_launch import play_in_window

SAMPLE = Path(__file__).parents[1] / "sample_maps" / "station.map"


def scenario(window, path, objects, result):
    """For each point: the longest that a key has waited on the way, and then Esc's own time."""
    points = {
        "one second": lambda: time.perf_counter() > start + 1,
        "the first object": lambda: len(bpy.data.objects) > 0,
        "most objects": lambda: len(bpy.data.objects) > 0.7 * objects,
    }
    times, scene = {}, bpy.context.scene
    for name, is_reached in points.items():
        with window.in_viewport():
            bpy.ops.import_scene.brush_map("INVOKE_DEFAULT", filepath=path)
        yield from window.settle()
        next(window.hold("RET"))
        longest, start = 0, time.perf_counter()
        while not (scene.objects or is_reached()):
            turn = time.perf_counter()
            yield
            longest = max(longest, time.perf_counter() - turn)
        pressed = time.perf_counter()
        next(window.hold("ESC"))
        while window.window.modal_operators:
            yield
        if scene.objects:  # A small map is in before the key comes.
            break
        times[name] = longest, time.perf_counter() - pressed
    Path(result).write_text(json.dumps(times))


def main():
    # These load the add-on from the environment, which the window's Blender does not have.
    from growth import tiled
    from importing import importing, out_of_reach, seconds

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLE])
    for original in parser.parse_args().maps:
        with tempfile.TemporaryDirectory() as top:
            path, result = out_of_reach(original, top), Path(top, "times.json")
            path.write_text(tiled(path.read_text(errors="replace"), 10), encoding="utf-8")
            seconds(importing(path, {}))
            arguments = str(path), len(bpy.data.objects), str(result)
            play_in_window(os.environ.get("BLENDER", "blender"), __file__, "scenario", *arguments)
            times = json.loads(result.read_text())
        print(f"{path.name} tenfold, Esc:" + ("" if times else " too soon over to be cancelled"))
        for name, (wait, own) in times.items():
            print(f"  at {name}: waits up to {wait:.2f} s, then takes {own:.2f} s")


if __name__ == "__main__":
    main()
