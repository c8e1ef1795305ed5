"""Collects the changes to one map, and splices them into its text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, starts_of
from ..editors import trenchbroom
from ..editors.darkradiant import MapNode, updated_info
from ..formats.map.formatter import entity_text, pair_text
from ..formats.map.records import MapFile, Pairs
from ..formats.map.splices import Splicer
from ..formats.text import encode_exactly, readable

_KEY_AND_GAP = re.compile(r'"[^"\\]*"[ \t]*(?=")')


class _Addition(NamedTuple):
    text: str
    original: int  # The brush or patch that this one is made from, or -1.


class MapEditor:
    """Edits a map's text.

    Entities are addressed by index, and new entities are numbered after the file's. A *primitive*
    is a brush or a patch, and patches are numbered after all the brushes.
    """

    def __init__(self, source: MapFile) -> None:
        self._source = source
        self.pairs: list[Pairs] = [entity.pairs for entity in source.entities]
        self.removed: set[int] = set()
        self.rewritten: dict[int, list[str]] = {}
        self.moves: dict[int, Floats] = {}  # The (4, 4) move of each primitive that only moved.
        self._added: dict[int, list[_Addition]] = defaultdict(list)
        self.originals: dict[int, int] = {}  # For each duplicated entity, the one that it copies.
        self._spans, self.owners = source.spans.primitives, source.primitive_entities

    def add_entity(
        self, pairs: Pairs, primitives: Iterable[str] = (), original: int | None = None
    ) -> int:
        index = len(self.pairs)
        self.pairs.append(pairs)
        self.add_primitives(index, primitives)
        if original is not None:
            self.originals[index] = original
        return index

    def add_primitives(self, entity: int, texts: Iterable[str], original: int = -1) -> None:
        self._added[entity] += [_Addition(text, original) for text in texts]

    def rewrite(self, primitive: int, texts: Sequence[str]) -> None:
        """Replace a brush or patch by any number of others."""
        self.rewritten[primitive] = list(texts)

    def primitives_of(self, entity: int) -> list[int]:
        """List the brushes and patches that an entity has in the file, in the file's order."""
        return self._primitives.get(entity, [])

    def added_to(self, entity: int) -> list[str]:
        return [each.text for each in self._added.get(entity, ())]

    def texts_of(self, entity: int) -> list[str]:
        """Return the text of each brush and patch that an entity has after the edits."""
        own = (self._texts(each) for each in self.primitives_of(entity))
        return [*chain.from_iterable(own), *self.added_to(entity)]

    def transferred(self) -> set[int]:
        """Return the brushes and patches that have left their entity for another."""
        originals = (each.original for added in self._added.values() for each in added)
        return {each for each in originals if self.rewritten.get(each) == []}

    def changed_entities(self) -> list[int]:
        """List the entities that are new or have other keys, and are not removed."""
        old = [entity.pairs for entity in self._source.entities]
        changed = (i for i, pairs in enumerate(self.pairs) if old[i : i + 1] != [pairs])
        return [index for index in changed if index not in self.removed]

    def unused(self, stem: str) -> str:
        """Return `stem` plus a number, as a name not yet used as any key's value.

        With an empty `stem`, return a new TrenchBroom group id.
        """
        first = 1 if stem else max(self._group_ids(), default=0) + 1
        name = next(name for n in count(first) if (name := f"{stem}{n}") not in self._taken)
        self._taken.add(name)
        return name

    def result(self) -> tuple[bytes, dict[int, int]]:
        """Return the new file's bytes, and a dict from entity indices to those in the new file."""
        source, splicer = self._source, Splicer(self._source.text)
        # The loose brushes of clipboard text belong to a last entity, which has no text of its own.
        in_text = len(source.entities) - source.is_clipboard
        self._splice_primitives(splicer, in_text)
        self._splice_entities(splicer, in_text)

        new = [i for i in range(len(source.entities), len(self.pairs)) if i not in self.removed]
        texts = [entity_text(self.pairs[index], self.added_to(index)) for index in new]
        order = [index for index in range(in_text) if index not in self.removed] + new
        if source.is_clipboard:
            texts = self.added_to(in_text) + texts
            order.append(in_text)
        if texts:
            spans = [*source.spans.entities[:in_text].tolist(), *self._spans.tolist()]
            splicer.append(max((end for _, end in spans), default=0), "\n".join(texts))
        return encode_exactly(splicer.result()), {index: place for place, index in enumerate(order)}

    def node_places(self) -> tuple[list[tuple[int, ...]], dict[int, tuple[int, ...]]]:
        """Return the `MapNode.place` of each of the file's nodes, and of each primitive."""
        numbers, nodes, places = count(), list[tuple[int, ...]](), dict[int, tuple[int, ...]]()
        for entity in range(len(self._source.entities)):
            places |= {each: (entity, next(numbers)) for each in self.primitives_of(entity)}
            nodes += [(entity,), *(places[each] for each in self.primitives_of(entity))]
        return nodes, places

    def updated_darkradiant(self, text: str) -> str:
        """Update the text of the map's .darkradiant file to match `result`."""
        old_places, places = self.node_places()
        numbers, nodes = count(), []
        for place, entity in enumerate(self.result()[1]):
            is_new = entity >= len(self._source.entities)
            original = self.originals.get(entity) if is_new else entity
            nodes.append(MapNode((place,), None if original is None else (original,), is_new))
            own = [(each, False) for each in self.primitives_of(entity) for _ in self._texts(each)]
            for added in self._added.get(entity, ()):
                # An added brush is a copy, unless its original was removed from its old entity.
                own.append((added.original, self.rewritten.get(added.original) != []))
            for primitive, is_copy in own:
                nodes.append(MapNode((place, next(numbers)), places.get(primitive), is_copy))
        return updated_info(text, old_places, nodes)

    def additions(self) -> str:
        """Return the text of a map that has only the new entities, brushes and patches.

        Brushes and patches that were added to existing entities go into its worldspawn.
        """
        old = len(self._source.entities)
        loose = [text for index in self._added if index < old for text in self.added_to(index)]
        texts = [entity_text([("classname", "worldspawn")], loose)] if loose else []
        texts += [entity_text(self.pairs[i], self.added_to(i)) for i in range(old, len(self.pairs))]
        return "".join(f"{text}\n" for text in texts)

    def _texts(self, primitive: int) -> list[str]:
        return self.rewritten.get(primitive, [self._source.text[slice(*self._spans[primitive])]])

    @cached_property
    def _primitives(self) -> dict[int, list[int]]:
        found, owners = defaultdict(list), self.owners.tolist()
        for primitive in np.argsort(self._spans[:, 0]).tolist():
            found[owners[primitive]].append(primitive)
        return found

    @cached_property
    def _taken(self) -> set[str]:
        old = (entity.pairs for entity in self._source.entities)
        return {value for pairs in chain(old, self.pairs) for _, value in pairs}

    def _group_ids(self) -> Iterable[int]:
        ids = (value for pairs in self.pairs for key, value in pairs if key == trenchbroom.ID_KEY)
        return (int(value) for value in ids if value.isascii() and value.isdigit())

    def _splice_primitives(self, splicer: Splicer, entity_count: int) -> None:
        for primitive, texts in self.rewritten.items():
            owner, span = self.owners[primitive], self._spans[primitive].tolist()
            if owner in self.removed and owner < entity_count:
                continue  # The entity's whole text is removed.
            if texts:
                splicer.replace(span, texts[0])
            else:
                splicer.remove(span)
            if len(texts) > 1:
                splicer.add_after(span, "\n".join(texts[1:]))

    def _splice_entities(self, splicer: Splicer, entity_count: int) -> None:
        source = self._source
        firsts = starts_of(np.array([len(entity.pairs) for entity in source.entities], np.int64))
        for index, span in enumerate(source.spans.entities[:entity_count].tolist()):
            if index in self.removed:
                splicer.remove(span)
                continue
            if self.pairs[index] != source.entities[index].pairs:
                pair_spans = source.spans.pairs[firsts[index] : firsts[index + 1]].tolist()
                self._splice_pairs(splicer, index, pair_spans)
            if self._added.get(index):
                splicer.add_before(span[1] - 1, "\n".join(self.added_to(index)))

    def _splice_pairs(self, splicer: Splicer, index: int, spans: Sequence[Sequence[int]]) -> None:
        old, new = self._source.entities[index].pairs, dict(self.pairs[index])
        unchanged, kept = set(self.pairs[index]), []
        for (key, value), span in zip(old, spans, strict=False):
            if key not in new:
                splicer.remove(span)
                continue
            kept.append(span)
            if (key, value) not in unchanged:
                splicer.replace(span, _with_value(splicer.text(span), key, new[key]))
        if added := [pair_text(key, value) for key, value in new.items() if key not in dict(old)]:
            start = self._source.spans.entities[index, 0]
            splicer.add_after(kept[-1] if kept else (start, start + 1), "\n".join(added))


def _with_value(text: str, key: str, value: str) -> str:
    """Replace the value in a pair's text. The key and any non-UTF-8 bytes stay as written."""
    for byte in {each for each in text if "\udc80" <= each <= "\udcff"}:
        value = value.replace(readable(byte), byte)
    head = _KEY_AND_GAP.match(text)
    return f'{head[0]}"{value}"' if head else pair_text(key, value)
