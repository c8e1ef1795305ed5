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
    """One version of a map, with hashable descriptions of its primitives (brushes and patches).

    A primitive's *shape* is its planes or control points, and its *key* also has its textures and
    their alignment. The numbers are rounded, so that it does not matter how an editor spells them.
    """

    def __init__(self, file: MapFile) -> None:
        self.file = file
        self.editor = MapEditor(file)
        self.owners = file.primitive_entities.tolist()
        sides, names = file.sides, [name.lower() for name in file.textures]
        exact = planes_as_written(sides)[0]
        planes = list(map(tuple, np.c_[exact.normals.round(4), exact.distances.round(2)].tolist()))
        projections = map(tuple, np.nan_to_num(sides.projections).round(3).tolist())
        textured = list(zip(planes, (names[i] for i in sides.textures), projections, strict=True))
        counts = np.bincount(sides.brushes, minlength=len(file.brushes.lines))
        spans = list(pairwise(starts_of(counts).tolist()))
        self.shapes: list[frozenset[Hashable]] = [frozenset(planes[a:b]) for a, b in spans]
        self.keys: list[Hashable] = [frozenset(textured[a:b]) for a, b in spans]
        for patch in file.patches:
            points = patch.points.round(2) + 0.0  # Adding zero turns -0.0 into 0.0.
            self.shapes.append(frozenset(map(tuple, points[..., :3].reshape(-1, 3).tolist())))
            self.keys.append((points.tobytes(), names[patch.texture]))

    def texts(self, primitives: Iterable[int]) -> list[str]:
        spans = self.file.spans.primitives[list(primitives)].tolist()
        return [self.file.text[start:end] for start, end in spans]

    @cached_property
    def outlines(self) -> list[Hashable]:
        """Each brush's normals and textures, which identify it after a move. None for a patch."""
        sides = (key if isinstance(key, frozenset) else () for key in self.keys)
        return [frozenset((plane[:3], name) for plane, name, _ in each) or None for each in sides]

    def entity_of(self, primitive: int) -> tuple[Pairs, set[frozenset[Hashable]]]:
        """Return the key-value pairs of a primitive's entity, and all that entity's shapes."""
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

    `wins` settles each conflict. It gets the entity's index in `edited`, or None if the user has
    deleted the entity. It returns True to keep the user's brushes, False to take the file's, or
    None to show the user's and leave the conflict open.
    """
    return _BrushMerge(_Version(unedited), _Version(edited), _Version(file)).run(wins)


class _Replacement(NamedTuple):
    """One of the user's edits: some primitives of an entity were replaced by others."""

    old_entity: int | None  # None for a new entity.
    new_entity: int | None  # None for a removed entity.
    old_primitives: list[int]
    new_primitives: list[int]


