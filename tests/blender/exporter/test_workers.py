"""`brushwork convert` with several maps at once."""

import os
import signal
import subprocess
import sys
import time

import bpy
import numpy as np
import pytest

from brushwork.cli import main
from brushwork.core.formats.images.png import png_of_colours
from support import SAMPLES
from support.archives import write
from support.maps import box, save, world

pytestmark = pytest.mark.skipif(
    bool(bpy.app.binary_path), reason="Another Blender has Brushwork only if it is installed"
)


def test_outputs_messages_and_status_are_those_of_one_by_one(tmp_path, capfd, monkeypatch):
    # The slow map comes first. The first and the last map both have an image called brick.
    write(tmp_path, {"textures/brick.png": png_of_colours(np.zeros((2, 2, 3), np.uint8))})
    maps = [
        SAMPLES / "station.map",
        save(tmp_path, "iwmap 4", name="bad.map"),
        save(tmp_path, world(box(texture="brick"), box(high=(0, 1, 1))), name="지도.map"),
    ]
    results = []
    for jobs in "12":
        (folder := tmp_path / jobs).mkdir()
        monkeypatch.chdir(folder)
        status = main(["convert", *map(str, maps), "-o", ".", "--format", "obj", "-j", jobs])
        files = {file.name: file.read_bytes() for file in folder.iterdir()}
        results.append((status, capfd.readouterr(), files))
        # From here on, only another process can convert.
        monkeypatch.setattr("brushwork.blender.exporter.conversion._write", None)
    assert results[0] == results[1]
    assert (results[0][0], "brush skipped" in results[0][1].err) == (1, True)


@pytest.mark.parametrize(
    ("script", "written"),
    [("pass", 2), ("from brushwork.workers import _answer; _answer(1); input()", 0)],
    ids=["cannot start", "crashes"],
)
def test_a_worker_that_fails_hangs_nothing(tmp_path, capfd, monkeypatch, script, written):
    monkeypatch.setattr("brushwork.workers._command", lambda: [sys.executable, "-c", script])
    maps = [str(SAMPLES / name) for name in ("quake.map", "doom3.map")]
    assert main(["convert", *maps, "-o", str(tmp_path), "-j", "2"]) == (0 if written else 1)
    assert len(list(tmp_path.iterdir())) == written
    assert capfd.readouterr().err.count("not converted: Blender ended") == 2 - written


@pytest.mark.skipif(os.name == "nt", reason="It signals a process group")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_workers_and_leaves_nothing_of_theirs(tmp_path, number, status):
    maps = [save(tmp_path, world(box()), name=f"{name}.map") for name in "ab"]
    (folder := tmp_path / "out").mkdir()
    command = [sys.executable, "-m", "brushwork", "convert", *maps, "--format", "png", "-j", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "-o", folder], start_new_session=True, **pipes) as process:
        while process.poll() is None and not list(folder.iterdir()):
            time.sleep(0.01)
        os.killpg(process.pid, number)
        _, errors = process.communicate(timeout=5)
    assert (process.returncode, errors, list(folder.iterdir())) == (status, b"", [])
