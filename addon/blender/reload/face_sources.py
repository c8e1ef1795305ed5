"""Traces a face in the scene back to its entity, brush, texture and line in the map."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from bpy.types import Depsgraph, Material, Object
from mathutils import Vector

from ...core.editors import trenchbroom
from ...core.formats.map.records import Entity
from ...core.paths import is_compiled
from ...core.reload.conflicts import SHAPE
from ...core.reload.diff import find_slots
from ...core.reload.manifest import ObjectRecord
from ..importer.meshes import id_attributes
from ..stored import IDENTITY, TEXTURE_NAME, StoredMap, map_of, read_tag
from .mesh_layers import mesh_of
from .slots import slot_identities


class FaceSource(NamedTuple):
    file: str
    line: int
    entity: str  # The entity's class, and its name if it has one.
    entity_line: int
    brush: int  # The brush's index, or -1 if the face is on a patch.
    texture: str
    is_outdated: bool  # True if the user's edited mesh is based on an earlier version of the map.

    @property
    def is_compiled(self) -> bool:
        """Whether the face is a compiled level's. `line` is then its number in the file, plus 1."""
        return is_compiled(PurePath(self.file))


def source_along(
    depsgraph: Depsgraph, origin: Sequence[float] | Vector, direction: Sequence[float] | Vector
) -> FaceSource | None:
    """Trace the first face that a ray hits. Returns None if it hits no face of a map."""
    assert depsgraph.scene
    is_hit, _, _, face, target, _ = depsgraph.scene.ray_cast(depsgraph, origin, direction)
    if not is_hit or target.type != "MESH":
        return None
    # `face` indexes the evaluated mesh, so read the face's ids there. Modifiers preserve the ids.
    mesh = mesh_of(target.evaluated_get(depsgraph))
    found = _record_of(target.original or target)
    layers = id_attributes(mesh)
    if not (found and layers and 0 <= face < len(mesh.polygons)):
        return None

    stored, record = found
    slot = mesh.polygons[face].material_index
    texture = _texture(mesh.materials[slot] if slot < len(mesh.materials) else None, record, slot)
    entity = Entity(record.line, record.state.pairs or ())
    name = entity.given_name or entity.get(trenchbroom.NAME_KEY)
    described = f'{entity.get("classname")} "{name}"' if name else entity.get("classname")
    brush, line = (layer.data[face].value for layer in layers)
    is_outdated = record.is_aside or SHAPE in record.conflict_base or not record.sources
    return FaceSource(stored.path.name, line, described, record.line, brush, texture, is_outdated)


def texture_in_slot(target: Object, slot: int) -> str:
    """Return the map's texture for a slot, whichever material the user has put in that slot."""
    found = _record_of(target)
    slots = found[1].slots if found else ()
    places = find_slots(slot_identities(target), slots)
    return slots[places.index(slot)][0] if slot in places else ""


def _record_of(target: Object) -> tuple[StoredMap, ObjectRecord] | None:
    stored, which = map_of(target), read_tag(target)[1]
    records = stored.read_manifest().records if stored else ()
    record = next((each for each in records if str(each.number) == which), None)
    return (stored, record) if stored and record else None


def _texture(material: Material | None, record: ObjectRecord, slot: int) -> str:
    """Return a face's texture name.

    A material that the user made stores no texture name, so the slot's imported texture is used.
    """
    if material and material.get(IDENTITY):
        return str(material.get(TEXTURE_NAME, ""))
    return record.slots[slot][0] if slot < len(record.slots) else ""
