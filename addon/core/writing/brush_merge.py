"""Recognises brushes across versions of a map's text, by their planes and textures.

Edit Brushes keeps its changes in an edited copy of the text until Write Back. If the level editor
saves the file meanwhile, `merge_brush_edits` makes the same changes to the new file.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from ..arrays import starts_of
from ..formats.map.records import MapFile, Pairs
from ..level.brushes.hulls import planes_as_written
from .context import with_exact_keys
from .editor import MapEditor


class _Version:
    """One version of a map, with keys for its brushes that ignore how the numbers are spelled."""

    def __init__(self, file: MapFile) -> None:
        self.file, sides, names = file, file.sides, [name.lower() for name in file.textures]
        planes = planes_as_written(sides)[0]
        rows = list(map(tuple, np.c_[planes.normals.round(4), planes.distances.round(2)].tolist()))
        projections = map(tuple, np.nan_to_num(sides.projections).round(3).tolist())
        looks = list(zip(rows, (names[each] for each in sides.textures), projections, strict=True))
        counts = np.bincount(sides.brushes, minlength=len(file.brushes.lines))
        spans = list(pairwise(starts_of(counts).tolist()))
        patches = [(each.points.round(2) + 0.0, names[each.texture]) for each in file.patches]
        # For each brush and patch: its planes or control points, and those with its textures.
        self.shapes: list[frozenset[Hashable]] = [frozenset(rows[a:b]) for a, b in spans]
        self.shapes += [
            frozenset(map(tuple, p[..., :3].reshape(-1, 3).tolist())) for p, _ in patches
        ]
        self.keys: list[Hashable] = [frozenset(looks[a:b]) for a, b in spans]
        self.keys += [(points.tobytes(), name) for points, name in patches]
        self.editor = MapEditor(file)
        self.owners = file.primitive_entities.tolist()

    def texts(self, primitives: Iterable[int]) -> list[str]:
        spans = self.file.spans.primitives[list(primitives)].tolist()
        return [self.file.text[start:end] for start, end in spans]

    def shapes_of(self, entity: int) -> set[frozenset[Hashable]]:
        return {self.shapes[each] for each in self.editor.primitives_of(entity)}


class MergedBrushes(NamedTuple):
    # The new file, but with the old text of each brush that is still in conflict.
    unedited: bytes
    edited: MapEditor  # The new file with the user's edits.


def merge_brush_edits(
    unedited: MapFile, edited: MapFile, file: MapFile, wins: Callable[[int | None], bool | None]
) -> MergedBrushes:
    """Repeat in `file` the edits that turned `unedited` into `edited`.

    In a conflict, `wins` gets the entity's index in `edited`, if it is still there. It returns True to keep the user's
    brushes, False to take the file's, or None to show the user's and leave the conflict open.
    """
    base, mine, theirs = _Version(unedited), _Version(edited), _Version(file)
    result, new_base = theirs.editor, MapEditor(file)
    found = _same_primitives(base, theirs)
    changed = set(range(len(theirs.keys))) - set(found.values())
    changed_keys = {theirs.keys[each] for each in changed}
    emptied = set()
    for was, entity, olds, news in _edits(base, mine):
        is_untouched = all(old in found for old in olds)
        if all(mine.keys[new] in changed_keys for new in news) and not any(
            o in found for o in olds
        ):
            successors = [_successor(base, old, theirs, changed) for old in olds]
            if news or successors == [None] * len(olds):
                continue  # The file has this edit already.
        places = [found.get(old, _successor(base, old, theirs, changed)) for old in olds]
        present = [each for each in places if each is not None]
        owner = theirs.owners[present[0]] if present else _same_entity(base, was, theirs, found)
        is_conflict = not is_untouched or (owner is None and was is not None)
        is_kept = wins(entity) if is_conflict else True
        changes = [(result, mine.texts(news))] * (is_kept is not False)
        changes += [(new_base, base.texts(olds))] * (is_kept is None)
        for editor, texts in changes:
            if present:
                for number, place in enumerate(present):
                    editor.rewrite(place, [] if number else texts)
            elif owner is not None:
                editor.add_primitives(owner, texts)
            elif texts:
                source = unedited.entities[was or 0] if entity is None else edited.entities[entity]
                editor.add_entity(source.pairs, texts)
        if entity is None and owner is not None:
            emptied.add(owner)
        elif not (was is None or entity is None or owner is None) and is_kept is not False:
            _merge_keys(unedited.entities[was].pairs, edited.entities[entity].pairs, result, owner)
    result.removed |= {each for each in emptied if not result.texts_of(each)}
    return MergedBrushes(new_base.result()[0], result)


def _merge_keys(old: Pairs, new: Pairs, editor: MapEditor, entity: int) -> None:
    """Repeat the keys that changed along with an entity's brushes, such as its origin."""
    editor.pairs[entity] = with_exact_keys(editor.pairs[entity], dict(set(new) - set(old)))


