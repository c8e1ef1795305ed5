"""Opens compiled levels: their time and memory, and how true their light is to the file.

An archive stands for all its .bsp files. A level that has a .map of the same name, beside it or
in its archive, is also timed against that map with Lamps.
"""

import argparse
import sys
import time
import tracemalloc
from pathlib import Path

import bpy
import numpy as np
from importing import fastest, importing

from brushwork.api import import_map
from brushwork.blender.map_import import load
from brushwork.core.files.maps import map_bytes, maps_in_archive
from brushwork.core.options import ImportOptions
from brushwork.core.paths import GAME_ARCHIVES, on_disk

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.bsp_samples import light_samples
from support.lighting import are_close, baked_at

SAMPLES = 2000


def source_of(path):
    beside = [path.with_suffix(".map")] if path.with_suffix(".map").is_file() else []
    others = maps_in_archive(on_disk(path)) if on_disk(path) != path else beside
    return next((each for each in others if each.name == f"{path.stem}.map"), None)


def opening(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    start = time.process_time()
    problems = import_map(path).problems
    seconds, faces = time.process_time() - start, sum(len(m.polygons) for m in bpy.data.meshes)
    return f"{seconds:.2f} s of processor time, {faces} faces, {len(problems)} problems"


def memory(path):
    tracemalloc.start()
    load(path, ImportOptions())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak >> 20} MB at the peak of loading"


def against_map(path, source):
    times = fastest({"bsp": importing(path, {}), "map": importing(source, {"lighting": "LAMPS"})})
    return f"{times['bsp'] / times['map']:.2f} of the map's time ({times['map']:.2f} s)"


def light(path, source):
    """Compare the light with the file's. Lights that start switched off are not accounted for."""
    points, normals, wanted = light_samples(map_bytes(path), SAMPLES)
    for each in filter(None, (path, source)):
        bpy.ops.wm.read_homefile(use_empty=True)
        import_map(each, scale=1, lighting="COMPILED", models=False)
        # The file's own light is grey. With a .lit file, ours has that brightness in some channel.
        found = baked_at(points, normals).max(axis=1)
        within, close = (np.abs(found - wanted) <= 4).mean(), are_close(found, wanted).mean()
        yield f"{each.suffix}: {within:.1%} within 4 levels, {close:.1%} close"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("levels", nargs="+", type=Path)
    parser.add_argument("--open-only", action="store_true", help="open each level once")
    arguments = parser.parse_args()
    for given in (each.absolute() for each in arguments.levels):
        paths = maps_in_archive(given) if given.suffix.lower() in GAME_ARCHIVES else [given]
        for path in (each for each in paths if each.suffix.lower() == ".bsp"):
            data = map_bytes(path)
            results = [f"{len(data) / 2**20:.1f} MB", opening(path)]
            if not arguments.open_only:
                results.append(memory(path))
                if source := source_of(path):
                    results.append(against_map(path, source))
                if data.startswith(b"\x1d\0\0\0"):
                    results += light(path, source)
            print(f"{path.name}: {'; '.join(results)}", flush=True)


if __name__ == "__main__":
    main()
