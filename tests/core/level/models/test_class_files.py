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
    write(tmp_path, {"editor/map.fgd": sized(4), "user/own.fgd": sized(6), "textures/a.txt": ""})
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
    assert size_and_warnings(level) == (2, [])
    assert level.nodes[1].content == ClassBox((-1, -1, -1, 1, 1, 1))


def base(name, helpers):
    return f"@BaseClass {helpers} = {name} []\n"


# By TrenchBroom's EntityDefinitionParser.cpp and FgdParser.cpp.
@pytest.mark.parametrize(
    ("text", "size"),
    [
        (base("Thing", "size(2 2 2)") + "@PointClass base(Thing) = thing []", 2),
        (sized(2) + "@PointClass size(4 4 4) = THING []", 2),
        (sized(2) + "@SolidClass = thing []" + base("thing", "size(4 4 4)"), 2),
        (sized(2) + sized(4), 4),
        (base("A", "size(2 2 2)") + base("a", "size(4 4 4)") + "@PointClass base(A) = thing []", 2),
        (base("A", "size(2 2 2)") + "@PointClass base(a) = thing []", 2),
        (
            base("C", "size(2 2 2)")
            + base("A", "base(C)")
            + base("B", "size(4 4 4)")
            + "@PointClass base(A, B) = thing []",
            2,
        ),
        ('@include "six.fgd"\n@include "eight.fgd"', 8),
        ('@include "six.fgd"\n@include "eight.fgd"\n@include "six.fgd"', 6),
        (sized(2) + '@include "six.fgd"', 6),
        ('@include "six.fgd"\n' + sized(2), 2),
    ],
    ids=range(11),
)
def test_names_bases_and_includes_resolve_as_in_trenchbroom(tmp_path, text, size):
    write(tmp_path / "user", {"a.fgd": text, "six.fgd": sized(6), "eight.fgd": sized(8)})
    assert size_and_warnings(load(tmp_path, definitions=str(tmp_path / "user/a.fgd"))) == (size, [])


def test_a_base_class_is_no_class_of_an_entity(tmp_path):
    write(tmp_path, {"game/a.fgd": base("Thing", "size(2 2 2)")})
    assert load(tmp_path).classes["thing"].box == ()


def test_a_games_file_that_includes_another_overrides_it_whatever_their_names(tmp_path):
    write(tmp_path / "game", {"a.fgd": sized(2), "z.fgd": '@include "a.fgd"\n' + sized(4)})
    assert size_and_warnings(load(tmp_path)) == (4, [])


def test_a_class_takes_its_base_from_its_own_files(tmp_path):
    write(tmp_path, {"user/a.fgd": base("Item", "size(8 8 8)")})
    write(
        tmp_path, {"game/a.fgd": base("Item", "size(2 2 2)") + "@PointClass base(Item) = thing []"}
    )
    assert size_and_warnings(load(tmp_path, definitions=str(tmp_path / "user"))) == (2, [])


@pytest.mark.parametrize(("felled", "wanted"), [(0, "b.mdl"), (1, "a.mdl")])
def test_a_bases_model_shows_where_no_case_of_the_class_holds(tmp_path, felled, wanted):
    files = dict.fromkeys(("a.mdl", "b.mdl", "c.mdl"), models.mdl())
    files["a.fgd"] = base("B", 'model("b.mdl")') + base("C", 'model("c.mdl")')
    files["a.fgd"] += '@PointClass base(B, C) model({{ felled == 1 -> "a.mdl" }}) = thing []'
    write(tmp_path / "game", files)
    (node,) = props(load(tmp_path, entity("thing", felled=felled)))
    assert node.content.name == wanted


def config(scale):
    entities = f'"definitions": ["a.fgd"], "scale": {scale}'
    return f'{{ version: 9, // A comment\n "entities": {{ {entities} }} }}'


@pytest.mark.parametrize(
    ("files", "keys", "factor"),
    [
        ({}, {}, 1),
        ({"project.godot": ""}, {}, 32),
        ({"project.godot": ""}, {"scale": 2}, 64),
        ({"project.godot": ""}, {"classname": "sized"}, 3),
        ({"project.godot": "", "GameConfig.cfg": config(16)}, {}, 16),
        ({"../user/GameConfig.cfg": config(16), "GameConfig.cfg": config(8)}, {}, 16),
        ({"GameConfig.cfg": config("{{ scale == undefined -> 20, scale }}")}, {}, 20),
        ({"GameConfig.cfg": config("{{ scale == undefined -> 20, scale }}")}, {"scale": 5}, 5),
    ],
)
def test_a_model_has_its_games_scale_unless_its_class_has_one(tmp_path, files, keys, factor):
    fgd = '@PointClass model("a.mdl") = thing []\n'
    fgd += '@PointClass model({path: "a.mdl", scale: 3}) = sized []'
    write(tmp_path, {"user/a.fgd": fgd, "game/a.mdl": models.mdl()})
    write(tmp_path / "game", files)
    thing = entity(keys.get("classname", "thing"), **{k: keys[k] for k in keys if k == "scale"})
    (node,) = props(load(tmp_path, thing, game="GENERIC", definitions=str(tmp_path / "user/a.fgd")))
    assert models.corners_of(node).max() == pytest.approx(factor * models.CORNERS.max())


@pytest.mark.parametrize(
    ("game", "fgd", "lines"), [("GENERIC", "", 1), ("GENERIC", sized(2), 0), ("QUAKE", "", 0)]
)
def test_one_line_says_that_a_game_has_no_definitions(tmp_path, game, fgd, lines):
    write(tmp_path, {"game/a.fgd": fgd})
    things = [
        entity(name, origin="0 0 99") for name in ("thing", "thing", "coin", "light", "player")
    ]
    said = [each.message for each in load(tmp_path, *things, game=game).texture_problems]
    assert len(said) == lines
    assert all("no entity definitions" in each and "3 of the entities" in each for each in said)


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
