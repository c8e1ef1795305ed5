"""`brushwork check`, and the command line's own errors. None of it needs Blender."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from brushwork.cli import main
from support import SAMPLES
from support.maps import box, entity, room, save, world

GOOD = str(SAMPLES / "quake3.map")


def test_a_clean_map_gives_its_dialect_and_counts_without_blender():
    script = "import runpy, sys; sys.modules['bpy'] = None; runpy.run_module('brushwork')"
    run = subprocess.run(
        [sys.executable, "-c", script, "check", GOOD], capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout == (
        f"{GOOD}: Quake 3 (brushDef) + patchDef2: entities 3, brushes 3, patches 1\n"
    )


def test_each_problem_has_its_file_and_line(tmp_path, capsys):
    path = save(tmp_path, world(box(), box(high=(0, 1, 1))))
    assert main(["check", str(path)]) == 1
    assert f"\n{path}:11: brush skipped: its faces enclose no volume\n" in capsys.readouterr().out


def test_json_has_an_item_for_each_map_even_after_a_bad_one(tmp_path, capsys):
    broken = save(tmp_path, world(box(), box(high=(0, 1, 1))))
    assert main(["check", "--json", str(tmp_path / "gone.map"), str(tmp_path), str(broken)]) == 2
    gone, folder, last = json.loads(capsys.readouterr().out)
    assert re.fullmatch(
        r"(No such file|File not found|The system cannot find).*gone.map", gone["error"]
    )
    assert folder["error"]
    assert (last["error"], last["dialects"], last["brushes"], last["solids"]) == (
        None,
        ["Quake"],
        2,
        1,
    )
    assert [problem["line"] for problem in last["problems"]] == [11]


@pytest.mark.parametrize(
    ("walls", "flags", "status"), [(6, ["--leaks"], 0), (5, ["--leaks"], 1), (5, [], 0)]
)
def test_leaks_are_reported_on_request(tmp_path, capsys, walls, flags, status):
    path = save(tmp_path, world(*room()[:walls]), entity("light", origin="9 9 9"))
    assert main(["check", *flags, str(path)]) == status
    assert ("the map leaks: light at 9 9 9" in capsys.readouterr().out) == bool(status)


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    path = save(tmp_path, world(box()), name="지도.map")
    script = (
        "import runpy, sys; sys.stdout.reconfigure(encoding='ascii'); runpy.run_module('brushwork')"
    )
    run = subprocess.run([sys.executable, "-c", script, "check", path], capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"\\uc9c0\\ub3c4.map" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([GOOD, "-o", "a.fbx"], "cannot write .fbx"),
        ([GOOD, GOOD, "-o", "a.glb"], "-o FOLDER --format glb"),
        ([GOOD, GOOD, "-o", "out"], "would be written to quake3.blend"),
        ([GOOD, "-o", "a.glb", "--scale", "0"], "scale must be from"),
        ([GOOD, "-o", "a.glb", "--scale", "nan"], "scale must be from"),
        ([GOOD, "-o", "a.glb", "--split", "all"], "invalid choice"),
        ([GOOD, "-o", "a.glb", "--jobs", "0"], "not a whole number above 0"),
    ],
)
def test_a_wrong_request_is_explained_before_any_work(
    tmp_path, monkeypatch, capsys, arguments, words
):
    monkeypatch.chdir(tmp_path)
    assert main(["convert", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.map", ["a1.map", "a[1].map", "b.map"]),
        ("a[1].map", ["a[1].map"]),
        ("[b].map", ["b.map"]),
        ("**/c.map", ["c.map"]),
        ("*.vmf", ["*.vmf"]),
    ],
)
def test_wildcards_are_expanded_but_for_a_name_that_exists(tmp_path, capsys, pattern, found):
    (folder := tmp_path / "maps [old]" / "deep").mkdir(parents=True)
    for name in ("../b.map", "../a1.map", "../a[1].map", "c.map"):
        save(folder, world(box()), name=name)
    status = main(["check", "--json", str(folder.parent / pattern)])
    assert [Path(each["file"]).name for each in json.loads(capsys.readouterr().out)] == found
    assert status == (2 if pattern == "*.vmf" else 0)
