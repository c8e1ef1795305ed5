"""An object's material slots on a reload: which follow the map, and which are the user's."""

from typing import Any

from ...core.reload.manifest import Slots
from ...core.reload.merging import Merge
from ..importer.materials import LevelMaterials
from ..materials.edits import is_as_made, is_copy
from ..materials.library import IDENTITY


def update_slots(
    target: Any, old: Slots, new: Slots, materials: LevelMaterials, merge: Merge
) -> Slots:
    """Give an object the `new` slots, with what the user has put in the `old` ones.

    Returns the slots that it then has.
    """
    data, current = target.data, [(slot.link, slot.material) for slot in target.material_slots]
    filled = dict(zip(old, current, strict=False))
    outdated = {slot[0]: slot for slot in filled if slot not in new}
    slots, wanted = [], []
    for slot in new:
        earlier = outdated.get(slot[0])
        if slot not in filled and earlier and not _is_ours(filled[earlier], earlier[1]):
            slot = slot if merge.overrules(f"material {slot[0]}") else earlier
        slots.append(slot)
        wanted.append(filled.get(slot) or ("DATA", materials.by_identity[slot[1]]))
    wanted += current[len(old) :]

    if wanted != current:
        merge.has_written = True
        # Removing a slot renumbers the faces, but none of them uses one of the last.
        while len(data.materials) > len(wanted):
            data.materials.pop()
        for _ in range(len(data.materials), len(wanted)):
            data.materials.append(None)
        for index, (link, material) in enumerate(wanted):
            if link == "OBJECT" and index < len(new):
                data.materials[index] = materials.by_identity[new[index][1]]
            target.material_slots[index].link = link
            target.material_slots[index].material = material
    return tuple(slots)


def has_swapped_materials(target: Any, slots: Slots) -> bool:
    return len(target.material_slots) != len(slots) or any(
        not _was_made_for(slot.link, slot.material, identity) or is_copy(slot.material)
        for slot, (_, identity) in zip(target.material_slots, slots, strict=True)
    )


def _is_ours(filling: tuple[str, Any], identity: str) -> bool:
    return _was_made_for(*filling, identity) and is_as_made(filling[1])


def _was_made_for(link: str, material: Any, identity: str) -> bool:
    return link == "DATA" and material is not None and material.get(IDENTITY) == identity
