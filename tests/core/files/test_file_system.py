from brushwork.core.files.file_system import GameFileSystem
from brushwork.core.formats.map.records import Entity
from support.archives import pak, pk3, write


def test_any_kind_of_file_is_found_loose_or_in_an_archive(tmp_path):
    game = tmp_path / "a/b/c/quake"
    packed = pak({"progs/Player.mdl": b"packed", "maps/e1m1.map": b"level"})
    write(game, {"id1/pak0.pak": packed, "mod/PROGS/player.MDL": b"loose", "mod/maps/a.map": ""})
    write(game, {"mod/x.pk3": pk3({"scripts/entities.def": b"classes"})})
    files = GameFileSystem.for_map(game / "mod/maps/a.map", Entity(0, ()), [], [])

    def found(path):
        return [file.read() for file in files.find(path)]

    assert found("Progs\\player.mdl") == [b"loose", b"packed"]
    assert (found("maps/e1m1.map"), found("scripts/entities.def")) == ([b"level"], [b"classes"])
    assert (found("progs"), found("../id1/pak0.pak"), found(""), files.problems) == ([], [], [], [])
