"""Finds or makes the materials that a level's meshes use, and removes those no longer needed."""

from collections.abc import Iterable
from dataclasses import replace

import bpy

from ...core.level.level import Level
from ...core.level.lighting.shadows import is_opaque
from ...core.level.nodes import InterchangeModel, Mesh, Model
from ...core.materials.specs import baked_light
from ...core.paths import is_compiled
from ...core.reload.manifest import Slots
from ..assets import MATERIALS, AssetLinks
from ..materials.edits import identity_of, is_unedited, store_edit_digests
from ..materials.library import materials_for, remove_materials
from ..stored import IDENTITY, TEXTURE_NAME


class LevelMaterials:
    """Provides a material for each `SurfaceType` (a texture and how it is drawn) in a level.

    If the user has supplied a replacement for the texture, that material is used. Otherwise an
    imported material is reused or built.
    """

    def __init__(
        self, level: Level, links: AssetLinks, token: str, wanted: set[int] | None = None
    ) -> None:
        """`wanted` has indices into `level.surface_types`. It defaults to all the types in use."""
        contents = {id(node.content): node.content for node in level.nodes}.values()
        wanted = wanted or _surface_types(contents)
        types = {index: level.surface_types[index] for index in sorted(wanted)}
        assets = {index: level.assets.material(each.texture.name) for index, each in types.items()}
        replacements = links.blocks(MATERIALS, filter(None, assets.values()))
        used = [index for index in types if assets[index] not in replacements]
        before = set(bpy.data.materials)
        baked = None if level.light_map is None else baked_light(level.game, level.options, token)
        # A compiler removes the outside of a level, as the Playable option does.
        options = level.options
        options = replace(options, surfaces="PLAYABLE") if is_compiled(level.path) else options
        has_styles = bool(level.light_map and level.light_map.layers)
        used_types = [types[index] for index in used]
        found = materials_for(
            used_types, options, baked, has_light_styles=has_styles, has_fog=bool(level.fogs)
        )
        self.surface_types = level.surface_types
        self.added = [material for material in dict.fromkeys(found) if material not in before]
        for surface, material in zip(used_types, found, strict=True):
            # A liquid that stops the compiler's light stops the lamps', though it is see-through.
            if surface.liquid and is_opaque(surface, level.game.lights) and material in self.added:
                material.use_transparent_shadow = False
        for material in self.added:
            store_edit_digests(material)
        self.by_identity = {material[IDENTITY]: material for material in found}
        self._slots = {
            index: (material[TEXTURE_NAME], material[IDENTITY])
            for index, material in zip(used, found, strict=True)
        }
        for index, asset in assets.items():
            if asset in replacements:
                self._slots[index] = types[index].texture.name, identity_of(replacements[asset])
                self.by_identity[identity_of(replacements[asset])] = replacements[asset]

    def slots(self, surface_types: Iterable[int]) -> Slots:
        return tuple([self._slots[index] for index in surface_types])

    def new_mesh(self, name: str, slots: Slots) -> bpy.types.Mesh:
        """Make an empty mesh with these material slots."""
        mesh = bpy.data.meshes.new(name)
        for _, identity in slots:
            mesh.materials.append(self.by_identity[identity])
        return mesh

    def discard_unused(self, earlier: Iterable[Slots]) -> None:
        """Remove unused materials that the map no longer needs or that this import just added.

        A material that the user has edited gets a fake user instead, so that saving keeps it.
        """
        identities = {identity for slots in earlier for _, identity in slots}
        identities -= self.by_identity.keys()
        identities |= {material[IDENTITY] for material in self.added}
        unused = [m for m in bpy.data.materials if not m.users and m.get(IDENTITY) in identities]
        unused = [material for material in unused if not material.library]
        for material in unused:
            material.use_fake_user = not is_unedited(material)
        unused = [material for material in unused if not material.use_fake_user]
        successors = {m[TEXTURE_NAME]: m for m in self.added if m.users}
        names = [(successors.get(material[TEXTURE_NAME]), material.name) for material in unused]
        remove_materials(unused)
        for successor, name in names:
            if successor and successor.name.startswith(name):
                successor.name = name
                store_edit_digests(successor)


def _surface_types(contents: Iterable[object]) -> set[int]:
    used: set[int] = set()
    for content in contents:
        if isinstance(content, InterchangeModel):
            used.update(content.surface_types.values())
        elif isinstance(content, Mesh | Model):
            meshes = content.meshes if isinstance(content, Model) else [content]
            used.update(index for mesh in meshes for index in mesh.surface_types)
    return used
