"""Makes a collection for each model, outside any scene, for the entities' empties to instance."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Collection, MaterialSlot, Object

from ...core.assets import Asset, block_name
from ...core.digests import digest
from ...core.level.level import Level
from ...core.level.nodes import ClassBox, InterchangeModel, Model, Node
from ...core.problems import DamageError, Problem, ProblemKind
from ..assets import CHOSEN_ID, COLLECTIONS, AssetLinks
from ..materials.edits import OWN
from ..rna import name_stem, read_array
from ..rna_settings import SettingsReader
from ..stored import AS_MADE, IDENTITY, OMITTED, STORE
from .interchange import import_model
from .materials import LevelMaterials
from .meshes import MeshData

# Name of the custom property with a model collection's identity: a string that is equal for equal
# models, so that entities and maps can share the collection.
MODEL = "brushwork_model"
BOX = "box "  # Starts the identity of a collection that shows an entity class's bounding box.
# Ignore settings that are derived from others or change in normal use: they are not user edits.
_READER = SettingsReader({"name", "use_fake_user", "active_material_index"})


def is_untouched(collection: Collection) -> bool:
    """Tell whether a model's collection is still as it was imported."""
    return bool(collection.get(AS_MADE) == _edit_digest(collection))


def _edit_digest(collection: Collection) -> bytes:
    """Hash everything that a user is likely to edit in a model's collection."""
    found: list[Any] = [name_stem(collection.name), _READER.non_default(collection)]
    found += [len(collection.children), collection.instance_offset[:]]
    for each in collection.objects:
        found += [name_stem(each.name), _READER.non_default(each), list(each.keys())]
        found += [each.matrix_basis[row][:] for row in range(4)]
        found += [len(each.modifiers), len(each.constraints), len(each.vertex_groups)]
        found += [bool(each.animation_data), *map(_slot_identity, each.material_slots)]
        found += _mesh_state(each.data) if each.type == "MESH" else []
    return digest(repr(found).encode()).encode()


def _slot_identity(slot: MaterialSlot) -> str:
    material = slot.material
    return material.get(IDENTITY) or name_stem(material.name) if material else ""


def _mesh_state(mesh: Any) -> list[Any]:
    properties = [(mesh.vertices, "co", 3), *((uv.uv, "vector", 2) for uv in mesh.uv_layers)]
    arrays = [read_array(*each) for each in properties]
    for name, dtype in (("material_index", np.int32), ("sharp_face", bool), ("sharp_edge", bool)):
        if attribute := mesh.attributes.get(name):
            arrays.append(read_array(attribute.data, "value", dtype=dtype))
    arrays.append(read_array(mesh.edges, "use_seam", dtype=np.bool_))
    names = sorted(each.name for each in mesh.attributes if not each.name.startswith("."))
    return [digest(*arrays), names, len(mesh.loops), bool(mesh.shape_keys)]


