"""Exports a .map: an imported map with the user's edits, or the whole scene as a new map."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Object, Scene

from ...core.editors import darkradiant
from ...core.formats.map.parser import parse_map
from ...core.formats.text import decode_exactly, encode_exactly
from ...core.games import DIALECTS, SIMPLER_DIALECTS
from ...core.games.detection import empty_map, profile_of
from ...core.level.brushes.outside import OUTSIDE_KEPT
from ...core.level.entities.game_map import interpret_map
from ...core.level.level import Level
from ...core.level.map_source import MapSource
from ...core.level.pipeline import with_leak
from ...core.options import ImportOptions
from ...core.paths import is_compiled, on_disk
from ...core.problems import BrushworkError, Problem, ProblemKind, a_few
from ...core.reload.manifest import Manifest
from ...core.writing.brush_merge import carried_darkradiant
from ...core.writing.side_numbers import INEXACT_UVS
from ..exporter.staged_files import Converted
from ..map_import import import_level, load, shows_leak
from ..stored import StoredMap, maps_in, read_tag
from ..tools import UNBAKED_TOOLS
from .additions import AdditionWriter
from .brush_editing import leave_edit_brushes
from .brush_writer import BrushWriter
from .draft import Draft, StaleError, open_draft, refuse_if_compiled
from .earlier_writes import remember_write
from .map_file import save_map
from .map_objects import MapObjects
from .mesh_reader import MeshReader
from .modifiers import helper_objects
from .scene_bake import reload_and_bake, tools_for
from .scene_edits import draft_edits
from .trains import write_rides
from .written_map import WrittenMap, finish_scene


class MapSettings(NamedTuple):
    """Export settings. `scale` and `dialect` are ignored when writing an imported map."""

    scale: float = ImportOptions().scale
    dialect: str = next(iter(DIALECTS))
    tracks: str = "BRUSHES"


class WriteReport(NamedTuple):
    summary: str
    notes: list[str]


def map_to_write(scene: Scene | None, collection: str) -> StoredMap | None:
    maps = maps_in(scene, collection)
    if collection and not maps:
        raise BrushworkError(f'this scene has no imported map named "{collection}"')
    # A compiled level that is only there for reference cannot be the one that is meant.
    maps = [each for each in maps if not is_compiled(each.path)] or maps[:1]
    if len(maps) > 1:
        raise BrushworkError(f"this scene has {len(maps)} maps: choose the collection of one")
    return maps[0] if maps else None


def write_map(path: Path, stored: StoredMap | None, settings: MapSettings) -> WriteReport:
    """Write a .map. On `BrushworkError` or `OSError`, neither the file nor the scene is changed."""
    if stored:
        refuse_if_compiled(stored)
    if on_disk(path) != path:
        raise BrushworkError(f"{path.name} would be inside an archive: write it to a folder")
    if is_compiled(path):
        raise BrushworkError(f"{path.name} is the name of a compiled level: write a .map")
    notes = leave_edit_brushes()
    if stored is None:
        return _write_new_map(path, settings)

    manifest, draft = open_draft(stored, settings.tracks)
    members = draft_edits(stored, manifest, draft)
    data, places = draft.editor.result()
    before = draft.file_data
    is_in_place = path.exists() and path.samefile(on_disk(stored.path))
    if data != draft.source.data:
        _check(data, draft, len(places))
    level = None
    if data != before or (is_in_place and (data != draft.source.data or stored.has_edited_text)):
        tools = tools_for(stored) if is_in_place else UNBAKED_TOOLS
        level = load(stored.path, draft.options, is_again=True, data=data, tools=tools)
        level, leak = _with_new_leak(level, manifest, before)
        if leak:
            notes.append(f'{leak}. The curve "Leak" shows where' if is_in_place else leak)
    if is_in_place and path.read_bytes() != before:
        raise StaleError(f"{path.name} has just changed: reload it first")
    summary = save_map(path, data, _darkradiant_file(stored, draft, path))
    if is_in_place and level:
        written = WrittenMap(stored, manifest, members, draft, places)
        makers = {places[index]: name for index, name in draft.makers.items() if index in places}
        remember_write(stored, before, level, makers)
        reload_and_bake(stored, manifest, level, written.match)
    elif is_in_place:
        finish_scene(stored, manifest, draft)
    return WriteReport(summary, [*notes, *_notes_on_outsiders(stored), *draft.notes()])


def _notes_on_outsiders(stored: StoredMap) -> list[str]:
    """Name the user's visible objects that are outside the map's collection, if there are any."""
    assert bpy.context.scene
    inside = stored.root.all_objects
    others = set(bpy.context.scene.objects) - set(inside) - helper_objects(inside)
    names = sorted(each.name for each in others if each.visible_get() and not read_tag(each)[0])
    if not names:
        return []
    return [f'Outside the collection "{stored.root.name}", and not written: {a_few(names)}']


def convert_to_map(path: Path, output: Path, options: ImportOptions) -> Converted:
    """Convert a map or a .blend to a .map. This discards the open .blend."""
    problems: tuple[Problem, ...] = ()
    if path.suffix.lower() == ".blend":
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
        except RuntimeError as error:
            raise BrushworkError(str(error).strip()) from error
    else:
        level = load(path, options)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        problems = import_level(level, bpy.context).problems
    assert bpy.context.scene
    stored = map_to_write(bpy.context.scene, "")
    summary, notes = write_map(output, stored, MapSettings(options.scale))
    return Converted(problems, [summary, *notes])


def selection_text(objects: Sequence[Object], settings: MapSettings) -> tuple[str, list[str]]:
    """Return objects as a level editor's clipboard text, and notes on what was left out.

    The dialect is that of the map that the objects come from, or else of the scene's first map.
    """
    leave_edit_brushes()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    maps = [each for each in maps_in(bpy.context.scene) if not is_compiled(each.path)]
    tokens = {read_tag(each)[0] for each in objects}
    stored = next((each for each in maps if each.token in tokens), maps[0] if maps else None)
    parents = dict.fromkeys(objects, ())
    if stored is None:
        dialect = SIMPLER_DIALECTS.get(settings.dialect, settings.dialect)
        draft = _new_draft(Path(bpy.data.filepath or "new.map"), settings._replace(dialect=dialect))
        AdditionWriter(None, draft, parents).write(objects, depsgraph)
    else:
        manifest, draft = open_draft(stored, settings.tracks)
        members = MapObjects(stored, manifest, draft, {})
        reader = MeshReader(members, draft, depsgraph)
        additions = AdditionWriter(members, draft, parents)
        holders = reader.read(objects)
        BrushWriter(members, reader, draft, additions.pairs_for).write(holders)
        additions.write([each for each in objects if each not in holders], depsgraph)
    return draft.editor.additions(), draft.notes()


def _new_draft(path: Path, settings: MapSettings) -> Draft:
    _, name, editor_format = DIALECTS[settings.dialect]
    game = profile_of(name)
    game_map = interpret_map(parse_map(empty_map(game, editor_format)), game)
    return Draft(game_map, path, ImportOptions(scale=settings.scale), settings.tracks)


def _write_new_map(path: Path, settings: MapSettings) -> WriteReport:
    """Write the scene in the game's simpler dialect, unless the chosen one holds its UVs better."""
    notes = []
    simpler = SIMPLER_DIALECTS.get(settings.dialect)
    draft = _draft_scene(path, settings._replace(dialect=simpler or settings.dialect))
    if simpler and any(INEXACT_UVS in each for each in draft.context.notes.values()):
        plain, draft = draft, _draft_scene(path, settings)
        if draft.notes() == plain.notes():
            draft = plain
        else:
            label = DIALECTS[simpler][0]
            notes.append(f"{path.name} has brush primitives for its UVs: TrenchBroom needs {label}")
    return WriteReport(save_map(path, draft.editor.result()[0], {}), [*notes, *draft.notes()])


