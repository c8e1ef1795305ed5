"""Times reloading each given map against importing it, with default options, in one run.

The edit is a new entity near the top, which moves every line below it. Then every face of the
world is given a colour, and a brush is added to it. Last, many lights are dropped at once.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import bpy

import brushwork

SAMPLE = Path(__file__).parents[1] / "sample_maps" / "station.map"
ENTITY = b'\n{\n"classname" "info_null"\n"origin" "0 0 0"\n}'
BRUSH = b"""{
( 0 0 0 ) ( 0 1 0 ) ( 0 0 1 ) new 0 0 0 1 1
( 0 0 0 ) ( 0 0 1 ) ( 1 0 0 ) new 0 0 0 1 1
( 0 0 0 ) ( 1 0 0 ) ( 0 1 0 ) new 0 0 0 1 1
( 999 0 0 ) ( 0 0 999 ) ( 0 999 0 ) new 0 0 0 1 1
}"""


def seconds(operator, **properties):
    """Until the scene is evaluated and ready to draw."""
    start = time.perf_counter()
    assert operator(**properties) == {"FINISHED"}
    bpy.context.view_layer.update()
    return time.perf_counter() - start


def one_round(original, path):
    text = shutil.copy(original, path).read_bytes()
    bpy.ops.wm.read_homefile(use_empty=True)
    imported = seconds(bpy.ops.import_scene.brush_map, filepath=str(path))
    unchanged = seconds(bpy.ops.import_scene.brush_map_reload)
    # Only the closing brace of an entity is followed by another entity's keys.
    at = text.rindex(b"}", 0, text.index(b'"classname"', text.index(b'"classname"') + 1)) + 1
    path.write_bytes(text[:at] + ENTITY + text[at:])
    edited = seconds(bpy.ops.import_scene.brush_map_reload)

    colours = bpy.data.objects["worldspawn"].data.color_attributes.new(
        "dirt", "BYTE_COLOR", "CORNER"
    )
    colours.data.foreach_set("color", [0.5] * (4 * len(colours.data)))
    path.write_bytes(text[: at - 1] + BRUSH + text[at - 1 :])
    return imported, unchanged, edited, seconds(bpy.ops.import_scene.brush_map_reload)


def dropping(count, path):
    """The time for a reload that removes this many lights."""
    light = b'{ "classname" "light" "origin" "%d 0 0" }\n'
    world = b'{ "classname" "worldspawn" %s }\n' % BRUSH
    path.write_bytes(world + b"".join(light % x for x in range(count)))
    bpy.ops.wm.read_homefile(use_empty=True)
    seconds(bpy.ops.import_scene.brush_map, filepath=str(path))
    path.write_bytes(world)
    return seconds(bpy.ops.import_scene.brush_map_reload)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLE])
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    arguments = parser.parse_args()
    brushwork.register()
    lines = []
    for original in arguments.maps:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / original.name
            rounds = [one_round(original, path) for _ in range(arguments.rounds)]
        imported, unchanged, edited, detailed = map(min, zip(*rounds, strict=True))
        lines.append(
            f"{original.name}: import {imported:.2f} s; reload, as a share of that: "
            f"unchanged {unchanged / imported:.2f}, edited {edited / imported:.2f}, "
            f"detailed {detailed / imported:.2f}"
        )
    with tempfile.TemporaryDirectory() as folder:
        path, counts = Path(folder) / "lights.map", (1000, 10_000)
        rounds = [[dropping(count, path) for count in counts] for _ in range(arguments.rounds)]
    few, many = map(min, zip(*rounds, strict=True))
    lines.append(f"dropping 10,000 lights: {many:.2f} s, {many / few:.1f} times as long as 1,000")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
