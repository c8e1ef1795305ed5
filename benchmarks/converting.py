"""Times `brushwork convert` on copies of a map, with a process for each core against one."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "sample_maps" / "station.map"
COPIES, ROUNDS = 8, 3


def seconds(maps, *flags):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "brushwork", "convert", *maps, "-o", folder, *flags]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=[SAMPLE])
    for path in parser.parse_args().maps:
        with tempfile.TemporaryDirectory() as folder:
            maps = [shutil.copyfile(path, f"{folder}/{number}.map") for number in range(COPIES)]
            rounds = [(seconds(maps, "--jobs=1"), seconds(maps)) for _ in range(ROUNDS)]
        one, each = map(min, zip(*rounds, strict=True))
        print(f"{COPIES} of {path.name}: {one:.1f} s on one core, {one / each:.2f} times as fast")


if __name__ == "__main__":
    main()