def _draft_scene(path: Path, settings: MapSettings) -> Draft:
    """Put the scene's visible objects into the draft of a new map."""
    assert bpy.context.scene
    draft = _new_draft(path, settings)
    objects = bpy.context.scene.objects
    helpers = helper_objects(objects)
    shown = [each for each in objects if each.visible_get() and each not in helpers]
    additions = AdditionWriter(None, draft, dict.fromkeys(shown, ()))
    additions.write(shown, bpy.context.evaluated_depsgraph_get())
    write_rides(bpy.context.scene, draft)
    return draft


def _check(data: bytes, draft: Draft, entities: int) -> None:
    """Raise an error if the new text parses wrongly, as when an unmatched brace hides entities."""
    source, written = draft.source, parse_map(data)
    # Clipboard text can gain or lose the one entity that the parser makes for its loose brushes.
    allowed_difference = 1 if source.is_clipboard else 0
    has_wrong_count = abs(len(written.entities) - entities) > allowed_difference
    if source.is_cut_short or len(written.problems) > len(source.problems) or has_wrong_count:
        name = draft.level.path.name if draft.level else ""
        problems = source.problems or written.problems
        fault = problems[0].describe(name) if problems else name
        raise BrushworkError(f"{fault}: mend that before writing to it")


def _with_new_leak(level: Level, manifest: Manifest, before: bytes) -> tuple[Level, str]:
    """If the file `before` the write was sealed and `level` leaks, add the trail and a message."""
    tested = with_leak(level)
    if not tested.leaks:
        return level, ""
    old = load(level.path, level.options, bakes=False, is_again=True, data=before).source
    if not (isinstance(old, MapSource) and old.flood().inside):
        return tested if shows_leak(manifest) else level, ""
    problem = next(each for each in tested.problems if each.kind is ProblemKind.LEAK)
    cause = problem.message.removeprefix("the map leaks: ").removesuffix(OUTSIDE_KEPT)
    return tested, f"{level.path.name} was sealed, and now leaks: {cause}"


def _darkradiant_file(stored: StoredMap, draft: Draft, path: Path) -> dict[Path, bytes]:
    """Return the path and the new bytes of the map's .darkradiant file, if it has one."""
    source = stored.path.resolve().with_suffix(darkradiant.SUFFIX)
    if not source.is_file():
        return {}
    info = decode_exactly(source.read_bytes())
    if draft.file_data != draft.source.data:
        info = carried_darkradiant(info, parse_map(draft.file_data), draft.source)
    updated = encode_exactly(draft.editor.updated_darkradiant(info))
    return {path.resolve().with_suffix(darkradiant.SUFFIX): updated}
