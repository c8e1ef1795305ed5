"""Writes the edits to the lamps of the suns, the sky, the minlight and the glowing surfaces."""

from collections import defaultdict

import numpy as np

from ...core.games.lights import WHITE, Light, LightKind
from ...core.identity import Part
from ...core.writing.level_lights import LevelLightWriter, LightEdit
from ..importer.lights import read_power
from ..reload.scene_reader import MapObject
from .draft import Draft
from .map_objects import MapObjects

_SURFACE, _AMBIENT = "surface ", "ambient"


def write_level_lights(members: MapObjects, draft: Draft) -> None:
    """Many lamps can stand for one light. The first of them that is edited decides for all."""
    groups: dict[str, list[MapObject]] = defaultdict(list)
    for member in members.of_entity.get(None, ()):
        if (role := member.record.state.role).part is Part.DERIVED_LIGHT:
            groups[_AMBIENT if role.name.startswith(_AMBIENT) else role.name].append(member)
    for name, lamps in groups.items():
        is_aimed = "sun" in name and not name.startswith(_SURFACE)
        edits = (_edit_of(each, is_aimed=is_aimed) for each in lamps if each.edits)
        edit = next(filter(None, edits), None) if any(e.edits for e in lamps) else LightEdit(0.0)
        if edit and _write(name, edit, lamps[0], draft):
            members.rewritten.update(each.record.number for each in lamps)


def _edit_of(member: MapObject, *, is_aimed: bool) -> LightEdit | None:
    record, target, edits = member
    assert edits
    given, direction = record.state.settings, None
    if target.type != "LIGHT" or "type" in edits.settings:
        return None
    if is_aimed and edits.moves_to(edits.state.matrix)[1]:
        direction = -edits.state.matrix[:3, 2] / (np.linalg.norm(edits.state.matrix[:3, 2]) or 1)
    if direction is None and not {"energy", "color"} & set(edits.settings):
        return None
    red, green, blue = target.data.color[:]
    before = given["energy"] * max(given["color"])
    factor = read_power(target.data) * max(red, green, blue) / before if before else 1.0
    return LightEdit(factor, (red, green, blue) if "color" in edits.settings else None, direction)


def _write(name: str, edit: LightEdit, lamp: MapObject, draft: Draft) -> bool:
    writer = LevelLightWriter(draft.editor, draft.context, draft.lights)
    if name == _AMBIENT:
        return writer.write_minlight(edit)
    if not name.startswith(_SURFACE):
        return writer.write_daylight(name, edit)
    name, is_area = name.removeprefix(_SURFACE), lamp.record.state.settings["type"] == "AREA"
    if writer.write_surface(name, edit, is_area=is_area):
        return True
    assert draft.level
    texture = next(e.texture for e in draft.level.surface_types if e.texture.name.lower() == name)
    listed = Light(LightKind.AREA, texture.light, texture.light_colour or WHITE)
    return writer.write_listed_surface(name, listed, edit)
