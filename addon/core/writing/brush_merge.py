"""Recognises brushes across versions of a map's text, by their planes and textures.

Edit Brushes keeps its changes in an edited copy of the text until Write Back. If the level editor
saves the file meanwhile, `merge_brush_edits` makes the same changes to the new file.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from ..arrays import starts_of
from ..editors.darkradiant import MapNode, updated_info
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

    @cached_property
    def outlines(self) -> list[Hashable]:
        """For each brush, its normals and textures, which a move leaves alone. None for a patch."""
        sides = (key if isinstance(key, frozenset) else () for key in self.keys)
        return [frozenset((plane[:3], name) for plane, name, _ in each) or None for each in sides]

    def entity_of(self, primitive: int) -> tuple[Pairs, set[frozenset[Hashable]]]:
        """Return the keys of a primitive's entity, and the shapes of all that the entity has."""
        owner = self.owners[primitive]
        return self.file.entities[owner].pairs, self.shapes_of(owner)

    def shapes_of(self, entity: int) -> set[frozenset[Hashable]]:
        return {self.shapes[each] for each in self.editor.primitives_of(entity)}


class MergedBrushes(NamedTuple):
    # The new file, but with the old text of each brush that is still in conflict.
    unedited: bytes
    edited: bytes  # The new file with the user's edits.


def merge_brush_edits(
    unedited: MapFile, edited: MapFile, file: MapFile, wins: Callable[[int | None], bool | None]
) -> MergedBrushes:
    """Repeat in `file` the edits that turned `unedited` into `edited`.

    In a conflict, `wins` gets the entity's index in `edited`, or None if it is gone from there. It
    returns True to keep the user's brushes, False to take the file's, or None to show the user's
    and leave the conflict open.
    """
    return _BrushMerge(_Version(unedited), _Version(edited), _Version(file)).run(wins)


class _BrushMerge:
    def __init__(self, base: _Version, mine: _Version, theirs: _Version) -> None:
        self._base, self._mine, self._theirs = base, mine, theirs
        self._found = _same_primitives(base, theirs)
        self._changed = set(range(len(theirs.keys))) - set(self._found.values())

    def run(self, wins: Callable[[int | None], bool | None]) -> MergedBrushes:
        base, mine, theirs = self._base, self._mine, self._theirs
        result, new_base, emptied = theirs.editor, MapEditor(theirs.file), set()
        edits = [each for each in _edits(base, mine) if not self._is_made(each)]
        # A brush that has only gone to another entity takes the file's changes along.
        removed = {base.keys[old]: old for each in edits for old in each.old_primitives}
        moved = {
            new: removed[mine.keys[new]]
            for each in edits
            for new in each.new_primitives
            if mine.keys[new] in removed
        }
        # If it is in its new entity already, it stays there.
        arrived = {old for new, old in moved.items() if self._has_arrived(old, new)}
        for was, entity, olds, news in edits:
            olds, news = (
                [e for e in olds if e not in arrived],
                [e for e in news if moved.get(e) not in arrived],
            )
            places = [place for place in map(self._place_of, olds) if place is not None]
            owner = theirs.owners[places[0]] if places else self._entity_for(was, entity)
            is_changed = any(old not in self._found and old not in moved.values() for old in olds)
            is_kept = (
                wins(entity) if is_changed or (owner is None and was is not None and news) else True
            )
            texts = [text for new in news for text in self._texts(new, moved.get(new))]
            changes = [(result, texts)] * (is_kept is not False) + [
                (new_base, base.texts(olds))
            ] * (is_kept is None)
            for editor, texts in changes:
                for number, place in enumerate(places):
                    editor.rewrite(place, [] if number else texts)
                if not places and owner is not None:
                    editor.add_primitives(owner, texts)
                elif not places and texts:
                    source = (
                        base.file.entities[was or 0]
                        if entity is None
                        else mine.file.entities[entity]
                    )
                    editor.add_entity(source.pairs, texts)
            if entity is None and owner is not None:
                emptied.add(owner)
            elif not (was is None or entity is None or owner is None) and is_kept is not False:
                # Keys can change along with an entity's brushes, as its origin does.
                keys = set(mine.file.entities[entity].pairs) - set(base.file.entities[was].pairs)
                result.pairs[owner] = with_exact_keys(result.pairs[owner], dict(keys))
        result.removed |= {each for each in emptied if not result.texts_of(each)}
        return MergedBrushes(new_base.result()[0], result.result()[0])

    def _place_of(self, old: int) -> int | None:
        """Find a brush or patch of the base in the file, even if it has been changed there."""
        if old in self._found:
            return self._found[old]
        return _successor(self._base, old, self._theirs, self._changed)

    def _is_made(self, edit: "_Replacement") -> bool:
        """Whether the file has this edit already, with whatever textures."""
        shapes = {self._theirs.shapes[each] for each in self._changed}
        olds, news = edit.old_primitives, edit.new_primitives
        if any(each in self._found for each in olds):
            return False
        is_retextured = {self._base.shapes[e] for e in olds} == {self._mine.shapes[e] for e in news}
        if is_retextured:
            return {self._mine.keys[e] for e in news} <= {
                self._theirs.keys[e] for e in self._changed
            }
        if news:
            return all(self._mine.shapes[each] in shapes for each in news) and not any(
                self._mine.shapes[e] in self._base.shapes for e in news if not olds
            )
        return all(self._place_of(each) is None for each in olds)

    def _has_arrived(self, old: int, new: int) -> bool:
        if (place := self._place_of(old)) is None:
            return True
        versions = (self._base, old), (self._mine, new), (self._theirs, place)
        before, wanted, now = (version.entity_of(primitive) for version, primitive in versions)
        return (
            now != before and now[0] == wanted[0] and (now[0] != before[0] or now[1] == wanted[1])
        )

    def _texts(self, new: int, old: int | None) -> list[str]:
        place = None if old is None else self._place_of(old)
        return self._mine.texts([new]) if place is None else self._theirs.texts([place])

    def _entity_for(self, was: int | None, entity: int | None) -> int | None:
        """Find the file's entity for new brushes, from the other brushes of their entity."""
        if was is not None:
            return _same_entity(self._base, was, self._theirs, self._found)
        assert entity is not None
        wanted, theirs = self._mine.file.entities[entity].pairs, self._theirs
        shapes = self._mine.shapes_of(entity)
        alike = (
            i
            for i, each in enumerate(theirs.file.entities)
            if each.pairs == wanted and theirs.shapes_of(i) == shapes
        )
        return next(alike, None)


