"""Loading a level with the memo of an earlier version gives the same result as a fresh load."""

import random
import re
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from brushwork.core.geometry import solids
from brushwork.core.level.brushes import csg
from brushwork.core.level.pipeline import load_level
from brushwork.core.memo import Memo, same_runs
from brushwork.core.options import ImportOptions
from support import SAMPLES
from support.maps import box, box_planes, brush, entity, mutated, room, save, world

TEXTURES = ("stone", "stone", "wood", "*water", "skip", "clip", "{fence", "sky1")
CLASSES = ("func_group", "func_detail", "func_wall", "func_detail_illusionary")


def loaded(path, memo=None, surfaces="UNION"):
    level = load_level(path, ImportOptions(surfaces=surfaces), memo=memo)
    return plain((level.source.file, level.source.brushes.hulls, level.nodes, level.problems))


def plain(value):
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0).tobytes()
    if is_dataclass(value):
        return [plain(getattr(value, each.name)) for each in fields(value)]
    return [plain(each) for each in value] if isinstance(value, tuple) else value


def any_brush(chance):
    low = np.array([16 * chance.randrange(12) for _ in "xyz"])
    high = low + [16 * chance.randint(1, 5) for _ in "xyz"]
    cuts = [([chance.uniform(-1, 1) for _ in "xyz"], (low + high) / 2)] * chance.randint(0, 1)
    return brush(box_planes(low, high) + cuts, chance.choice(TEXTURES))


def edit(owners, chance):
    """Make a random edit. Each owner is a classname and its brushes, and the first is the world."""
    brushes, others = (chance.choice(owners)[1] for _ in "ab")
    kind = chance.choice(["add", "drop", "move", "copy", "retexture", "reclass", "entity"])
    if kind == "entity":
        owners.insert(chance.randint(1, len(owners)), [chance.choice(CLASSES), [any_brush(chance)]])
    elif kind == "reclass":
        chance.choice(owners[1:])[0] = chance.choice(CLASSES)
    elif kind == "add" or not brushes:
        brushes.insert(chance.randint(0, len(brushes)), any_brush(chance))
    else:
        at = chance.randrange(len(brushes))
        taken = brushes[at] if kind == "copy" else brushes.pop(at)
        if kind == "retexture":
            brushes.insert(at, re.sub(r"\) [^( ]+ ", f") {chance.choice(TEXTURES)} ", taken))
        elif kind != "drop":
            others.insert(chance.randint(0, len(others)), taken)


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_of_crowded_brushes(seed, tmp_path):
    chance, memo, surfaces = random.Random(seed), Memo(), ("UNION", "PLAYABLE")[seed == 0]
    owners = [[name, [any_brush(chance) for _ in range(8)]] for name in ("worldspawn", *CLASSES)]
    for step in range(15):
        parts = [entity(name, *brushes) for name, brushes in owners]
        start = entity("info_player_start", origin=f"{290 - step} 290 290")
        path = save(tmp_path, *parts, entity("func_group", *room(300)), start)
        assert loaded(path, memo, surfaces) == loaded(path, None, surfaces), step
        for _ in range(chance.randint(0, 2)):
            edit(owners, chance)


def test_a_key_that_changes_which_face_stays(tmp_path):
    memo, other = Memo(), entity("func_group", box((32, 0, 0), (96, 64, 64), "wood"))
    for order in (0, 1):
        path = save(tmp_path, world(box(), _chop_order=order), other)
        assert loaded(path, memo) == loaded(path)


def test_slips_of_the_hand(tmp_path):
    chance, memo = random.Random(1), Memo()
    text = world(*room(), box()) + entity("func_door", box((8, 8, 8), (99, 99, 99)))
    for step in range(40):
        path = save(tmp_path, world(), mutated(text, chance))
        assert loaded(path, memo, "BRUSHES") == loaded(path, None, "BRUSHES"), step


def shifted(text, chance):
    """Return the map with one of its brushes moved along X."""
    found = chance.choice(list(re.finditer(r"(?m)(?:^\(.*\n)+", text)))
    moved = re.sub(r"\( ([-\d.]+) (?=\S+ \S+ \) )", lambda m: f"( {float(m[1]) + 24!r} ", found[0])
    return text[: found.start()] + moved + text[found.end() :]


def test_moves_in_a_real_level(corpus, tmp_path):
    chance, memo = random.Random(0), Memo()
    text = next(corpus.rglob("lqdm8.map")).read_text(encoding="utf-8")
    for step in range(4):
        path = save(tmp_path, text := shifted(text, chance))
        assert loaded(path, memo) == loaded(path), step


def test_only_what_is_near_an_edit_is_made_again(tmp_path, monkeypatch):
    text, memo, sizes = (SAMPLES / "station.map").read_text(encoding="utf-8"), Memo(), {}

    def count(module, name, size):
        function = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a: sizes.setdefault(name, []).append(size(*a)) or function(*a)
        )

    count(solids, "find_corners", lambda normals, *_: len(normals))
    count(csg, "subtract", lambda polygons, *_: len(polygons))
    loaded(save(tmp_path, text), memo)
    whole = {name: sum(sizes.pop(name)) for name in list(sizes)}
    loaded(save(tmp_path, text, entity("light", origin="1 2 3")), memo)
    assert not sizes
    loaded(save(tmp_path, shifted(text, random.Random(2))), memo)
    assert sum(sizes["find_corners"]) == 1
    assert 0 < sum(sizes["subtract"]) < whole["subtract"] / 4


def test_runs_are_the_same_only_with_the_same_rows_in_the_same_order():
    olds, news = ([1.0, 2, 3, 4, 5, 6], [5.0, 6, 2, 1, 3, 4, 3, 4])
    olds, news = (np.array(each)[:, np.newaxis] for each in (olds, news))
    assert same_runs(olds, np.full(3, 2), news, np.full(4, 2)).tolist() == [2, -1, 1, -1]
