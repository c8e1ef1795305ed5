"""Compiles a map that is in the scene, shows what the compilers said, and starts the game."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.compiling.job import Compiled, CompileJob, CompileStatus
from ...core.compiling.play import play
from ...core.compiling.programs import find_compilers
from ...core.games.toolchains import TOOLCHAINS, Toolchain, ToolPreferences
from ...core.identity import Part
from ...core.level.map_source import MapSource
from ...core.paths import COMPILED_SUFFIX, on_disk
from ...core.problems import BrushworkError
from ..exporter.staged_files import staging_folder
from ..map_import import load, show_problems
from ..preferences import tool_preferences
from ..reload.members import originals
from ..removal import remove_batch
from ..stored import StoredMap
from .active_map import catalogue_of

# The ids, within their map, of the compiler's leak trail and of its log.
_LEAK, LOG = "compiler leak", "compiler log"
_LEAK_COLOUR = (1.0, 0.05, 0.05, 1.0)
_LEAK_RADIUS = 1.5  # In map units.


def compiled_path(stored: StoredMap) -> Path:
    return stored.path.with_suffix(COMPILED_SUFFIX)


def is_up_to_date(stored: StoredMap) -> bool:
    level = compiled_path(stored)
    return level.is_file() and level.stat().st_mtime_ns > stored.path.stat().st_mtime_ns


def _tools_of(stored: StoredMap) -> tuple[Toolchain, ToolPreferences]:
    label, game = catalogue_of(stored).game.label, stored.values["game"]
    if game not in TOOLCHAINS:
        raise BrushworkError(f"{label} has no compiler that Brushwork can run")
    if on_disk(stored.path) != stored.path:
        raise BrushworkError(f"{stored.path.name} is inside an archive: write it to a folder")
    return TOOLCHAINS[game], tool_preferences(game)


def check_compilers(stored: StoredMap, profile: str) -> None:
    toolchain, chosen = _tools_of(stored)
    find_compilers(toolchain, profile, chosen)


def compile_steps(stored: StoredMap, profile: str) -> Generator[CompileStatus, None, Compiled]:
    """Read the map's file now. The steps touch no Blender data, so the user may go on working."""
    toolchain, chosen = _tools_of(stored)
    options = replace(stored.options, game=stored.values["game"])
    source = load(stored.path, options, bakes=False, is_again=True).source
    assert isinstance(source, MapSource)
    job = CompileJob(stored.path, source, toolchain, find_compilers(toolchain, profile, chosen))
    return _run(job, stored.path)


def _run(job: CompileJob, path: Path) -> Generator[CompileStatus, None, Compiled]:
    with staging_folder(path) as folder:
        return (yield from job.run(folder))


def show_result(stored: StoredMap, compiled: Compiled) -> bool:
    """Replace the last compile's problems, log and leak trail. Says whether either has a trail."""
    scale = stored.options.scale
    labels = tuple(f"{each.label}: " for each in TOOLCHAINS[stored.values["game"]].steps)
    others = [each for each in stored.report.problems if not each.message.startswith(labels)]
    placed = [
        replace(each, position=each.position and tuple(np.multiply(each.position, scale).tolist()))
        for each in compiled.problems
    ]
    stored.store_problems([*placed, *others])
    show_problems(
        stored, [*placed, *others], stored.tagged(bpy.data.texts).get("problems", [None])[0]
    )

    log = stored.tagged(bpy.data.texts).get(LOG, [None])[0]
    if log is None:
        stored.tag(log := bpy.data.texts.new(f"{stored.path.stem[:40]} compiler log"), LOG)
    log.from_string(compiled.log.replace("\0", ""))
    log.cursor_set(0)

    old = stored.tagged(bpy.data.objects).get(_LEAK, [])
    remove_batch([*old, *(each.data for each in old if each.data.users == 1)])
    if compiled.leak_trail is not None:
        _draw_leak(stored, compiled.leak_trail * scale)
        _hide_own_trail(stored)
    return bool(old) or compiled.leak_trail is not None


def _hide_own_trail(stored: StoredMap) -> None:
    """Hide the trail that Write Back has drawn, which may take another way than the compiler's."""
    manifest = stored.read_manifest()
    manifest.records = [each for each in manifest.records if each.state.role.part is Part.LEAK]
    for each in originals(stored, manifest).values():
        if each.visible_get():
            each.hide_set(True)


def _draw_leak(stored: StoredMap, trail: Floats) -> None:
    """Add the trail outside the map's collection, where Write Back does not take it for a path."""
    curve = bpy.data.curves.new("Leak Trail", "CURVE")
    curve.dimensions, curve.bevel_depth = "3D", _LEAK_RADIUS * stored.options.scale
    points = curve.splines.new("POLY").points
    points.add(len(trail) - 1)
    points.foreach_set("co", np.c_[trail, np.ones(len(trail))].astype(np.float32).ravel())
    material = bpy.data.materials.get("Leak Trail") or bpy.data.materials.new("Leak Trail")
    material.diffuse_color = _LEAK_COLOUR
    curve.materials.append(material)
    added = bpy.data.objects.new("Leak Trail", curve)
    added.show_in_front = added.hide_render = True
    stored.tag(added, _LEAK)
    scenes = (each for each in bpy.data.scenes if stored.root in each.collection.children_recursive)
    for scene in scenes:
        scene.collection.objects.link(added)


def start_game(stored: StoredMap) -> str:
    """Start the user's engine on the compiled level. Returns the engine's name."""
    toolchain, chosen = _tools_of(stored)
    catalogue = catalogue_of(stored)
    searched = (each.path for each in catalogue.files.game_paths if each.is_folder)
    return play(compiled_path(stored), toolchain, chosen, catalogue.game.folders, searched)
