"""Times reloading each given map against importing it, with default options, in one run.

Entities and brushes from all through the file are moved, one at a time. Then every face of the
world is given a colour, and a brush is added to it. Edit Brushes is timed on leaving it, after one
side has been moved. Last, many lights are dropped at once.
"""

import argparse
import re
import tempfile
import time
from itertools import groupby
from pathlib import Path

import bpy

import bmesh  # isort: skip (the bpy wheel provides it, so it comes second)

from growth import tiled

import brushwork

SAMPLE = Path(__file__).parents[1] / "sample_maps" / "station.map"
MOVES = 5
# For each kind of thing: where one stands in the text, and the numbers in that which are an X.
MOVABLE = {
    "an entity": (rb'"origin" "[^"]*"', rb'(?<=" ")[-\d.]+'),
    "a brush": (rb"(?m)(?:^\(.*\n)+", rb"(?<=\( )[-\d.]+"),
}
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


def moved(text, kind, share):
    thing, number = MOVABLE[kind]
    found = list(re.finditer(thing, text))
    chosen = found[int(share * len(found))]
    shifted = re.sub(number, lambda x: b"%r" % (float(x[0]) + 16), chosen[0])
    return text[: chosen.start()] + shifted + text[chosen.end() :]


def reshaping(share):
    """The time to leave Edit Brushes on the largest mesh, after raising the top of one brush."""
    meshes = (each for each in bpy.context.visible_objects if each.type == "MESH")
    world = max(meshes, key=lambda each: len(each.data.polygons))
    world.select_set(True)
    bpy.ops.object.edit_brushes()
    mesh = bmesh.from_edit_mesh(world.data)
    tops = [face for face in mesh.faces if face.normal.z > 0.999]
    for vertex in tops[int(share * len(tops))].verts:
        vertex.co.z += 0.25
    return seconds(bpy.ops.object.mode_set, mode="OBJECT")


def one_round(text, path):
    reload = bpy.ops.import_scene.brush_map_reload
    path.write_bytes(text)
    bpy.ops.wm.read_homefile(use_empty=True)
    times = {("import", 0): seconds(bpy.ops.import_scene.brush_map, filepath=str(path))}
    for move in range(MOVES):
        times["Edit Brushes left after a side was moved", move] = reshaping((move + 0.5) / MOVES)
    bpy.ops.wm.read_homefile(use_empty=True)
    seconds(bpy.ops.import_scene.brush_map, filepath=str(path))
    for kind in MOVABLE:
        for move in range(MOVES):
            path.write_bytes(text := moved(text, kind, (move + 0.5) / MOVES))
            times[f"{kind} moved", move] = seconds(reload)

    world = bpy.data.objects["worldspawn"].data
    colours = world.color_attributes.new("dirt", "BYTE_COLOR", "CORNER")
    colours.data.foreach_set("color", [0.5] * (4 * len(colours.data)))
    # Only the closing brace of an entity is followed by another entity's keys.
    at = text.rindex(b"}", 0, text.index(b'"classname"', text.index(b'"classname"') + 1))
    path.write_bytes(text[:at] + BRUSH + text[at:])
    return times | {("a brush added to a painted world", 0): seconds(reload)}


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
    parser.add_argument("--rounds", type=int, default=5, help="the fastest counts")
    parser.add_argument("--copies", type=int, default=1, help="tile each map this many times")
    arguments = parser.parse_args()
    brushwork.register()
    lines = []
    for original in arguments.maps:
        with tempfile.TemporaryDirectory() as folder:
            path, text = Path(folder) / original.name, original.read_bytes()
            if arguments.copies > 1:
                text = tiled(text.decode(errors="replace"), arguments.copies).encode()
            rounds = [one_round(text, path) for _ in range(arguments.rounds)]
        best = {case: min(each[case] for each in rounds) for case in rounds[0]}
        imported = best.pop(("import", 0))
        lines.append(f"{original.name}: import {imported:.2f} s; reloads, as shares of that:")
        for name, cases in groupby(best, key=lambda case: case[0]):
            lines.append(f"  {name}: " + ", ".join(f"{best[c] / imported:.2f}" for c in cases))
    print("\n".join(lines), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path, counts = Path(folder) / "lights.map", (1000, 10_000)
        rounds = [[dropping(count, path) for count in counts] for _ in range(arguments.rounds)]
    few, many = map(min, zip(*rounds, strict=True))
    print(f"dropping 10,000 lights: {many:.2f} s, {many / few:.1f} times as long as 1,000")


if __name__ == "__main__":
    main()
