"""Exports a .map: an imported map with the user's edits, or the whole scene as a new map."""

import os
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Depsgraph, Object, Scene

from ...core.editors import trenchbroom
from ...core.formats.map.parser import parse_map
from ...core.formats.map.records import Pairs
from ...core.games import DIALECTS
from ...core.games.detection import empty_map, profile_of
from ...core.identity import GroupKind, path_from_text
from ...core.level.map_source import MapSource
from ...core.options import ImportOptions
from ...core.paths import on_disk
from ...core.problems import BrushworkError, Problem, a_few
from ...core.reload.manifest import Manifest
from ..exporter.staged_files import Converted, move_into_place, staging_folder
from ..map_import import import_level, load, reload_written
from ..reload.migration import read_manifest
from ..stored import StoredMap, key_getter, maps_in, read_tag
from .additions import AdditionWriter
from .chains import write_paths
from .draft import Draft, parent_pairs, parents_by_object, with_parent
from .edit_writer import EditWriter, note_unwritten
from .map_objects import MapObjects
from .written_map import WrittenMap


class StaleError(BrushworkError):
    """The scene has to be reloaded first."""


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
    if maps[1:]:
        raise BrushworkError(f"this scene has {len(maps)} maps: choose the collection of one")
    return maps[0] if maps else None


def write_map(path: Path, stored: StoredMap | None, settings: MapSettings) -> WriteReport:
    """Write a .map. On `BrushworkError` or `OSError`, neither the file nor the scene is changed."""
    if on_disk(path) != path:
        raise BrushworkError(f"{path.name} would be inside an archive: write it to a folder")
    depsgraph = _object_mode_depsgraph()
    assert depsgraph.scene
    if stored is None:
        draft = _new_draft(path, settings)
        shown = [(each, ()) for each in depsgraph.scene.objects if each.visible_get()]
        AdditionWriter(None, draft, depsgraph).write(shown)
        return WriteReport(_save(path, draft.editor.result()[0]), _notes(draft))

    manifest, draft = _open(stored, settings)
    found = parents_by_object(stored.root, stored.token)
    inside = [each for each, pairs in found.items() if pairs is not None]
    members = MapObjects(stored, manifest, draft, depsgraph, inside)
    _write_parents(members, found, draft)
    EditWriter(members, draft, depsgraph).write()
    write_paths(members, draft)
    added = [(each, found[each] or ()) for each in inside if each not in members.objects]
    AdditionWriter(members, draft, depsgraph).write(added)
    note_unwritten(members, draft)
    data, places = draft.editor.result()
    if data != draft.source.data:
        _check(data, draft, len(places))
    is_own = path.exists() and path.samefile(on_disk(stored.path))
    if is_own and path.read_bytes() != draft.source.data:
        raise StaleError(f"{path.name} has just changed: reload it first")
    summary = _save(path, data)
    if is_own and data != draft.source.data:
        written = WrittenMap(stored, manifest, members, draft, places)
        reload_written(stored, manifest, written.match, written.committing)
    others = set(depsgraph.scene.objects) - found.keys() - members.objects
    notes = _notes(draft)
    if outside := sorted(e.name for e in others if e.visible_get() and not read_tag(e)[0]):
        name = stored.root.name
        notes.append(f'Outside the collection "{name}", and not written: {a_few(outside)}')
    return WriteReport(summary, notes)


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
    depsgraph, maps = _object_mode_depsgraph(), maps_in(bpy.context.scene)
    tokens = {read_tag(each)[0] for each in objects}
    stored = next((each for each in maps if each.token in tokens), maps[0] if maps else None)
    if stored:
        manifest, draft = _open(stored, settings)
        members = MapObjects(stored, manifest, draft, depsgraph, None)
    else:
        draft, members = _new_draft(Path(bpy.data.filepath or "new.map"), settings), None
    AdditionWriter(members, draft, depsgraph).write((each, ()) for each in objects)
    return draft.editor.additions(), _notes(draft)


