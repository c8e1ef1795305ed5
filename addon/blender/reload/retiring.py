"""Dropped objects are removed, unless the user's work would be lost with them."""

from collections import Counter
from collections.abc import Sequence

import bpy
from bpy.types import Object

from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import ObjectRecord
from ..importer.collections import SET_ASIDE, MapCollections
from ..removal import remove_blocks
from ..stored import TAG
from .geometry import GeometryUpdater
from .slots import own_materials
from .transfer import PaintTransfer


def _remove_or_set_aside(
    gone: Sequence[tuple[ObjectEdits, Object]],
    geometry: GeometryUpdater,
    transfer: PaintTransfer,
    collections: MapCollections,
) -> list[tuple[ObjectRecord, Object]]:
    """Remove the dropped objects that have none of the user's work. Returns those set aside."""
    kept = {
        target
        for edits, target in gone
        if edits.record.conflict_base
        or edits.is_worked_on
        or geometry.is_reshaped(target, edits)
        # Paint alone keeps no object, if the paint can follow its brushes into other objects.
        or (edits.is_painted and not transfer.has_successors(edits.record))
    }
    idle = [target for _, target in gone if target not in kept]
    for target in idle:
        collections.unlink(target)
    kept |= _in_use(idle)
    for edits, target in gone:
        if transfer.has_successors(edits.record) and target not in kept:
            transfer.collect(target, edits, None)
            geometry.displaced += own_materials(target, edits)
        elif target in kept and edits.record.slots and not geometry.is_reshaped(target, edits):
            transfer.collect(target, edits, None, stays=True)

    unwanted = [target for target in idle if target not in kept]
    users = Counter(target.data for target in unwanted if target.data)
    data = [each for each, count in users.items() if each.users == count]
    aside = [(edits.record, target) for edits, target in gone if target in kept]
    for _, target in aside:
        collections.move(target, SET_ASIDE)
    remove_blocks([*unwanted, *data])
    return aside


def _set_copy_aside(target: Object, collections: MapCollections) -> None:
    """Put a copy of an object in Set Aside. The copy is the user's, and never follows the map."""
    copy = target.copy()
    copy.name = f"{target.name} (mine)"
    if target.data and not target.data.library:
        copy.data = target.data.copy()
        copy.data.name = copy.name
    del copy[TAG]
    collections.collection(SET_ASIDE).objects.link(copy)


def _in_use(unlinked: list[Object]) -> set[Object]:
    """Find the objects that a child, constraint, driver, marker or anything else refers to."""
    if not unlinked:
        return set()
    # The import itself sets the scene's camera, so that reference is not the user's work.
    candidates = set(unlinked)
    cameras = {scene: scene.camera for scene in bpy.data.scenes if scene.camera in candidates}
    for scene in cameras:
        scene.camera = None
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        # Reading this makes a view layer drop its references to unlinked objects.
        _ = layer.objects.active
    users = bpy.data.user_map(subset=unlinked)
    for scene, camera in cameras.items():
        scene.camera = camera
    return {each for each in unlinked if users.get(each)}
