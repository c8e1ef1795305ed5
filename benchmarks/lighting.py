"""Holds both ways of lighting against a compiler's light maps, and times the bake.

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
from importing import fastest, importing

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.lighting import are_close, baked_at, lamp_light_at, rank_correlation


def figures(found, wanted):
    return (
        f"{are_close(found, wanted).mean():.1%} close, rank {rank_correlation(found, wanted):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="MAP PROBES")
    parser.add_argument("--against", help="a command to time too, in which {} is the map's name")
    arguments = parser.parse_args()
    lines, lamps = [], {}
    for path, table in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        probes = np.loadtxt(table, skiprows=1)
        points, normals, wanted = probes[:, :3], probes[:, 3:6], probes[:, 6]
        importing(path.absolute(), {"scale": 1 / 32})()
        lamps[path] = lamp_light_at(points, normals, 1 / 32).mean(axis=1), wanted
        jobs = {"bake": importing(path.absolute(), {"scale": 1, "lighting": "LIGHTMAP"})}
        if arguments.against:
            command = [word.replace("{}", path.stem) for word in shlex.split(arguments.against)]
            jobs = {
                "other": lambda c=command: subprocess.run(c, check=True, capture_output=True)
            } | jobs
        times, baked = fastest(jobs), baked_at(points, normals).mean(axis=1)
        ratio = f", {times['bake'] / times['other']:.1f} times" if arguments.against else ""
        lines.append(
            f"{path.stem} LIGHTMAP: {figures(baked, wanted)}, {times['bake']:.1f} s{ratio}"
        )

    found, wanted = np.concatenate(list(lamps.values()), axis=1)
    factor = max(np.geomspace(10, 1000, 400), key=lambda f: are_close(f * found, wanted).sum())
    lines += [f"{path.stem} LAMPS: {figures(factor * f, w)}" for path, (f, w) in lamps.items()]
    lines.append(f"All LAMPS, times {factor:.0f}: {figures(factor * found, wanted)}")
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")


if __name__ == "__main__":
    main()
