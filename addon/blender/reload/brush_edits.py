"""Carries the changes from Edit Brushes, which are not in the file yet, through a reload."""

from typing import NamedTuple

from bpy.types import Object

from ...core.files.maps import map_bytes
from ...core.formats.map.parser import parse_map
from ...core.formats.map.reader import map_of
from ...core.reload.conflicts import Preference
from ...core.writing.brush_merge import merge_brush_edits
from ..stored import Conflict, EditedText, StoredMap
from .members import originals
from .object_update import Decision


class ReloadedText(NamedTuple):
    text: EditedText | None = None  # None if the file is to be read as it is.
    conflicts: tuple[Conflict, ...] = ()
    copied: tuple[Object, ...] = ()  # The objects that lose an edit, so that a copy is set aside.


def reloaded_text(stored: StoredMap, decision: Decision) -> ReloadedText:
    """Merge the user's edited brushes into the file's present text."""
    text = stored.edited_text
    if text is None or (data := map_bytes(stored.path)) == text.unedited:
        return ReloadedText(text)
    edited, manifest = parse_map(text.edited), stored.read_manifest()
    objects = originals(stored, manifest)
    meshes = [each for each in manifest.records if each.has_brushes and each.number in objects]
    conflicts, overruled = {}, {}

    def wins(entity: int | None) -> bool | None:
        # With Split at One World, a group's brushes are in the world's mesh, which comes first.
        line = None if entity is None else edited.entities[entity].line
        own = [each for each in meshes if each.line == line] or meshes
        if not own:
            return False
        number, target = own[0].number, objects[own[0].number]
        preference = (
            decision.preference if decision.only in ("", target.name) else Preference.UNDECIDED
        )
        if preference is Preference.UNDECIDED:
            conflicts[number] = Conflict(number, target.name, "brushes")
            return None
        if preference is Preference.MAP:
            overruled[number] = target
        return preference is Preference.USER

    file = map_of(data, stored.path.name)
    merged = EditedText(*merge_brush_edits(parse_map(text.unedited), edited, file, wins))
    is_same = merged.edited == data and not conflicts
    return ReloadedText(
        None if is_same else merged, tuple(conflicts.values()), tuple(overruled.values())
    )
