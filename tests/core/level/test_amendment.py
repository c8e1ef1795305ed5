"""A level that is amended after a small edit is the level that loading the new text gives."""

import random
import re
from collections import defaultdict
from dataclasses import asdict, fields, is_dataclass, replace

import numpy as np
import pytest

from brushwork.core.formats.map.amendment import amended_file
from brushwork.core.level.amendment import amended_level
from brushwork.core.level.nodes import Mesh, Node
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support import SAMPLES, seeds
from support.maps import box, edited_in_place, entity, group, parsed, patch, post, room, save, world

A, B = box((0, 0, 0), (32, 48, 64), "a"), box((100, 0, 0), (132, 48, 64), "b")
TALL_B = box((100, 0, 0), (132, 48, 1024.5), "b")
LAMP = entity("light", origin="0 0 0", message="é")
# One of each way in which an entity depends on another.
TANGLE = "".join(
    [
        world(
            *room(1024), box((0, 0, 0), (64, 64, 8), "glow"), box((0, 0, 900), (9, 9, 999), "sky1")
        ),
        entity("info_player_start", origin="100 100 24"),
        entity("light", origin="0 0 200", target="spot", light="200", spawnflags="0"),
        entity("info_null", origin="0 50 0", targetname="spot"),
        entity("light", origin="9 9 9", _surface="glow", light="50"),
        entity("light", origin="9 9 99", _sunlight2="1", light="70"),
        entity("light", origin="9 90 99", targetname="switch", spawnflags="1"),
        *(
            entity(
                "path_corner", origin=f"{90 * i} 200 {i}", targetname=f"p{i}", target=f"p{i + 1}"
            )
            for i in range(4)
        ),
        entity("func_train", box((0, 300, 0), (64, 364, 16)), target="p1", speed="50"),
        entity("func_door", box((200, 0, 0), (216, 64, 96), "wood"), angle="90", alpha="1"),
        entity("rotate_object", box((300, 0, 0), (316, 64, 96)), target="hinge"),
        entity("info_rotate", origin="300 0 0", targetname="hinge"),
        entity(
            "func_wall", box((600, 0, 0), (664, 64, 64)), box((602, 2, 2), (610, 10, 10), "clip")
        ),
        group(1),
        entity("monster_dog", origin="1 2 3", angle="45", _tb_group="1"),
        entity("item_health", origin="40 2 3", _tb_group="1"),
        group(2, box((48, 48, 0), (80, 80, 32), "crate")),
        post(11, 400),
        post(12, 500),
    ]
)


def test_an_amended_file_is_what_parsing_the_new_text_gives():
    grid = patch([[(i, j, 0) for j in range(3)] for i in range(3)])
    before, after = (
        (LAMP + world(A, brush, grid) + lamp + entity("func_wall", brush, A)).replace("\n", "\r\n")
        for brush, lamp in ((B, LAMP), (TALL_B, LAMP.replace("0 0 0", "1 22 333")))
    )
    found, wanted = amended_file(parsed(before), after.encode()), parsed(after)
    assert found.text == after
    assert [(e.line, e.pairs) for e in found.entities] == [
        (e.line, e.pairs) for e in wanted.entities
    ]
    for name in ("sides", "spans", "brushes"):
        np.testing.assert_equal(asdict(getattr(found, name)), asdict(getattr(wanted, name)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" b ", " a "),
        (B, "{\n// a note" + B[1:]),
        (B, B.replace("\n", " ")),
        (B, B.replace("\n", "\n}", 1)),
        ('"origin"', '"angles"'),
        ('0 0 0"', '0 0" "0'),
        ('0 0 0"', '0 0\r0"'),
        ('0 0 0"', "0 0 0"),
    ],
)
def test_other_edits_need_parsing(old, new):
    text = world(A, B) + LAMP
    assert old in text
    assert amended_file(parsed(text), text.replace(old, new).encode()) is None


def corners(mesh):
    """List a mesh's corners in a fixed order, since the union's own order depends on its cache."""
    faces = np.array(mesh.surface_types)[mesh.face_slots], *(mesh.sources or ())
    columns = [each.repeat(np.diff(mesh.face_starts)) for each in faces]
    rows = np.column_stack([mesh.positions[mesh.corner_vertices], mesh.uvs, *columns])
    return rows[np.lexsort((rows + 1e-5).round(3).T)]


