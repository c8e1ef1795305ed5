import pytest

from support.archives import tga, write
from support.maps import box, entity, level_of, world
from support.models import corners_of, props, textures_of

PREFAB = world(box(high=(32, 16, 8))) + entity(
    "func_wall", box(high=(32, 16, 16)), box(texture="clip")
)


def external(path="prefab.map", **keys):
    keys = {f"_external_map_{key}": value for key, value in keys.items()}
    return entity("misc_external_map", _external_map=path, origin="100 0 0", **keys)


def load(folder, *entities, **options):
    write(folder, {"stone.tga": tga(), "clip.tga": tga()})
    level = level_of(folder, world(box()), *entities, **options)
    return level, [each.message for each in level.texture_problems]


def span(node):
    points = corners_of(node).round(6)
    return [*points.min(axis=0), *points.max(axis=0)]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({}, [100, 0, 0, 132, 16, 16]),
        ({"angle": 90, "scale": 2}, [68, 0, 0, 100, 64, 32]),
        ({"angles": "90 0 0", "scale": "1 2 1"}, [100, 0, -32, 116, 32, 0]),
    ],
)
def test_all_its_drawn_brushes_come_as_one_body(tmp_path, keys, wanted):
    write(tmp_path, {"prefab.map": PREFAB + entity("light")})
    level, said = load(tmp_path, external(**keys), external(), models=False)
    first, second = props(level)
    assert (span(first), first.content is second.content, said) == (wanted, True, [])
    assert [texture.name for texture in textures_of(level, first)] == ["stone"] * 6


def test_as_a_trigger_it_draws_nothing(tmp_path):
    write(tmp_path, {"prefab.map": PREFAB})
    assert props(load(tmp_path, external(classname="trigger_once"))[0]) == []


@pytest.mark.parametrize(
    ("path", "text", "count", "says"),
    [
        ("level.map", "", 0, "this map itself"),
        ("sub/../prefab.map", PREFAB + external("level.map"), 2, "external maps of its own"),
        ("gone.map", "", 0, "not found"),
        ("prefab.map", "", 0, "it is empty"),
        ("prefab.map", PREFAB + "{ oops", 2, "prefab.map:"),
    ],
    ids=["itself", "loop", "missing", "empty", "broken"],
)
def test_a_loop_or_a_bad_file_is_reported(tmp_path, path, text, count, says):
    write(tmp_path, {"prefab.map": text, "sub/a": ""})
    level, said = load(tmp_path, external(path), external(path))
    assert (len(props(level)), says in said[0], len(set(said))) == (count, True, len(said))
