"""A collection for each model, which is in no scene: the entities' empties instance it."""

from typing import Any

import bpy

from ...core.digests import digest
from ...core.level.nodes import Model
from ...core.options import ImportOptions
from .materials import LevelMaterials
from .meshes import MeshData

# On such a collection: a digest of the meshes and materials that it was made from.
MODEL = "brushwork_model"


class ModelCollections:
    """Any map that shows the same model shares its collection."""

    def __init__(self, materials: LevelMaterials, options: ImportOptions) -> None:
        self._materials, self._options = materials, options
        self._identities: dict[Model, str] = {}
        self._collections = {
            collection[MODEL].decode(): collection
            for collection in reversed(bpy.data.collections)
            if collection.get(MODEL) and not collection.library
        }
        self.made: list[Any] = []

    def identity(self, model: Model) -> str:
        if model not in self._identities:
            meshes = [
                (MeshData(mesh, self._options).shape, self._materials.slots(mesh.surface_types))
                for mesh in model.meshes
            ]
            self._identities[model] = digest(repr((model.name, meshes)).encode())
        return self._identities[model]

    def collection(self, model: Model) -> Any:
        identity = self.identity(model)
        if identity not in self._collections:
            collection: Any = bpy.data.collections.new(model.name)
            collection[MODEL], self._collections[identity] = identity.encode(), collection
            for mesh in model.meshes:
                data = self._materials.new_mesh(
                    model.name, self._materials.slots(mesh.surface_types)
                )
                MeshData(mesh, self._options).fill(data)
                collection.objects.link(added := bpy.data.objects.new(model.name, data))
                self.made += [added, data]
            self.made.append(collection)
        return self._collections[identity]


def model_of(target: Any) -> str:
    """The identity of the model that an object instances, or else the name of what it does."""
    shown = target.instance_collection if target.instance_type == "COLLECTION" else None
    return str(shown.get(MODEL, shown.name.encode()).decode()) if shown else ""


def show_model(target: Any, collection: Any) -> None:
    target.instance_type = "COLLECTION" if collection else "NONE"
    target.instance_collection = collection
