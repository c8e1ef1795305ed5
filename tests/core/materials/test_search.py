import os
import struct

import pytest

from brushwork.core.formats.map.reader import read_map
from brushwork.core.formats.text import decode_readable
from support.archives import indices, pak, pk3, plain_palette, rgba, search, tga, wad, wal, write
from support.games import ALL_GAMES, QUAKE2


@pytest.fixture
def home(tmp_path):
    """So deep that the folders round the map are all the test's own."""
    return tmp_path / "a" / "b" / "c"


@pytest.fixture
def level(home):
    write(home, {"game/maps/level.map": ""})
    return home / "game/maps/level.map"


def wide(width, name="wall"):
    return wad({name: indices(1, (width, 16))})


def test_places_are_tried_in_the_documented_order(home, level):
    files = ["chosen/x.wad", "preferred/textures/wall.tga", "game/maps/own.wad"]
    files += ["game/art/wall.tga", "quoth/textures/wall.tga", "id1/textures/wall.tga"]
    for rank, name in enumerate(files, 1):
        write(
            home, {name: wide(16, "wall") if name.endswith("wad") else tga((16, 16), (rank,) * 4)}
        )
    write(home, {files[0]: wide(32)})
    winners = []
    for name in files:
        (texture,), _ = search(
            level,
            "wall",
            paths=[home / "chosen"],
            folders=[home / "preferred"],
            wad="own.wad",
            _tb_textures="art",
            _tb_mod="quoth",
        )
        winners.append(texture.image.size if texture.image.paletted else texture.image.source)
        (home / name).unlink()
    assert winners == [(32, 16), home / files[1], (16, 16), *(home / name for name in files[3:])]


@pytest.mark.parametrize(
    "key",
    [
        "../../Art/Stone.wad",
        r"..\..\ART\STONE.WAD",
        r"D:\Users\someone\art\stone.wad",
        "/home/someone/art/stone.wad",
        ";gone.wad; art/stone ;;",
    ],
)
def test_wad_key_leads_to_the_wad(home, level, key):
    write(home, {"Art/Stone.wad": wide(48, "WALL")})
    (texture,), problems = search(level, "Wall", wad=key)
    assert (texture.name, texture.size, problems) == ("Wall", (48, 16), [])


def test_longest_tail_and_first_wad_win(home, level):
    write(home, {"art/a.wad": wide(32), "game/maps/a.wad": wide(48), "game/maps/b.wad": wide(80)})
    assert search(level, "wall", wad=r"C:\art\a.wad;b.wad")[0][0].size == (32, 16)
    assert search(level, "wall", wad=r"b.wad;C:\art\a.wad")[0][0].size == (80, 16)


def test_wad_named_after_the_map_is_used(home, level):
    write(home, {"game/maps/LEVEL.WAD": wide(32)})
    assert search(level, "wall")[0][0].size == (32, 16)


def test_unnamed_wad_of_a_preferred_game_does_not_displace_the_maps_own(home, level):
    write(home, {"far/valve/other.wad": wide(32), "game/maps/own.wad": wide(48)})
    assert search(level, "wall", folders=[home / "far"], wad="own.wad")[0][0].size == (48, 16)
    assert search(level, "wall", folders=[home / "far"])[0][0].size == (32, 16)


def test_only_named_folders_are_listed_and_each_once(home, level, monkeypatch):
    write(home, {"game/photos/wall.tga": tga(), "game/textures/floor.tga": tga()})
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    (wall, floor), _ = search(level, "wall", "floor")
    assert (wall.image, floor.size) == (None, (8, 8))
    assert home / "game/photos" not in listed
    assert len(listed) == len(set(listed))


@pytest.mark.skipif(os.name == "nt", reason="there, two slashes do name a server")
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_path_in_the_form_of_a_share_is_not_followed(tmp_path, level, slash):
    # Too deep for any tail of its path to lead to it.
    local = tmp_path.joinpath(*"defghijklmnopqrstuvw", "stone.wad")
    write(local.parent, {local.name: wide(32)})
    assert search(level, "wall", wad=str(local).replace("/", slash))[0][0].image
    assert not search(level, "wall", wad=f"/{local}".replace("/", slash))[0][0].image


def test_texture_name_cannot_leave_the_game_folder(home, level):
    write(home, {"private/photo.tga": tga()})
    assert search(level, "../private/photo", "../../private/photo")[1][0].startswith("2 of 2")


def test_missing_textures_make_one_report(home, level):
    write(home, {"game/maps/own.wad": wide(32)})
    names = ("gone", "wall", "lost", "__TB_empty")
    textures, (report,) = search(level, *names, wad="own.wad;absent.wad", paths=[home / "typo"])
    assert [texture.size for texture in textures] == [(64, 64), (32, 16), (64, 64), (64, 64)]
    assert report == "typo, absent.wad were not found. 2 of 4 textures not found: gone, lost"
    (report,) = search(level, *"abcdefg", wad="own.wad")[1]
    assert report.startswith("7 of 7 textures not found: a, b, c, d, e and 2 more. Looked in ")
    assert all(word in report for word in ("own.wad", str(home / "game")))


