"""Compares lamps and the baked light map with a compiler's light maps, and times the bake.

Each MAP is followed by its PROBES: a table with a heading, and the columns x, y, z, nx, ny, nz and
light, which is the mean of the light map's channels from 0 to 255.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from importing import fastest, importing, seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.lighting import are_close, baked_at, lamp_light_at, rank_correlation


def on_faces(points, normals, scale):
    """Mark the probes that lie on an imported face. A compiler may keep buried faces too."""
    graph = bpy.context.evaluated_depsgraph_get()
    rays = zip((points + normals / 2) * scale, -normals, strict=True)
    return np.array([graph.scene.ray_cast(graph, *ray, distance=scale)[0] for ray in rays])


def figures(found, wanted, is_drawn):
    return (
        f"{are_close(found, wanted).mean():.1%} close, rank {rank_correlation(found, wanted):.2f} "
        f"({rank_correlation(found[is_drawn], wanted[is_drawn]):.2f} on {is_drawn.sum()} drawn)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="MAP PROBES")
    parser.add_argument("--against", help="a command to time too, in which {} is the map's name")
    arguments = parser.parse_args()
    lines, lamps, is_drawn = [], {}, {}
    for path, table in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        probes = np.loadtxt(table, skiprows=1)
        points, normals, wanted = probes[:, :3], probes[:, 3:6], probes[:, 6]
        seconds(importing(path.absolute(), {"scale": 1 / 32}))
        is_drawn[path] = on_faces(points, normals, 1 / 32)
        lamps[path] = lamp_light_at(points, normals, 1 / 32).mean(axis=1), wanted
        jobs = {"bake": importing(path.absolute(), {"scale": 1, "lighting": "LIGHTMAP"})}
        if arguments.against:
            command = [word.replace("{}", path.stem) for word in shlex.split(arguments.against)]
            jobs = {
                "other": lambda c=command: subprocess.run(c, check=True, capture_output=True)
            } | jobs
        times, baked = fastest(jobs), baked_at(points, normals).mean(axis=1)
        ratio = f", {times['bake'] / times['other']:.1f} times" if arguments.against else ""
        said = figures(baked, wanted, is_drawn[path])
        lines.append(f"{path.stem} LIGHTMAP: {said}, {times['bake']:.1f} s{ratio}")

    found, wanted = np.concatenate(list(lamps.values()), axis=1)
    factor = max(np.geomspace(10, 1000, 400), key=lambda f: are_close(f * found, wanted).sum())
    lines += [
        f"{path.stem} LAMPS: {figures(factor * f, w, is_drawn[path])}"
        for path, (f, w) in lamps.items()
    ]
    lines.append(f"All LAMPS, times {factor:.0f}: {are_close(factor * found, wanted).mean():.1%}")
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")


if __name__ == "__main__":
    main()
