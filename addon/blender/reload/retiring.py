"""Removes the objects that a map no longer has, and sets aside what would be lost with them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import bpy

from ...core.reload.diff import ObjectEdits
from ...core.reload.manifest import ObjectRecord
from ..importer.collections import SET_ASIDE, MapCollections
from ..removal import remove_blocks
from ..stored import TAG
from .geometry import GeometryUpdater
from .slots import own_materials
from .transfer import DetailTransfer


def retire(
    gone: Sequence[tuple[ObjectEdits, Any]],
    geometry: GeometryUpdater,
    transfer: DetailTransfer,
    collections: MapCollections,
) -> list[tuple[ObjectRecord, Any]]:
    """Returns the objects that are set aside instead of removed."""
    kept = {
        target
        for edits, target in gone
        if edits.record.conflict_base
        or edits.is_worked_on
        or geometry.is_reshaped(target, edits)
        # Paint needs no object of its own if it can follow its brushes into others.
        or (edits.is_painted and not transfer.has_heirs(edits.record))
    }
    idle = [target for _, target in gone if target not in kept]
    for target in idle:
        collections.unlink(target)
    kept |= _in_use(idle)
    for edits, target in gone:
        if transfer.has_heirs(edits.record) and target not in kept:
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


def set_copy_aside(target: Any, collections: MapCollections) -> None:
    """A copy of an object as it is now, which is the user's own and no longer follows the map."""
    copy = target.copy()
    copy.name = f"{target.name} (mine)"
    if target.data and not target.data.library:
        copy.data = target.data.copy()
        copy.data.name = copy.name
    del copy[TAG]
    collections.collection(SET_ASIDE).objects.link(copy)


def _in_use(unlinked: list[Any]) -> set[Any]:
    """Those that anything points at: a child, a constraint, a driver, a timeline marker..."""
    if not unlinked:
        return set()
    # An import makes the map's camera the scene's, so that is no sign of work.
    candidates = set(unlinked)
    cameras = {scene: scene.camera for scene in bpy.data.scenes if scene.camera in candidates}
    for scene in cameras:
        scene.camera = None
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        _ = layer.objects.active  # Until this is read, a layer points at what was unlinked.
    used = {each for each, users in bpy.data.user_map(subset=unlinked).items() if users}
    for scene, camera in cameras.items():
        scene.camera = camera
    return used
