"""Finds where each of the scene's objects came from: which entity of which map, or the user."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.engines.recognition import USERS_OWN, state_of
from ...core.engines.scene import ObjectSource
from ...core.formats.definitions.records import EntityClass
from ...core.formats.map.records import Entity
from ...core.identity import Part, path_from_text
from ...core.level.entities.outliner import BAKED_LIGHTS, LIGHTS_OFF
from ...core.reload.manifest import ALL_PAIRS, ObjectRecord
from ..reload.poses import editor_matrix
from ..rna import HAVE_FACES
from ..stored import read_tag
from .bodies import SceneBodies, extras_of

# The objects that can stand for their entity. A path or a sun only has its entity's keys.
_ENTITY_PARTS = (Part.MESH, Part.BRUSH, Part.PATCH, Part.EMPTY, Part.MODEL, Part.LIGHT)


def object_sources(bodies: SceneBodies) -> dict[str, ObjectSource]:
    """Return the source of each object, by its name."""
    sources, lines_before = dict[str, ObjectSource](), 0
    for contents in bodies.maps:
        for objects, collision in contents.entities:
            records = [each.record for each in objects]
            # A solid model has collision shapes too, but it is a point entity.
            has_shapes = bool(collision) or any(each.slots for each in records)
            has_model = any(each.state.model for each in records)
            has_brushes = any(each.has_brushes for each in records)
            is_point = not has_brushes and (has_model or not has_shapes)
            for record, target, _ in (each for each in objects if each.target):
                is_entity = record.state.role.part in _ENTITY_PARTS
                entity = _entity_of(target, record.line) if is_entity else None
                state = record.state._replace(label=target.name)
                sources[target.name] = ObjectSource(
                    ObjectRecord(state, lines_before + record.line, checksum=record.checksum),
                    entity,
                    contents.classes.get(entity.classname if entity else "", EntityClass()),
                    contents.game,
                    is_point,
                )
        # Lines are counted on through all the scene's maps, to put the objects in one order.
        lines_before = max((each.record.line for each in sources.values()), default=0)
    for target in bodies.objects:
        if target.name not in sources:
            entity = None if target.type == "CURVE" else _entity_of(target, 0)
            x, y, z = (np.array(target.matrix_world)[:3, 3] / bodies.scale).round(2).tolist()
            kind = target.data.name if target.data else str(target.get("classname", ""))
            state = state_of(USERS_OWN, (("classname", kind),), (x, y, z), label=target.name)
            sources[target.name] = ObjectSource(
                ObjectRecord(state, 0),
                entity,
                bodies.classes.get(entity.classname if entity else "", EntityClass()),
                bodies.game,
                target.type not in HAVE_FACES,
            )
    return sources


def unlit_lamps(bodies: SceneBodies) -> dict[str, Floats]:
    """Return the matrix of each light entity that the import left unrendered, by its name."""
    paths = {(BAKED_LIGHTS.id,), (LIGHTS_OFF.id,)}
    objects = (o for contents in bodies.maps for each in contents.entities for o in each.objects)
    return {
        target.name: editor_matrix(target)
        for record, target, _ in objects
        if target
        and record.state.role.part is Part.LIGHT
        and path_from_text(record.state.collection)[:1] in paths
        and bodies.folders.has_place_for(read_tag(target)[0], extras_of(target))
        and target not in bodies.folders.of_object
        and target not in bodies.folders.unrendered_parents
    }


def _entity_of(target: Object, line: int) -> Entity | None:
    """Read an object's keys as they are now. Returns None if it has no class."""
    pairs = ((key, str(value)) for key, value in extras_of(target).items() if key != ALL_PAIRS)
    entity = Entity(line, tuple(pairs))
    return entity if entity.classname else None