def test_loose_files_override_archives_and_later_archives_earlier_ones(home, level):
    old = {f"textures/x/{name}.tga": tga((1, 1)) for name in "abc"}
    new = {"Textures\\X\\B.TGA": tga((2, 2)), "textures/x/c.tga": tga((2, 2))}
    write(home / "baseq3", {"pak0.pak": pak(old), "PAK1.PK3": pk3(new)})
    write(home / "baseq3", {"textures/x/c.tga": tga((3, 3))})
    textures, _ = search(level, "x/a", "x\\b", "X/C")
    assert [texture.size for texture in textures] == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("path", ["far", "far/textures", "far/pack.pk4", '"{home}/far"'])
def test_texture_path_may_be_a_game_its_textures_or_an_archive(home, level, path):
    write(home, {"far/pack.pk4": pk3({"textures/x/a.tga": tga()}), "far/textures/readme": ""})
    path = path.format(home=home) if "{" in path else home / path
    textures, problems = search(level, "x/a", "textures/x/a", paths=[path])
    assert ([texture.size for texture in textures], problems) == ([(8, 8)] * 2, [])


@pytest.mark.parametrize(
    ("name", "file"),
    [("*lava", "#lava"), ("*lava", "star_lava_fbr"), ("*lava", "lava"), ("+0key", "plus_0key")],
)
def test_special_characters_have_their_spellings(home, level, name, file):
    write(home, {f"game/textures/{file}.tga": tga()})
    assert search(level, name)[0][0].size == (8, 8)


def test_replacement_keeps_the_size_and_flags_of_its_original(home, level):
    files = {"a.tga": tga((128, 128)), "a_glow.tga": tga(), "a.wal": wal(indices(1), flags=4)}
    write(home / "game/textures/e1", files)
    (texture,), _ = search(level, "e1/a")
    assert (texture.size, texture.wal_flags) == ((16, 16), (0, 4, 0))
    assert (texture.image.size, texture.emission.size) == ((128, 128), (8, 8))


def test_palette_is_the_wads_own_else_its_games_else_quakes(home, level):
    def colour(**options):
        (texture,), _ = search(level, "wall", wad="own.wad", **options)
        return rgba(texture.image)[0, 0, :3].tolist()

    write(home, {"game/maps/own.wad": wide(16)})
    assert colour() == [15, 15, 15]
    write(home, {"far/pak0.pak": pak({"gfx/palette.lmp": plain_palette((1, 2, 3))})})
    assert colour(folders=[home / "far"]) == [1, 2, 3]
    write(home, {"game/gfx/palette.lmp": plain_palette((4, 5, 6))})
    assert colour(folders=[home / "far"]) == [4, 5, 6]
    write(home, {"game/maps/own.wad": wad({"wall": indices(1)}, palette=plain_palette((7, 8, 9)))})
    assert colour(paths=[home / "far"]) == [7, 8, 9]


def test_wal_without_its_palette_says_so(home, level):
    write(home, {"baseq2/textures/e1/a.wal": wal(indices(1))})
    assert "pics/colormap.pcx was not found" in search(level, "e1/a")[1][0]
    write(home, {"baseq2/pics/colormap.pcx": bytes(200) + plain_palette((9, 8, 7))})
    (texture,), problems = search(level, "e1/a")
    assert (rgba(texture.image)[0, 0].tolist(), problems) == ([9, 8, 7, 255], [])


@pytest.mark.parametrize("damaged", [b"", b"WAD2", wide(32)[:-9], b"PWAD" + bytes(40)])
def test_damaged_archive_costs_only_its_own_textures(home, level, damaged):
    write(home, {"game/maps/bad.wad": damaged, "game/maps/good.wad": wide(48)})
    (texture,), (problem,) = search(level, "wall", wad="bad.wad;good.wad")
    assert texture.size == (48, 16)
    assert "bad.wad" in problem


def test_damaged_texture_costs_only_itself(home, level):
    data = bytearray(wad({"a": indices(1), "b": indices(2)}))
    struct.pack_into("<I", data, 12 + 16, 4096)
    write(home, {"game/maps/level.wad": data})
    (a, b), problems = search(level, "a", "b")
    assert (a.image, b.size) == (None, (16, 16))
    assert "lacks some of its pixels" in problems[0]


@pytest.mark.parametrize("game", ALL_GAMES)
def test_every_container_is_searched_whatever_the_game(home, level, game):
    files = {"maps/level.wad": wide(32), "textures/e1/a.wal": wal(indices(1))}
    write(home / "game", {**files, "scripts/s.shader": "textures/s/b { { map textures/c } }"})
    write(home / "game", {"textures/c.tga": tga()})
    textures, _ = search(level, "wall", "e1/a", "s/b", game=game)
    assert [texture.size for texture in textures] == [(32, 16), (16, 16), (8, 8)]


