"""Real models and definitions."""

import os
from pathlib import Path

import pytest

from brushwork.core.formats.definitions.definition_formats import read_definitions
from brushwork.core.formats.models.model_formats import read_model
from brushwork.core.formats.models.records import ModelFile, Variant
from brushwork.core.formats.shaders.syntax import declarations
from brushwork.core.formats.text import decode_readable
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions
from support.models import props, textures_of

CORPUS = os.environ.get("BRUSHWORK_CORPUS")


def each_file(*patterns):
    paths = sorted(p for each in patterns for p in Path(CORPUS).rglob(each)) if CORPUS else []
    # Skip compiled levels, which are not models.
    paths = [path for path in paths if path.relative_to(CORPUS).parts[0] != "compiled"]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@each_file("*.mdl", "*.spr", "*.md2", "*.md3", "*.ase", "*.lwo", "*.md5mesh", "*.bsp")
def test_a_model_is_read(path):
    surfaces = read_model(ModelFile(path.name, path.read_bytes()))
    assert bool(surfaces) == (path.name != "cube.md2")  # cube.md2 has a header and no faces.


@each_file("cube.mdl")
def test_a_studio_model_fills_the_box_of_its_first_sequence(path):
    files = [ModelFile("", path.read_bytes(), Variant(body=body)) for body in range(4)]
    points = [p for file in files for each in read_model(file) for p in each.positions.tolist()]
    assert [round(max(axis), 2) for axis in zip(*points, strict=True)] == [6.08, 4, 4]


@each_file("*.fgd", "*.def", "*.ent")
def test_definitions_are_read_without_a_fault(path):
    file, faults = read_definitions(decode_readable(path.read_bytes())), []
    assert file.statements or declarations(path.read_bytes(), faults.append)
    assert file.faults + faults == []


@each_file("e2m2.map")
def test_a_quake_level_shows_all_its_things_with_no_set_up(path):
    level = load_level(path, ImportOptions())
    kinds = ("monster_", "weapon_", "item_", "light_flame", "light_torch")
    wanted = {each for each in level.source.entities if each.classname.startswith(kinds)}
    assert ({node.entity for node in props(level)}, level.texture_problems) == (wanted, ())
    assert all(texture.image for node in props(level) for texture in textures_of(level, node))
