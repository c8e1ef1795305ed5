"""Times a map with its models against the same map without, and counts what 10,000 copies cost."""

import argparse
import shutil
import tempfile
from pathlib import Path

import bpy
from importing import SAMPLES, fastest, importing

COPIES = 10_000


def compare(path):
    times = fastest({shown: importing(path, {"models": shown}) for shown in (False, True)})
    faces = sum(
        len(mesh.polygons) for mesh in bpy.data.meshes if "map_brush" not in mesh.attributes
    )
    return (
        f"{path.name}: {times[False]:.2f} s, and {times[True] / times[False]:.2f} times that with "
        f"models. Meshes: {len(bpy.data.meshes)}. Faces of models: {faces}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLES / "station.map"])
    lines = [compare(path.absolute()) for path in parser.parse_args().maps]
    with tempfile.TemporaryDirectory() as folder:
        # A map may not read a model from outside its game's folders.
        shutil.copy(SAMPLES / "churn.mdl", folder)
        keys = '"classname" "misc_model" "model" "churn.mdl"'
        copies = (
            f'{{ {keys} "origin" "{n % 100 * 32} {n // 100 * 32} 0" }}\n' for n in range(COPIES)
        )
        (path := Path(folder, "copies.map")).write_text("".join(copies), encoding="utf-8")
        lines.append(compare(path))
    print(f"\nBlender {bpy.app.version_string}", *lines, sep="\n")


if __name__ == "__main__":
    main()