class _BrushMerge:
    """A three-way merge. `mine` is `base` with the user's edits, and `theirs` is the new file."""

    def __init__(self, base: _Version, mine: _Version, theirs: _Version) -> None:
        self._base, self._mine, self._theirs = base, mine, theirs
        # For each primitive that the level editor has left alone: its index in the new file.
        self._found = _same_primitives(base, theirs)
        # The new file's primitives that the level editor has changed or added.
        self._changed = set(range(len(theirs.keys))) - set(self._found.values())

    def run(self, wins: Callable[[int | None], bool | None]) -> MergedBrushes:
        base, mine, theirs = self._base, self._mine, self._theirs
        edited, unedited = theirs.editor, MapEditor(theirs.file)
        edits = [each for each in _edits(base, mine) if not self._is_made(each)]
        moved = self._moved_primitives(edits)
        arrived = {old for new, old in moved.items() if self._has_arrived(old, new)}
        emptied = set()
        for edit in edits:
            was, entity = edit.old_entity, edit.new_entity
            olds = [each for each in edit.old_primitives if each not in arrived]
            news = [each for each in edit.new_primitives if moved.get(each) not in arrived]
            places = [place for place in map(self._place_of, olds) if place is not None]
            owner = theirs.owners[places[0]] if places else self._entity_for(was, entity)
            is_changed = any(old not in self._found and old not in moved.values() for old in olds)
            has_lost_entity = owner is None and was is not None and bool(news)
            keeps_mine = wins(entity) if is_changed or has_lost_entity else True

            if keeps_mine is not False:
                texts = [text for new in news for text in self._texts(new, moved.get(new))]
                self._replace(edited, edit, places, owner, texts)
            if keeps_mine is None:
                self._replace(unedited, edit, places, owner, base.texts(olds))
            if owner is None:
                continue
            if entity is None:
                emptied.add(owner)
            elif was is not None and keeps_mine is not False:
                # Carry over the keys that changed along with the brushes, such as `origin`.
                keys = set(mine.file.entities[entity].pairs) - set(base.file.entities[was].pairs)
                edited.pairs[owner] = with_exact_keys(edited.pairs[owner], dict(keys))
        edited.removed |= {each for each in emptied if not edited.texts_of(each)}
        return MergedBrushes(unedited.result()[0], edited.result()[0])

    def _moved_primitives(self, edits: list[_Replacement]) -> dict[int, int]:
        """Find the primitives that the user has only moved to another entity, as {new: old}."""
        removed = {self._base.keys[old]: old for each in edits for old in each.old_primitives}
        added = {new: self._mine.keys[new] for each in edits for new in each.new_primitives}
        return {new: removed[key] for new, key in added.items() if key in removed}

    def _replace(
        self,
        editor: MapEditor,
        edit: _Replacement,
        places: list[int],
        owner: int | None,
        texts: list[str],
    ) -> None:
        """Put `texts` in place of the primitives `places`, or else add them to entity `owner`."""
        if places:
            editor.rewrite(places[0], texts)
            for place in places[1:]:
                editor.rewrite(place, [])
        elif owner is not None:
            editor.add_primitives(owner, texts)
        elif texts and edit.new_entity is not None:
            editor.add_entity(self._mine.file.entities[edit.new_entity].pairs, texts)
        elif texts:
            editor.add_entity(self._base.file.entities[edit.old_entity or 0].pairs, texts)

    def _place_of(self, old: int) -> int | None:
        """Find an old brush or patch in the new file, even if the level editor has changed it."""
        if old in self._found:
            return self._found[old]
        return _successor(self._base, old, self._theirs, self._changed)

    def _is_made(self, edit: _Replacement) -> bool:
        """Whether the new file has this edit already. For a reshaping, textures are ignored."""
        base, mine, theirs = self._base, self._mine, self._theirs
        olds, news = edit.old_primitives, edit.new_primitives
        if any(each in self._found for each in olds):
            return False
        shapes = {mine.shapes[each] for each in news}
        if shapes == {base.shapes[each] for each in olds}:
            their_keys = {theirs.keys[each] for each in self._changed}
            return all(mine.keys[each] in their_keys for each in news)
        if not news:
            return all(self._place_of(each) is None for each in olds)
        is_duplicate = not olds and not shapes.isdisjoint(base.shapes)
        return not is_duplicate and shapes <= {theirs.shapes[each] for each in self._changed}

    def _has_arrived(self, old: int, new: int) -> bool:
        """Whether a primitive is already in the entity that the user moved it to, or is gone."""
        if (place := self._place_of(old)) is None:
            return True
        old_pairs, old_shapes = self._base.entity_of(old)
        my_pairs, my_shapes = self._mine.entity_of(new)
        pairs, shapes = self._theirs.entity_of(place)
        if pairs != my_pairs:
            return False
        # Entities with the same pairs can only be told apart by their shapes.
        return pairs != old_pairs or (shapes != old_shapes and shapes == my_shapes)

    def _texts(self, new: int, old: int | None) -> list[str]:
        """Return a primitive's text. If it only changed entity, the level editor's text is used."""
        place = None if old is None else self._place_of(old)
        return self._mine.texts([new]) if place is None else self._theirs.texts([place])

    def _entity_for(self, was: int | None, entity: int | None) -> int | None:
        """Find the file's entity for new brushes, from the other brushes of their entity."""
        if was is not None:
            return _same_entity(self._base, was, self._theirs, self._found)
        assert entity is not None
        pairs, shapes = self._mine.file.entities[entity].pairs, self._mine.shapes_of(entity)
        for index, each in enumerate(self._theirs.file.entities):
            if each.pairs == pairs and self._theirs.shapes_of(index) == shapes:
                return index
        return None


