"""A collection for each model, which is in no scene: the entities' empties instance it."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...core.assets import Asset, block_name
from ...core.digests import digest
from ...core.level.level import Level
from ...core.level.nodes import ClassBox, InterchangeModel, Model, Node
from ...core.problems import Problem, ProblemKind
from ..assets import COLLECTIONS, AssetLinks
from ..rna import read_array
from ..stored import IDENTITY, OMITTED, STORE
from .interchange import import_model
from .materials import LevelMaterials
from .meshes import MeshData

# On such a collection: a digest of what it was made from, and one of its contents as made.
MODEL, AS_MADE = "brushwork_model", "brushwork_made"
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
        if isinstance(content, Model):
            meshes = [(MeshData(m, options).shape, slots(m.surface_types)) for m in content.meshes]
            return digest(repr((content.name, meshes)).encode())
        settings = (
            (content.rotation * options.scale).round(7),
            slots(content.surface_types.values()),
        )
        identity = digest(repr((content.name, digest(content.data), settings)).encode())
        # Only by reading it does Blender find out whether it can.
        return identity if identity in self._collections or self._new(identity, content) else ""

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
        collection[MODEL], collection[AS_MADE] = identity.encode(), _state(collection)
        self._collections[identity] = collection
        self.made += [*objects, *data, collection]
        return collection

    def _new_meshes(self, model: Model) -> tuple[list[Any], list[Any]]:
        name = block_name(model.name.rpartition(".")[0].removesuffix("/tris").rpartition("/")[2])
        meshes = []
        for mesh in model.meshes:
            meshes.append(self._materials.new_mesh(name, self._materials.slots(mesh.surface_types)))
            MeshData(mesh, self._options).write(meshes[-1])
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
        objects, data = import_model(model, self._options.scale, materials)
        if not objects:
            self._report(f"{model.path or model.name} is damaged: Blender finds no faces in it")
        return objects, data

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


def is_untouched(collection: Any) -> bool:
    return bool(collection.get(AS_MADE) == _state(collection))


def _identity_of(collection: Any) -> str:
    return str(collection.get(MODEL, collection.name.encode()).decode()) if collection else ""


def _state(collection: Any) -> bytes:
    """Changes with whatever a user is likely to alter in a model."""
    found: list[Any] = [collection.name, len(collection.children), collection.instance_offset[:]]
    for each in collection.objects:
        found += [
            each.name,
            each.location[:],
            each.rotation_euler[:],
            each.scale[:],
            list(each.keys()),
        ]
        found += [len(each.modifiers), len(each.vertex_groups), bool(each.animation_data)]
        found += [slot.material and slot.material.get(IDENTITY, "") for slot in each.material_slots]
        if each.type == "MESH":
            mesh = each.data
            layers = [(mesh.vertices, "co", 3), *((uv.uv, "vector", 2) for uv in mesh.uv_layers)]
            found += [digest(read_array(*layer)) for layer in layers]
            found += [len(mesh.polygons), len(mesh.color_attributes), bool(mesh.shape_keys)]
    return digest(repr(found).encode()).encode()
