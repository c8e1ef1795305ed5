"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil

import bpy
import numpy as np
import pytest

from brushwork.blender.exporter.render import render_view
from brushwork.cli import main
from brushwork.core.options import DESCRIPTIONS
from support import ROOT, SAMPLES
from support.curves import new_picker
from support.railway import positions, shown

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def found(pattern):
    return [
        pytest.param(text, id=f"{page.name} {number}")
        for page in PAGES
        for number, text in enumerate(re.findall(pattern, page.read_text(encoding="utf-8")))
    ]


@pytest.fixture(autouse=True)
def _beside_the_samples(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path / SAMPLES.name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", found(r"(?s)```python\n(.*?)```"))
def test_a_python_example_runs(code):
    exec(code, {})


@pytest.mark.parametrize("command", found(r"(?m)^ *(?:blender -c )?brushwork (.*sample_maps/.*)"))
def test_a_command_runs(command, monkeypatch):
    monkeypatch.setattr(render_view, "__defaults__", ((48, 27), 4))
    assert main(shlex.split(command, comments=True)) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_option_is_in_the_manual():
    page = (ROOT / "docs" / "importing.md").read_text(encoding="utf-8")
    rows = {
        name: rf"\| \*\*{each.label}\*\* \|.*\| `{name}` \|" for name, each in DESCRIPTIONS.items()
    }
    assert [name for name, row in rows.items() if not re.search(row, page)] == []


def test_the_railway_is_as_its_walk_through_leaves_it():
    steps = runpy.run_path(SAMPLES / "generator" / "railway.py")
    steps["model"]()
    steps["build"]()
    objects, picker = bpy.data.objects, new_picker()
    masts = shown(bpy.data.meshes["Mast"])
    assert (len(masts), *masts[0]) == pytest.approx((14, -95, 4.5, 0), abs=1e-3)
    cars = [objects[name] for name in ("Engine", "Coach", "Wagon")]
    ends = positions(*cars, frame=bpy.context.scene.frame_end)
    hits = [picker.cast(end + np.array([0, 0, 1]), (0, 0, -1)) for end in ends]
    assert [hit.object.name for hit in hits] == ["Siding"] * 3
    assert [hit.along for hit in hits] == pytest.approx([66.5, 57.5, 48.5], abs=0.05)
