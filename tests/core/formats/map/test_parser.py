"""The reader on well-formed maps, however they are written."""

import dataclasses
import random

import numpy as np
import pytest

from brushwork.core.formats.map.reader import read_map
from brushwork.core.formats.map.records import FaceFormat
from brushwork.core.formats.map.side_table import SideTable
from brushwork.core.games.detection import detect_game, name_dialects
from support import SMALL_MAPS
from support.games import DOOM3, HALF_LIFE, QUAKE, QUAKE2, QUAKE3
from support.layouts import LAYOUTS
from support.maps import box, entity, mutated, parsed, patch, world

DIALECT_SAMPLES = {
    "quake": (QUAKE, ("Quake",)),
    "half_life": (HALF_LIFE, ("Valve 220",)),
    "quake2": (QUAKE2, ("Quake 2", "Quake 2 (Valve)")),
    "quake3": (QUAKE3, ("Quake 3 (brushDef)", "patchDef2")),
    "doom3": (DOOM3, ("Doom 3 (brushDef3)", "patchDef3")),
    "mixed": (QUAKE2, ("Hexen 2", "Daikatana", "SiN", "QuArK")),
}
POINTS = "( 0 0 16 ) ( 0 64 16 ) ( 64 0 16 )"
MATRIX = "( ( 1 2 3 ) ( 4 5 6 ) )"


def content(source, with_lines=False):
    """Return all that a map says, in a form that can be compared."""
    sides = dataclasses.asdict(source.sides)
    lines = [sides.pop("lines"), source.brushes.lines, [e.line for e in source.entities]]
    lines.append(source.spans.sides.ravel())
    return (
        [each.pairs for each in source.entities],
        source.brushes.entities.tolist(),
        {name: np.nan_to_num(values, nan=-7).tolist() for name, values in sides.items()},
        [(p.entity, p.texture, p.points.tolist(), p.subdivisions) for p in source.patches],
        source.textures,
        [problem.message for problem in source.problems],
        [list(values) for values in lines] if with_lines else None,
    )


def read_sides(line, count=3):
    """Parse a side's line several times over, so that both the general and bulk paths read it."""
    source = parsed(world("{\n" + f"{line}\n" * count + "}\n"))
    assert not source.problems
    assert len(source.sides.lines) == count
    return source


@pytest.mark.parametrize("name", DIALECT_SAMPLES)
def test_each_sample_is_told_apart(name):
    source = read_map(SMALL_MAPS[name])
    game = detect_game(source)
    assert (game, name_dialects(source, game)) == DIALECT_SAMPLES[name]
    assert not source.problems