class _Replacement(NamedTuple):
    old_entity: int | None  # None for a new entity.
    new_entity: int | None  # None for a removed entity.
    old_primitives: list[int]
    new_primitives: list[int]


def _edits(base: _Version, mine: _Version) -> Iterator[_Replacement]:
    old_keys, keys = ([each.pairs for each in version.file.entities] for version in (base, mine))
    for _, first, last, start, end in SequenceMatcher(
        None, old_keys, keys, autojunk=False
    ).get_opcodes():
        for was, entity in zip_longest(range(first, last), range(start, end)):
            olds, news = base.editor.primitives_of(was), mine.editor.primitives_of(entity)
            for old, new in _differences(base.texts(olds), mine.texts(news)):
                yield _Replacement(was, entity, olds[old], news[new])


def _differences(before: list[str], after: list[str]) -> Iterator[tuple[slice, slice]]:
    """Yield the runs of texts that differ. Runs of equal length are split into pairs."""
    matcher = SequenceMatcher(None, before, after, autojunk=False) if before != after else None
    for kind, first, last, start, end in matcher.get_opcodes() if matcher else ():
        if kind != "equal" and last - first == end - start:
            yield from (
                (slice(first + n, first + n + 1), slice(start + n, start + n + 1))
                for n in range(end - start)
            )
        elif kind != "equal":
            yield slice(first, last), slice(start, end)


def _same_primitives(old: _Version, new: _Version) -> dict[int, int]:
    """Pair the brushes and patches that two versions have in common."""
    waiting = defaultdict(list)
    for index, key in reversed(list(enumerate(new.keys))):
        waiting[key].append(index)
    return {index: waiting[key].pop() for index, key in enumerate(old.keys) if waiting[key]}


def _successor(old: _Version, primitive: int, new: _Version, changed: set[int]) -> int | None:
    """Find the changed brush that has the most planes in common with an old one, or was moved."""
    shape = old.shapes[primitive]
    shared, best = max(
        ((len(shape & new.shapes[each]), each) for each in changed), default=(0, None)
    )
    if 2 * shared > len(shape):
        return best

    def outline(version: _Version, index: int) -> Hashable:
        key = version.keys[index]
        return (
            frozenset((plane[:3], name) for plane, name, _ in key)
            if isinstance(key, frozenset)
            else None
        )

    alike = [each for each in changed if outline(new, each) == outline(old, primitive)]
    return max(alike, key=lambda each: len(shape & new.shapes[each]), default=None)


def _same_entity(
    old: _Version, entity: int | None, new: _Version, found: dict[int, int]
) -> int | None:
    if entity is None:
        return None
    owners = Counter(
        new.owners[found[each]] for each in old.editor.primitives_of(entity) if each in found
    )
    if owners:
        return int(owners.most_common(1)[0][0])
    wanted = old.file.entities[entity]
    alike = (
        index
        for index, each in enumerate(new.file.entities)
        if each.pairs == wanted.pairs or each.classname == wanted.classname == "worldspawn"
    )
    return next(alike, None)


def find_written(
    before: MapFile, written: MapFile, file: MapFile, entities: Sequence[tuple[int | None, int]]
) -> dict[int, int]:
    """Find which entities of `written` are in `file` already, as after an undone Write Back.

    `entities` has each entity's index in `before`, or None if it is new, and its index in
    `written`. The result maps indices in `written` to those in `file`. Textures and keys may differ.
    """
    old, mine, theirs = _Version(before), _Version(written), _Version(file)

    def key_of(version: _Version, index: int) -> Hashable:
        entity, shapes = version.file.entities[index], frozenset(version.shapes_of(index))
        return entity.classname, shapes or entity.get("origin")

    spare = defaultdict(list)
    for index in range(len(file.entities)):
        spare[key_of(theirs, index)].append(index)
    # An entity that both versions have is not the result of a write.
    edited = dict(entities)
    for index in (each for each in range(len(before.entities)) if each not in edited):
        del spare[key_of(old, index)][:1]
    found = {}
    for source, index in entities:
        shapes = mine.shapes_of(index)
        if same := spare[key_of(mine, index)]:
            found[index] = same.pop(0)
        elif source is not None and shapes != old.shapes_of(source):
            # The level editor may since have changed the entity's other brushes.
            added, gone = shapes - old.shapes_of(source), old.shapes_of(source) - shapes
            for other, entity in enumerate(file.entities):
                has = (
                    theirs.shapes_of(other)
                    if entity.classname == written.entities[index].classname
                    else set()
                )
                if added <= has and has & shapes and not has & gone:
                    found[index] = other
    return found
