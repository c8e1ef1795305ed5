"""Each game's compilers and engines: their names, and the options that they take.

The preferences are made from this table, so it must not import NumPy.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Step(NamedTuple):
    """One run of a compiler."""

    label: str
    programs: tuple[str, ...]  # The program's file names, in order of preference.
    # The default options of the two profiles. If `fast` is None, that profile skips the step.
    fast: str | None = ""
    full: str = ""
    fixed: tuple[str, ...] = ()  # Options that the step always needs. They come first.
    reads: str = ".bsp"  # The suffix of the file that the program is given.
    folder_option: str = ""  # The option that is followed by one of the game's folders.
    wad_option: str = ""  # The option that is followed by a folder with a WAD in it.

    def default_options(self, profile: str) -> str | None:
        return self.full if profile == "FULL" else self.fast


class GameEngine(NamedTuple):
    """How to start a game on a level.

    In the arguments, `{level}` is the level's name, `{game}` the name of the folder that has
    `maps` in it, and `{base}` the path of the folder above that.
    """

    programs: tuple[str, ...]
    level: tuple[str, ...]
    mod: tuple[str, ...]  # These are left out if `{game}` is the game's own base folder.
    base: tuple[str, ...] = ()


class Toolchain(NamedTuple):
    package: str  # What the user has to install.
    steps: tuple[Step, ...]
    engine: GameEngine
    leak_suffix: str  # The suffix of the file with a leak's trail.
    # Patterns for the output besides the .bsp, from the map's folder. `{}` is the level's name.
    outputs: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # The files beside the map that a compiler reads, likewise.
    uses_wads: bool = False
    last_wad_wins: bool = False  # If several WADs have a texture. In an import, the first wins.


class ToolPreferences(NamedTuple):
    """What the preferences say about one game."""

    compilers: str = ""  # Their folder, or one of the programs in it.
    options: Mapping[tuple[str, str], str] = {}  # By profile and step label.
    engine: str = ""
    engine_options: str = ""


def _ericw(*target: str, folder_option: str = "", wad_option: str = "") -> tuple[Step, ...]:
    # Debian's names come first, since it has other programs named vis and light.
    qbsp = Step("qbsp", ("ewtools-qbsp", "qbsp"), fixed=target, reads=".map", wad_option=wad_option)
    vis = Step("vis", ("ewtools-vis", "vis"), fast=None)
    light = Step("light", ("ewtools-light", "light"), full="-extra4")
    return tuple(each._replace(folder_option=folder_option) for each in (qbsp, vis, light))


def _q3map2(stage: str, fast: str | None, full: str, reads: str = ".bsp") -> Step:
    programs = ("q3map2", "netradiant-q3map2", "q3map2.x86_64")
    return Step(stage, programs, fast, full, (f"-{stage}",), reads, folder_option="-fs_pakpath")


def _zoners(name: str, fast: str = "", full: str = "") -> Step:
    programs = (f"sd{name.upper()}_x64", f"sd{name.upper()}", f"{name}_x64", name)
    return Step(name, programs, fast, full, reads="")


_ERICW_TOOLS = "ericw-tools"
_MAP = ("+map", "{level}")

# Keyed like `GAMES`. Doom 3 compiles inside the game, and a Generic level is not compiled.
TOOLCHAINS = {
    "QUAKE": Toolchain(
        _ERICW_TOOLS,
        _ericw(wad_option="-wadpath"),
        GameEngine(
            ("ironwail", "vkquake", "quakespasm", "fteqw", "darkplaces"),
            _MAP,
            mod=("-game", "{game}"),
            base=("-basedir", "{base}"),
        ),
        ".pts",
        outputs=("{}.lit", "{}.lux"),
        uses_wads=True,
        last_wad_wins=True,
    ),
    "HALF_LIFE": Toolchain(
        "SDHLT or VHLT, Half-Life's compile tools",
        (
            _zoners("hlcsg", "-nowadtextures", "-nowadtextures"),
            _zoners("hlbsp"),
            _zoners("hlvis", "-fast", "-full"),
            _zoners("hlrad", "-fast", "-extra"),
        ),
        GameEngine(("hl", "hl.sh", "xash3d"), _MAP, mod=("-game", "{game}")),
        ".lin",
        inputs=("{}.rad", "lights.rad"),
        uses_wads=True,
    ),
    "QUAKE2": Toolchain(
        f"{_ERICW_TOOLS} 2",
        _ericw("-q2bsp", folder_option="-path"),
        GameEngine(("yamagi-quake2", "quake2", "q2pro"), _MAP, mod=("+set", "game", "{game}")),
        ".pts",
    ),
    "QUAKE3": Toolchain(
        "q3map2, which comes with NetRadiant",
        (
            _q3map2("bsp", "-meta", "-meta", reads=".map"),
            _q3map2("vis", None, ""),
            _q3map2("light", "-fast -patchshadows", "-fast -patchshadows -samples 3 -bounce 8"),
        ),
        GameEngine(
            ("openarena", "ioquake3", "ioquake3.x86_64", "quake3e", "quake3"),
            # A pure server reads only archives, and would not find a loose .bsp.
            ("+set", "sv_pure", "0", "+devmap", "{level}"),
            mod=("+set", "fs_game", "{game}"),
            # This adds a folder to the engine's own, where fs_basepath would replace one.
            base=("+set", "fs_steampath", "{base}"),
        ),
        ".lin",
        outputs=("{}/lm_*", "../scripts/q3map2_{}.shader"),
    ),
}
PROFILES = {
    "FAST": ("Fast", "For trying the level out"),
    "FULL": ("Full", "For a release: with visibility and finer light"),
}
