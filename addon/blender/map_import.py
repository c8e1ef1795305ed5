"""Imports and reloads maps, for the operators, the API and the command line."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import bpy
from bpy.types import Context, Text

from ..core.formats.map.records import Entity
from ..core.identity import Part
from ..core.level.level import Level
from ..core.level.lighting.stage import BlenderTools
from ..core.level.loaded_source import Counts
from ..core.level.pipeline import load_level, with_leak
from ..core.memo import Memo
from ..core.options import ImportOptions, UserPaths
from ..core.paths import is_compiled
from ..core.problems import BrushworkError, Problem, ProblemKind, explain
from ..core.progress import garbage_collector_paused, in_background, on_main_thread, run
from ..core.reload.manifest import Manifest
from ..core.reload.map_file import stamp_of
from .assets import gather_assets
from .materials.light_maps import VALUES, find_image
from .paths import resolve_paths
from .preferences import game_folders, preferred_definitions
from .rays import casters_removed
from .reload.baked_light import KeptLight, LoadedLight, with_kept_styles
from .reload.brush_edits import ReloadedText, reloaded_text
from .reload.last_load import amend_last_load, remember_load
from .reload.members import token_for
from .reload.migration import read_manifest
from .reload.object_update import Decision
from .reload.report import ReloadReport
from .reload.transaction import ImportTransaction, Matcher
from .stored import EditedText, StoredMap
from .tools import BLENDER_TOOLS, LAYOUT_TOOLS, UNBAKED_TOOLS

# The maximum number of loading stages, and the fraction of the progress bar that they fill.
_STAGES, _LOADING_FRACTION = 11, 0.7
_UNDECIDED = Decision()
# Cached results of the slow stages, for the maps that were loaded most recently.
_MAX_MEMOS = 2
_memos: dict[Path, Memo] = {}


@dataclass(frozen=True, slots=True)
class ImportedMap:
    collection: bpy.types.Collection
    counts: Counts
    problems: tuple[Problem, ...]


class Progress(NamedTuple):
    text: str
    fraction: float


class ImportRequest(NamedTuple):
    path: Path
    options: ImportOptions


class Outcome(NamedTuple):
    path: Path
    imported: ImportedMap
    changes: ReloadReport
    text: str  # The name of the text block that lists the problems, if there are any.


class Failure(NamedTuple):
    source: ImportRequest | StoredMap
    message: str


class _Prepared(NamedTuple):
    transaction: ImportTransaction
    stored: StoredMap | None = None  # None for a new map.
    reloaded: ReloadedText = ReloadedText()


Results = tuple[list[Outcome], list[Failure]]
# Returns the `Matcher` that pairs entities with objects when a map's file has changed.
MatcherFinder = Callable[[StoredMap, Manifest, Level], Matcher]


def load(
    path: Path,
    options: ImportOptions,
    *,
    bakes: bool = True,
    is_again: bool = False,
    data: bytes | None = None,
    tools: BlenderTools = BLENDER_TOOLS,
) -> Level:
    """Load a level without changing the .blend. Raises `BrushworkError` or `OSError`.

    Pass `is_again` for a map that is already in the scene, to reuse the last load's results.
    If `data` is given, it is parsed instead of the file's contents.
    """
    tools = tools if bakes else UNBAKED_TOOLS
    with casters_removed():
        return _loader(path, options, tools, data, is_again=is_again)()


def import_level(level: Level, context: Context) -> ImportedMap:
    with garbage_collector_paused():
        transaction = ImportTransaction(level, Manifest(), stamp_of(level.path))
        run(transaction.prepare())
        outcome = _commit(_Prepared(transaction), context, _UNDECIDED)
    transaction.clean_up()
    return outcome.imported


def reload_written(
    stored: StoredMap,
    manifest: Manifest,
    level: Level,
    matcher: Matcher | None,
    text: EditedText | None = None,
    changed: Set[Entity | None] | None = None,
    light: LoadedLight | None = None,
) -> None:
    """Update the scene from `level`, whose text has just been made from the scene.

    Pass `text` if the edits are not in the file yet. Pass `changed` to update only those entities.
    """
    with garbage_collector_paused():
        stamp = stored.values["stamp"] if text else stamp_of(stored.path)
        transaction = ImportTransaction(level, manifest, stamp, token_for(stored), changed)
        transaction.light = light or transaction.light
        run(transaction.prepare(matcher))
        _commit(_Prepared(transaction, stored, ReloadedText(text)), bpy.context, _UNDECIDED)
        transaction.clean_up()


def shows_leak(manifest: Manifest) -> bool:
    """Whether Write Back has added a leak trail, so that a reload must test for leaks again."""
    is_shown = any(r.state.role.part is Part.LEAK and not r.is_aside for r in manifest.records)
    return is_shown and manifest.options.get("surfaces") != "PLAYABLE"


def import_in_steps(
    sources: Sequence[ImportRequest | StoredMap],
    decision: Decision = _UNDECIDED,
    find_matcher: MatcherFinder | None = None,
) -> Generator[Progress, None, Results]:
    """Import the files and reload the maps. Closing the generator early changes nothing."""
    transactions: list[_Prepared] = []
    failures = []
    try:
        for index, source in enumerate(sources):
            count = len(transactions)
            try:
                for text, fraction in _prepare(source, transactions, decision, find_matcher):
                    yield Progress(text, (index + fraction) / len(sources))
            except (BrushworkError, OSError) as error:
                failures.append(Failure(source, explain(error)))
                if len(transactions) > count:
                    transactions.pop().transaction.discard()
    except BaseException:
        for each in reversed(transactions):
            each.transaction.discard()
        raise
    outcomes = [_commit(each, bpy.context, decision) for each in transactions]
    for each in reversed(transactions):
        each.transaction.clean_up()
    return outcomes, failures


def user_paths(options: ImportOptions) -> UserPaths:
    definitions = [*resolve_paths(options.definitions), *resolve_paths(preferred_definitions())]
    return UserPaths(resolve_paths(options.texture_paths), definitions, game_folders())


def _loader(
    path: Path, options: ImportOptions, tools: BlenderTools, data: bytes | None, *, is_again: bool
) -> Callable[[], Level]:
    """Read the settings from Blender, and return a function that loads the map in any thread."""
    assets, problems = gather_assets(bpy.context.scene, resolve_paths(options.assets))
    chosen = user_paths(options)
    # Take the map's cached results out of `_memos` until this load finishes. A cancelled load may
    # keep writing to them in the background, so the next load must not reuse them.
    last = _memos.pop(path, None)
    memo = last if last and is_again else Memo()

    def work() -> Level:
        level = load_level(path, options, chosen, assets, tools, memo, data)
        on_main_thread(_remember, (path, memo))
        return replace(level, texture_problems=(*problems, *level.texture_problems))

    return work


def _remember(loaded: tuple[Path, Memo]) -> None:
    _memos.update([loaded])
    for path in list(_memos)[:-_MAX_MEMOS]:
        del _memos[path]


def load_in_steps(
    path: Path, options: ImportOptions, data: bytes | None, tools: BlenderTools, *, is_again: bool
) -> Generator[Progress, None, Level]:
    # A bake takes most of the time, and is the only stage that reports its own progress.
    before_bake = 0.2 if options.lighting == "LIGHTMAP" else 1.0
    work = _loader(path, options, tools, data, is_again=is_again)
    with casters_removed(), closing(in_background(work)) as statuses:
        while True:
            try:
                stage, stages_done, baked = next(statuses)
            except StopIteration as end:
                level: Level = end.value
                return level
            fraction = before_bake * min(max(stages_done, 0) / _STAGES, 1)
            fraction += (1 - fraction) * (baked or 0)
            yield Progress(f"{path.name}: {stage}", _LOADING_FRACTION * fraction)


def _prepare(
    source: ImportRequest | StoredMap,
    transactions: list[_Prepared],
    decision: Decision,
    find_matcher: MatcherFinder | None,
) -> Generator[Progress, None, None]:
    path = source.path
    stamp = stamp_of(path)
    stored, reloaded = None, ReloadedText()
    if isinstance(source, StoredMap):
        source.check_version()
        stored, reloaded = source, reloaded_text(source, decision)
    data = reloaded.text.edited if reloaded.text else None
    token = token_for(stored) if stored else ""
    keeps_light = bool(stored and stored.is_baked_from_scene and find_image(token, VALUES))
    tools = LAYOUT_TOOLS if keeps_light else BLENDER_TOOLS
    changed = None
    if stored and (quick := amend_last_load(stored, user_paths(source.options), data)):
        level, manifest, changed = quick
    else:
        is_again = stored is not None
        level = yield from load_in_steps(path, source.options, data, tools, is_again=is_again)
        manifest = read_manifest(stored, level) if stored else Manifest()
    matcher = None
    if stored and stamp != stored.values["stamp"]:
        _refuse_if_broken(level, manifest)
        matcher = find_matcher(stored, manifest, level) if find_matcher else None
    elif stored and is_compiled(path):
        _refuse_if_broken(level, manifest)  # Its .ent file may have changed.
    if shows_leak(manifest):
        level = with_leak(level)
    level = with_kept_styles(level, token) if keeps_light else level
    transaction = ImportTransaction(level, manifest, stamp, token, changed)
    if keeps_light:
        transaction.light = KeptLight(token, manifest.options["scale"])
    transactions.append(_Prepared(transaction, stored, reloaded))
    for done in transaction.prepare(matcher):
        fraction = _LOADING_FRACTION + (1 - _LOADING_FRACTION) * done
        yield Progress(f"{path.name}: Making objects", fraction)


def _refuse_if_broken(level: Level, manifest: Manifest) -> None:
    """Refuse to reload a file that is truncated, or that has new syntax errors."""
    if level.source.is_cut_short:
        raise BrushworkError(f"{level.path.name} is cut short")
    known = Counter(manifest.faults)
    for problem, fingerprint in level.source.faults:
        if known[fingerprint] < 1:
            raise BrushworkError(problem.describe(level.path.name))
        # Refuse more copies of a known syntax error, but allow more unsupported blocks.
        if problem.kind is not ProblemKind.UNSUPPORTED:
            known[fingerprint] -= 1


def _commit(prepared: _Prepared, context: Context, decision: Decision) -> Outcome:
    transaction, stored, reloaded = prepared
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    level = transaction.whole_level
    assert context.scene
    stored = stored or StoredMap.create(level.path, level.options, transaction.token)
    transaction.copied += reloaded.copied
    text = transaction.commit(stored, context.scene, decision)
    stored.store_edited_text(reloaded.text)
    transaction.changes.conflicts += reloaded.conflicts
    stored.point_at(level.path, bpy.data.filepath)
    stored.values["stamp"] = transaction.stamp

    problems = (*transaction.changes.notes, *level.problems, *level.texture_problems)
    stored.store_report(_placed(problems, level), transaction.changes.conflicts)
    name = show_problems(stored, problems, text)
    remember_load(stored, level, transaction.stored_manifest)
    imported = ImportedMap(stored.root, level.counts, problems)
    return Outcome(level.path, imported, transaction.changes, name)


def show_problems(stored: StoredMap, problems: Sequence[Problem], text: Text | None) -> str:
    """List problems in the map's text block, which is made or removed. Returns its name, or ""."""
    path = stored.path
    if not problems:
        if text:
            bpy.data.texts.remove(text)
        return ""
    if text is None:
        text = bpy.data.texts.new(f"{path.stem[:40]} problems")
        stored.tag(text, "problems")
    text.from_string("".join(f"{problem.describe(path.name)}\n" for problem in problems))
    return text.name


def _placed(problems: Sequence[Problem], level: Level) -> list[Problem]:
    """Give problems their positions in the scene. A point entity's problem is at its origin."""
    lines = {problem.line for problem in problems if not problem.position}
    entities = {
        node.entity.line: node.matrix[:3, 3].tolist()
        for node in level.nodes
        if node.entity and node.entity.line in lines and node.entity.get("origin")
    }
    scale, placed = level.options.scale, []
    for problem in problems:
        if at := problem.position or entities.get(problem.line):
            problem = replace(problem, position=(at[0] * scale, at[1] * scale, at[2] * scale))
        placed.append(problem)
    return placed
