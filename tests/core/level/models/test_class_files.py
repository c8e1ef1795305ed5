import pytest

from brushwork.core.level.nodes import ClassBox
from support import models
from support.archives import pk3, write
from support.layouts import LAYOUTS
from support.maps import box, entity, level_of, world
from support.models import props


def sized(size):
    return f"@PointClass size({size} {size} {size}) = thing []\n"


def load(folder, *things, tb_def="", **options):
    (folder / "game").mkdir(exist_ok=True)
    first = world(box(texture="__TB_empty"), _tb_def=tb_def)
    return level_of(folder / "game", first, *(things or [entity("thing")]), **options)


def size_and_warnings(level):
    return 2 * level.classes["thing"].box[3], [each.message for each in level.texture_problems]


def test_the_users_file_beats_the_maps_which_beats_the_games(tmp_path):
    write(tmp_path, {"game/a.pk3": pk3({"scripts/b.fgd": sized(2)})})
    write(tmp_path, {"editor/map.fgd": sized(4), "user/own.fgd": sized(6)})
    named = r"external:C:\Users\Me\editor\map.fgd"
    assert size_and_warnings(load(tmp_path, tb_def="builtin:Quake.fgd")) == (2, [])
    assert size_and_warnings(load(tmp_path, tb_def="external:../editor/map.fgd")) == (4, [])
    assert size_and_warnings(load(tmp_path, tb_def=named)) == (4, [])
    for path in (tmp_path / "user", f'"{tmp_path}/user/own.fgd"'):
        assert size_and_warnings(load(tmp_path, tb_def=named, definitions=str(path))) == (6, [])


def test_includes_and_bases_may_go_round_in_a_circle(tmp_path):
    files = {
        "user/a.fgd": '@include "Sub\\b.fgd"\n@PointClass base(first, second) = thing []',
        "user/sub/b.fgd": '@include "../a.fgd"\n@BaseClass base(thing) size(2 2 2) = first []\n'
        "@BaseClass size(8 8 8) = second []\n" + sized(99),
    }
    write(tmp_path, files)
    level = load(tmp_path, definitions=str(tmp_path / "user/a.fgd"))
    assert size_and_warnings(level) == (8, [])
    assert level.nodes[1].content == ClassBox((-4, -4, -4, 4, 4, 4))


@pytest.mark.parametrize("layout", ["crlf", "cr", "bom", "dos end"])
def test_a_file_is_the_same_however_it_is_saved(tmp_path, layout):
    write(tmp_path, {"game/a.fgd": LAYOUTS[layout]("// A comment\n" + sized(4))})
    assert size_and_warnings(load(tmp_path)) == (4, [])


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (None, "no entity definitions were found"),
        (sized(2).encode("utf-16"), "as UTF-8 or ANSI"),
        ('@include "gone.fgd"', "includes gone.fgd"),
        ("\n\n@PointClass size(x) = other []", "line 3, in other"),
    ],
)
def test_a_file_that_cannot_be_used_is_one_warning(tmp_path, data, says):
    write(tmp_path, {"user/a.fgd": data} if data else {})
    (problem,) = load(tmp_path, definitions=str(tmp_path / "user/a.fgd")).texture_problems
    assert says in problem.message


def test_other_files_with_those_endings_are_passed_over(tmp_path):
    write(tmp_path, {"game/e1m1.ent": entity("light"), "game/a.def": "EXPORTS main"})
    assert load(tmp_path).texture_problems == ()


@pytest.mark.parametrize(
    ("helper", "keys", "wanted"),
    [
        ('studio("a.mdl")', {}, ("a.mdl", 1)),
        ('studio("a.mdl")', {"model": "b.mdl"}, ("b.mdl", 1)),
        ("studio()", {}, ("b.mdl", 1)),
        ('model({path: model + ".mdl", scale: size})', {"model": "a", "size": 3}, ("a.mdl", 3)),
        ('model({{ spawnflags & 1 -> ":a.mdl", model }})', {"spawnflags": 1}, ("a.mdl", 1)),
        ('model({path: "a.mdl", scale: [absent, "2 2 2"]})', {"scale": 5}, ("a.mdl", 2)),
        ('model("gone.mdl")', {}, ("progs/dog.mdl", 1)),
    ],
)
def test_a_class_chooses_its_model(tmp_path, helper, keys, wanted):
    files = dict.fromkeys(("a.mdl", "b.mdl", "progs/dog.mdl"), models.mdl())
    files["a.fgd"] = f'@PointClass {helper} = monster_dog [ model(studio) : "Model" : "b.mdl" ]'
    write(tmp_path / "game", files)
    (node,) = props(load(tmp_path, entity("monster_dog", **keys)))
    assert (node.content.name, node.scale[2]) == wanted
