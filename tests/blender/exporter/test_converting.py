"""`brushwork convert`."""

import os
import subprocess
import sys

import bpy
import pytest

from brushwork.blender.exporter.outputs import check_whole
from brushwork.cli import main
from brushwork.core.problems import BrushworkError
from support import SAMPLES
from support.maps import box, save, world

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
    assert all((tmp_path / name).is_file() for name in images)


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
    def write_half(path):
        path.write_text("half")
        raise failure

    monkeypatch.setattr("brushwork.blender.exporter.converting._write", write_half)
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
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_480, 20_480))"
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
        check_whole(cut)


@posix_wheel
@pytest.mark.parametrize("suffix", ["glb", "png"])
def test_ctrl_c_stops_at_once_and_replaces_nothing(tmp_path, suffix):
    (tmp_path / f"station.{suffix}").write_text("earlier work")
    # Once the writer is at work. A render that went on would not end.
    before = f"""
import os, signal, threading
import brushwork.blender.exporter.converting as converting, brushwork.blender.exporter.render as r
r.MAX_SECONDS, r.render_view.__defaults__ = 0, ((960, 540), 100_000)
def write(path, original=converting._write):
    threading.Timer({2 if suffix == "png" else 0.05}, os.kill, (os.getpid(), signal.SIGINT)).start()
    original(path)
converting._write = write"""
    maps = STATION, SAMPLES / "quake.map"
    with converter(*maps, "-o", tmp_path, "--format", suffix, "-j", 1, before=before) as process:
        try:
            said, errors = process.communicate(timeout=100)
        finally:
            process.kill()
    assert (process.returncode, "[2/2]" in said, errors) == (130, False, "")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


def test_an_output_has_the_permissions_of_any_new_file_or_of_the_one_it_replaces(
    tmp_path, monkeypatch
):
    # On Windows, a folder that is made for its owner alone passes that on to what is made in it.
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
