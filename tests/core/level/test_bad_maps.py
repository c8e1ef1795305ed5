"""Broken input costs only what is broken, and is reported with its line."""

import random
import struct

import numpy as np
import pytest

from brushwork.core.formats.map import reader
from brushwork.core.level.nodes import Mesh
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from brushwork.core.problems import BrushworkError
from support import SMALL_MAPS
from support.maps import (
    box,
    box_planes,
    brush,
    entity,
    layer,
    level_of,
    mutated,
    parsed,
    patch,
    world,
)
from support.measures import faces_of, volume

FLAT = [[(x, y, 0) for y in (0, 32, 64)] for x in (0, 32, 64)]
# The line on which the second brush starts, in a world whose first brush is a good one.
SECOND = 11


def with_first_side(text):
    return "{\n" + text + "\n" + box().split("\n", 2)[2]


def problems_between_good_brushes(folder, text):
    good = box((100, 0, 0), (164, 64, 64))
    level = level_of(folder, world(good, text, good), entity("info_null"), surfaces="BRUSHES")
    assert level.counts.entities == 2
    faces = [face for face in faces_of(level) if face.points[:, 0].min() >= 100]
    assert volume(faces) == pytest.approx(2 * 64**3)
    return level, [(problem.line, problem.message) for problem in level.problems]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (brush(box_planes()[:5]), SECOND, "open on one side"),
        (brush(box_planes()[:2]), SECOND, "open on one side"),
        (box((64, 0, 0), (0, 64, 64)), SECOND, "no volume"),
        (box((0, 0, 0), (0, 64, 64)), SECOND, "no volume"),
        (box(high=(3e6, 64, 64)), SECOND, "reaches beyond"),
        ("{\n}\n", SECOND, "no faces"),
        (brush(box_planes() * 171), SECOND, "more than 1024 faces"),
        (with_first_side("( 0 0 0 ) ( 0 1 0 ) ( 0 2 0 ) a 0 0 0 1 1"), SECOND + 1, "no plane"),
        (with_first_side("( nan 0 0 ) ( 0 1 0 ) ( 0 0 1 ) a 0 0 0 1 1"), SECOND + 1, "no plane"),
        (with_first_side("( 1e999 0 0 ) ( 0 1 0 ) ( 0 0 1 ) a 0 0 0 1 1"), SECOND + 1, "no plane"),
        (with_first_side("( 0 0 ) ( 0 1 0 ) ( 0 0 1 ) {a 0 0 0 1 1"), SECOND + 1, "found ')'"),
        (with_first_side("( 0:5 0 0 ) ( 0 1 0 ) ( 0 0 1 ) a 0 0 0 1 1"), SECOND + 1, "'0:5'"),
        ("{\nterrainDef\n{\n{ 1 2 }\n}\n}\n", SECOND, "terrainDef skipped"),
        (patch(FLAT).replace("( 3 3", "( 4 3"), SECOND + 4, "must be odd"),
        (patch(FLAT).replace("( 3 3", "( 99999 99999"), SECOND + 4, "from 3 to 255"),
        (patch(FLAT, subdivisions=(4000, 1)), SECOND + 4, "more than 64 subdivisions"),
        (patch(FLAT).replace("( 32 32 0 0 0 )", ""), SECOND + 7, "patch skipped"),
        (patch(FLAT).replace("( 32 32", "( inf 32"), SECOND, "not finite"),
        (patch(np.zeros((3, 3, 3))), SECOND, "no area"),
        ("<<<<<<< HEAD\n", SECOND, "'<<<<<<< HEAD'"),
        ('"message" "no end\n', SECOND, "no closing quote"),
        ('"lonely"\n"next" "1"\n', SECOND, "has no value"),
    ],
)
def test_a_bad_part_costs_only_itself(tmp_path, text, line, words):
    level, problems = problems_between_good_brushes(tmp_path, text)
    assert level.counts.solids == 2
    assert any(at == line and words in message for at, message in problems), problems


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (box().replace("0 0 0 1 1", "0 0 0 1", 1), SECOND + 1, "alignment reset"),
        (box().replace("0 0 0 1 1", "0 0 0 0,5 1", 1), SECOND + 1, "'0,5'"),
        (box().replace("0 0 0 1 1", "-1.#IND 0 0 1 1", 1), SECOND + 1, "not finite"),
        (box().replace("0 0 0 1 1", "0 -nan(ind) 0 1 1", 1), SECOND + 1, "not finite"),
        (brush(box_planes() + box_planes()[:1]), SECOND + 7, "already has this plane"),
        (box().replace("\n}", "\nstray\n}"), SECOND + 7, "'stray'"),
        (box().replace("}", ""), SECOND, "no closing '}'"),
        (box().replace("{", ""), SECOND + 1, "no opening '{'"),
    ],
)
def test_a_brush_whose_shape_is_safe_is_kept(tmp_path, text, line, words):
    level, problems = problems_between_good_brushes(tmp_path, text)
    assert volume(faces_of(level)) == pytest.approx(3 * 64**3)
    assert [(at, words in message) for at, message in problems] == [(line, True)]