@pytest.mark.parametrize(
    ("line", "form", "projection", "flags"),
    [
        (f"{POINTS} a 8 4 30 0.5 2", FaceFormat.STANDARD, [8, 4, 30, 0.5, 2], None),
        (f"{POINTS} a [ 1 2 3 4 ] [ 5 6 7 8 ] 9 10 11", FaceFormat.VALVE, [*range(1, 12)], None),
        (
            f"{POINTS} a [ 1 2 3 4 ] [ 5 6 7 8 ] 9 10 11 1 2 3",
            FaceFormat.VALVE,
            [*range(1, 12)],
            [1, 2, 3],
        ),
        (f"{POINTS} a 1 2 3 4 5 -1", FaceFormat.STANDARD, [1, 2, 3, 4, 5], None),
        (
            f"{POINTS} a 1 2 3 4 5 -2147483648 0 7",
            FaceFormat.STANDARD,
            [1, 2, 3, 4, 5],
            [2**31, 0, 7],
        ),
        (
            f"{POINTS} a 1 2 3 4 5 0 1 300 255 200 120",
            FaceFormat.STANDARD,
            [1, 2, 3, 4, 5],
            [0, 1, 300],
        ),
        (
            f"{POINTS} a 1 2 3 4 5 +detail color 1 0 0",
            FaceFormat.STANDARD,
            [1, 2, 3, 4, 5],
            [2**27, 0, 0],
        ),
        (
            f"{POINTS} a 1 2 3 4 5 8 0 0 +surfaceparm x",
            FaceFormat.STANDARD,
            [1, 2, 3, 4, 5],
            [8, 0, 0],
        ),
        (f"{POINTS} a 1 2 3 4 5 //TX1", FaceFormat.QUARK_TX1, [1, 2, 3, 4, 5], None),
        (f"{POINTS} a 1 2 3 4 5 1 2 3 ;TX2", FaceFormat.QUARK_TX2, [1, 2, 3, 4, 5], [1, 2, 3]),
        (f"{POINTS} a +1 .5 5. 1e-05 2.5E+3", FaceFormat.STANDARD, [1, 0.5, 5, 1e-5, 2500], None),
        (f"{POINTS} {MATRIX} a 0 0 0", FaceFormat.BRUSH_DEF, [1, 2, 3, 4, 5, 6], [0, 0, 0]),
        (f'( 0 0 1 -16 ) {MATRIX} "a" 0 0 0', FaceFormat.BRUSH_DEF3, [1, 2, 3, 4, 5, 6], [0, 0, 0]),
        (f'( 0 0 1 -16 ) {MATRIX} "a"', FaceFormat.BRUSH_DEF3, [1, 2, 3, 4, 5, 6], None),
    ],
)
def test_every_kind_of_side(line, form, projection, flags):
    source = read_sides(line)
    sides = source.sides
    assert source.textures == ("a",)
    assert (sides.formats == form).all()
    assert (sides.projections[:, : len(projection)] == projection).all()
    assert (sides.has_flags == (flags is not None)).all()
    assert (sides.flags == (flags or 0)).all()
    assert sides.lines.tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *[(n, n) for n in ("{grate", "404", "*04mwat1", "+0~button", "#water", "a[1]", "(x)", "é")],
        *[(n, n) for n in ("-1e5", "{", "a//b", "old\\wall", "nan")],
        ('"old town/red brick"', "old town/red brick"),
        ('""', ""),
        (r'"say \"hi\""', 'say "hi"'),
    ],
)
@pytest.mark.parametrize("rest", ["0 0 0 1 1", "[ 1 0 0 0 ] [ 0 1 0 0 ] 0 1 1"])
def test_awkward_texture_names(written, name, rest):
    assert read_sides(f"{POINTS} {written} {rest}").textures == (name,)


def test_names_that_differ_only_in_case_are_one_texture():
    assert parsed(world(box(texture="Moss"), box(texture="MOSS"))).textures == ("Moss",)


@pytest.mark.parametrize(
    "value",
    [
        "c:\\new\\tex.wad",
        "c:\\maps\\",
        "c:\\maps\\\\",
        'say \\"hi\\" twice',
        'say \\"hi\\"',
        "Gate {B} opens\nsee //cellar ; /* now",
        "  007 ",
        "",
    ],
)
@pytest.mark.parametrize("gap", ["\n", " ", " // note\n"])
def test_values_stay_as_written(value, gap):
    source = parsed(f'{{ "message" "{value}"{gap}"next" "1"{gap}"last" "{value}" }}')
    assert source.entities[0].pairs == (("message", value), ("next", "1"), ("last", value))
    assert not source.problems


def test_repeated_keys_are_all_kept_and_the_last_counts():
    (only,) = parsed('{ "Target" "a" "target " "b" }').entities
    assert only.pairs == (("Target", "a"), ("target ", "b"))
    assert only.get("target") == "b"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", DIALECT_SAMPLES)
def test_layout_never_matters(name, layout, tmp_path):
    sample, path = SMALL_MAPS[name], tmp_path / "level.map"
    path.write_bytes(LAYOUTS[layout](sample.read_text()).encode())
    assert content(read_map(path)) == content(read_map(sample))