class ModelCollections:
    """Finds or makes a collection for each of a level's models. Maps share these collections."""

    def __init__(self, level: Level, materials: LevelMaterials, links: AssetLinks) -> None:
        self._materials, self._options = materials, level.options
        self._identities: dict[object, str] = {}
        self._collections = {
            collection[MODEL].decode(): collection
            for collection in reversed(bpy.data.collections)
            if collection.get(MODEL) and not collection.library
        }
        self.made: list[ID] = []
        self.problems: list[Problem] = []
        wanted = {node.content for node in level.nodes if isinstance(node.content, Asset)}
        self._assets = links.blocks(COLLECTIONS, wanted)

    def identity(self, node: Node) -> str:
        """Return the identity string of the collection that shows an entity's model, or ""."""
        content = node.content
        if not isinstance(content, Model | InterchangeModel | Asset | ClassBox):
            return ""
        if content not in self._identities:
            self._identities[content] = self._find_identity(content)
        return self._identities[content]

    def show(self, target: Object, node: Node) -> None:
        identity, collection = self.identity(node), None
        if identity and isinstance(node.content, Asset):
            collection = self._assets[node.content]
        elif identity:
            collection = self._collections.get(identity) or self._new(identity, node.content)
        target.instance_type = "COLLECTION" if collection else "NONE"
        target.instance_collection = collection

    def unused(self, identities: Iterable[str]) -> list[Collection]:
        """Return the model collections with these identities that nothing instances any more."""
        wanted = {identity.encode() for identity in identities if identity}
        unused = (each for each in bpy.data.collections if not each.users and not each.library)
        return [each for each in unused if each.get(MODEL) in wanted] if wanted else []

    def _find_identity(self, content: Model | InterchangeModel | Asset | ClassBox) -> str:
        options, slots = self._options, self._materials.slots
        if isinstance(content, Asset):
            return self._asset_identity(content)
        if isinstance(content, ClassBox):
            numbers = (f"{value * options.scale:.5g}" for value in content.corners)
            return "" if cube_size(content) else BOX + " ".join(numbers)
        if isinstance(content, Model) and not content.meshes:
            return ""
        if isinstance(content, Model):
            arrays = (array for each in content.meshes for array in (each.positions, each.uvs))
            source = digest(*map(np.ascontiguousarray, arrays))
            used = [slots(each.surface_types) for each in content.meshes]
            made = [
                MeshData(each, options, self._materials.surface_types).shape
                for each in content.meshes
            ]
            made += map(str, content.rotation)
        else:
            source = content.digest
            used = [slots(content.surface_types.values())]
            made = [each.digest if each else "" for each in content.images]
        textures = [texture for mesh_slots in used for texture, _ in mesh_slots]
        # The identity is two hashes. The first covers the model's file, texture names and scale,
        # and the second the materials, meshes and images built from them. If only the second
        # differs, a collection that the user has edited is still reused.
        requested = digest(repr((content.name, source, textures, f"{options.scale:.5g}")).encode())
        identity = f"{requested} {digest(repr((used, made)).encode())}"
        if identity in self._collections:
            return identity
        for other, collection in self._collections.items():
            if other.startswith(requested) and not is_untouched(collection):
                return str(other)
        # The only way to find out whether Blender can read the file is to import it.
        return identity if isinstance(content, Model) or self._new(identity, content) else ""

    def _asset_identity(self, asset: Asset) -> str:
        collection = self._assets.get(asset)
        if collection and holds_a_map(collection):
            self._report(f'"{asset.name}" holds a map, so it cannot be the model of an entity')
            return ""
        return _identity_of(collection)

    def _new(self, identity: str, content: Any) -> Collection | None:
        data: Sequence[ID]
        if isinstance(content, ClassBox):
            name, objects, data = "Box", [self._new_box(content)], []
        elif isinstance(content, Model):
            name, (objects, data) = content.name, self._new_meshes(content)
        else:
            name, (objects, data) = content.name, self._imported(content)
        if not objects:
            return None
        collection = bpy.data.collections.new(block_name(name))
        for each in objects:
            collection.objects.link(each)
        if isinstance(content, ClassBox):
            collection[OMITTED] = collection.hide_render = True
        collection[MODEL] = identity.encode()
        collection[AS_MADE] = _edit_digest(collection)
        self._collections[identity] = collection
        self.made += [*objects, *data, collection]
        return collection

    def _new_meshes(self, model: Model) -> tuple[list[Object], Sequence[ID]]:
        name = block_name(model.name.rpartition(".")[0].removesuffix("/tris").rpartition("/")[2])
        meshes = []
        for mesh in model.meshes:
            meshes.append(self._materials.new_mesh(name, self._materials.slots(mesh.surface_types)))
            MeshData(mesh, self._options, self._materials.surface_types).write(meshes[-1])
        return [bpy.data.objects.new(block_name(model.name), mesh) for mesh in meshes], meshes

    def _new_box(self, box: ClassBox) -> Object:
        pairs = list(zip(box.corners[:3], box.corners[3:], strict=True))
        added, half = bpy.data.objects.new("Box", None), self._options.scale / 2
        added.empty_display_type, added.hide_render = "CUBE", True
        added.location = [(low + high) * half for low, high in pairs]
        added.scale = [(high - low) * half for low, high in pairs]
        return added

    def _imported(self, model: InterchangeModel) -> tuple[list[Object], Sequence[ID]]:
        slots = self._materials.slots(model.surface_types.values())
        shaders = [self._materials.by_identity[identity] for _, identity in slots]
        materials = dict(zip(model.surface_types, shaders, strict=True))
        try:
            return import_model(model, self._options.scale, materials)
        except DamageError as error:
            self._report(f"{model.label} {error}")
            return [], []

    def _report(self, message: str) -> None:
        self.problems.append(Problem(0, message, kind=ProblemKind.FILE))


def cube_size(box: ClassBox) -> float:
    """Return half the box's side if it is a cube centred on the origin, and otherwise 0.

    An empty can display such a cube itself, without instancing a collection.
    """
    half = box.corners[-1]
    return half if box.corners == (-half,) * 3 + (half,) * 3 else 0.0


def holds_a_map(collection: Collection) -> bool:
    return any(each.get(STORE) is not None for each in (collection, *collection.children_recursive))


def model_of(target: Object) -> str:
    """Return the identity of the collection that an object instances, or "" if there is none."""
    return _identity_of(target.instance_collection) if target.instance_type == "COLLECTION" else ""


def _identity_of(collection: Collection | None) -> str:
    if collection is None:
        return ""
    user_identity = OWN + collection.get(CHOSEN_ID, collection.name.encode()).decode()
    return str(collection[MODEL].decode() if collection.get(MODEL) else user_identity)
