"""Groups imported objects by entity, and converts their edits to moves and retextured sides."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.editors import trenchbroom
from ...core.geometry.rotations import transformed
from ...core.level.nodes import Mesh, Node
from ...core.reload.baseline import Baseline
from ...core.reload.diff import Fate, ObjectEdits
from ...core.reload.manifest import Manifest, ObjectRecord
from ...core.reload.paint import Layer
from ...core.reload.snapshot import MATERIALS, UVS, MeshState
from ...core.writing.primitives import Retexture
from ...core.writing.side_numbers import fit_mapping, snapped
from ..materials.edits import identity_of
from ..reload.members import originals
from ..reload.scene_reader import Depth, MapObject, SceneReader
from ..stored import TEXTURE_NAME, StoredMap
from .draft import Draft
from .object_data import own_digest, texture_for


class Move(NamedTuple):
    """How the user has moved an object's geometry."""

    matrix: Floats = np.eye(4)  # In map units.
    is_reshaped: bool = False

    @property
    def is_still(self) -> bool:
        return bool((self.matrix == np.eye(4)).all())


class MapObjects:
    def __init__(
        self,
        stored: StoredMap,
        manifest: Manifest,
        draft: Draft,
        depsgraph: Depsgraph,
        others: Iterable[Object] | None,
    ) -> None:
        """`others` are the candidates for new objects. Pass None to skip looking for edits."""
        assert draft.level
        self._draft, source = draft, draft.level.source
        found = {n: each for n, each in originals(stored, manifest).items() if each.users}
        records = [record for record in manifest.records if not record.is_aside]
        self.objects = set(found.values())
        self.reader = SceneReader(stored, None, lambda each: own_digest(each, draft, depsgraph))
        depths = {} if others is None else {each.number: Depth.EVERYTHING for each in records}
        added = (each for each in others or () if each not in self.objects)
        self.changes = self.reader.compare(manifest, found, depths, added)

        numbers = {entity: index for index, entity in enumerate(source.entities)}
        indices = {entity_id: numbers[entity] for entity, entity_id in source.entity_ids().items()}
        self.entity_of = {r.number: indices[r.entity] for r in records if r.entity in indices}
        # Objects without an entity, such as the camera, are listed under None.
        self.of_entity: dict[int | None, list[MapObject]] = defaultdict(list)
        for record in records:
            edits = self.changes.objects.get(record.number)
            member = MapObject(record, found.get(record.number), edits)
            self.of_entity[self.entity_of.get(record.number)].append(member)
        self._nodes = {
            (numbers[n.entity], n.role, n.primitive): n for n in draft.level.nodes if n.entity
        }

        # Blender's Join and Separate reshape an imported mesh, and reshaped meshes are not written.
        # So brushes whose faces were joined into another mesh must not be deleted, and brushes
        # whose faces were separated into a new object must not be added a second time.
        reshaped = {each.state.name for each in self.changes.objects.values() if each.is_reshaped}
        moved = [each for each in self.changes.sides.values() if each.holders]
        moved = [each for each in moved if each.fate is not Fate.COPIED]
        self.joined = {n for each in moved if each.holders & reshaped for n in each.owners}
        self.separated = {
            name for each in moved if each.owners - self.changes.deleted for name in each.holders
        }

    def node_of(self, record: ObjectRecord) -> Node | None:
        role = record.state.role
        primitives = self.primitives_of(record) if role.is_primitive else []
        primitive = primitives[0] if primitives else -1
        return self._nodes.get((self.entity_of[record.number], role, primitive))

    def is_container(self, record: ObjectRecord) -> bool:
        """Whether the object's entity is worldspawn, a layer or a group."""
        entity = self._draft.game_map.entities[self.entity_of[record.number]]
        return entity.classname == "worldspawn" or bool(trenchbroom.container_id(entity.get))

    def primitives_of(self, record: ObjectRecord) -> list[int]:
        """List an object's brushes and patches, including those with no visible faces."""
        draft, entity = self._draft, self.entity_of[record.number]
        if record.state.role.is_primitive:
            return list(np.frombuffer(record.primitives, "<i4")[:1].tolist())
        if draft.options.split == "WORLD":
            return draft.primitives_of(np.flatnonzero(draft.game_map.layers.bodies == entity))
        return draft.primitives_of(entity)

    def move_of(self, edits: ObjectEdits) -> Move:
        """Convert an object's move in the scene to one in the map, snapped to round numbers."""
        draft, rest, matrix = self._draft, edits.rest, edits.state.matrix
        if edits.state.is_animated or not edits.is_moved:
            return Move(is_reshaped=edits.is_reshaped)
        if abs(np.linalg.det(matrix)) < 1e-9:
            return Move(is_reshaped=True)
        change = draft.in_map(matrix @ np.linalg.inv(rest))
        return Move(snapped(change, draft.in_map(rest)[:3, 3]), edits.is_reshaped)