def test_a_legacy_byte_stays_visible(tmp_path):
    path = tmp_path / "level.map"
    path.write_bytes(world(message="Caf\xe9").encode("latin-1"))
    assert read_map(path).worldspawn.get("message") == "Caf\\xe9"


def test_clipboard_brushes_get_a_world():
    source = parsed("// brush 0\n" + box() + box())
    assert source.is_clipboard
    assert [each.classname for each in source.entities] == ["worldspawn"]
    assert source.brushes.entities.tolist() == [0, 0]
    assert not source.problems


def test_pairs_and_brushes_come_in_any_order():
    source = parsed(entity("func_wall", box(), '"late" "1"\n', box()))
    assert source.entities[0].get("late") == "1"
    assert len(source.brushes.lines) == 2


def test_the_bulk_path_never_changes_the_result(monkeypatch):
    seeded = random.Random(1)
    samples = [SMALL_MAPS[name].read_text() for name in DIALECT_SAMPLES]
    texts = samples + [mutated(text, seeded) for text in samples for _ in range(60)]
    in_bulk, taken = SideTable.take_in_bulk, []
    monkeypatch.setattr(
        SideTable, "take_in_bulk", lambda *a: taken.append(in_bulk(*a)) or taken[-1]
    )
    fast = [content(parsed(text), with_lines=True) for text in texts]
    assert sum(taken) > len(texts)
    monkeypatch.setattr(SideTable, "take_in_bulk", lambda *_: False)
    assert fast == [content(parsed(text), with_lines=True) for text in texts]


@pytest.mark.parametrize("name", ["old stone", "my set/old  stone 2", "wall (copy)"])
@pytest.mark.parametrize("rest", ["8 9 0 2 2", "8 9 0 2 2 0 0 0", "[ 1 0 0 8 ] [ 0 1 0 9 ] 0 2 2"])
def test_a_bare_name_with_spaces_is_read_whole(name, rest):
    bare, quoted = (parsed(world(box(texture=text, rest=rest))) for text in (name, f'"{name}"'))
    assert (bare.textures, bare.problems) == ((name,), ())
    assert (bare.sides.projections == quoted.sides.projections).all()


def test_a_name_with_spaces_is_whole_on_a_patch_and_a_brush_primitive():
    points = [[(x, y, 0) for y in range(3)] for x in range(3)]
    side = "( 0 0 0 ) ( 0 1 0 ) ( 0 0 1 ) ( ( 1 0 0 ) ( 0 1 0 ) ) old stone 0 0 0"
    source = parsed(world(f"{{\nbrushDef\n{{\n{side}\n}}\n}}\n", patch(points, "new moss")))
    assert (source.textures, source.problems) == (("old stone", "new moss"), ())


def test_a_slip_among_the_numbers_is_not_taken_into_the_name():
    source = parsed(world(box(rest="0 0 x 1 1 0 0 0")))
    assert (source.textures, len(source.problems)) == (("stone",), 6)


def test_a_decimal_comma_costs_only_the_digits_after_it():
    source = parsed(world(box(rest="8 16,5 -3,9 2 2")))
    assert source.sides.projections[0, :5].tolist() == [8, 16, -3, 2, 2]
    assert "'16,5' has a decimal comma" in source.problems[0].message


@pytest.mark.parametrize(("cuts", "subdivisions"), [((0, 0), None), ((4, 2), (4, 2))])
def test_a_ws_patch_may_have_colours(cuts, subdivisions):
    text = patch([[(x, y, 0) for y in range(3)] for x in range(3)], subdivisions=cuts)
    text = text.replace("patchDef3", "patchDef3WS").replace("( 1 1 0 0 0", "( 1 1 0 0 0 1 1 1 0.5")
    (read,) = parsed(world(text)).patches
    assert (read.points[1, 1].tolist(), read.subdivisions) == ([1, 1, 0, 0, 0], subdivisions)
