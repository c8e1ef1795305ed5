"""Imports point one way, and only `core/games` tells games apart."""

import ast
import graphlib
import importlib.util
import sys
from collections import Counter
from functools import cache

import pytest

from brushwork.core.games import GAMES
from support import ROOT

# Each folder of the core, and the others that it may import. All may use the modules beside them.
MAY_IMPORT = {
    "geometry": [],
    "formats": ["geometry"],
    "editors": [],
    "curves": ["geometry"],
    "reload": ["formats", "editors", "geometry", "level"],
    "games": ["formats", "editors", "geometry"],
    "files": ["formats", "editors", "games"],
    "materials": ["formats", "games", "files"],
    "engines": [
        "curves",
        "formats",
        "editors",
        "geometry",
        "games",
        "materials",
        "level",
        "reload",
    ],
    "writing": ["formats", "editors", "geometry", "games", "files", "materials", "level", "reload"],
    "mapping": [
        "formats",
        "editors",
        "geometry",
        "games",
        "files",
        "materials",
        "level",
        "writing",
    ],
    "compiling": ["formats", "games", "materials", "level", "writing"],
    "level": ["formats", "editors", "geometry", "games", "files", "materials"],
}
SOURCES = sorted((ROOT / "addon").rglob("*.py"))
each_source = pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))


def name_of(path):
    return ["ours", *path.relative_to(ROOT / "addon").with_suffix("").parts]


@cache
def nodes_of(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imports_of(path):
    package = ".".join(name_of(path)[:-1])
    for node in nodes_of(path):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


@each_source
def test_a_module_imports_only_what_its_layer_may(path):
    own = name_of(path)
    for name in imports_of(path):
        assert name[0] != "brushwork", "As an extension, the package has another name."
        if own[1] == "core" and name[0] != "ours":
            assert name[0] == "numpy" or name[0] in sys.stdlib_module_names
        elif own[1] == "core":
            assert name[1] == "core"
            if own[2] in MAY_IMPORT and name[2] in MAY_IMPORT:
                assert name[2] in [own[2], *MAY_IMPORT[own[2]]]
        elif own[1] == "blender" and own[2] not in ("ui", "registration"):
            assert name[1:3] != ["blender", "ui"]


def test_no_modules_or_folders_of_one_folder_import_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter()
    for path in SOURCES:
        for name in imports_of(path):
            own = name_of(path)
            depth = next(
                i for i, pair in enumerate(zip(own, name, strict=False), 1) if len(set(pair)) > 1
            )
            # Blender calls the command line, which can call Blender.
            if depth > 1 and (own[-1], name[1]) != ("registration", "cli"):
                graph.add(".".join(own[:depth]), ".".join(name[:depth]))
    order = list(graph.static_order())
    assert order.index("ours.core.level.entities") < order.index("ours.core.level.brushes")


def test_only_the_games_folder_names_a_game():
    modules = {game.lower() for game in GAMES}
    for path in (path for path in SOURCES if name_of(path)[1:3] != ["core", "games"]):
        texts = {node.value for node in nodes_of(path) if isinstance(node, ast.Constant)}
        assert not texts & {*GAMES, *GAMES.values()}, path
        assert not any(modules.intersection(name) for name in imports_of(path)), path


def test_no_two_classes_share_a_name():
    names = [n.name for path in SOURCES for n in nodes_of(path) if isinstance(n, ast.ClassDef)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_only_its_own_module_names_an_editors_keys():
    for path in (path for path in SOURCES if path.stem != "trenchbroom"):
        assert "_tb_" not in path.read_text(encoding="utf-8"), path
