"""A collection for each model, which is in no scene: the entities' empties instance it."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...core.assets import Asset, block_name
from ...core.digests import digest
from ...core.level.level import Level
from ...core.level.nodes import ClassBox, InterchangeModel, Model, Node
from ...core.problems import DamageError, Problem, ProblemKind
from ..assets import CHOSEN, COLLECTIONS, AssetLinks
from ..materials.edits import OWN
from ..rna import name_stem, read_array
from ..rna_settings import SettingsReader
from ..stored import AS_MADE, IDENTITY, OMITTED, STORE
from .interchange import import_model
from .materials import LevelMaterials
from .meshes import MeshData

# Tells whether a model's collection is still as it was made.

# These follow from others, or change as it is used.
_READER = SettingsReader({"name", "use_fake_user", "active_material_index"})


def stamp_model(collection: Any) -> None:
    collection[AS_MADE] = _state(collection)


def is_untouched(collection: Any) -> bool:
    return bool(collection.get(AS_MADE) == _state(collection))


def _state(collection: Any) -> bytes:
    found: list[Any] = [name_stem(collection.name), _READER.unusual(collection)]
    found += [len(collection.children), collection.instance_offset[:]]
    for each in collection.objects:
        found += [name_stem(each.name), _READER.unusual(each), list(each.keys())]
        found += [row[:] for row in each.matrix_basis]
        found += map(len, (each.modifiers, each.constraints, each.vertex_groups))
        found += [bool(each.animation_data), *map(_slot, each.material_slots)]
        found += _mesh(each.data) if each.type == "MESH" else []
    return digest(repr(found).encode()).encode()


def _slot(slot: Any) -> str:
    material = slot.material
    return material.get(IDENTITY) or name_stem(material.name) if material else ""


def _mesh(mesh: Any) -> list[Any]:
    layers = [(mesh.vertices, "co", 3), *((uv.uv, "vector", 2) for uv in mesh.uv_layers)]
    arrays = [read_array(*layer) for layer in layers]
    for name, dtype in (("material_index", np.int32), ("sharp_face", bool), ("sharp_edge", bool)):
        if attribute := mesh.attributes.get(name):
            arrays.append(read_array(attribute.data, "value", dtype=dtype))
    arrays.append(read_array(mesh.edges, "use_seam", dtype=np.bool_))
    names = sorted(each.name for each in mesh.attributes if not each.name.startswith("."))
    return [digest(*arrays), names, len(mesh.loops), bool(mesh.shape_keys)]


MODEL = "brushwork_model"  # On such a collection: its identity.
BOX = "box "  # How the identity of a class's box starts.


class ModelCollections:
    """Any map that shows the same model shares its collection."""

    def __init__(self, level: Level, materials: LevelMaterials, links: AssetLinks) -> None:
        self._materials, self._options = materials, level.options
        self._identities: dict[object, str] = {}
        self._collections = {
            collection[MODEL].decode(): collection
            for collection in reversed(bpy.data.collections)
            if collection.get(MODEL) and not collection.library
        }
        self.made: list[Any] = []
        self.problems: list[Problem] = []
        wanted = {node.content for node in level.nodes if isinstance(node.content, Asset)}
        self._assets = links.blocks(COLLECTIONS, wanted)

    def identity(self, node: Node) -> str:
        """That of the collection that a node instances, or nothing."""
        content = node.content
        if not isinstance(content, Model | InterchangeModel | Asset | ClassBox):
            return ""
        if content not in self._identities:
            self._identities[content] = self._find_identity(content)
        return self._identities[content]

    def show(self, target: Any, node: Node) -> None:
        identity, collection = self.identity(node), None
        if identity and isinstance(node.content, Asset):
            collection = self._assets[node.content]
        elif identity:
            collection = self._collections.get(identity) or self._new(identity, node.content)
        target.instance_type = "COLLECTION" if collection else "NONE"
        target.instance_collection = collection

    def unused(self, identities: Iterable[str]) -> list[Any]:
        """Those of these collections that nothing instances any longer."""
        wanted = {identity.encode() for identity in identities if identity}
        idle = (each for each in bpy.data.collections if not each.users and not each.library)
        return [each for each in idle if each.get(MODEL) in wanted] if wanted else []

    def _find_identity(self, content: Model | InterchangeModel | Asset | ClassBox) -> str:
        options, slots = self._options, self._materials.slots
        if isinstance(content, Asset):
            return self._asset_identity(content)
        if isinstance(content, ClassBox):
            words = (f"{value * options.scale:.5g}" for value in content.corners)
            return "" if cube_size(content) else BOX + " ".join(words)
        if isinstance(content, Model) and not content.meshes:
            return ""
        if isinstance(content, Model):
            arrays = (array for each in content.meshes for array in (each.positions, each.uvs))
            source = digest(*map(np.ascontiguousarray, arrays))
            used = [slots(each.surface_types) for each in content.meshes]
            made = [
                MeshData(each, options, self._materials.is_lit).shape for each in content.meshes
            ]
        else:
            source = content.digest
            used = [slots(content.surface_types.values())]
            made = [each.digest if each else "" for each in content.images]
        textures = [texture for row in used for texture, _ in row]
        # The first word is for what the map asks for, and the second for how it was made.
        asked = digest(repr((content.name, source, textures, f"{options.scale:.5g}")).encode())
        identity = f"{asked} {digest(repr((used, made)).encode())}"
        if identity in self._collections:
            return identity
        for other, collection in self._collections.items():
            if other.startswith(asked) and not is_untouched(collection):
                return str(other)
        # Only by reading it does Blender find out whether it can.
        return identity if isinstance(content, Model) or self._new(identity, content) else ""

    def _asset_identity(self, asset: Asset) -> str:
        collection = self._assets.get(asset)
        if collection and holds_a_map(collection):
            self._report(f'"{asset.name}" holds a map, and so cannot stand for one of its entities')
            return ""
        return _identity_of(collection)

    def _new(self, identity: str, content: Any) -> Any:
        if isinstance(content, ClassBox):
            name, (objects, data) = "Box", ([self._new_box(content)], list[Any]())
        elif isinstance(content, Model):
            name, (objects, data) = content.name, self._new_meshes(content)
        else:
            name, (objects, data) = content.name, self._imported(content)
        if not objects:
            return None
        collection: Any = bpy.data.collections.new(block_name(name))
        for each in objects:
            collection.objects.link(each)
        if isinstance(content, ClassBox):
            collection[OMITTED] = collection.hide_render = True
        collection[MODEL] = identity.encode()
        stamp_model(collection)
        self._collections[identity] = collection
        self.made += [*objects, *data, collection]
        return collection

    def _new_meshes(self, model: Model) -> tuple[list[Any], list[Any]]:
        name = block_name(model.name.rpartition(".")[0].removesuffix("/tris").rpartition("/")[2])
        meshes = []
        for mesh in model.meshes:
            meshes.append(self._materials.new_mesh(name, self._materials.slots(mesh.surface_types)))
            MeshData(mesh, self._options, self._materials.is_lit).write(meshes[-1])
        return [bpy.data.objects.new(block_name(model.name), mesh) for mesh in meshes], meshes

    def _new_box(self, box: ClassBox) -> Any:
        pairs = list(zip(box.corners[:3], box.corners[3:], strict=True))
        added, half = bpy.data.objects.new("Box", None), self._options.scale / 2
        added.empty_display_type, added.hide_render = "CUBE", True
        added.location = [(low + high) * half for low, high in pairs]
        added.scale = [(high - low) * half for low, high in pairs]
        return added

    def _imported(self, model: InterchangeModel) -> tuple[list[Any], list[Any]]:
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
    """Half its side, if an empty can draw it by itself; else 0."""
    half = box.corners[-1]
    return half if box.corners == (-half,) * 3 + (half,) * 3 else 0.0


def holds_a_map(collection: Any) -> bool:
    return any(STORE in each for each in (collection, *collection.children_recursive))


def model_of(target: Any) -> str:
    """The identity of the model that an object instances, or else the name of what it does."""
    return _identity_of(
        target.instance_collection if target.instance_type == "COLLECTION" else None
    )


def _identity_of(collection: Any) -> str:
    if collection is None:
        return ""
    own = OWN + collection.get(CHOSEN, collection.name.encode()).decode()
    return str(collection[MODEL].decode() if MODEL in collection else own)
