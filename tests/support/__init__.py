"""What the tests share: builders of inputs, and measures of results."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_maps"
# A small map of each game, and one with the sides of four dialects, which no compiler would take.
SMALL_MAPS = {
    **{
        name: SAMPLES / f"{name}.map"
        for name in ("quake", "half_life", "quake2", "quake3", "doom3")
    },
    "mixed": ROOT / "tests" / "data" / "mixed_dialects.map",
}


def seeds(count, thorough):
    """`count` seeds for every run, and more up to `thorough` for the run before a release.

    Only the first two run on every Blender: the others try our own logic again.
    """
    marks = [[]] * 2 + [pytest.mark.one_blender] * (count - 2)
    marks += [pytest.mark.thorough] * (thorough - count)
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks)]
