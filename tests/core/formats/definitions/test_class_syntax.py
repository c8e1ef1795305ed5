"""Operators, declarations and inheritance in entity definition files."""

import pytest

from brushwork.core.formats.definitions.decls import read_entity_def, read_model_def, read_skin
from brushwork.core.formats.definitions.definition_formats import read_definitions
from brushwork.core.formats.definitions.expressions import constant, parse_expression
from brushwork.core.formats.definitions.records import (
    ClassKind,
    EntityClass,
    KeyDefinition,
    box_of_words,
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[1 < 2, 2 < 2, 2 <= 2, 3 <= 2, 3 > 2, 2 > 2, 2 >= 2, 1 >= 2]", [True, False] * 4),
        ("[true || false, false || null, true && 1, true && 'False']", [True, False] * 2),
        ("[6 | 3, 6 ^ 3, 6 & 3, 12 >> 2, 3 << 2, ~5, +'3', 7 % 0]", [7, 5, 2, 3, 12, -6, 3, 0]),
        ("true || false && false", True),
        ("6 ^ 3 & 1", 7),
        ("1 << 1 + 1", 4),
        ("9 - 3 - 2", 4),
        ("['10' < '9', '10' > 9, true == 5]", [True] * 3),
        ("['2' + 3, 2 + '3', '2' + '3']", [5, 5, "23"]),
        ("{a: 1, b: 2} + {b: 3}", {"a": 1, "b": 3}),
        ("{{ 0, 1 }}", 0),
        ("'inf' * 1", 0),
        ("[[4, 5][-2], [4, 5][2], [4, 5][-3]]", [4, None, None]),
        ("{'true': 1, '2': 3}[true, 2]", {"true": 1, "2": 3}),
        ('frameKey = "f"', {"frame": "7"}),
        ('"a", "b" 2 3 f = "7"', {"path": "b", "skin": 2, "frame": 3}),
    ],
)
def test_an_operator_has_its_value_and_precedence(text, value):
    assert parse_expression(text)({"f": "7"}.get) == value


def test_an_entity_def_describes_its_keys():
    found = read_entity_def('''"Inherit" "base" // "x" "y"
        "editor_mins" "-1 -2 -3" "editor_maxs" "4 5 6" "editor_usage" "Use" /* "z" */
        "editor_var hp" "Health" "hp" "9" "editor_setKeyValue q" "1" "other r" "2"''')
    assert (found.bases, found.box, found.description) == (("base",), (-1, -2, -3, 4, 5, 6), "Use")
    assert found.keys["hp"] == ("Health", "9", ())
    assert not {"x", "q", "r", "editor_var hp"} & set(found.keys)


def test_model_and_skin_declarations_are_read():
    assert read_model_def("skin c mesh b inherit a offset ( 1 2 3 )") == ("a", "b", "c", (1, 2, 3))
    assert read_model_def("offset ( 1 2") == ("", "", "", ())
    assert read_skin("model m a b * c") == [("a", "b"), ("*", "c")]


def test_a_class_wins_over_its_base_and_fills_its_gaps_from_it():
    key = KeyDefinition("K", "1", (("1", "One"),))
    base = EntityClass(
        description="B", box=(1,) * 6, model=constant("b"), keys={"k": key}, flags={1: "a", 2: "b"}
    )
    own = EntityClass(
        description="O",
        box=(2,) * 6,
        model=parse_expression("m"),
        keys={"k": KeyDefinition("", "2")},
        flags={2: "c"},
    ).inheriting(base)
    assert (own.description, own.box, own.flags) == ("O", (2,) * 6, {1: "a", 2: "c"})
    assert own.keys == {"k": ("K", "2", key.choices)}
    assert (own.model({"m": "o"}.get), own.model({}.get)) == ("o", "b")
    assert EntityClass().inheriting(base) == base


def test_a_box_is_sorted_or_centred():
    assert box_of_words(["4", "2", "6", "1", "5", "3"]) == (1, 2, 3, 4, 5, 6)
    assert box_of_words(["2", "4", "6"]) == (-1, -2, -3, 1, 2, 3)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("@BaseClass = a []", "BASE"),
        ("@SolidClass = a []", "BRUSH"),
        ("@PointClass = a []", "POINT"),
        ('<group name="a"/>', "BRUSH"),
        ('<point name="a"/>', "POINT"),
        ("/*QUAKED a (1 0 0) ?\n@PointClass = b []*/", "BRUSH"),
        ("/*QUAKED a (1 0 0) (0 0 0) (1 1 1)*/", "POINT"),
    ],
)
def test_a_class_has_its_kind(text, kind):
    assert [each[:2] for each in read_definitions(text).statements] == [("a", ClassKind[kind])]


@pytest.mark.parametrize("helper", ["model", "studio", "studioprop", "sprite"])
def test_an_empty_model_helper_shows_the_model_key(helper):
    (found,) = read_definitions(f"@PointClass base(x, y) base(z) {helper}() = a []").statements
    assert found.entity_class.model({"model": "m"}.get) == "m"
    assert found.entity_class.bases == ("x", "y", "z")


def test_an_ent_key_takes_its_choices_from_a_list():
    (found,) = read_definitions("""<list name="l"><item name="One" value="1"/></list>
        <!-- <point name="no"/> --><point name="a">Top ----- rest<l key="K" name="N" value="1"/>
        <flag key="F" bit="3"/></point></classes>""").statements
    assert found.entity_class == EntityClass(
        description="Top", keys={"k": ("N", "1", (("1", "One"),))}, flags={8: "F"}
    )


def test_a_quaked_comment_has_flags_and_keys():
    (found,) = read_definitions(
        '/*QUAKED a (1 0 0) ? A x - ? B\nTop\n\nrest\n"K" first\nk : second\nj : third\n*/'
    ).statements
    assert found.entity_class == EntityClass(
        description="Top",
        keys={"k": ("first", "", ()), "j": ("third", "", ())},
        flags={1: "A", 16: "B"},
    )
