"""What becomes of the collections of models that a map no longer shows."""

from collections.abc import Sequence
from typing import Any

import bpy

from ...core.reload.manifest import Slots
from ..importer.models import is_untouched
from ..stored import IDENTITY, TEXTURE_NAME
from .changes import Changes


def keep_edited_models(unused: Sequence[Any], changes: Changes) -> None:
    for collection in unused:
        if not is_untouched(collection):
            collection.use_fake_user = True
            changes.note(
                f'the map no longer shows the model "{collection.name}", which you changed: '
                "it has a fake user"
            )


def remove_models(unused: Sequence[Any]) -> Slots:
    """With the objects and meshes that only they have. Returns our materials that those used."""
    objects = [each for collection in unused for each in collection.objects if each.users == 1]
    materials = {slot.material for each in objects for slot in each.material_slots} - {None}
    data = {each.data for each in objects if each.data}
    if unused:
        bpy.data.batch_remove([*unused, *objects])
        bpy.data.batch_remove([each for each in data if not each.users])
    return tuple((each[TEXTURE_NAME], each[IDENTITY]) for each in materials if IDENTITY in each)