def test_an_entity_without_its_closing_brace_does_not_swallow_the_next():
    source = parsed(world(box())[:-2] + entity("light"))
    assert [each.classname for each in source.entities] == ["worldspawn", "light"]
    assert [problem.line for problem in source.problems] == [1]


def test_a_file_cut_anywhere_gives_the_whole_brushes_before_and_says_where():
    text = world(box(), patch(FLAT), box())
    first_end = len(world(box())) - 3
    for length in range(first_end, len(text) - 4):
        source = parsed(text[:length])
        assert source.is_cut_short
        assert len(source.brushes.lines) == 1
        assert len(source.sides.lines) == 6
        assert source.problems[-1].line == text[:length].rstrip().count("\n") + 1


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b" \r\n// nothing\r\n", "is empty"),
        (b"iwmap 4\n// entity 0\n{\n}", "Call of Duty"),
        (b'versioninfo\r\n{\r\n\t"editorversion" "400"\r\n}', "VMF"),
        (struct.pack("<31i", 29, *range(30)), "compiled BSP"),
        (b"IBSP.\0\0\0", "compiled BSP"),
        (struct.pack("<4i2h", 7, 100, 200, 300, 0, 0), "Build"),
        (b'{"version":3,"sources":["a.js"],"mappings":"AAAA"}', "JavaScript source map"),
        (b'{\n  "tiles": [1, 2]\n}', "JSON"),
        (world(box()).encode("utf-16"), "UTF-16"),
        (world(box()).encode("utf-16-be"), "UTF-16"),
        (bytes(range(256)), "binary"),
        (b"Archive member included to satisfy reference\n\nMemory Map\n", "other text"),
    ],
)
def test_another_kind_of_file_is_named_in_one_sentence(tmp_path, data, words):
    (tmp_path / "a.map").write_bytes(data)
    with pytest.raises(BrushworkError, match=f"^a.map .*{words}[^\n]*$"):
        reader.read_map(tmp_path / "a.map")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.map").open("wb") as file:
        file.truncate((reader.MAX_FILE_MEGABYTES << 20) + 1)
    with pytest.raises(BrushworkError, match="limit of 256 MB"):
        reader.read_map(tmp_path / "a.map")


def test_patches_that_would_make_too_many_faces_are_refused(tmp_path):
    points = np.random.default_rng(0).uniform(0, 999, (33, 33, 3))
    with pytest.raises(BrushworkError, match="limit is 1,000,000"):
        level_of(tmp_path, world(patch(points, subdivisions=(64, 64))))


def test_groups_that_nest_without_end_are_cut_off(tmp_path):
    def group(number, parent):
        return entity("func_group", _tb_type="_tb_group", _tb_id=number, _tb_group=parent)

    deep = [group(number, number + 1) for number in range(1, 2000)]
    level = level_of(
        tmp_path, world(box()), *deep, layer(2000), group(3000, 3001), group(3001, 3000)
    )
    assert level.counts.entities == 2003
    assert any("too deep or in itself" in problem.message for problem in level.problems)


def test_a_map_without_brushes_loads_and_says_so(tmp_path):
    level = level_of(tmp_path, world(), entity("info_null"))
    assert [problem.message for problem in level.problems] == ["the map has no brushes or patches"]


@pytest.mark.parametrize("surfaces", ["BRUSHES", "PLAYABLE"])
def test_mutated_maps_give_only_finite_numbers_or_a_refusal(tmp_path, surfaces):
    seeded, path, loaded = random.Random(2), tmp_path / "level.map", 0
    for name in ("quake", "half_life", "quake3", "doom3", "mixed") * 20:
        path.write_text(mutated(SMALL_MAPS[name].read_text(), seeded))
        try:
            level = load_level(path, ImportOptions(surfaces=surfaces))
        except BrushworkError:
            continue
        loaded += 1
        for node in level.nodes:
            mesh = node.content
            arrays = [mesh.positions, mesh.uvs] if isinstance(mesh, Mesh) else []
            assert all((np.abs(values) < 1e30).all() for values in [node.matrix, *arrays])
    assert loaded > 90


@pytest.mark.parametrize(
    ("tail", "is_cut"),
    [
        ("\0" * 512, True),
        ("\0" * 64 + entity("light"), True),
        ("\0", False),
        ("\x1a" + "\0" * 90, False),
    ],
    ids=["end", "middle", "terminator", "DOS"],
)
def test_a_stretch_of_nuls_is_a_save_that_stopped(tmp_path, tail, is_cut):
    level = level_of(tmp_path, world(box()), tail)
    assert (level.source.is_cut_short, level.counts.brushes) == (is_cut, 1)
    assert [(p.line, "half written" in p.message) for p in level.problems] == [(12, True)] * is_cut
