"""Which file is written, when that is refused, and what is kept of the old one."""

import os

import bpy
import pytest

from brushwork.cli import main
from support.archives import pk3, write
from support.maps import box, save, world
from support.reloading import (
    contents,
    hall,
    import_map,
    lamp,
    named,
    open_fixture,
    reload,
)
from support.writing import add_to, export, keys


def test_a_file_that_has_changed_is_refused_until_it_is_reloaded(tmp_path):
    import_map(path := hall(tmp_path))
    named("gate").location.z += 1
    os.utime(path, (1, 1))
    export(tmp_path / "touched.map")
    theirs = hall(tmp_path, lamp=lamp(64, light="200")).read_bytes()
    with pytest.raises(RuntimeError, match="has changed since it was read: reload it first"):
        export(path)
    assert path.read_bytes() == theirs
    reload()
    assert keys(export(path), 2)["origin"] == "64 0 96"


def test_a_conflict_is_settled_first(tmp_path):
    import_map(path := hall(tmp_path))
    named("light").location.x = 1
    hall(tmp_path, lamp=lamp(64, light="200"))
    reload()
    with pytest.raises(RuntimeError, match="settle the conflicts"):
        export(path)
    reload(keep_mine=True)
    assert keys(export(path), 2)["origin"] == "32 0 96"


def test_a_scene_of_the_first_format_is_reloaded_first(tmp_path):
    root = open_fixture(tmp_path, 1)
    root.brushwork.filepath = str(path := hall(tmp_path))
    with pytest.raises(RuntimeError, match="reload it first"):
        export(path)
    reload()
    assert float(keys(export(path), 2)["light"]) < 200


def test_every_old_file_is_kept_and_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    import_map(path := hall(tmp_path))
    versions = []
    for _ in range(3):
        versions.append(path.read_bytes())
        named("light").location.z += 1
        export(path)
    named("light").location.z += 1
    before = path.read_bytes(), contents()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RuntimeError, match="No space"):
        export(path)
    assert (path.read_bytes(), contents()) == before
    assert [file.read_bytes() for file in sorted(tmp_path.iterdir()) if file != path] == versions


def test_a_file_that_is_cut_short_is_not_added_to(tmp_path):
    root = import_map(path := save(tmp_path, world(box()), lamp(0)[:-2]))
    bpy.ops.object.light_add()
    add_to(root)
    with pytest.raises(RuntimeError, match=r"level\.map:\d+: the file ends inside"):
        export(path)


def test_a_byte_that_is_no_utf8_outlives_an_edit_of_its_value(tmp_path):
    (path := tmp_path / "a.map").write_bytes(world(box(), message="caf\xe9").encode("latin-1"))
    import_map(path)
    named("worldspawn")["message"] += " noir"
    assert b'"message" "caf\xe9 noir"' in export(path).read_bytes()


def test_one_of_several_maps_has_to_be_named(tmp_path):
    import_map(hall(tmp_path))
    import_map(other := save(tmp_path, world(box()), name="other.map"))
    with pytest.raises(RuntimeError, match="has 2 maps"):
        export(tmp_path / "out.map")
    assert export(tmp_path / "out.map", collection="other").read_bytes() == other.read_bytes()


def test_the_command_line_writes_a_map_from_an_archive_or_a_blend(tmp_path):
    text = hall(tmp_path).read_bytes()
    write(tmp_path, {"a.pk3": pk3({"maps/inner.map": text})})
    assert main(["convert", str(tmp_path / "a.pk3"), "-o", str(tmp_path / "out.map")]) == 0
    assert (tmp_path / "out.map").read_bytes() == text
    with pytest.raises(RuntimeError, match="inside an archive"):
        export(tmp_path / "a.pk3/maps/inner.map")
    named("light").location.z += 1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    assert main(["convert", str(tmp_path / "a.blend"), "-o", str(tmp_path / "out.map")]) == 0
    assert keys(tmp_path / "out.map", 2)["origin"] == "0 0 128"


def test_the_first_backup_and_the_latest_twenty_are_kept(tmp_path):
    import_map(path := hall(tmp_path))
    first = path.read_bytes()
    for number in range(23):
        named("gate")["speed"] = number
        export(path)
    assert {each.suffix for each in tmp_path.glob("*.bak*")} == {
        ".bak",
        *(f".bak{n}" for n in range(4, 24)),
    }
    assert path.with_suffix(".map.bak").read_bytes() == first


def test_a_read_only_map_is_refused(tmp_path):
    import_map(path := hall(tmp_path))
    before = path.read_bytes()
    named("gate")["speed"] = 5
    path.chmod(0o444)
    with pytest.raises(RuntimeError, match="read-only"):
        export(path)
    assert (path.read_bytes(), list(tmp_path.glob("*.bak*"))) == (before, [])
