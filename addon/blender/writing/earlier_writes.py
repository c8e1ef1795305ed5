"""Keeps objects from being written twice after an undo, or in a .blend saved before Write Back.

In both cases, the file already has edits that look unwritten in the scene. Write Back handles that
by replacing its own earlier output. A reload uses this module to find the objects that are in the
file already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.digests import digest
from ...core.formats.map.parser import parse_map
from ...core.level.level import Level
from ...core.reload.manifest import Manifest
from ...core.reload.object_matcher import match
from ...core.writing.brush_merge import find_written
from ..importer.object_specs import ObjectSpec
from ..map_import import load
from ..reload.members import originals
from ..reload.object_update import Matches
from ..reload.transaction import Matcher
from ..stored import StoredMap, own_writes
from .draft import draft_of
from .map_file import find_backup
from .scene_edits import draft_edits
from .written_map import WrittenMap

# The name of the object that each new entity was written from, by the map's token and the entity's
# checksum. The names are kept in memory and not in the .blend, so that an undo does not lose them.
_makers: dict[tuple[str, int | None], str] = {}


def remember_write(
    stored: StoredMap, before: bytes, level: Level, names: Mapping[int, str]
) -> None:
    """Record that the file `before` has been replaced with the text of `level`.

    `names` has an object's name for the index of each new entity.
    """
    writes = own_writes.get(stored.token, [])
    writes = writes if writes[-1:] == [digest(before)] else [digest(before)]
    own_writes[stored.token] = [*writes, level.source.digest]
    source = level.source
    for index, name in names.items():
        _makers[stored.token, source.checksums[source.entities[index]]] = name


def match_earlier_writes(stored: StoredMap, manifest: Manifest, level: Level) -> Matcher:
    """Return a matcher that recognises the objects that are in the file already."""
    token = stored.token
    written = _written_again(stored, manifest, level)
    unwritten = set()
    if any(maker == token for maker, _ in _makers):
        imported = set(originals(stored, manifest).values())
        unwritten = {each.name for each in stored.root.all_objects if each not in imported}

    def matcher(level: Level, specs: Sequence[ObjectSpec]) -> Matches:
        states = [each.record.state for each in specs]
        found = written.match(level, specs) if written else Matches(match(manifest.records, states))
        records = list(found.records)
        adopted = {each.name for each in records if each}
        # If an object has been edited since it was written, its entity counts as deleted in the
        # scene. The next Write Back then replaces that entity with the object as it is now.
        for index, new in enumerate(each.record for each in specs):
            name = _makers.get((token, new.checksum))
            if not records[index] and name in unwritten and name not in adopted:
                records[index] = replace(new, number=manifest.next_number)
                manifest.next_number += 1
        return found._replace(records=records)

    return matcher


def _written_again(stored: StoredMap, manifest: Manifest, level: Level) -> WrittenMap | None:
    """Repeat Write Back in memory, and find which of its entities the file already has.

    This needs the file that the scene was read from, which Write Back has left among the backups.
    """
    text, known = stored.edited_text, stored.values.get("digest")
    if level.source.digest == known or stored.report.conflicts:
        return None
    if (data := find_backup(stored.path, digest(text.unedited) if text else known)) is None:
        return None
    options = stored.options_of(manifest)
    draft = draft_of(load(stored.path, options, bakes=False, data=text.edited if text else data))
    members = draft_edits(stored, manifest, draft)
    data, places = draft.editor.result()
    numbers = {each.target: members.entity_of.get(each.record.number) for each in members.all()}
    edited = {numbers.get(target) for target in (*draft.refills, *draft.kept)}
    edited.update(each.entity for each in draft.written)
    count = len(draft.source.entities)
    entities = [(i if i < count else None, place) for i, place in places.items() if i in edited]
    written = find_written(draft.source, parse_map(data), draft_of(level).source, entities)
    places = {index: written[place] for index, place in places.items() if place in written}
    if not places:
        return None
    return WrittenMap(stored, manifest, members, draft, places, is_complete=False)
