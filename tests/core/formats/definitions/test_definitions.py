import pytest

from brushwork.core.formats.definitions.definition_formats import read_definitions
from brushwork.core.formats.definitions.expressions import parse_expression
from support.model_fuzzing import DEF, ENT, FGD

KEYS = {"spawnflags": "6", "name": "box", "n": "2", "zero": "0"}


def classes_of(file):
    return {each.name: each.entity_class for each in file.statements if hasattr(each, "name")}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 - 4 / 2", 5),
        ("(1 + 2) * -n % 4", -2),
        ("1 / zero", 0),
        ('"a/" + name + ".mdl"', "a/box.mdl"),
        ("spawnflags & 2 && !(spawnflags & 1)", True),
        ('n == 2.0 && n == "2" && n != "2.0" && absent == 0 && absent == ""', True),
        ("1 << n | 1 ^ 3", 6),
        ("{{ spawnflags & 1 -> 'a', spawnflags & 4 -> 'b', 'c' }}", "b"),
        ("{{ absent -> 1 }}", None),
        ('{{ n > 1 -> {"path": name, skin: n}}}', {"path": "box", "skin": "2"}),
        ('["a", "b", "c",][N]', "c"),
        ("[1][5]", None),
        # These are the examples of subscripts in TrenchBroom's manual, on other texts.
        ('"abcdef"[1..3] + "abcdef"[-2..-1]', "bcdef"),
        ('"abcdef"[3..1] + "abcdef"[0, 2..3, -1]', "dcbacdf"),
        ('"abcdef"[4..] + "abcdef"[..4]', "effe"),
        ("name[7] + name[-9..0] + name[n..9]", "boxbx"),
        ("[5..7, 2..1][1..3]", [6, 7, 2]),
        ('{a: 1, b: 2, c: 3}["a", "c", "x"]', {"a": 1, "c": 3}),
        ("[0..999999999][-1] < 999999 && absent[0..1] == undefined", True),
        ('"models\\new\\" // a comment', "models\\new\\"),
        ('"a.mdl" 1 2', {"path": "a.mdl", "skin": 1, "frame": 2}),
        ('"a", "b" spawnflags = 2, "c" name = "x"', {"path": "b", "skin": 0, "frame": 0}),
        ('pathKey = "name", skinKey = "n"', {"path": "box", "skin": "2"}),
    ],
)
def test_an_expression_has_trenchbrooms_value(text, value):
    assert parse_expression(text)(KEYS.get) == value


@pytest.mark.parametrize(
    "text",
    ["", "1 +", "{a 1}", "__import__('os').system('x')", "a.b", "(" * 999, "1" + "+1" * 999],
    ids=range(7),
)
def test_what_is_no_expression_is_refused(text):
    with pytest.raises(ValueError, match=r"expected|limit"):
        parse_expression(text)


@pytest.mark.parametrize("text", [DEF, ENT], ids=["def", "ent"])
def test_radiants_formats_say_the_same(text):
    file = read_definitions(text)
    thing = classes_of(file)["thing"]
    assert (file.faults, thing.box, thing.description) == ([], (-8, -8, 0, 8, 8, 16), "A thing.")
    assert (thing.flags[1], thing.keys["a"].description.lower()) == ("BIG", "how much")
    assert "a.md3" in str(thing.model({}.get))


def test_an_unused_flag_of_a_def_keeps_its_place():
    assert classes_of(read_definitions(DEF))["thing"].flags == {1: "BIG", 4: "SMALL"}


def test_an_fgd_has_includes_bases_choices_and_flags():
    file = read_definitions(FGD)
    base, thing = classes_of(file)["Base"], classes_of(file)["thing"]
    assert (file.statements[0].path, file.faults, thing.bases) == ("more.fgd", [], ("Base",))
    assert (base.flags, base.keys["a"]) == ({1: "Big"}, ("A", "1", (("1", "One"),)))
    assert (thing.description, thing.keys["s"].default) == ("A thing", "2")


def test_hammers_additions_are_passed_over():
    text = """@mapsize(-1, 1)
    @NPCClass studio("a.mdl") halfgridsnap size(16 16 32) = it : "Line one\\n" +
      "line two" : "https://example.org" [ input Kill(void) : "Ends it"
      a(string) readonly : "A" : : "More" b(integer) c(float) : "C" : -0.5 ]"""
    it = classes_of(read_definitions(text))["it"]
    assert (it.box, it.model({}.get)) == ((-8, -8, -16, 8, 8, 16), "a.mdl")
    assert dict(it.keys) == {"a": ("A: More", "", ()), "b": ("", "", ()), "c": ("C", "-0.5", ())}


@pytest.mark.parametrize(
    "bad",
    [
        '@PointClass = bad : "never closed [ a(string) ]',
        "@PointClass size(1 2 = bad []",
        "@PointClass size(a b c) = bad []",
        "@PointClass model({{ 1 -> }) = bad []",
        '@PointClass = bad [ a(choices) = [ 1 : "x" ',
        "@PointClass",
    ],
)
def test_a_bad_fgd_class_costs_only_itself(bad):
    file = read_definitions(f'@PointClass = a []\n{bad}\n@PointClass size(2 2 2) = b : "B" []')
    assert (len(file.faults), "a" in classes_of(file), classes_of(file)["b"].description) == (
        1,
        True,
        "B",
    )


@pytest.mark.parametrize(
    "text",
    [
        '<point name="bad">this & that</point>\n' + ENT,
        "/*QUAKED bad (1 0 0) (a b) (c)\nnever closed\n" + DEF,
    ],
    ids=["ent", "def"],
)
def test_a_bad_radiant_class_costs_only_itself(text):
    file = read_definitions(text)
    assert (len(file.faults), classes_of(file)["thing"].description) == (1, "A thing.")
