"""Compile and Play, with stand-ins for the programs, and with the real compilers if on PATH."""

import ast
import os
import re
import shutil
import time

import bpy
import numpy as np
import pytest

from brushwork.blender.mapping.compiling import compile_steps
from brushwork.core.compiling.play import _running
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support.archives import indices, wad, write
from support.mapping import (
    add_brush,
    add_entity,
    entities_of,
    new_map,
    program,
    select,
    stand_in_compilers,
    the_map,
    written,
)
from support.maps import box_planes, brush
from support.reloading import import_map, named, reload
from support.writing import read_map

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The stand-ins are scripts")
REAL = {"QUAKE": "ewtools-qbsp", "QUAKE2": "ewtools-qbsp", "QUAKE3": "q3map2"}
each_real_compiler = pytest.mark.parametrize(
    "game",
    [
        pytest.param(game, marks=pytest.mark.skipif(not shutil.which(name), reason=f"No {name}"))
        for game, name in REAL.items()
    ],
)


@pytest.fixture
def compilers(tmp_path, monkeypatch):
    def install(**code):
        monkeypatch.setenv("PATH", stand_in_compilers(tmp_path / "bin", **code))
        return lambda: list(
            map(ast.literal_eval, (tmp_path / "bin/calls").read_text().splitlines())
        )

    return install


def compile_map(**options):
    assert bpy.ops.export_scene.brush_map_compile(**options) == {"FINISHED"}


def files_beside(path):
    return sorted(each.name for each in path.parent.iterdir() if ".bak" not in each.name)


def test_a_compile_writes_back_and_runs_its_profiles_steps(tmp_path, compilers):
    calls, path = compilers(), new_map(tmp_path)
    add_entity("monster_army", (0, 0, 24))
    compile_map()
    compile_map(profile="FULL")
    assert len(entities_of(read_map(path), "monster_army")) == 1
    steps = [(os.path.basename(each[0]), *each[1:-1]) for each in calls()]  # noqa: PTH119
    qbsp = ("qbsp", "-wadpath", str(tmp_path / "id1"))
    assert steps == [qbsp, ("light",), qbsp, ("vis",), ("light", "-extra4")]
    assert files_beside(path) == ["first.bsp", "first.map"]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        (
            {"light": "print('Error: too many styles'); sys.exit(1)"},
            "light stopped: too many styles",
        ),
        ({"qbsp": "import os; os.abort()"}, "qbsp stopped with the code -6"),
        ({"light": "bsp.unlink()"}, "wrote no .bsp"),
        ({"qbsp": "bsp.with_suffix('.pts').write_text('0 0 0\\n64 0 32\\n')"}, "leaks"),
    ],
)
def test_a_failed_compile_says_why_and_keeps_the_last_level(tmp_path, compilers, code, why):
    compilers(**code)
    path = new_map(tmp_path)
    for suffix in (".bsp", ".lit"):
        path.with_suffix(suffix).write_text("good")
    with pytest.raises(RuntimeError, match=why):
        compile_map(play=True)
    assert [path.with_suffix(each).read_text() for each in (".bsp", ".lit")] == ["good"] * 2
    assert files_beside(path) == ["first.bsp", "first.lit", "first.map"]


def test_a_good_compile_clears_the_last_ones_trail_problems_and_lit(tmp_path, compilers):
    compilers(
        qbsp="print('WARNING: odd'); bsp.with_suffix('.pts').write_text('0 0 0\\n64 0 32\\n')"
    )
    path = new_map(tmp_path)
    with pytest.raises(RuntimeError):
        compile_map()
    assert [p.co[:3] for p in named("Leak Trail").data.splines[0].points] == [(0, 0, 0), (2, 0, 1)]
    assert bpy.data.texts["first problems"].as_string() == "first.map: qbsp: odd\n"
    assert len(read_map(path).entities) == len(written().entities)
    path.with_suffix(".lit").write_text("stale")
    compilers()
    compile_map()
    assert (list(bpy.data.curves), the_map().report.problems) == ([], ())
    assert files_beside(path) == ["first.bsp", "first.map"]


def test_cancelling_stops_the_compiler_and_leaves_nothing(tmp_path, compilers):
    pid = f"Path({str(tmp_path / 'pid')!r})"
    compilers(qbsp=f"import os; {pid}.write_text(str(os.getpid())); time.sleep(60)")
    path = new_map(tmp_path)
    steps = compile_steps(the_map(), "FAST")
    while not ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text()):
        assert next(steps).text == "qbsp"
        time.sleep(0.01)
    steps.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    assert files_beside(path) == ["first.map"]


def test_a_missing_compiler_is_named_before_anything_is_written(tmp_path, monkeypatch):
    path = new_map(tmp_path)
    before = path.read_bytes()
    add_entity("monster_army", (0, 0, 24))
    # Neither the map's folder nor the current one is searched, whatever PATH says.
    stand_in_compilers(path.parent)
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("PATH", f".{os.pathsep}")
    with pytest.raises(RuntimeError, match="qbsp was not found on PATH: install ericw-tools"):
        compile_map()
    assert path.read_bytes() == before


@pytest.mark.parametrize("game", ["DOOM3", "GENERIC"])
def test_a_game_without_a_compiler_says_so(tmp_path, game):
    new_map(tmp_path, game)
    with pytest.raises(RuntimeError, match="has no compiler"):
        compile_map()


