"""What a game offers: its textures and its classes."""

import pytest

from brushwork.core.formats.definitions.records import ClassKind
from brushwork.core.formats.map.records import Entity
from brushwork.core.games import GAMES
from brushwork.core.games.detection import profile_of
from brushwork.core.mapping.catalogue import Catalogue
from brushwork.core.options import UserPaths
from support.archives import indices, pk3, tga, wad, write


def catalogue(path, game, *texture_paths, **keys):
    chosen = UserPaths(list(map(str, texture_paths)))
    return Catalogue(path, profile_of(game), Entity(0, tuple(keys.items())), chosen)


def test_images_and_listed_shaders_are_offered_but_not_their_extra_maps(tmp_path):
    packed = {"textures/a/Wall.tga": tga(), "textures/a/wall_norm.tga": tga(), "gfx/x.tga": tga()}
    scripts = {
        f"scripts/{n}.shader": f"textures/{n}/lava {{ }} models/x {{ }}" for n in ("b", "old")
    }
    loose = {"textures/c/d/e_albedo.tga": tga(), "textures/c/notes.txt": "", "maps/shot.tga": tga()}
    write(
        tmp_path / "baseq3", {"p.pk3": pk3(packed), "scripts/shaderlist.txt": "b"} | scripts | loose
    )
    assert catalogue(tmp_path / "baseq3/maps/a.map", "QUAKE3").textures == [
        "a/wall",
        "b/lava",
        "c/d/e",
    ]


def test_quake_offers_its_wads_or_else_loose_images(tmp_path):
    write(tmp_path, {"art/star_water.tga": tga(), "art/plus_0lamp_fbr.tga": tga()})
    path = tmp_path / "id1/maps/a.map"
    assert catalogue(path, "QUAKE", tmp_path / "art").textures == ["*water", "+0lamp"]
    write(tmp_path, {"id1/wads/a.wad": wad({"Stone": indices(1), "*lava": indices(2)})})
    found = catalogue(path, "QUAKE", tmp_path / "art")
    assert found.textures == ["*lava", "stone"]
    assert found.wad_key_with("stone", "b.wad;") == "b.wad;../wads/a.wad"
    assert found.wad_key_with("stone", r"C:\quake\A.WAD") == r"C:\quake\A.WAD"


def test_a_games_own_definitions_replace_the_built_in_classes(tmp_path):
    path = tmp_path / "id1/maps/a.map"
    built_in = catalogue(path, "QUAKE")
    assert (built_in.classes["monster_army"], built_in.classes["func_plat"]) == (
        ClassKind.POINT,
        ClassKind.BRUSH,
    )
    door = built_in.entity_class("func_door")
    assert (door.keys["lip"].default, door.flags[1], door.flags[256]) == (
        "8",
        "Starts Open",
        "Not on Easy",
    )
    write(
        tmp_path,
        {"id1/a.fgd": "@BaseClass = B [] @SolidClass = gate [] \n@PointClass base(B) = Elf []"},
    )
    assert catalogue(path, "QUAKE").classes == {"Elf": ClassKind.POINT, "gate": ClassKind.BRUSH}


@pytest.mark.parametrize("game", GAMES)
def test_the_built_in_keys_are_read_without_a_fault_and_all_described(tmp_path, game):
    found = catalogue(tmp_path / "a.map", game)
    classes = [found.entity_class(each) for each in (*found.classes, "worldspawn")]
    assert found._stock._files.problems == []
    assert {"light", "func_door", "trigger_multiple"} <= found.classes.keys()
    assert all(key.description for each in classes for key in each.keys.values())
