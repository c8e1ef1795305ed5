"""From a face in the scene back to its place in the map."""

from typing import Any, NamedTuple

import bpy

from ...core.formats.map.records import Entity
from ..importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE
from ..materials.library import TEXTURE_NAME
from ..stored import maps_among, read_tag
from .geometry import SHAPE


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
    mesh, (token, which) = target.evaluated_get(depsgraph).data, read_tag(target.original)
    layers = [mesh.attributes.get(name) for name in (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE)]
    maps = [m for m in maps_among(bpy.data.collections) if m.is_readable and m.token == token]
    if not maps or not all(layer and layer.domain == "FACE" for layer in layers):
        return None
    records = maps[0].read_manifest().records
    record = next((each for each in records if str(each.number) == which), None)
    if record is None or not 0 <= face < len(mesh.polygons):
        return None

    slot = mesh.polygons[face].material_index
    material = mesh.materials[slot] if slot < len(mesh.materials) else None
    texture = material.get(TEXTURE_NAME, "") if material else ""
    if not texture and slot < len(record.slots):
        texture = record.slots[slot][0]
    entity = Entity(record.line, record.state.pairs or ())
    name = entity.given_name or entity.get("_tb_name")
    described = f'{entity.get("classname")} "{name}"' if name else entity.get("classname")
    brush, line = (layer.data[face].value for layer in layers)
    is_outdated = record.is_aside or SHAPE in record.conflict_base or not record.sources
    return FaceSource(maps[0].path.name, line, described, record.line, brush, texture, is_outdated)
