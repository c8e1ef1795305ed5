"""Maps that lie in an archive."""

import pytest

from brushwork.core.files.maps import maps_in_archive
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from brushwork.core.problems import BrushworkError
from support.archives import pak, pk3, tga, write
from support.maps import box, entity, world
from support.models import props, textures_of

PREFAB = world(box()).encode()


@pytest.mark.parametrize(("name", "pack"), [("a.pk3", pk3), ("a.pak", pak)])
def test_a_map_is_read_from_an_archive_with_what_lies_beside_it(tmp_path, name, pack):
    text = PREFAB + entity("misc_external_map", _external_map="../parts/prefab.map").encode()
    files = {"parts/prefab.map": PREFAB, "Maps/One.map": text, "textures/stone.tga": tga((2, 4))}
    write(tmp_path, {name: pack(files)})
    paths = maps_in_archive(tmp_path / name)
    assert paths == [tmp_path / name / "maps/one.map"]
    level = load_level(paths[0], ImportOptions())
    assert textures_of(level, *props(level))[0].size == (2, 4)


def test_an_archive_stands_for_its_only_map(tmp_path):
    write(tmp_path, {"a.pk3": pk3({"maps/one.map": PREFAB})})
    assert load_level(tmp_path / "a.pk3", ImportOptions()).path.name == "one.map"


@pytest.mark.parametrize(
    ("data", "path", "says"),
    [
        (pk3({"a.map": PREFAB, "b.map": PREFAB}), "", "one of its 2 maps, such as .*a.map"),
        (pk3({"a.map": PREFAB}), "b.map", "has no b.map"),
        (pk3({"a.aas": ""}), "", "it has no .map"),
        (b"junk", "a.map", "is damaged"),
    ],
    ids=range(4),
)
def test_an_archive_without_that_map_says_what_it_has(tmp_path, data, path, says):
    write(tmp_path, {"a.pk3": data})
    with pytest.raises(BrushworkError, match=says):
        load_level(tmp_path / "a.pk3" / path, ImportOptions())
