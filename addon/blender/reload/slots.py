"""An object's material slots on a reload: which follow the map, and which are the user's."""

from typing import Any, NamedTuple

from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import Slots
from ...core.reload.merging import Merge, Preference
from ..importer.materials import LevelMaterials
from ..materials.edits import OWN, identity_of, is_as_made
from ..stored import TEXTURE_NAME

SlotContent = tuple[str, Any]  # A slot's link and its material.


class SlotPlan(NamedTuple):
    slots: Slots  # The map's, but for any in which a conflict keeps the earlier one.
    contents: list[SlotContent]  # Those of `slots`, and then the user's own slots.
    displaced: list[Any]  # The user's materials that no slot has any longer.


def slot_identities(target: Any) -> tuple[str | None, ...]:
    return tuple(map(_identity_in, _contents(target)))


def plan_slots(
    target: Any, edits: ObjectEdits, new: Slots, materials: LevelMaterials, merge: Merge
) -> SlotPlan:
    """The `new` slots, with what the user has put in the `old` ones."""
    current, old, places = _contents(target), edits.record.slots, edits.slot_places
    contents_by_slot = {
        slot: current[place] for slot, place in zip(old, places, strict=True) if place >= 0
    }
    outdated = {
        slot: content
        for slot, content in contents_by_slot.items()
        if slot not in new and not (_identity_in(content) == slot[1] and is_as_made(content[1]))
    }
    slots, contents = [], []
    for slot in new:
        content = contents_by_slot.get(slot)
        earlier = next((each for each in outdated if each[0] == slot[0]), None)
        if content is None and earlier and _is_substitution(earlier, slot, outdated[earlier]):
            # What the user has put in this very slot outlasts a choice for all.
            is_own = outdated[earlier][1] and _identity_in(outdated[earlier]) != earlier[1]
            content = outdated[earlier] if is_own else None
        elif content is None and earlier:
            winner = merge.resolve(f"material {slot[0]}", earlier[1])
            content = None if winner is Preference.MAP else contents_by_slot[earlier]
            slot = earlier if winner is Preference.UNDECIDED else slot
        slots.append(slot)
        contents.append(content or ("DATA", materials.by_identity[slot[1]]))
    contents += [content for place, content in enumerate(current) if place not in places]
    displaced = [each[1] for each in outdated.values() if each[1] and each not in contents]
    return SlotPlan(tuple(slots), contents, displaced)


def apply_slots(target: Any, plan: SlotPlan, materials: LevelMaterials) -> None:
    """The faces' indices are left for the caller to set."""
    data = target.data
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


def slot_for(target: Any, material: Any, slots: Slots) -> int:
    """The slot for a face that the user gave this material. One is added if none has it."""
    current = [content[1] for content in _contents(target)]
    if material in current:
        return current.index(material)
    # One of the map's own goes on following its texture.
    textures = [texture for texture, _ in slots]
    if material and material.get(TEXTURE_NAME) in textures and is_as_made(material):
        return textures.index(material[TEXTURE_NAME])
    target.data.materials.append(material)
    return len(current)


def own_materials(target: Any, edits: ObjectEdits) -> list[Any]:
    """Those in the slots that the user has added."""
    added = (s for index, s in enumerate(target.material_slots) if index not in edits.slot_places)
    return [slot.material for slot in added if slot.material]


def _contents(target: Any) -> list[SlotContent]:
    return [(slot.link, slot.material) for slot in target.material_slots]


def _identity_in(content: SlotContent) -> str | None:
    link, material = content
    return identity_of(material) if link == "DATA" and material else None


def _is_substitution(old: tuple[str, str], new: tuple[str, str], content: SlotContent) -> bool:
    """Whether it is the user's choice for a texture that has changed, and not the map."""
    return old[1].startswith(OWN) or new[1].startswith(OWN) or _identity_in(content) == new[1]
