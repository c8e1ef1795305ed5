"""Converts levels for Godot and Khronos' validator to check."""

import csv
import subprocess
import sys

import pytest

from support import SAMPLES

# A corpus map with this many brushes is a whole level, and not a test of one feature.
WHOLE_LEVEL = 200


def convert(maps, folder, *flags):
    """Convert maps in a separate process, so that the memory is freed afterwards."""
    command = [sys.executable, "-m", "brushwork", "convert", *maps, "-o", folder, *flags]
    subprocess.run([*command, "--format", "glb"], check=True)
    return [folder / f"{path.stem}.glb" for path in maps]


@pytest.fixture(scope="session")
def converter():
    return convert


@pytest.fixture(scope="session")
def maps(request):
    """The samples, or the corpus' levels: all the whole ones, or those named."""
    if request.param == "samples":
        return sorted(SAMPLES.glob("*.map"))
    if request.param == "station":
        return [SAMPLES / "station.map"]
    corpus = request.getfixturevalue("corpus")
    with (corpus / "truth.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["solids"].isdigit()]
    levels = [corpus / row["map"] for row in rows if int(row["solids"]) >= WHOLE_LEVEL]
    return [path for path in levels if request.param in ("corpus", path.stem)]
