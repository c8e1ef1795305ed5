"""The meshes that the copies of a linked group share.

A reload goes object by object. So it gives each copy a mesh of its own, and afterwards lets those
that are still alike share again.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ...core.reload.manifest import Manifest
from ..importer.specs import ObjectSpec
from ..removal import remove_blocks


class SharedMeshes:
    def __init__(self, manifest: Manifest, objects: dict[int, Any]) -> None:
        """`objects` has the map's, by their record's number."""
        users = defaultdict(list)
        for record in manifest.records:
            target = objects.get(record.number)
            if record.shares and target and target.type == "MESH" and not target.data.library:
                users[target.data].append(target)
        # A mesh that the user has given to one copy alone stays so.
        self._apart = {each[0] for each in users.values() if not each[1:]}
        self._copies = set()
        for mesh, targets in users.items():
            for target in targets[1:]:
                target.data = mesh.copy()
                self._copies.add(target.data)

    def share(self, objects: Iterable[tuple[ObjectSpec, Any]]) -> None:
        sets = defaultdict(list)
        for spec, target in objects:
            if spec.node.shares and target.type == "MESH":
                sets[spec.node.shares].append(target)
        spare: dict[Any, None] = {}
        for targets in sets.values():
            kept: list[Any] = []
            # The meshes that were there before come first, and keep their names.
            for target in sorted(targets, key=lambda each: each.data in self._copies):
                mesh = target.data
                like = next((each for each in kept if _are_alike(each, mesh)), None)
                if like is None or target in self._apart:
                    kept += [mesh] * (like is None)
                elif like != mesh:
                    target.data, spare[mesh] = like, None
        remove_blocks([mesh for mesh in spare if not mesh.users])


def _are_alike(first: Any, second: Any) -> bool:
    return first == second or (
        first.materials[:] == second.materials[:]
        and bool(first.shape_keys) == bool(second.shape_keys)
        and first.unit_test_compare(mesh=second) == "Same"
    )
