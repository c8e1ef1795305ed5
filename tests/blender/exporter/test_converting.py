"""`brushwork convert`."""

import os
import re
import subprocess
import sys

import bpy
import pytest

from brushwork.blender.exporter.staged_files import check_complete
from brushwork.cli import main
from brushwork.core.problems import BrushworkError
from support import SAMPLES
from support.archives import pk3, tga, write
from support.maps import box, entity, save, world

STATION = str(SAMPLES / "station.map")


def test_a_blend_has_the_level_with_the_options_given(tmp_path):
    path = save(tmp_path, world(box(), box((64, 0, 0), (128, 64, 64))))
    output = tmp_path / "new folder" / "Out.BLEND"
    assert (
        main(["convert", str(path), "-o", str(output), "--scale", "1", "--surfaces", "brushes"])
        == 0
    )
    assert list(output.parent.iterdir()) == [output]
    bpy.ops.wm.open_mainfile(filepath=str(output))
    (level,) = bpy.context.scene.objects
    assert (len(level.data.polygons), level.dimensions[:]) == (12, (128, 64, 64))


def test_a_blend_opens_on_the_players_view(tmp_path):
    assert main(["convert", str(SAMPLES / "quake.map"), "-o", str(tmp_path / "a.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    (space,) = [a.spaces.active for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D"]
    assert (space.region_3d.view_perspective, space.camera.name) == ("CAMERA", "Player View")


def test_a_glb_has_textures_and_keys_but_no_tool_faces(tmp_path):
    assert main(["convert", STATION, "-o", str(tmp_path / "a.glb")]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert not {"clip", "trigger"} & set(bpy.data.materials.keys())
    assert len(bpy.data.images) > 5
    assert bpy.data.objects["worldspawn"]["classname"] == "worldspawn"


def test_an_obj_has_its_materials_and_their_images_beside_it(tmp_path):
    assert main(["convert", STATION, "-o", str(tmp_path / "a.obj")]) == 0
    assert "mtllib a.mtl" in (tmp_path / "a.obj").read_text()
    lines = (tmp_path / "a.mtl").read_text().splitlines()
    images = [line.split()[-1] for line in lines if line.startswith("map_Kd")]
    assert len(images) > 5
    assert {(tmp_path / name).read_bytes()[1:4] for name in images} == {b"PNG"}


def colour_images(obj):
    library = obj.with_name(re.search(r"(?m)^mtllib (.*)", obj.read_text())[1])
    names = re.findall(r"(?m)^map_Kd (.*)", library.read_text())
    return sorted(obj.with_name(name).read_bytes() for name in names)


def test_images_of_one_name_clash_with_neither_each_other_nor_the_users(tmp_path):
    a, b, c = (tga(colour=(level, 0, 0, 255)) for level in (1, 2, 3))
    write(tmp_path / "one", {"textures/base/wall.tga": a, "textures/castle/wall.tga": b})
    write(tmp_path / "two", {"a.pk3": pk3({"textures/base/wall.tga": c})})
    write(out := tmp_path / "out", mine := {"wall.tga": b"mine", "a.mtl": b"mine too"})
    walls = box(texture="base/wall"), box((99, 0, 0), (128, 9, 9), "castle/wall")
    first = save(tmp_path / "one", world(*walls), name="a.map")
    second = save(tmp_path / "two", world(walls[0]), name="b.map")
    command = ["convert", str(first), str(second), "-o", str(out), "--format", "obj", "-j", "1"]
    assert main(command) == 0
    before = set(out.iterdir())
    assert (main(command), set(out.iterdir())) == (0, before)
    for repainted in out.glob("wall_*"):
        repainted.write_bytes(mine.setdefault(repainted.name, b"repainted"))
    assert main(command) == 0
    assert (colour_images(out / "a.obj"), colour_images(out / "b.obj")) == ([a, b], [c])
    assert {name: (out / name).read_bytes() for name in mine} == mine


def test_a_blend_with_the_users_work_outlasts_any_number_of_conversions(tmp_path):
    command = ["convert", str(SAMPLES / "quake.map"), "-o", str(output := tmp_path / "a.blend")]
    assert main(command) == 0
    bpy.ops.wm.open_mainfile(filepath=str(output))
    bpy.data.texts.new("Mine")
    bpy.ops.wm.save_mainfile()
    output.chmod(0o600)
    work, mode = output.read_bytes(), output.stat().st_mode
    assert main(command) == 0
    assert (tmp_path / "a.blend1").read_bytes() == work
    assert [main(command) for _ in range(3)] == [0] * 3
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.blend", "a.blend1", "a.blend2"]
    assert ((kept := tmp_path / "a.blend2").read_bytes(), kept.stat().st_mode) == (work, mode)


def test_a_maps_backup_keeps_its_permissions(tmp_path):
    (output := tmp_path / "a.map").write_text("earlier work")
    output.chmod(0o600)
    mode = output.stat().st_mode
    assert main(["convert", str(SAMPLES / "quake.map"), "-o", str(output)]) == 0
    assert [file.stat().st_mode for file in tmp_path.iterdir()] == [mode, mode]


def test_control_characters_from_a_map_do_not_reach_the_terminal(tmp_path, capfd):
    evil = "\x1b]0;x\x7f\x9b2J\u202e"
    write(tmp_path, {"a.obj": f"{evil}\nmtllib {evil}\nusemtl {evil}\nv 0 0 0\nf {evil}\n"})
    things = entity("a", model="a.obj", origin=evil), entity(evil, model=f"{evil}.mdl")
    path = save(tmp_path, world(box(texture=f'"{evil}"'), wad=evil), *things, evil)
    main(["check", str(path)])
    main(["convert", str(path), "-o", str(tmp_path / "a.glb")])
    bpy.ops.import_scene.brush_map(filepath=str(path))
    said = "".join(capfd.readouterr())
    assert "\\x1b]0;x\\x7f\\x9b2J\\u202e" in said
    assert not any(text in said for text in ("\x1b]", "\x7f", "\x9b", "\u202e"))


@pytest.mark.skipif(bool(bpy.app.binary_path), reason="This is about the bpy wheel")
@pytest.mark.parametrize("suffix", ["blend", "glb", "obj"])
def test_the_process_exits_cleanly(tmp_path, suffix):
    command = ["convert", SAMPLES / "quake.map", "-o", tmp_path / f"a.{suffix}"]
    done = subprocess.run([sys.executable, "-m", "brushwork", *command], timeout=120)
    assert done.returncode == 0


def test_one_bad_map_does_not_stop_the_rest_or_harm_its_old_output(tmp_path, capfd):
    texts = {"a": world(box()), "b": "iwmap 4", "c": world(box())}
    maps = [str(save(tmp_path, text, name=f"{name}.map")) for name, text in texts.items()]
    (folder := tmp_path / "out").mkdir()
    (folder / "b.glb").write_text("earlier work")
    assert main(["convert", *maps, "-o", str(folder), "--format", "glb"]) == 1
    assert sorted(file.name for file in folder.iterdir()) == ["a.glb", "b.glb", "c.glb"]
    assert (folder / "b.glb").read_text() == "earlier work"
    said = capfd.readouterr()
    assert [line[:5] for line in said.out.splitlines()] == ["[1/3]", "[2/3]", "[3/3]"]
    assert "not converted: b.map seems to be a Call of Duty map" in said.err


@pytest.mark.parametrize(
    ("failure", "status"), [(RuntimeError("Disk full"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_write_that_fails_halfway_leaves_only_the_old_output(
    tmp_path, monkeypatch, failure, status
):
    def write_half(path, output, engine):
        path.write_text("half")
        raise failure

    monkeypatch.setattr("brushwork.blender.exporter.conversion._write", write_half)
    (output := tmp_path / "a.blend").write_text("earlier work")
    assert main(["convert", str(SAMPLES / "quake.map"), "-o", str(output)]) == status
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


posix_wheel = pytest.mark.skipif(
    bool(bpy.app.binary_path) or os.name == "nt", reason="It limits or signals a Python process"
)


def converter(*arguments, before=""):
    script = f"{before}\nimport sys, brushwork.cli\nsys.exit(brushwork.cli.main())"
    command = [sys.executable, "-c", script, "convert", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@posix_wheel
@pytest.mark.parametrize("suffix", ["blend", "glb", "obj", "png"])
def test_an_output_that_the_disk_cuts_short_leaves_the_old_one(tmp_path, suffix):
    (output := tmp_path / f"a.{suffix}").write_text("earlier work")
    # Python would cut its bytecode files short too, and later fail to read them.
    limit = "import resource, sys; sys.dont_write_bytecode = True\n"
    limit += "resource.setrlimit(resource.RLIMIT_FSIZE, (20_480, 20_480))"
    small = (
        "import brushwork.blender.exporter.render as r; r.render_view.__defaults__ = (320, 180), 1"
    )
    process = converter(STATION, "-o", output, before=f"{small}\n{limit}")
    _, errors = process.communicate(timeout=200)
    assert (process.returncode, "Traceback" in errors) == (1, False)
    assert f"{output} could not be written" in errors
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


@pytest.mark.parametrize("suffix", ["blend", "obj", "png"])
def test_a_cut_file_is_known_even_if_the_disk_has_room_again(tmp_path, suffix):
    (cut := tmp_path / f"a.{suffix}").write_bytes(b"v 1.0 2.0")
    with pytest.raises(BrushworkError, match="cut short"):
        check_complete(cut)


@posix_wheel
@pytest.mark.parametrize(
    ("suffix", "name", "status"),
    [
        ("glb", "SIGINT", 130),
        ("png", "SIGINT", 130),
        ("glb", "SIGHUP", 129),
        ("png", "SIGTERM", 143),
    ],
)
def test_a_signal_stops_at_once_and_replaces_nothing(tmp_path, suffix, name, status):
    (tmp_path / f"station.{suffix}").write_text("earlier work")
    # Send the signal once writing has begun. If it were ignored, this render would never end.
    before = f"""
import os, signal, threading
import brushwork.blender.exporter.conversion as converting, brushwork.blender.exporter.render as r
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
r.MAX_SECONDS, r.render_view.__defaults__ = 0, ((960, 540), 100_000)
def write(*arguments, original=converting._write):
    threading.Timer({2 if suffix == "png" else 0.05}, os.kill, (os.getpid(), signal.{name})).start()
    return original(*arguments)
converting._write = write"""
    maps = STATION, SAMPLES / "quake.map"
    with converter(*maps, "-o", tmp_path, "--format", suffix, "-j", 1, before=before) as process:
        try:
            said, errors = process.communicate(timeout=100)
        finally:
            process.kill()
    assert (process.returncode, "[2/2]" in said, errors) == (status, False, "")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


def test_an_output_has_the_permissions_of_any_new_file_or_of_the_one_it_replaces(
    tmp_path, monkeypatch
):
    # On Windows, files inherit the permissions of a folder that only its owner may read.
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode)
    )
    (plain := tmp_path / "plain").touch()
    command = ["convert", str(SAMPLES / "quake.map"), "-o", str(output := tmp_path / "a.obj")]
    assert (main(command), set(modes), output.stat().st_mode) == (0, {0o777}, plain.stat().st_mode)
    for file in (plain, output):
        file.chmod(0o660)
    assert (main(command), output.stat().st_mode) == (0, plain.stat().st_mode)
