"""Times imports against Blender's C++ OBJ importer reading the same brush meshes.

Every figure is a ratio of times in one run. Each map is timed as a copy with no textures in
reach, and once more where it lies.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np

import brushwork
from brushwork.api import import_map
from brushwork.blender.map_import import import_level, load
from brushwork.core.options import ImportOptions

SAMPLES = Path(__file__).parents[1] / "sample_maps"
ROUNDS = 5
MODES = {
    "BRUSHES": {"surfaces": "BRUSHES"},
    "UNION": {"surfaces": "UNION"},
    "PLAYABLE": {"surfaces": "PLAYABLE"},
    "BRUSHES, split=BRUSH": {"surfaces": "BRUSHES", "split": "BRUSH"},
    "UNION, split=BRUSH": {"surfaces": "UNION", "split": "BRUSH"},
}


def seconds(action):
    """From an empty file until the scene is evaluated and ready to draw."""
    bpy.ops.wm.read_homefile(use_empty=True)
    start = time.perf_counter()
    action()
    bpy.context.view_layer.update()
    return time.perf_counter() - start


def fastest(actions, rounds=ROUNDS):
    """The actions take turns, so that a busy moment of the machine hits them alike."""
    times = [[seconds(action) for action in actions.values()] for _ in range(rounds)]
    return dict(zip(actions, np.min(times, axis=0).tolist(), strict=True))


def importing(path, options):
    return lambda: import_map(path, **options)


def with_images(path):
    import_map(path, surfaces="BRUSHES")
    # Blender decodes an image when it is first asked for.
    return [image.size[:] for image in bpy.data.images]


def out_of_reach(path, top):
    """A copy in a folder that is deeper than the texture search looks upward."""
    (folder := Path(top, *"abcde")).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(path, folder / path.name))


def measure(original, bare):
    obj = str(bare.with_suffix(".obj"))
    seconds(importing(bare, {"surfaces": "BRUSHES", "tool_faces": "KEEP"}))
    bpy.ops.wm.obj_export(filepath=obj)
    blend = str(bare.with_suffix(".blend"))
    seconds(importing(bare, {"surfaces": "BRUSHES"}))
    bpy.ops.wm.save_as_mainfile(filepath=blend, copy=True)
    level = load(bare, ImportOptions(surfaces="BRUSHES"))
    actions = {"yardstick": lambda: bpy.ops.wm.obj_import(filepath=obj)}
    actions["BRUSHES, opened from a .blend"] = lambda: bpy.ops.wm.open_mainfile(filepath=blend)
    actions |= {name: importing(bare, options) for name, options in MODES.items()}
    actions["BRUSHES, only Blender's data"] = lambda: import_level(level, bpy.context)
    actions["BRUSHES, with its files"] = lambda: with_images(original)
    times = fastest(actions)
    return [
        f"{original.name}, {name}: {time:.2f} s, {time / times['yardstick']:.1f} yardsticks"
        for name, time in times.items()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLES / "station.map"])
    with tempfile.TemporaryDirectory() as top:
        paths = [path.absolute() for path in parser.parse_args().maps]
        lines = [line for path in paths for line in measure(path, out_of_reach(path, top))]
    enabling = min(seconds(lambda: (brushwork.register(), brushwork.unregister())) for _ in "ab")
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")
    print(f"enabling and disabling the add-on: {1000 * enabling:.1f} ms")


if __name__ == "__main__":
    main()