def _aligned(old: MapFile, new: MapFile) -> Iterator[tuple[int | None, int | None]]:
    """Pair two maps' entities by order and keys. An added or removed entity is paired with None."""
    old_keys, keys = ([each.pairs for each in file.entities] for file in (old, new))
    matcher = SequenceMatcher(None, old_keys, keys, autojunk=False)
    for _, first, last, start, end in matcher.get_opcodes():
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
    old_nodes, old_places = base.editor.node_places()
    _, places = mine.editor.node_places()
    originals: dict[int, int] = {}
    for _, _, olds, news in _edits(base, mine):
        if olds:
            for each in news:
                shared = [len(base.shapes[other] & mine.shapes[each]) for other in olds]
                originals[each] = olds[np.argmax(shared)]
    originals |= _same_primitives(mine, base)
    nodes = []
    for was, entity in _aligned(old, new):
        if entity is None:
            continue
        nodes.append(MapNode((entity,), None if was is None else (was,)))
        # A new brush with the normals and textures of an old one in its entity counts as a copy.
        olds = [] if was is None else base.editor.primitives_of(was)
        alike = {base.outlines[each]: each for each in olds}
        for each in mine.editor.primitives_of(entity):
            original = originals.get(each, alike.get(mine.outlines[each], -1))
            nodes.append(MapNode(places[each], old_places.get(original), each not in originals))
    return updated_info(text, old_nodes, nodes)


def _differences(before: list[str], after: list[str]) -> Iterator[tuple[slice, slice]]:
    """Yield the runs of texts that differ. Runs of equal length are split into pairs."""
    if before == after:
        return
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for kind, first, last, start, end in matcher.get_opcodes():
        if kind == "equal":
            continue
        if last - first == end - start:
            for old, new in zip(range(first, last), range(start, end), strict=True):
                yield slice(old, old + 1), slice(new, new + 1)
        else:
            yield slice(first, last), slice(start, end)


def _same_primitives(old: _Version, new: _Version) -> dict[int, int]:
    """Pair the brushes and patches that two versions have in common."""
    waiting = defaultdict(list)
    for index, key in reversed(list(enumerate(new.keys))):
        waiting[key].append(index)
    return {index: waiting[key].pop() for index, key in enumerate(old.keys) if waiting[key]}


def _successor(old: _Version, primitive: int, new: _Version, changed: set[int]) -> int | None:
    """Find what an old brush has become among `changed`, by its planes or else its normals."""
    shape = old.shapes[primitive]
    overlaps = ((len(shape & new.shapes[each]), each) for each in changed)
    shared, best = max(overlaps, default=(0, None))
    if 2 * shared > len(shape):
        return best
    alike = [each for each in changed if new.outlines[each] == old.outlines[primitive]]
    return max(alike, key=lambda each: len(shape & new.shapes[each]), default=None)


def _same_entity(old: _Version, entity: int, new: _Version, found: dict[int, int]) -> int | None:
    """Find the new entity that has most of an old entity's primitives, or else the same keys."""
    kept = (found[each] for each in old.editor.primitives_of(entity) if each in found)
    if owners := Counter(new.owners[each] for each in kept):
        return int(owners.most_common(1)[0][0])
    wanted = old.file.entities[entity]
    for index, each in enumerate(new.file.entities):
        if each.pairs == wanted.pairs or each.classname == wanted.classname == "worldspawn":
            return index
    return None


def find_written(
    before: MapFile, written: MapFile, file: MapFile, entities: Sequence[tuple[int | None, int]]
) -> dict[int, int]:
    """Find which entities of `written` are in `file` already, as after an undone Write Back.

    `entities` has each entity's index in `before`, or None if it is new, and its index in
    `written`. The result maps indices in `written` to those in `file`. Entities are compared by
    class and geometry, so their textures and other keys may differ.
    """
    old, mine, theirs = _Version(before), _Version(written), _Version(file)

    def key_of(version: _Version, index: int) -> Hashable:
        entity, shapes = version.file.entities[index], frozenset(version.shapes_of(index))
        return entity.classname, shapes or entity.get("origin")

    spare = defaultdict(list)
    for index in range(len(file.entities)):
        spare[key_of(theirs, index)].append(index)
    # Rule out the entities that were in the map before the write, and that it did not edit.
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
