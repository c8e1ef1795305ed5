"""Renders views of compiled levels, and says how like the engine's own pictures they are.

VIEWS is a folder of the engine's pictures, 90 degrees wide, with a table `views.tsv`. The table has
a heading, and the columns level, x, y, z, yaw and picture. GAME is a folder of .pk3 files.

Both pictures are averaged over blocks of 5 x 5 pixels. A block is alike if each of its channels is
within 20% or 6 levels of the engine's.

`--exact` takes out two errors of the method. The engine prints a yaw of 90 degrees as 89, and its
pictures were scaled down in gamma space, whereas Cycles averages a pixel in linear light.
"""

import argparse
import csv
import math
import sys
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

import bpy
import numpy as np

from brushwork.api import import_map

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.rendering import read_pixels

BLOCK, FRACTION, LEVELS = 5, 0.2, 6
SCALE, SAMPLES = 1 / 32, 16


def find_level(game, name):
    """Return the path of a file in the last archive that has it, as the engine would choose."""
    for archive in sorted(game.glob("*.pk3"), reverse=True):
        with zipfile.ZipFile(archive) as opened:
            for member in opened.namelist():
                if f"/{member.lower()}".endswith(f"/maps/{name}"):
                    return archive / member
    return None


def alike_blocks(ours, theirs):
    rows, columns = np.array(theirs.shape[:2]) // BLOCK
    ours, theirs = (
        255 * each.reshape(rows, len(each) // rows, columns, -1, 3).mean(axis=(1, 3))
        for each in (ours, theirs)
    )
    return (np.abs(ours - theirs) <= np.maximum(FRACTION * theirs, LEVELS)).all(axis=2)


def look_from(view, *, is_exact):
    yaw = float(view["yaw"])
    if is_exact and abs(yaw) % 5 == 4:
        yaw += math.copysign(1, yaw)
    camera = bpy.data.objects.new("View", bpy.data.cameras.new("View"))
    camera.data.angle, camera.data.clip_start, camera.data.clip_end = math.pi / 2, 4 * SCALE, 1e4
    camera.location = [float(view[axis]) * SCALE for axis in "xyz"]
    camera.rotation_euler = (math.pi / 2, 0, math.radians(yaw - 90))
    bpy.context.scene.collection.objects.link(camera)
    bpy.context.scene.camera = camera


def render(path, size, *, is_exact):
    """Render with no tone mapping or denoising. An exact render is larger, with no pixel filter."""
    scene = bpy.context.scene
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.cycles.samples, scene.cycles.use_denoising = SAMPLES, False
    if is_exact:
        scene.render.resolution_percentage = 100 * math.isqrt(SAMPLES)
        scene.cycles.samples, scene.cycles.filter_width = 1, 0.01
    scene.render.filepath = str(path.absolute())
    bpy.ops.render.render(write_still=True)


def compare(path, views, folder, output, lighting, *, is_exact):
    """Import a level, render its views into `output`, and return each view's alike fraction."""
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, lighting=lighting, scale=SCALE)
    fractions = []
    for view in views:
        theirs = read_pixels(folder / view["picture"])
        look_from(view, is_exact=is_exact)
        render(output / view["picture"], theirs.shape[1::-1], is_exact=is_exact)
        fractions.append(alike_blocks(read_pixels(output / view["picture"]), theirs).mean())
    return fractions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("views", type=Path, metavar="VIEWS")
    parser.add_argument("game", type=Path, metavar="GAME")
    parser.add_argument("levels", nargs="*", metavar="LEVEL", help="compare only these levels")
    parser.add_argument("--sources", nargs="+", choices=("bsp", "map"), default=("bsp", "map"))
    parser.add_argument("--lighting", choices=("COMPILED", "LIGHTMAP"), default="COMPILED")
    parser.add_argument("--exact", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the renders")
    arguments = parser.parse_args()
    levels, lines = defaultdict(list), []
    with (arguments.views / "views.tsv").open() as table:
        for view in csv.DictReader(table, delimiter="\t"):
            levels[view["level"]].append(view)
    with tempfile.TemporaryDirectory() as temporary:
        for source in arguments.sources:
            output, everything = (arguments.keep or Path(temporary)) / source, []
            output.mkdir(parents=True, exist_ok=True)
            for level in arguments.levels or levels:
                if path := find_level(arguments.game, f"{level}.{source}"):
                    fractions = compare(
                        path,
                        levels[level],
                        arguments.views,
                        output,
                        arguments.lighting,
                        is_exact=arguments.exact,
                    )
                    each = ", ".join(f"{fraction:.0%}" for fraction in fractions)
                    lines.append(f"{path.name}: {np.mean(fractions):.1%} alike ({each})")
                    everything += fractions
            if everything:
                lines.append(f"All {len(everything)} views, .{source}: {np.mean(everything):.1%}")
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")


if __name__ == "__main__":
    main()
