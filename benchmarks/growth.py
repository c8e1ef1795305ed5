"""Times a map tiled ten times against the map itself.

Each mode has a process of its own, in which the two take turns.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from importing import MODES, SAMPLES, fastest, importing, out_of_reach, seconds

FEATURES = {
    "models": {},  # With the game's files in reach.
    "CONVEX": {"collision": "CONVEX"},
    "MESH": {"collision": "MESH"},
    "LIGHTMAP": {"lighting": "LIGHTMAP"},
}
NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"
POINT = re.compile(rf'(\( |"origin" "){NUMBER} {NUMBER}(?= {NUMBER}(?: \)|"))')
NAME = re.compile(r'"(targetname|target|_tb_id|_tb_layer|_tb_group)" "([^"]*)"')


def tiled(text, copies):
    """Copies of a map of three-point brushes in a grid, each with its own names and layers."""
    places = np.array([match.group(2, 3) for match in POINT.finditer(text)], dtype=float)
    step, columns = np.ceil(np.ptp(places, axis=0) / 1024 + 1) * 1024, round(copies**0.5)

    def copy(number):
        x, y = step * divmod(number, columns)
        moved = POINT.sub(lambda m: f"{m[1]}{float(m[2]) + x:.17g} {float(m[3]) + y:.17g}", text)
        renamed = NAME.sub(rf'"\1" "\g<2>0{number}"', moved)
        return renamed.replace('"worldspawn"', '"func_group"') if number else renamed

    return "".join(map(copy, range(copies)))


def peak_megabytes():
    # Unlike `getrusage`, this does not count the parent's peak.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def growth(small, large, options, rounds):
    seconds(importing(SAMPLES / "quake.map", {}))
    before = peak_megabytes()
    times = fastest({path: importing(path, options) for path in (small, large)}, rounds)
    return (
        f"{times[large]:.1f} s, {times[large] / times[small]:.1f} times as long, "
        f"{peak_megabytes() - before:.0f} MB"
    )


def alone(original, mode, rounds):
    with tempfile.TemporaryDirectory() as top:
        small = out_of_reach(original, top)
        large = small.with_stem("large")
        large.write_text(tiled(small.read_text(errors="replace"), 10), encoding="utf-8")
        options = (MODES | FEATURES)[mode]
        if mode == "models":
            options = {"texture_paths": ";".join(map(str, original.parents[:4]))}
        return growth(small, large, options, rounds)


def main():
    modes = [*MODES, *FEATURES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLES / "station.map"])
    parser.add_argument("--mode", choices=modes, help="only this one")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    request = parser.parse_args()
    for path in request.maps:
        if request.mode:
            said = alone(path.absolute(), request.mode, request.rounds)
            print(f"{path.name} tenfold, {request.mode}: {said}", flush=True)
        for mode in () if request.mode else modes:
            command = [__file__, path, f"--mode={mode}", f"--rounds={request.rounds}"]
            subprocess.run([sys.executable, *command], check=True)


if __name__ == "__main__":
    main()