def test_folder_may_hold_more_archives_than_can_be_open(home, level):
    resource = pytest.importorskip("resource")
    for number in range(300):
        script = {f"scripts/{number}.shader": f"textures/x/{number} {{ surfaceparm nodraw }}"}
        write(home, {f"baseq3/{number}.pk3": pk3(script)})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))  # The default on macOS.
    try:
        assert search(level, *(f"x/{number}" for number in range(300)))[1] == []
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_worldspawns_sky_box_needs_all_six_faces(home, level):
    faces = ("rt", "lf", "bk", "ft", "up", "dn")
    write(home / "valve", {f"gfx/env/dusk{face}.tga": tga() for face in faces})
    box = search(level, "sky", skyname="dusk")[0][0].sky_box
    assert [image.name for image in box] == [f"dusk{face}.tga" for face in faces]
    (home / "valve/gfx/env/duskup.tga").unlink()
    assert search(level, "sky", skyname="dusk")[0][0].sky_box == ()


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        *((name, []) for name in ("lqdm7", "lqdm8", "e2m2", "e2m4")),
        ("islesofdread1", ["AAA_SPAWN"]),
        ("downer", ["sav-graysky1/sav-grayskyH_skybox"]),
    ],
)
def test_real_level_finds_every_texture_that_exists(corpus, name, missing):
    path = next(corpus.rglob(f"{name}.map"))
    source = read_map(path)
    textures, _ = search(path, *source.textures, wad=source.worldspawn.get("wad"))
    drawn = [
        texture for texture in textures if "nodraw" not in (texture.shader.surface_parms or ())
    ]
    assert [texture.name for texture in drawn if not texture.image] == missing


def test_a_folder_of_images_stands_in_for_a_missing_wad(home, level):
    files = {
        "tech/wall.tga": tga((1, 1)),
        "tech/star_water.tga": tga((2, 2)),
        "dev/wall.tga": tga(),
    }
    write(home / "art", files)
    textures, problems = search(
        level, "wall", "*water", wad="C:\\old\\art\\tech.wad;../../art/dev.wad"
    )
    assert ([texture.size for texture in textures], problems) == ([(1, 1), (2, 2)], [])


def test_the_folders_inside_a_texture_path_have_images_but_are_no_games(home, level):
    other_game = {"mod/pak0.pk3": pk3({"textures/lost.tga": tga()}), ".git/lost.tga": tga()}
    write(home / "far", {"a/wall.tga": tga((1, 1)), "b/tech/wall.tga": tga((2, 2)), **other_game})
    textures, _ = search(level, "wall", "lost", paths=[home / "far"])
    assert [bool(each.image) and each.size for each in textures] == [(1, 1), False]
    (wall,), _ = search(level, "wall", paths=[home / "far"], wad="tech.wad")
    assert wall.size == (2, 2)


def test_a_name_in_windows_code_page_finds_its_file(home, level):
    write(
        level.parent,
        {"café.wad": wide(32), "xaero/b.wad": wad({"b": indices(1)}), "thé.tga": tga()},
    )
    wads = decode_readable("café.wad;.\\xaero\\b.wad".encode("cp1252"))
    assert search(level, "wall", "b", decode_readable("thé".encode("cp1252")), wad=wads)[1] == []


def test_unpacked_archives_take_their_place_among_the_packed(home, level):
    write(home / "baseq3", {"a.dpk": pk3({f"textures/x/{name}.tga": tga((1, 1)) for name in "ab"})})
    write(home / "baseq3", {f"b.pk3dir/textures/x/{name}.tga": tga((2, 2)) for name in "bc"})
    write(home / "baseq3", {"c.dpkdir/textures/x/c.tga": tga((3, 3))})
    assert [each.size[0] for each in search(level, "x/a", "x/b", "x/c")[0]] == [1, 2, 3]


def test_a_wal_names_its_next_frame(home, level):
    def frame(value, following):
        data = wal(indices(value))
        return data[:56] + following.ljust(32, b"\0") + data[88:]

    files = {"a": frame(1, b"e1/b"), "b": frame(2, b"e1/c"), "c": frame(3, b"e1/a")}
    write(home, {f"textures/e1/{name}.wal": data for name, data in files.items()})
    (texture,), _ = search(level, "e1/b", game=QUAKE2)
    (layer,) = texture.stages
    assert ([each.name for each in layer.frames], layer.effects.rate) == (
        ["b.png", "c.png", "a.png"],
        2,
    )


def test_a_next_frame_in_windows_code_page_is_found_in_its_pak(home, level):
    first = wal(indices(1))
    first = first[:56] + b"e1/th\xe9".ljust(32, b"\0") + first[88:]
    packed = pak({"textures/e1/a.wal": first, "textures/e1/th?.wal": wal(indices(2))})
    write(home, {"baseq2/pak0.pak": packed.replace(b"th?", b"th\xe9")})
    (texture,), _ = search(level, "e1/a", game=QUAKE2)
    assert [len(layer.frames) for layer in texture.stages] == [2]
