"""What becomes of the collections of models that a map no longer shows."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...core.reload.manifest import Slots
from ..importer.models import is_untouched
from ..materials.edits import is_as_made
from ..removal import remove_batch
from ..rna import name_stem
from ..stored import AS_MADE, IDENTITY, TEXTURE_NAME
from .changes import ReloadReport

_NAMED = ("COLLECTION", "OBJECT", "MESH")


def keep_edited_models(unused: Sequence[Any], changes: ReloadReport) -> None:
    for collection in unused:
        imported = _imported_materials(collection.objects)
        if not is_untouched(collection) or not all(map(is_as_made, imported)):
            collection.use_fake_user = True
            changes.note(
                f'the model "{collection.name}", which you changed, is gone from the map or was '
                "made anew: yours has a fake user"
            )


def remove_models(unused: Sequence[Any], made: Sequence[Any]) -> Slots:
    """With all that only they have. Returns the map's materials that they used.

    What was `made` in their place takes over their names.
    """
    if not unused:
        return ()
    objects = [each for collection in unused for each in collection.objects if each.users == 1]
    materials = {slot.material for each in objects for slot in each.material_slots} - {None}
    slots = tuple((each[TEXTURE_NAME], each[IDENTITY]) for each in materials if IDENTITY in each)
    imported, data = _imported_materials(objects), {each.data for each in objects if each.data}
    going = {*unused, *objects, *data}
    names = {each.name for each in going}
    made = [each for each in made if each.id_type in _NAMED and each not in going]
    made = [each for each in made if name_stem(each.name) in names]
    remove_batch([*unused, *objects])
    remove_batch([each for each in data if not each.users])
    idle = [each for each in imported if not each.users]
    images = {getattr(node, "image", None) for each in idle for node in each.node_tree.nodes}
    remove_batch(idle)
    remove_batch([each for each in images if each and not each.users])
    for each in made:
        each.name = name_stem(each.name)
    return slots


def _imported_materials(objects: Iterable[Any]) -> set[Any]:
    """Those that came with an OBJ, a glTF or an FBX."""
    found = (slot.material for each in objects for slot in each.material_slots)
    return {each for each in found if each and AS_MADE in each and IDENTITY not in each}