def test_a_maps_name_and_keys_stay_text(tmp_path, compilers):
    calls, first = compilers(), new_map(tmp_path)
    path = first.with_name("-x $(touch hit); [a].map")
    path.write_text(
        first.read_text().replace('"wad"', '"_q3map2_cmdline" "-evil"\n"_qbsp" "sh"\n"wad"')
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path)
    program(tmp_path / "bin", "quakespasm", "")
    with pytest.raises(RuntimeError, match="plainer name"):
        compile_map(play=True)
    assert [len(each) for each in calls()] == [4, 2]
    assert files_beside(path) == [f"{path.stem}.bsp", path.name, "first.map"]


@pytest.mark.parametrize(
    ("place", "level", "mod"),
    [
        ("id1/maps", "a", []),
        ("id1/maps/src", "src/a", []),
        ("mine/maps", "a", ["-game", "mine"]),
        ("sources", "brushwork/a", []),
    ],
)
def test_play_starts_the_engine_on_the_level(tmp_path, compilers, place, level, mod):
    calls, first = compilers(), new_map(tmp_path)
    program(
        tmp_path / "bin",
        "ironwail",
        f"open({str(tmp_path / 'bin/calls')!r}, 'a').write(repr(sys.argv) + '\\n')",
    )
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(first.rename(tmp_path / place / "a.map"))
    for _ in range(2):
        compile_map(play=True, if_changed=True)
        _running[-1].wait()
    assert [each[1:] for each in calls()[2:]] == [
        ["-basedir", str(tmp_path), *mod, "+map", level]
    ] * 2
    assert (tmp_path / (mod or ["id1"])[-1] / "maps" / f"{level}.bsp").is_file()


@each_real_compiler
@pytest.mark.parametrize("profile", ["FAST", "FULL"])
def test_the_real_compilers_make_a_lit_level_whose_light_the_scene_shows(tmp_path, game, profile):
    path = new_map(tmp_path, game)
    added = add_brush((0, 0, 0), (64, 64, 32))
    bpy.ops.mesh.put_map_texture(texture="wood" if game == "QUAKE" else "t/wood")
    the_map().root.brushwork.lighting = "COMPILED"
    compile_map(profile=profile)
    level = load_level(path.with_suffix(".bsp"), ImportOptions())
    drawn = {
        each.texture.name.rpartition("/")[2] for each in level.surface_types if each.texture.image
    }
    assert drawn >= {"floor", "wall", "wood"}
    assert [
        each.message for each in the_map().report.problems if "colormap" not in each.message
    ] == []
    assert np.ptp(added["map_lightmap"].pixels[:][::4]) > 0.05
    assert str(tmp_path).encode() not in path.with_suffix(".bsp").read_bytes()


@pytest.mark.skipif(not shutil.which(REAL["QUAKE"]), reason="No ericw-tools")
def test_the_compiler_takes_a_texture_from_the_same_wad_as_the_scene(tmp_path):
    path = new_map(tmp_path)
    write(tmp_path, {"id1/late.wad": wad({"wall": indices(1, (16, 48))}, names_lumps=True)})
    named("worldspawn")["wad"] += r";C:\elsewhere\late.wad"
    compile_map()
    for each in (path, path.with_suffix(".bsp")):
        types = load_level(each, ImportOptions()).surface_types
        assert {t.texture.size for t in types if t.texture.name == "wall"} == {(128, 64)}


@each_real_compiler
def test_a_real_compilers_leak_trail_goes_through_the_gap(tmp_path, game):
    new_map(tmp_path, game)
    select(add_brush((176, 64, 32), (240, 96, 64)))
    bpy.ops.object.carve_with_brush()
    with pytest.raises(RuntimeError, match="leaks"):
        compile_map()
    points = np.array([each.co[:3] for each in named("Leak Trail").data.splines[0].points]) * 32
    assert (np.abs(points - (200, 80, 48)) <= (8, 16, 16)).all(axis=1).any()


@each_real_compiler
def test_a_real_compilers_warning_leads_to_its_brush(tmp_path, game):
    path = new_map(tmp_path, game)
    planes, prefix = box_planes((64, 0, 0), (96, 32, 32)), "" if game == "QUAKE" else "t/"
    before = path.read_text()
    bad = brush([*planes, planes[0]], f"{prefix}wall") + brush(
        box_planes((0, 64, 0), (32, 96, 16)), "lost"
    )
    path.write_text(f'{before}{{\n"classname" "func_group"\n{bad}}}\n')
    reload()
    compile_map()
    found = [each for each in the_map().report.problems if re.match("q?bsp: ", each.message)]
    twice, lost = (next(p for p in found if word in p.message) for word in ("plane", "lost"))
    assert (twice.position, lost.position) == ((2.5, 0.5, 0.5), (0.5, 2.5, 0.25))
    assert 3 <= twice.line - before.count("\n") <= 10


def test_showing_the_compiled_light_does_not_bring_back_what_was_undone(tmp_path, compilers):
    compilers()
    path = new_map(tmp_path)
    bpy.ops.ed.undo_push()
    before = path.read_bytes()
    add_brush((0, 0, 0), (32, 32, 32))
    compile_map()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    bpy.ops.view3d.brush_map_compiled_light()
    assert [each.name for each in bpy.data.objects if each.type == "MESH"] == ["worldspawn"]
    bpy.ops.export_scene.brush_map(filepath=str(path))
    assert path.read_bytes() == before
