"""Finding the compilers and the engine."""

import os

import pytest

from brushwork.core.compiling.programs import find_compilers, find_engine, split_options
from brushwork.core.games.toolchains import TOOLCHAINS, ToolPreferences
from brushwork.core.problems import BrushworkError

QUAKE, SUFFIX = TOOLCHAINS["QUAKE"], ".exe" * (os.name == "nt")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def make(*names):
        for path in (tmp_path / f"{name}{SUFFIX}" for name in names):
            path.parent.mkdir(exist_ok=True)
            path.touch(0o755)

    monkeypatch.setenv("PATH", os.pathsep.join(str(tmp_path / each) for each in "ab"))
    return make


def found(toolchain, **chosen):
    commands = find_compilers(toolchain, "FULL", ToolPreferences(**chosen))
    return [f"{each.program.parent.name}/{each.program.stem}" for each in commands]


def test_unrelated_programs_named_light_and_vis_are_passed_over(install):
    install("a/light", "a/vis", "b/vis", "b/ewtools-qbsp", "b/ewtools-vis", "b/ewtools-light")
    assert found(QUAKE) == ["b/ewtools-qbsp", "b/ewtools-vis", "b/ewtools-light"]


@pytest.mark.parametrize(
    ("chosen", "first"), [("", "qbsp"), ("light", "qbsp"), ("txqbsp", "txqbsp")]
)
def test_the_preferences_name_a_folder_or_a_program_in_it(tmp_path, install, chosen, first):
    install("a/qbsp", "a/vis", "a/light", "c/qbsp", "c/txqbsp", "c/vis", "c/light")
    path = tmp_path / "c" / (chosen and chosen + SUFFIX)
    assert found(QUAKE, compilers=f'"{path}"') == [f"c/{first}", "c/vis", "c/light"]


def test_q3map2_may_have_any_name_and_the_users_options(tmp_path, install):
    install("c/mine")
    chosen = ToolPreferences(str(tmp_path / f"c/mine{SUFFIX}"), {("FAST", "bsp"): "-game oa"})
    commands = find_compilers(TOOLCHAINS["QUAKE3"], "FAST", chosen)
    assert [(each.program.stem, each.options[0]) for each in commands] == [
        ("mine", "-game"),
        ("mine", "-fast"),
    ]


@pytest.mark.parametrize("path", ["//qbsp", "c/qbsp", "./qbsp", "c"])
def test_a_relative_path_is_refused(tmp_path, install, monkeypatch, path):
    install("c/qbsp", "qbsp")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BrushworkError, match="no full path"):
        found(QUAKE, compilers=path)


@pytest.mark.parametrize(
    ("game", "package"),
    [("QUAKE2", "ericw-tools"), ("QUAKE3", "NetRadiant"), ("HALF_LIFE", "VHLT")],
)
@pytest.mark.usefixtures("install")
def test_a_missing_program_says_what_to_install(game, package):
    with pytest.raises(BrushworkError, match=package):
        found(TOOLCHAINS[game])
    with pytest.raises(BrushworkError, match="no engine was found"):
        find_engine(TOOLCHAINS[game], ToolPreferences())


def test_options_are_split_as_typed():
    assert split_options(r'-a "C:\My Games\x" D:\y $HOME;z') == [
        "-a",
        r"C:\My Games\x",
        r"D:\y",
        "$HOME;z",
    ]
    with pytest.raises(BrushworkError, match="open quote"):
        split_options('-a "b')