def is_close(first, second):
    if isinstance(first, Mesh) and isinstance(second, Mesh):
        first, second = corners(first), corners(second)
    if isinstance(first, Node) and isinstance(second, Node):  # The number itself has no meaning.
        first, second = (replace(each, data_id=bool(each.data_id)) for each in (first, second))
    if isinstance(first, np.ndarray):
        return np.shape(second) == first.shape and np.allclose(first, second, rtol=0, atol=1e-6)
    if type(first) is not type(second):
        return False
    if is_dataclass(first):
        first, second = (tuple(getattr(e, f.name) for f in fields(e)) for e in (first, second))
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(is_close, first, second))
    return first == (pytest.approx(second) if isinstance(first, float) else second)


def by_line(level):
    nodes = defaultdict(tuple)
    for node in level.nodes:
        nodes[node.entity and node.entity.line] += (node,)
    return nodes


def check_edits(path, options, dice, count):
    """Edit a map again and again. Returns how many of the edits took the shortcut."""
    data, amended = path.read_bytes(), 0
    level = load_level(path, options)
    for _ in range(count):
        edited = edited_in_place(data, dice)
        found, wanted = amended_level(level, edited), load_level(path, options, data=edited)
        if found:
            for name in ("nodes", "problems", "texture_problems", "surface_types", "counts"):
                assert is_close(getattr(found.level, name), getattr(wanted, name)), name
            assert found.level.source.digest == wanted.source.digest
            olds, news = by_line(level), by_line(wanted)
            differing = {line for line in olds | news if not is_close(olds[line], news[line])}
            assert differing <= {each and each.line for each in found.changed}
            amended += 1
        # An edit that has broken something is undone, since a broken map never takes the shortcut.
        if not wanted.source.faults and not wanted.leaks:
            level, data = found.level if found else wanted, edited
        elif found is None:
            level = load_level(path, options, data=data)
    return amended


@pytest.mark.parametrize("seed", seeds(4, 40))
def test_random_edits_of_entities_that_depend_on_each_other(tmp_path, seed):
    choices = (
        {},
        {"split": "WORLD"},
        {"split": "BRUSH", "surfaces": "BRUSHES"},
        {"outliner": "FULL"},
    )
    options = ImportOptions(animate_movers=seed % 2 == 0, **choices[seed % 4])
    assert check_edits(save(tmp_path, TANGLE), options, random.Random(seed), 40) >= 8


@pytest.mark.parametrize("name", ["quake", "quake2", "quake3", "half_life", "doom3", "station"])
def test_random_edits_of_each_games_sample(name):
    assert check_edits(SAMPLES / f"{name}.map", ImportOptions(), random.Random(name), 10)


@pytest.mark.parametrize(
    ("old", "new", "classes"),
    [
        ('"0 50 0"', '"0 -50 0"', {"info_null", "light"}),
        ('"270 200 3"', '"270 250 3"', {"path_corner", "func_train"}),
        ('"40 2 3"', '"90 2 3"', {"item_health", "func_group"}),
        (r"\( 216 ", "( 232 ", {"func_door"}),
    ],
)
def test_only_the_entities_that_an_edit_concerns_are_changed(tmp_path, old, new, classes):
    options = ImportOptions(animate_movers=True)
    level = load_level(tmp_path / "level.map", options, data=TANGLE.encode())
    found = amended_level(level, re.sub(old, new, TANGLE).encode())
    assert {each.classname for each in found.changed} == classes


def test_an_entity_may_gain_a_mesh_and_a_glowing_face_may_move(tmp_path):
    path = tmp_path / "level.map"
    level = load_level(path, ImportOptions(), data=TANGLE.encode())
    text = TANGLE.replace(box((0, 0, 0), (64, 64, 8), "glow"), box((0, 0, 0), (300, 64, 8), "glow"))
    text = text.replace(
        box((602, 2, 2), (610, 10, 10), "clip"), box((702, 2, 2), (710, 10, 10), "clip")
    )
    found = amended_level(level, text.encode())
    assert is_close(found.level.nodes, load_level(path, level.options, data=text.encode()).nodes)
    assert len(found.level.nodes) > len(level.nodes) + 1