def _object_mode_depsgraph() -> Depsgraph:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    return bpy.context.evaluated_depsgraph_get()


def _new_draft(path: Path, settings: MapSettings) -> Draft:
    game, options = profile_of(DIALECTS[settings.dialect][1]), ImportOptions(scale=settings.scale)
    return Draft(parse_map(empty_map(settings.dialect)), game, path, options, settings.tracks)


def _open(stored: StoredMap, settings: MapSettings) -> tuple[Manifest, Draft]:
    manifest, name = read_manifest(stored), stored.path.name
    level = load(stored.path, stored.options_of(manifest), bakes=False, is_again=True)
    if "digest" not in stored.values:
        raise StaleError(f"an earlier Brushwork imported {name}: reload it first")
    if stored.values["digest"] != level.source.digest:
        raise StaleError(f"{name} has changed since it was read: reload it first")
    if stored.report.conflicts:
        raise BrushworkError(f"your edits conflict with {name}: settle the conflicts first")
    assert isinstance(level.source, MapSource)
    draft = Draft(level.source.file, level.game, level.path, level.options, settings.tracks)
    draft.level = level
    return manifest, draft


def _write_parents(members: MapObjects, found: dict[Object, Pairs | None], draft: Draft) -> None:
    """Write the layer or group of each entity that the user has moved to another collection.

    Several groups can share one collection. A duplicate left in such a collection gets the group of
    its original, and `found` is updated to say so.
    """
    shared = set()
    for index, group in members.of_entity.items():
        record, target, _ = group[0]
        if index is None or members.is_container(record):
            continue
        path = [each for each in path_from_text(record.state.collection) if each.is_from_editor]
        given = parent_pairs(path[-1] if path else None)
        shared.add((given, trenchbroom.parent_id(draft.source.entities[index].get)))
        if (pairs := found.get(target)) is not None and pairs != given:
            draft.editor.pairs[index] = with_parent(draft.editor.pairs[index], pairs)
    for target, pairs in found.items():
        parent = trenchbroom.parent_id(key_getter(target))
        if parent and parent.kind is GroupKind.GROUP and (pairs, parent) in shared:
            found[target] = parent_pairs(parent)


def _check(data: bytes, draft: Draft, entities: int) -> None:
    """Raise an error if the new text parses wrongly, as when an unmatched brace hides entities."""
    written, name = parse_map(data), draft.level.path.name if draft.level else ""
    if (
        draft.source.is_cut_short
        or len(written.problems) > len(draft.source.problems)
        or abs(len(written.entities) - entities) > draft.source.is_clipboard
    ):
        fault = next(iter(draft.source.problems or written.problems), None)
        raise BrushworkError(
            f"{fault.describe(name) if fault else name}: mend that before writing to it"
        )


def _save(path: Path, data: bytes) -> str:
    """Write a file atomically. An existing file is kept under an unused .bak name."""
    path = path.resolve()
    if path.is_file() and path.read_bytes() == data:
        return f"{path.name} is already up to date"
    backups = (path.with_name(f"{path.name}.bak{n if n > 1 else ''}") for n in count(1))
    backup = next(each for each in backups if not each.exists()) if path.exists() else None
    contents = {path.name: data} | ({backup.name: path.read_bytes()} if backup else {})
    with staging_folder(path) as folder:
        for name, content in contents.items():
            with (folder / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if backup:
                shutil.copymode(path, folder / name)
        move_into_place(folder / path.name, path)
    return f"Wrote {path.name}" + (f". The old file is {backup.name}" if backup else "")


def _notes(draft: Draft) -> list[str]:
    """Format the draft's notes, with one line for all objects that have the same message."""
    names: dict[str, list[str]] = {}
    for name, messages in draft.context.notes.items():
        for message in messages:
            names.setdefault(message, []).append(f'"{name}"')
    return [
        f"{each[0]} {message}" + (f". The same goes for {', '.join(each[1:])}" if each[1:] else "")
        for message, each in names.items()
    ]
