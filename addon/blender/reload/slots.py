"""Merges an object's material slots, keeping the slots that the user has added or changed."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from bpy.types import Material, Object

from ...core.formats.map.formatter import plain_name
from ...core.reload.conflicts import SHAPE, Merge, Preference
from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Slots
from ..importer.materials import LevelMaterials
from ..materials.edits import OWN, identity_of, is_unedited
from ..stored import IDENTITY, TEXTURE_NAME
from .mesh_layers import mesh_of
from .own_geometry import texture_name

_SlotContent = tuple[Literal["DATA", "OBJECT"], Any]  # A slot's link, and its material or None.


class SlotPlan(NamedTuple):
    """The material slots that an object is to have after a reload."""

    slots: Slots  # The map's slots. A slot in conflict keeps its earlier material.
    # The link and material for each of `slots`, followed by the slots that the user added.
    contents: list[_SlotContent]
    displaced: list[Material]  # The user's materials that are no longer in any slot.


def slot_identities(target: Object) -> tuple[str | None, ...]:
    return tuple(map(_identity_in, _contents(target)))


def plan_slots(
    target: Object, edits: ObjectEdits, new: Slots, materials: LevelMaterials, merge: Merge
) -> SlotPlan:
    """Plan the map's `new` slots, keeping the materials that the user has put in the old ones.

    If Write Back has just written a user's material as a texture, it fills that texture's slot.
    """
    current, old, places = _contents(target), edits.record.slots, edits.slot_places
    contents_by_slot = {
        slot: current[place] for slot, place in zip(old, places, strict=True) if place >= 0
    }
    outdated = {
        slot: content
        for slot, content in contents_by_slot.items()
        if slot not in new and not (_identity_in(content) == slot[1] and is_unedited(content[1]))
    }
    added = [content for place, content in enumerate(current) if place not in places]
    by_texture: dict[str, _SlotContent] = {}
    if SHAPE in merge.written:
        own = [each for each in added if each[1] and not each[1].get(IDENTITY)]
        by_texture = {plain_name(texture_name(each[1])).lower(): each for each in own}
    slots, contents = [], []
    for slot in new:
        content = contents_by_slot.get(slot) or by_texture.get(slot[0].lower())
        earlier = next((each for each in outdated if each[0] == slot[0]), None)
        if content is None and earlier and _is_substitution(earlier, slot, outdated[earlier]):
            # A material that the user put in this slot wins over a scene-wide replacement.
            is_own = outdated[earlier][1] and _identity_in(outdated[earlier]) != earlier[1]
            content = outdated[earlier] if is_own else None
        elif content is None and earlier:
            winner = merge.resolve(f"material {slot[0]}", earlier[1])
            content = None if winner is Preference.MAP else contents_by_slot[earlier]
            slot = earlier if winner is Preference.UNDECIDED else slot
        slots.append(slot)
        contents.append(content or ("DATA", materials.by_identity[slot[1]]))
    contents += [content for content in added if content not in contents]
    displaced = [each[1] for each in outdated.values() if each[1] and each not in contents]
    return SlotPlan(tuple(slots), contents, displaced)


def apply_slots(target: Object, plan: SlotPlan, materials: LevelMaterials) -> None:
    """Fill an object's slots as planned. The caller sets the faces' material indices."""
    data = mesh_of(target)
    if plan.contents == _contents(target):
        return
    while len(data.materials) > len(plan.contents):
        data.materials.pop()
    for _ in range(len(data.materials), len(plan.contents)):
        data.materials.append(None)
    for index, (link, material) in enumerate(plan.contents):
        if link == "OBJECT" and index < len(plan.slots):
            data.materials[index] = materials.by_identity.get(plan.slots[index][1])
        target.material_slots[index].link = link
        target.material_slots[index].material = material


def slot_for(target: Object, material: Material | None, slots: Slots) -> int:
    """Find the slot for a face that the user gave this material, adding a slot if need be."""
    current = [content[1] for content in _contents(target)]
    if material in current:
        return current.index(material)
    # For an unedited imported material, use the existing slot of the same texture.
    textures = [texture for texture, _ in slots]
    if material and material.get(TEXTURE_NAME) in textures and is_unedited(material):
        return textures.index(material[TEXTURE_NAME])
    mesh_of(target).materials.append(material)
    return len(current)


def renew_materials(objects: Iterable[Object], materials: LevelMaterials) -> None:
    """Give the user's own meshes the map's present materials, as after its light is baked.

    Only an imported material that the user has not edited gives way.
    """
    current = (each for each in materials.by_identity.values() if each.get(IDENTITY))
    by_texture = {each[TEXTURE_NAME].lower(): each for each in current}
    for slot in (slot for target in objects for slot in target.material_slots):
        old = slot.material
        if old and old.get(IDENTITY) and identity_of(old) not in materials.by_identity:
            new = by_texture.get(old[TEXTURE_NAME].lower())
            if new and not identity_of(old).startswith(OWN) and is_unedited(old):
                slot.material = new


def own_materials(target: Object, edits: ObjectEdits) -> list[Material]:
    """List the materials in the slots that the user has added."""
    added = (s for index, s in enumerate(target.material_slots) if index not in edits.slot_places)
    return [slot.material for slot in added if slot.material]


def _contents(target: Object) -> list[_SlotContent]:
    return [(slot.link, slot.material) for slot in target.material_slots]


def _identity_in(content: _SlotContent) -> str | None:
    link, material = content
    return identity_of(material) if link == "DATA" and material else None


def _is_substitution(old: tuple[str, str], new: tuple[str, str], content: _SlotContent) -> bool:
    """Whether a slot changed because the user set or cleared its texture's replacement material."""
    return old[1].startswith(OWN) or new[1].startswith(OWN) or _identity_in(content) == new[1]
