"""Times `brushwork convert` on several maps, with a process for each core against one process."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "sample_maps"
ROUNDS = 3


def seconds(maps, *flags):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "brushwork", "convert", *maps, "-o", folder, *flags]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, default=sorted(SAMPLES.glob("*.map")))
    maps = parser.parse_args().maps
    rounds = [(seconds(maps, "--jobs=1"), seconds(maps)) for _ in range(ROUNDS)]
    one, each = map(min, zip(*rounds, strict=True))
    print(f"{len(maps)} maps: {one:.1f} s on one core, {one / each:.2f} times as fast on all")


if __name__ == "__main__":
    main()