def retextured_sides(
    target: Object, edits: ObjectEdits, node: Node | None, draft: Draft
) -> dict[int, Retexture]:
    """Find the brush sides whose texture or UVs the user changed, by index in `MapFile.sides`.

    The caller must check that the mesh has not been reshaped.
    """
    record, current = edits.record, edits.state.geometry
    assert isinstance(current, MeshState)
    base, now = Baseline.from_bytes(record.baseline), current.arrays
    given = np.array([texture for texture, _ in record.slots], dtype=object)[base.face_slots]
    textures = _textures(target, edits, draft).take(now.face_slots, mode="clip")
    textures = np.where(textures == "", given, textures)
    is_renamed = np.array([a.lower() != b.lower() for a, b in zip(given, textures, strict=True)])
    uvs, is_shifted = now.uvs, edits.realigned_faces()
    if not (is_renamed | is_shifted).any():
        return {}
    mesh = node and node.content
    is_same = isinstance(mesh, Mesh) and np.array_equal(mesh.corner_vertices, base.corner_vertices)
    if not (node and is_same and isinstance(mesh, Mesh) and mesh.sources):
        draft.note(target, "has other textures, which are not written: reload it first")
        return {}
    points, changes = transformed(node.matrix, mesh.positions)[mesh.corner_vertices], {}
    surface, written = base.surface(), defaultdict[Layer, list[int]](list)
    for side in np.unique(mesh.sources.sides[is_renamed | is_shifted]).tolist():
        faces = np.flatnonzero(mesh.sources.sides == side)
        corners = surface.corners_of(faces)
        texture, mapping = textures[faces[0]] if is_renamed[faces].any() else None, None
        if texture and len(set(textures[faces])) > 1:
            draft.note(target, "has a texture on part of a side or patch, which is not written")
            texture = None
        elif texture:
            written[MATERIALS] += corners.tolist()
        if is_shifted[faces].any():
            mapping, is_exact = fit_mapping(points[corners], uvs[corners].astype(np.float64))
            if not is_exact or mesh.sources.brushes[faces[0]] < 0:
                draft.note(target, "has UVs that no projection gives, which are not written")
                mapping = None
            else:
                written[UVS] += corners.tolist()
        if texture or mapping is not None:
            changes[side] = Retexture(texture, mapping)
    if written:
        draft.retextured[target] = written
    return changes


def _textures(target: Object, edits: ObjectEdits, draft: Draft) -> NDArray[np.object_]:
    """Return each material slot's texture name, or "" to keep its faces' original textures."""
    record, names = edits.record, []
    swapped = [edits.slot_places[index] for index in edits.swapped_slots]
    given = {identity: texture for texture, identity in record.slots}
    identities = [identity for _, identity in record.slots]
    for index, slot in enumerate(target.material_slots):
        material = slot.material
        identity = identity_of(material) if material else ""
        if material is None or identities[index : index + 1] == [identity]:
            # Look the texture up by slot, since one custom material may replace several textures.
            names.append(record.slots[index][0] if material else "")
            continue
        name = given.get(identity) or texture_for(material, draft)
        if index in swapped and not (material.get(TEXTURE_NAME) or draft.known_texture(name)):
            draft.note(target, f'keeps its texture: "{material.name}" names no texture')
            name = ""
        names.append(name)
    return np.array(names or [""], dtype=object)
