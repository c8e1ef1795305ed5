"""Compares lamps and the baked light map with a compiler's light maps, and times the bake.

Each MAP is followed by its REFERENCE. That is the compiled level, on whose lit faces probes are
spread by area, or a table of probes. A table has a heading, and the columns x, y, z, nx, ny, nz and
light, which is the mean of the light map's channels from 0 to 255.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from importing import importing, seconds

from brushwork.blender.tools import decode, tree_of
from brushwork.core.arrays import cross, lengths, unit
from brushwork.core.geometry.polygons import Polygons
from brushwork.core.geometry.surfaces import fan_triangles
from brushwork.core.level.compiled.source import read_bsp_source
from brushwork.core.memo import Memo
from brushwork.core.options import ImportOptions, UserPaths

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.lighting import are_close, baked_at, lamp_light_at, rank_correlation

PROBES, WIDEST_TEXEL = 1000, 64


def read_probes(path):
    """Return the probes' points, normals and light."""
    if path.suffix != ".bsp":
        probes = np.loadtxt(path, skiprows=1)
        return probes[:, :3], probes[:, 3:6], probes[:, 6]
    source = read_bsp_source(path, ImportOptions(), UserPaths(), decode, Memo(), None)
    light = source.light
    rows = np.hstack([light.polygons.corners, light.places])
    triangles = fan_triangles(Polygons(rows, light.polygons.starts))
    normals = cross(*np.moveaxis(triangles[:, 1:, :3] - triangles[:, :1, :3], 1, 0))
    # Leave out the faces that have no light map of their own: sky, and those lit at their corners.
    (left, up), (right, down) = (triangles[:, 1:, 3:] - triangles[:, :1, 3:]).transpose(1, 2, 0)
    is_lit = lengths(normals) < WIDEST_TEXEL**2 * np.abs(left * down - up * right)
    # Quake 2's skies have light maps, which the game never draws.
    is_sky = np.array([each.sky for each in source.surface_types])[source.faces.surface_types]
    if len(skies := source.faces.placed(is_sky).polygons):
        tree = tree_of(skies)
        is_lit &= [not tree.find_nearest(each, 0.01)[0] for each in triangles[..., :3].mean(axis=1)]
    random, areas = np.random.default_rng(0), lengths(normals) * is_lit
    chosen = random.choice(len(areas), PROBES, p=areas / areas.sum())
    probes = np.einsum("ni,nik->nk", random.dirichlet([1] * 3, PROBES), triangles[chosen])
    return probes[:, :3], unit(normals[chosen]), light.values_at(probes[:, 3:]).mean(axis=1)


def on_faces(points, normals, scale):
    """Mark the probes that lie on an imported face. A compiler may keep buried faces too."""
    graph = bpy.context.evaluated_depsgraph_get()
    rays = zip((points + normals / 2) * scale, -normals, strict=True)
    return np.array([graph.scene.ray_cast(graph, *ray, distance=scale)[0] for ray in rays])


def figures(found, wanted, is_drawn):
    close, drawn = are_close(found, wanted), (found[is_drawn], wanted[is_drawn])
    return (
        f"{close.mean():.1%} close, rank {rank_correlation(found, wanted):.2f}; on the "
        f"{is_drawn.sum()} drawn, {close[is_drawn].mean():.1%} and {rank_correlation(*drawn):.2f}"
    )


def timed(action):
    """Return the wall time and the processor time, with that of child processes."""
    before = sum(os.times()[:4])
    return seconds(action), sum(os.times()[:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", type=Path, metavar="MAP REFERENCE")
    parser.add_argument("--against", help="a command to time too, in which {} is the reference")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    parser.add_argument("--lamps", action="store_true", help="compare the lamps too")
    for name in ("--bounce", "--dirt"):
        parser.add_argument(name, choices=("AUTO", "ON", "OFF"), default="AUTO")
    arguments = parser.parse_args()
    options = {"lighting": "LIGHTMAP", "bounce": arguments.bounce, "dirt": arguments.dirt}
    lines, lamps, is_drawn = [], {}, {}
    for path, reference in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        points, normals, wanted = read_probes(reference.absolute())
        seconds(importing(path.absolute(), {"scale": 1 / 32}))
        is_drawn[path] = on_faces(points, normals, 1 / 32)
        if arguments.lamps:
            lamps[path] = lamp_light_at(points, normals, 1 / 32).mean(axis=1), wanted
        jobs = [importing(path.absolute(), {"scale": 1, **options})]
        if arguments.against:
            command = [
                each.replace("{}", str(reference)) for each in shlex.split(arguments.against)
            ]
            jobs.insert(0, lambda c=command: subprocess.run(c, check=True, capture_output=True))
        # The jobs take turns, so that a busy moment of the machine hits them alike.
        times = np.min([list(map(timed, jobs)) for _ in range(arguments.rounds)], axis=0)
        said = figures(baked_at(points, normals).mean(axis=1), wanted, is_drawn[path])
        said += "; {:.1f} s, {:.1f} s of processor time".format(*times[-1])
        if arguments.against:
            said += "; {:.1f} and {:.1f} times the command's".format(*times[1] / times[0])
        lines.append(f"{path.stem} LIGHTMAP: {said}")

    if lamps:
        found, wanted = np.concatenate(list(lamps.values()), axis=1)
        factor = max(np.geomspace(10, 1000, 400), key=lambda f: are_close(f * found, wanted).sum())
        for path, (own, theirs) in lamps.items():
            lines.append(f"{path.stem} LAMPS: {figures(factor * own, theirs, is_drawn[path])}")
        lines.append(
            f"All LAMPS, times {factor:.0f}: {are_close(factor * found, wanted).mean():.1%}"
        )
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")


if __name__ == "__main__":
    main()