class _Replacement(NamedTuple):
    old_entity: int | None  # None for a new entity.
    new_entity: int | None  # None for a removed entity.
    old_primitives: list[int]
    new_primitives: list[int]


def _aligned(old: MapFile, new: MapFile) -> Iterator[tuple[int | None, int | None]]:
    """Pair the entities of two texts by their order and keys. A missing one is None."""
    old_keys, keys = ([each.pairs for each in file.entities] for file in (old, new))
    for _, first, last, start, end in SequenceMatcher(
        None, old_keys, keys, autojunk=False
    ).get_opcodes():
        yield from zip_longest(range(first, last), range(start, end))


def _edits(base: _Version, mine: _Version) -> Iterator[_Replacement]:
    for was, entity in _aligned(base.file, mine.file):
        olds = [] if was is None else base.editor.primitives_of(was)
        news = [] if entity is None else mine.editor.primitives_of(entity)
        for old, new in _differences(base.texts(olds), mine.texts(news)):
            yield _Replacement(was, entity, olds[old], news[new])


def carried_darkradiant(text: str, old: MapFile, new: MapFile) -> str:
    """Update the text of the .darkradiant file of `old`, so that it suits `new`."""
    base, mine = _Version(old), _Version(new)
    (old_nodes, old_places), (_, places) = base.editor.node_places(), mine.editor.node_places()
    originals: dict[int, int] = {}
    for _, _, olds, news in (each for each in _edits(base, mine) if each.old_primitives):
        originals |= {
            n: max(olds, key=lambda o: len(base.shapes[o] & mine.shapes[n])) for n in news
        }
    originals |= _same_primitives(mine, base)
    nodes = []
    for was, entity in _aligned(old, new):
        if entity is not None:
            nodes.append(MapNode((entity,), None if was is None else (was,)))
            own = mine.editor.primitives_of(entity)
            # A new brush that looks like an old one of its entity is a copy of that.
            alike = {
                base.outlines[each]: each
                for each in base.editor.primitives_of(-1 if was is None else was)
            }
            for each in own:
                original = originals.get(each, alike.get(mine.outlines[each], -1))
                nodes.append(MapNode(places[each], old_places.get(original), each not in originals))
    return updated_info(text, old_nodes, nodes)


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
    alike = [each for each in changed if new.outlines[each] == old.outlines[primitive]]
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
            # The level editor may since have changed a few of the entity's other brushes.
            added = shapes - old.shapes_of(source)
            foreign = (old.shapes_of(source) | set(mine.shapes)) - shapes
            for other, entity in enumerate(file.entities):
                if entity.classname == written.entities[index].classname:
                    has = theirs.shapes_of(other)
                    if added <= has and 2 * len(has & shapes) > len(shapes) and not has & foreign:
                        found[index] = other
    return found
