"""Collects the changes to one map, and splices them into its text."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from ..arrays import starts_of
from ..editors import trenchbroom
from ..formats.map.formatter import entity_text, pair_text
from ..formats.map.records import MapFile, Pairs
from ..formats.map.splices import Splicer
from ..formats.text import encode_exactly, readable

_KEY_AND_GAP = re.compile(r'"[^"\\]*"[ \t]*(?=")')


class MapEditor:
    """Edits a map's text. Entities are addressed by index, and new ones follow the file's."""

    def __init__(self, source: MapFile) -> None:
        self._source = source
        self.pairs: list[Pairs] = [entity.pairs for entity in source.entities]
        self.removed: set[int] = set()
        self._added: dict[int, list[str]] = {}  # The text of each entity's new primitives.
        self._rewritten: dict[int, str | None] = {}
        self._spans = source.spans.primitives.tolist()
        self._owners = source.primitive_entities.tolist()
        self._taken = {value for pairs in self.pairs for _, value in pairs}

    def add_entity(self, pairs: Pairs, primitives: Iterable[str] = ()) -> int:
        self.pairs.append(pairs)
        self._added[len(self.pairs) - 1] = list(primitives)
        return len(self.pairs) - 1

    def add_primitives(self, entity: int, texts: Iterable[str]) -> None:
        self._added.setdefault(entity, []).extend(texts)

    def rewrite(self, primitive: int, text: str | None) -> None:
        """Replace the text of a brush or patch, or remove it if `text` is None.

        Patches are numbered after all the brushes.
        """
        self._rewritten[primitive] = text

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
        entities, own = source.spans.entities.tolist(), len(source.entities) - source.is_clipboard
        firsts = starts_of(np.array([len(entity.pairs) for entity in source.entities], np.int64))
        for primitive, text in self._rewritten.items():
            if self._owners[primitive] not in self.removed or self._owners[primitive] >= own:
                span = self._spans[primitive]
                splicer.remove(span) if text is None else splicer.replace(span, text)
        for index in range(own):
            spans = source.spans.pairs[firsts[index] : firsts[index + 1]].tolist()
            if index in self.removed:
                splicer.remove(entities[index])
                continue
            if self.pairs[index] != source.entities[index].pairs:
                self._splice_pairs(splicer, index, spans)
            if self._added.get(index):
                splicer.add_before(entities[index][1] - 1, "\n".join(self._added[index]))
        new = range(len(source.entities), len(self.pairs))
        texts = [entity_text(self.pairs[index], self._added[index]) for index in new]
        texts = [*self._added.get(own, ()), *texts] if source.is_clipboard else texts
        if texts:
            last = max(end for _, end in [(0, 0), *entities[:own], *self._spans])
            splicer.append(last, "\n".join(texts))
        order = [*(i for i in range(own) if i not in self.removed), *new]
        order += [own] if source.is_clipboard else []
        return encode_exactly(splicer.result()), {index: place for place, index in enumerate(order)}

    def additions(self) -> str:
        """Return the text of a map that has only the new entities, brushes and patches.

        Brushes and patches that were added to existing entities go into its worldspawn.
        """
        old = len(self._source.entities)
        loose = [text for index, texts in self._added.items() if index < old for text in texts]
        texts = [entity_text([("classname", "worldspawn")], loose)] * bool(loose)
        texts += [entity_text(self.pairs[i], self._added[i]) for i in range(old, len(self.pairs))]
        return "".join(f"{text}\n" for text in texts)

    def _group_ids(self) -> Iterable[int]:
        ids = (value for pairs in self.pairs for key, value in pairs if key == trenchbroom.ID_KEY)
        return (int(value) for value in ids if value.isascii() and value.isdigit())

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
