"""The materials that a level's meshes use."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...core.level.level import Level
from ...core.level.nodes import Mesh, Model
from ...core.reload.manifest import Slots
from ..materials.edits import is_as_made, stamp_material
from ..materials.library import IDENTITY, TEXTURE_NAME, materials_for, remove_materials


class LevelMaterials:
    """A material for each surface type in use."""

    def __init__(self, level: Level) -> None:
        contents = {id(node.content): node.content for node in level.nodes}.values()
        meshes = [each for each in contents if isinstance(each, Mesh)]
        meshes += [mesh for each in contents if isinstance(each, Model) for mesh in each.meshes]
        used = sorted({index for mesh in meshes for index in mesh.surface_types})
        before = set(bpy.data.materials)
        found = materials_for([level.surface_types[index] for index in used], level.options)
        self.added = [material for material in dict.fromkeys(found) if material not in before]
        for material in self.added:
            stamp_material(material)
        self.by_identity = {material[IDENTITY]: material for material in found}
        self._slots = {
            index: (material[TEXTURE_NAME], material[IDENTITY])
            for index, material in zip(used, found, strict=True)
        }

    def slots(self, surface_types: Iterable[int]) -> Slots:
        return tuple([self._slots[index] for index in surface_types])

    def new_mesh(self, name: str, slots: Slots) -> Any:
        """An empty mesh with these slots."""
        mesh = bpy.data.meshes.new(name)
        for _, identity in slots:
            mesh.materials.append(self.by_identity[identity])
        return mesh

    def discard_unused(self, earlier: Iterable[Slots]) -> None:
        """Remove the materials that the map has dropped, or that were just added, if idle.

        One that the user has edited gets a fake user instead, or the next save would drop it.
        """
        identities = {
            identity for slots in earlier for _, identity in slots
        } - self.by_identity.keys()
        identities |= {material[IDENTITY] for material in self.added}
        idle = [m for m in bpy.data.materials if not m.users and m.get(IDENTITY) in identities]
        for material in idle:
            material.use_fake_user = not is_as_made(material)
        idle = [material for material in idle if not material.use_fake_user]
        heirs = {m[TEXTURE_NAME]: m for m in self.added if m.users}
        names = [(heirs.get(material[TEXTURE_NAME]), material.name) for material in idle]
        remove_materials(idle)
        for heir, name in names:
            if heir and heir.name.startswith(name):
                heir.name = name
                stamp_material(heir)
