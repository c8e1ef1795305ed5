"""Merges unwritten changes from Edit Brushes into the text that a reload reads."""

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
    """The result of merging the user's edited brushes with the .map file."""

    text: EditedText | None = None  # None if there are no edits, so the file is read unchanged.
    conflicts: tuple[Conflict, ...] = ()
    copied: tuple[Object, ...] = ()  # Objects to copy to Set Aside, as the map overrules an edit.


def reloaded_text(stored: StoredMap, decision: Decision) -> ReloadedText:
    """Merge the user's edited brushes into the file's present text."""
    text = stored.edited_text
    if text is None or (data := map_bytes(stored.path)) == text.unedited:
        return ReloadedText(text)
    edited = parse_map(text.edited)
    manifest = stored.read_manifest()
    objects = originals(stored, manifest)
    meshes = [each for each in manifest.records if each.has_brushes and each.number in objects]
    conflicts, overruled = {}, {}

    def user_wins(entity: int | None) -> bool | None:
        """Whether the user's edit wins a conflict in this entity, or None if that is undecided."""
        line = None if entity is None else edited.entities[entity].line
        # With Split at One World, a group has no mesh. Use the first mesh, which is the world's.
        records = [each for each in meshes if each.line == line] or meshes
        if not records:
            return False
        number = records[0].number
        target = objects[number]
        preference = decision.preference_for(target.name)
        if preference is Preference.UNDECIDED:
            conflicts[number] = Conflict(number, target.name, "brushes")
            return None
        if preference is Preference.MAP:
            overruled[number] = target
        return preference is Preference.USER

    file = map_of(data, stored.path.name)
    merged = EditedText(*merge_brush_edits(parse_map(text.unedited), edited, file, user_wins))
    still_edited = merged if merged.edited != data or conflicts else None
    return ReloadedText(still_edited, tuple(conflicts.values()), tuple(overruled.values()))
