"""The collections of models that the map no longer shows."""

from collections.abc import Iterable, Sequence

from bpy.types import ID, Collection, Material, Object

from ...core.reload.manifest import Slots
from ..importer.models import is_untouched
from ..materials.edits import is_as_made
from ..removal import remove_batch
from ..rna import name_stem
from ..stored import AS_MADE, IDENTITY, TEXTURE_NAME
from .changes import ReloadReport

_NAMED = ("COLLECTION", "OBJECT", "MESH")


def _keep_edited_models(unused: Sequence[Collection], report: ReloadReport) -> None:
    """Give a fake user to each unused model that the user has changed."""
    for collection in unused:
        imported = _imported_materials(collection.objects)
        if not is_untouched(collection) or not all(map(is_as_made, imported)):
            collection.use_fake_user = True
            report.note(
                f'the model "{collection.name}", which you changed, is gone from the map or was '
                "made anew: yours has a fake user"
            )


def _remove_models(unused: Sequence[Collection], made: Sequence[ID]) -> Slots:
    """Remove models and the data that only they use. Returns the map's materials that they had.

    The data-blocks that were `made` to replace them take over their names.
    """
    if not unused:
        return ()
    objects = [each for collection in unused for each in collection.objects if each.users == 1]
    materials = {s.material for each in objects for s in each.material_slots if s.material}
    slots = tuple((each[TEXTURE_NAME], each[IDENTITY]) for each in materials if each.get(IDENTITY))
    imported, data = _imported_materials(objects), {each.data for each in objects if each.data}
    going = {*unused, *objects, *data}
    names = {each.name for each in going}
    made = [each for each in made if each.id_type in _NAMED and each not in going]
    made = [each for each in made if name_stem(each.name) in names]
    remove_batch([*unused, *objects])
    remove_batch([each for each in data if not each.users])
    idle = [each for each in imported if not each.users]
    trees = [each.node_tree for each in idle if each.node_tree]
    images = {getattr(node, "image", None) for tree in trees for node in tree.nodes}
    remove_batch(idle)
    remove_batch([each for each in images if each and not each.users])
    for each in made:
        each.name = name_stem(each.name)
    return slots


def _imported_materials(objects: Iterable[Object]) -> set[Material]:
    """Find the materials that came with an OBJ, a glTF or an FBX."""
    found = (slot.material for each in objects for slot in each.material_slots)
    return {each for each in found if each and each.get(AS_MADE) and not each.get(IDENTITY)}
