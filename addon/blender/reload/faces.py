"""From a face in the scene back to its place in the map."""

from typing import Any, NamedTuple

from ...core.editors import trenchbroom
from ...core.formats.map.records import Entity
from ...core.reload.diff import find_slots
from ...core.reload.manifest import ObjectRecord
from ...core.reload.merging import SHAPE
from ..importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE
from ..stored import IDENTITY, TEXTURE_NAME, StoredMap, map_of, read_tag
from .slots import slot_identities


class FaceSource(NamedTuple):
    file: str
    line: int
    entity: str  # Its class, and its name if it has one.
    entity_line: int
    brush: int  # -1 on a patch.
    texture: str
    is_outdated: bool  # The mesh was kept as the user edited it, and the map has moved on.


def source_along(depsgraph: Any, origin: Any, direction: Any) -> FaceSource | None:
    """Of the first face on a ray; None if there is none, or it comes from no map."""
    is_hit, _, _, face, target, _ = depsgraph.scene.ray_cast(depsgraph, origin, direction)
    if not is_hit or target.type != "MESH":
        return None
    # Modifiers carry the attributes along, and the ray has counted their faces.
    mesh, found = target.evaluated_get(depsgraph).data, _record_of(target.original)
    layers = [mesh.attributes.get(name) for name in (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE)]
    if not found or not all(layer and layer.domain == "FACE" for layer in layers):
        return None
    if not 0 <= face < len(mesh.polygons):
        return None

    (stored, record), slot = found, mesh.polygons[face].material_index
    texture = _texture(mesh.materials[slot] if slot < len(mesh.materials) else None, record, slot)
    entity = Entity(record.line, record.state.pairs or ())
    name = entity.given_name or entity.get(trenchbroom.NAME_KEY)
    described = f'{entity.get("classname")} "{name}"' if name else entity.get("classname")
    brush, line = (layer.data[face].value for layer in layers)
    is_outdated = record.is_aside or SHAPE in record.conflict_base or not record.sources
    return FaceSource(stored.path.name, line, described, record.line, brush, texture, is_outdated)


def texture_in_slot(target: Any, slot: int) -> str:
    """The texture that the map has there, whichever material the user has put in the slot."""
    found = _record_of(target)
    slots = found[1].slots if found else ()
    places = find_slots(slot_identities(target), slots)
    return slots[places.index(slot)][0] if slot in places else ""


def _record_of(target: Any) -> tuple[StoredMap, ObjectRecord] | None:
    stored, which = map_of(target), read_tag(target)[1]
    records = stored.read_manifest().records if stored else ()
    record = next((each for each in records if str(each.number) == which), None)
    return (stored, record) if stored and record else None


def _texture(material: Any, record: ObjectRecord, slot: int) -> str:
    """One material of the user's may stand for several textures."""
    if material and IDENTITY in material:
        return str(material.get(TEXTURE_NAME, ""))
    return record.slots[slot][0] if slot < len(record.slots) else ""
