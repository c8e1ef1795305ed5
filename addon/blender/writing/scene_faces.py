"""Reads the scene's faces and models for Bake Light, as the nodes of a level."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, LayerCollection, Object

from ...core.arrays import Floats, Ints, unit
from ...core.games.contents import Content
from ...core.geometry.polygons import Polygons
from ...core.geometry.rotations import transformed
from ...core.identity import Faces, Part, Role
from ...core.level.level import Level
from ...core.level.lighting.shadows import is_opaque
from ...core.level.map_source import MapSource
from ...core.level.nodes import FaceSources, Mesh, Model, Node, PlacedFaces, placed_faces
from ...core.materials.surface_types import SurfaceType
from ...core.materials.textures import Texture
from ...core.reload.manifest import ObjectRecord
from ..importer.meshes import BRUSH_ATTRIBUTE, LINE_ATTRIBUTE
from ..materials.light_maps import LIGHTMAP
from ..reload.poses import editor_matrix
from ..rna import HAVE_FACES, read_array
from ..stored import COLLISION, IDENTITY, LIGHT_MAP, read_tag
from .draft import Draft
from .map_objects import MapObjects

# A flat-shaded mesh with more faces than this is laid out as a curved one is, to save room.
_MANY_FACES = 2000
# Instances, such as scattered grass, cast shadows until they have this many faces in all.
_MAX_INSTANCED_FACES = 500_000
_MAX_UV_MAPS = 8


class LitObject(NamedTuple):
    target: Object
    is_mirrored: bool = False  # If True, the node's mesh lists its corners backwards.


def rendered_objects(layer: LayerCollection) -> Iterator[Object]:
    if not (layer.exclude or layer.collection.hide_render):
        yield from (each for each in layer.collection.objects if not each.hide_render)
        for child in layer.children:
            yield from rendered_objects(child)


class SceneFaces:
    """The scene in map units. `nodes` take light, `walls` stop it, and `sources` may give it."""

    def __init__(
        self, members: MapObjects, draft: Draft, level: Level, places: Mapping[int, int]
    ) -> None:
        """`level` is loaded from the draft's text, where `places` has the entities' indices."""
        assert isinstance(level.source, MapSource)
        self._members, self._draft, self._source = members, draft, level.source
        self.surface_types = (*level.surface_types, SurfaceType(Texture("")))
        self.nodes: list[Node] = []
        self.objects: list[LitObject] = []  # The object of each node.
        self.walls: list[PlacedFaces] = []
        self.sources: list[PlacedFaces] = []
        self._is_opaque = np.array([is_opaque(e, level.game.lights) for e in self.surface_types])
        self._is_tool = np.array([each.tool for each in self.surface_types])
        self._meshes: set[bpy.types.ID] = set()  # The user's meshes that are lit already.

        entities = level.source.entities
        # The user's meshes are lit as the world is.
        worlds = (each for each in entities if each.classname == "worldspawn")
        self._world = next(worlds, entities[0] if entities else None)
        nodes = {(each.entity, each.role, each.primitive): each for each in level.nodes}
        # The level's node for each record, and the surface type of each imported material.
        self._originals: dict[str, Node] = {}
        self._types: dict[object, int] = {}
        self._models: dict[object, Node] = {}  # By the collection that shows the model.
        for record, target, _ in members.all():
            place = places.get(members.entity_of.get(record.number, -1))
            if place is None or not (old := members.node_of(record)):
                continue
            if node := nodes.get((entities[place], old.role, old.primitive)):
                self._originals[str(record.number)] = node
                if isinstance(node.content, Mesh):
                    identities = (identity for _, identity in record.slots)
                    self._types |= zip(identities, node.content.surface_types, strict=False)
                elif isinstance(node.content, Model) and target and target.instance_collection:
                    self._models[target.instance_collection] = node
        if level.options.tool_faces == "SKIP":
            walls = level.source.geometry.shadow_casters()
            self.walls.append(walls.take(np.flatnonzero(self._is_tool[walls.surface_types])))
            faces = level.source.geometry.faces
            self.sources.append(faces.placed(self._is_tool[faces.surface_types]))

    def read(self, objects: list[Object], rendered: set[Object], depsgraph: Depsgraph) -> None:
        instancers = set()
        for target in objects:
            token, number = read_tag(target)
            original = self._originals.get(number) if token == self._members.token else None
            if target.get(COLLISION) is not None and token:
                continue
            if target.instance_collection in self._models:
                self._add_model(target, original)
                continue
            if target in rendered and target.visible_shadow and not original:
                instancers.add(target)
            # Tool faces are hidden, but caulk stops light.
            is_tool = bool(original and original.role.faces is Faces.TOOLS)
            if target.type in HAVE_FACES and (target in rendered or original):
                is_there = target in rendered or is_tool
                self._add_faces(target, original, depsgraph, is_there=is_there)
        self._add_instances(instancers, depsgraph)

    def _add_model(self, target: Object, original: Node | None) -> None:
        node = original or self._models[target.instance_collection]
        matrix = self._draft.in_map(editor_matrix(target))
        sign = -1.0 if np.linalg.det(matrix) < 0 else 1.0
        matrix[:3, 0] *= sign
        content = self._models[target.instance_collection].content
        self.nodes.append(replace(node, content=content, matrix=matrix, scale=(sign, 1.0, 1.0)))
        self.objects.append(LitObject(target))

    def _add_faces(
        self, target: Any, original: Node | None, depsgraph: Depsgraph, *, is_there: bool
    ) -> None:
        entity = original.entity if original else self._world
        evaluated, casts = target.evaluated_get(depsgraph), target.visible_shadow
        # A door is baked where the map has it, which is closed.
        is_posed = original and not target.constraints
        matrix = self._draft.to_map @ (
            editor_matrix(target) if is_posed else np.array(evaluated.matrix_world)
        )
        if original:
            # The entity's keys decide, unless the user has switched the object's shadow.
            is_switched = casts != self._record_of(target).state.settings.get(
                "visible_shadow", True
            )
            casts = casts if is_switched else original.casts_shadows
        casts, types = casts and is_there, self._slot_types(target, original)
        own = shown = None
        if target.type == "MESH":
            own = shown = _read_mesh(target.data, matrix, types, len(self.nodes))
        if target.type != "MESH" or target.modifiers or target.data.shape_keys:
            shown = _read_mesh(evaluated.to_mesh(), matrix, types, len(self.nodes))
            evaluated.to_mesh_clear()
            if own and shown and np.array_equal(own.corner_vertices, shown.corner_vertices):
                own = shown
        node = Node(target.name, entity, Role(Part.MESH), np.eye(4), own, casts_shadows=casts)
        is_tools = bool(original and original.role.faces is Faces.TOOLS)
        if shown and is_there:
            self.sources.append(faces := placed_faces(shown, node))
            if casts:
                self.walls.append(faces.take(self._blocking(shown, faces, is_tools=is_tools)))
        if own and entity and not (original and original.is_omitted) and self._has_room(target):
            self.nodes.append(node)
            self.objects.append(LitObject(target, bool(np.linalg.det(matrix) < 0)))

    def _record_of(self, target: Object) -> ObjectRecord:
        """Return the record of an imported object, or of the original of a copy."""
        return self._members.records[int(read_tag(target)[1])]

    def _slot_types(self, target: Object, original: Node | None) -> tuple[int, ...]:
        """Return each material slot's surface type. A material of the user's is a plain wall."""
        plain = len(self.surface_types) - 1
        # A material that replaces an imported one keeps its part, such as being sky.
        given: tuple[int, ...] = ()
        if (
            original
            and isinstance(original.content, Mesh)
            and not self._record_of(target).has_own_geometry
        ):
            given = original.content.surface_types
        return tuple(
            self._types.get(
                slot.material and slot.material.get(IDENTITY),
                given[index] if index < len(given) else plain,
            )
            for index, slot in enumerate(target.material_slots)
        ) or (plain,)

    def _blocking(self, mesh: Mesh, faces: PlacedFaces, *, is_tools: bool) -> Ints:
        """List the faces that stop light. A tool face does so only on a solid brush."""
        assert mesh.sources
        is_solid = np.append(self._source.geometry.contents.kinds >= Content.SKY, False)
        is_solid = is_solid[mesh.sources.sides.clip(-1, len(is_solid) - 1)]
        is_drawn = ~self._is_tool[faces.surface_types] & (not is_tools)
        return np.flatnonzero(self._is_opaque[faces.surface_types] & (is_drawn | is_solid))

    def _has_room(self, target: Any) -> bool:
        """Whether an object can be given light map UVs. If not, the user is told why."""
        mesh, is_imported = target.data, target in self._members.objects
        is_ours = is_imported or target.get(LIGHT_MAP) or read_tag(target)[0]
        if target.library or mesh.library:
            reason = "it is linked from another file"
        elif mesh in self._meshes and not is_imported:
            reason = "it shares its mesh with another object"
        elif LIGHTMAP in mesh.uv_layers and not is_ours:
            reason = f'it has a UV map "{LIGHTMAP}" of your own'
        elif LIGHTMAP not in mesh.uv_layers and len(mesh.uv_layers) >= _MAX_UV_MAPS:
            reason = "it has no room for another UV map"
        else:
            self._meshes.add(mesh)
            return True
        self._draft.note(target, f"casts a shadow, but gets no light of its own: {reason}")
        return False

    def _add_instances(self, instancers: set[Object], depsgraph: Depsgraph) -> None:
        plain, count = len(self.surface_types) - 1, 0
        meshes: dict[int, Mesh | None] = {}
        each: Any
        for each in depsgraph.object_instances:
            if not (each.is_instance and each.object.type == "MESH"):
                continue
            if each.parent.original not in instancers:
                continue
            if (key := each.object.data.as_pointer()) not in meshes:
                meshes[key] = _read_mesh(each.object.data, np.eye(4), (plain,), 0)
            if mesh := meshes[key]:
                if (count := count + len(mesh.smooth)) > _MAX_INSTANCED_FACES:
                    self._draft.note(
                        each.parent.original, "has too many instances for all to cast shadows"
                    )
                    return
                points = transformed(
                    self._draft.to_map @ np.array(each.matrix_world), mesh.positions
                )
                polygons = Polygons(points[mesh.corner_vertices], mesh.face_starts)
                self.walls.append(PlacedFaces(polygons, np.full(len(polygons), plain)))


def _read_mesh(mesh: Any, matrix: Floats, types: tuple[int, ...], number: int) -> Mesh | None:
    """Read a mesh into the space of `matrix`. `number` tells its curved parts from other meshes'.

    The result's `sources.sides` has each face's brush, or -1.
    """
    if not (mesh and len(mesh.polygons) and abs(np.linalg.det(matrix)) > 0):
        return None
    positions = transformed(matrix, read_array(mesh.vertices, "co", 3))
    if not np.isfinite(positions).all():
        return None
    step = 1 if np.linalg.det(matrix) > 0 else -1  # Mirroring turns faces inside out.
    sizes, slots = (
        read_array(mesh.polygons, name, dtype=np.int32).astype(np.int64)[::step]
        for name in ("loop_total", "material_index")
    )
    smooth = read_array(mesh.polygons, "use_smooth", dtype=np.bool_)[::step]
    normals = None
    if smooth.any():
        normals = unit(
            read_array(mesh.corner_normals, "vector", 3) @ np.linalg.inv(matrix[:3, :3])
        )[::step]
    layer = next((each for each in mesh.uv_layers if each.active_render), None)
    uvs = read_array(layer.uv, "vector", 2) if layer else np.zeros((len(mesh.loops), 2))
    brushes, lines = (
        _face_numbers(mesh, name)[::step] for name in (BRUSH_ATTRIBUTE, LINE_ATTRIBUTE)
    )
    is_curved = (brushes < 0) & (smooth | (len(sizes) > _MANY_FACES))
    patches = (number << 32) + lines + 1
    return Mesh(
        positions,
        (),
        read_array(mesh.loops, "vertex_index", dtype=np.int32).astype(np.int64)[::step],
        np.append(0, sizes.cumsum()),
        uvs.astype(np.float64)[::step],
        normals,
        smooth,
        types,
        slots.clip(0, len(types) - 1),
        FaceSources(np.where(is_curved, -1, 0), lines, patches, brushes),
    )


def _face_numbers(mesh: Any, name: str) -> Ints:
    attribute = mesh.attributes.get(name)
    if attribute and (attribute.domain, attribute.data_type) == ("FACE", "INT"):
        return read_array(attribute.data, "value", dtype=np.int32).astype(np.int64)
    return np.full(len(mesh.polygons), -1, np.int64)
