"""Imports and reloads maps: what the operators, the API and the CLI all do."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ..core.level.level import Counts, Level
from ..core.level.lighting.stage import BlenderTools
from ..core.level.pipeline import load_in_stages
from ..core.memo import Memo
from ..core.options import ImportOptions, UserPaths
from ..core.problems import BrushworkError, Problem, explain
from ..core.progress import LongStage, Worker, collector_resting, retold, run
from ..core.reload.faults import first_new_fault
from ..core.reload.manifest import Manifest
from ..core.reload.map_file import stamp_of
from .assets import gather_assets
from .paths import located
from .preferences import game_folders, preferred_definitions
from .reload.changes import Changes
from .reload.reconciling import Decision
from .reload.transaction import ImportTransaction, Matcher
from .stored import StoredMap
from .tools import BLENDER_TOOLS

# For the progress bar: the most stages that loading has, and their share of the whole.
_STAGES, _LOADING_SHARE = 11, 0.7
_UNDECIDED = Decision()
# For the maps that were loaded last.
_MEMOS = 2
_memos: dict[Path, Memo] = {}


@dataclass(frozen=True, slots=True)
class ImportedMap:
    collection: bpy.types.Collection
    counts: Counts
    problems: tuple[Problem, ...]


class Progress(NamedTuple):
    text: str
    share: float


class ImportRequest(NamedTuple):
    """A file to import."""

    path: Path
    options: ImportOptions


class Outcome(NamedTuple):
    path: Path
    imported: ImportedMap
    changes: Changes
    text: str  # The name of the text block that lists the problems, if there are any.


class Failure(NamedTuple):
    source: ImportRequest | StoredMap
    message: str


Results = tuple[list[Outcome], list[Failure]]


def load(
    path: Path, options: ImportOptions, *, bakes: bool = True, is_again: bool = False
) -> Level:
    """Raises `BrushworkError` or `OSError`. The .blend is not touched.

    `is_again` says that the map is in the scene, so that what was last made of it may serve.
    """
    tools = BLENDER_TOOLS if bakes else BLENDER_TOOLS._replace(make_caster=None)
    return run(_load(path, options, tools, is_again=is_again))


def import_level(level: Level, context: Any) -> ImportedMap:
    with collector_resting():
        transaction = ImportTransaction(level, Manifest(), stamp_of(level.path))
        run(transaction.prepare())
        outcome = _commit(transaction, None, context, _UNDECIDED)
    transaction.clean_up()
    return outcome.imported


def follow_written(
    stored: StoredMap,
    manifest: Manifest,
    matcher: Matcher,
    committing: Callable[[], AbstractContextManager[None]],
) -> None:
    """Reload a map that has just been written, with the options that it was made with."""
    stamp, level = (
        stamp_of(stored.path),
        load(stored.path, stored.options_of(manifest), is_again=True),
    )
    transaction = ImportTransaction(level, manifest, stamp, stored.token)
    run(transaction.prepare(matcher))
    with committing():
        _commit(transaction, stored, bpy.context, _UNDECIDED)
    transaction.clean_up()


def import_in_steps(
    sources: Sequence[ImportRequest | StoredMap], decision: Decision = _UNDECIDED
) -> Generator[Progress, None, Results]:
    """Import the files and reload the maps. Closed at any pause, it leaves no trace."""
    transactions: list[tuple[ImportTransaction, StoredMap | None]] = []
    failures = []
    try:
        for index, source in enumerate(sources):
            try:
                for text, share in _prepare(source, transactions):
                    yield Progress(text, (index + share) / len(sources))
            except (BrushworkError, OSError) as error:
                failures.append(Failure(source, explain(error)))
    except BaseException:
        for transaction, _ in reversed(transactions):
            transaction.discard()
        raise
    outcomes = [_commit(*each, bpy.context, decision) for each in transactions]
    for transaction, _ in reversed(transactions):
        transaction.clean_up()
    return outcomes, failures


def _load(
    path: Path,
    options: ImportOptions,
    tools: BlenderTools,
    worker: Worker | None = None,
    *,
    is_again: bool,
) -> Generator[Progress, None, Level]:
    assets, problems = gather_assets(bpy.context.scene, located(options.assets))
    definitions = [*located(options.definitions), *located(preferred_definitions())]
    chosen = UserPaths(located(options.texture_paths), definitions, game_folders())
    done = count()

    def progress(stage: str) -> Progress:
        share = min(next(done) / _STAGES, 1)
        if options.lighting == "LIGHTMAP":
            share = 0.2 + 0.8 * stage.share if isinstance(stage, LongStage) else 0.2 * share
        return Progress(f"{path.name}: {stage}", _LOADING_SHARE * share)

    # It is taken out while in use: a stage that was given up may still be writing to it.
    memo = _memos.pop(path, None)
    memo = memo if memo and is_again else Memo()
    stages = retold(load_in_stages(path, options, chosen, assets, tools, memo), progress)
    level = yield from worker.follow(stages) if worker else stages
    _memos[path] = memo
    for idle in list(_memos)[:-_MEMOS]:
        del _memos[idle]
    return replace(level, texture_problems=(*problems, *level.texture_problems))


def _prepare(
    source: ImportRequest | StoredMap,
    transactions: list[tuple[ImportTransaction, StoredMap | None]],
) -> Generator[Progress, None, None]:
    stored, manifest = None, Manifest()
    if isinstance(source, StoredMap):
        source.check_version()
        stored, manifest = source, source.read_manifest()
    path = source.path
    stamp = stamp_of(path)
    worker = Worker()
    tools = BLENDER_TOOLS._replace(decode=worker.called_back(BLENDER_TOOLS.decode))
    level = yield from _load(path, source.options, tools, worker, is_again=stored is not None)
    if stored and stamp != stored.values["stamp"]:
        _refuse_if_broken(level, stored, manifest)
    transaction = ImportTransaction(level, manifest, stamp, stored.token if stored else "")
    transactions.append((transaction, stored))
    for share in transaction.prepare():
        yield Progress(
            f"{path.name}: Making objects", _LOADING_SHARE + (1 - _LOADING_SHARE) * share
        )


def _refuse_if_broken(level: Level, stored: StoredMap, manifest: Manifest) -> None:
    if level.source.is_cut_short:
        raise BrushworkError(f"{level.path.name} is cut short")
    said = [problem.message for problem in stored.report.problems]
    if fault := first_new_fault(level.source, manifest.faults, said):
        raise BrushworkError(fault.describe(level.path.name))


def _commit(
    transaction: ImportTransaction, stored: StoredMap | None, context: Any, decision: Decision
) -> Outcome:
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    level = transaction.level
    stored = stored or StoredMap.create(level.path, level.options, transaction.token)
    text = transaction.commit(stored, context.scene, decision)
    stored.point_at(level.path, bpy.data.filepath)
    stored.values["stamp"] = transaction.stamp

    problems = (*transaction.changes.notes, *level.problems, *level.texture_problems)
    stored.store_report(_placed(problems, level), transaction.changes.conflicts)
    if problems:
        if text is None:
            stored.tag(text := bpy.data.texts.new(f"{level.path.stem[:40]} problems"), "problems")
        text.from_string("".join(f"{problem.describe(level.path.name)}\n" for problem in problems))
    elif text:
        bpy.data.texts.remove(text)
    imported = ImportedMap(stored.root, level.counts, problems)
    return Outcome(level.path, imported, transaction.changes, text.name if problems else "")


def _placed(problems: Sequence[Problem], level: Level) -> list[Problem]:
    """With their positions in the scene. A problem with a point entity is where that stands."""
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
