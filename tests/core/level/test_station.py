import subprocess
import sys

from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import SAMPLES


def test_committed_files_are_what_the_generator_writes(tmp_path):
    subprocess.run([sys.executable, SAMPLES / "generator/station.py", tmp_path], check=True)
    for name in ("station.map", "station.wad", "churn.mdl"):
        assert (tmp_path / name).read_bytes() == (SAMPLES / name).read_bytes()


def test_station_is_sealed_and_has_no_problems():
    level = load_level(SAMPLES / "station.map", ImportOptions(surfaces="PLAYABLE"))
    assert (level.problems, level.texture_problems, level.leaks) == ((), (), False)
    assert level.counts.solids == level.counts.brushes
