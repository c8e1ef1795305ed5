"""Builds each object's collider when it is first wanted, and keeps it while it is current."""

from collections.abc import Collection, Iterable
from typing import Any

from ...core.arrays import Floats
from ...core.curves.colliders import Collider, CurveGeometry, build_colliders
from ...core.curves.meshes import ColliderMesh
from .appearances import Appearance
from .geometry import quick_box, read_geometry
from .meshes import read_mesh
from .probes import Probes
from .properties import track_width


class ColliderCache:
    """All is kept by the object's `session_uid`, so its instances share it."""

    def __init__(self) -> None:
        self.depsgraph: Any = None
        self._colliders: dict[int, Collider] = {}
        self._meshes: dict[int, ColliderMesh | None] = {}
        self._boxes: dict[int, Floats] = {}
        self._widths: dict[int, float] = {}
        # What is kept for any other object serves only if it turns out to be the same.
        self._current_colliders: set[int] = set()
        self._current_meshes: set[int] = set()

    def expire(self, uids: Collection[int] | None = None) -> None:
        """Those objects, or all, may have changed."""
        for uid in [*self._boxes, *self._colliders, *self._meshes] if uids is None else uids:
            self._boxes.pop(uid, None)
            self._current_colliders.discard(uid)
            self._current_meshes.discard(uid)

    def keep_only(self, uids: set[int]) -> None:
        gone = {*self._boxes, *self._colliders, *self._meshes} - uids
        self.expire(gone)
        for uid in gone:
            for kept in (self._colliders, self._meshes, self._widths):
                kept.pop(uid, None)

    def widened(self, curves: Iterable[Appearance]) -> set[int]:
        """Setting a custom property from Python does not count as an edit in Blender."""
        known = (each for each in curves if each.key[0] in self._widths)
        return {
            each.key[0] for each in known if self._widths[each.key[0]] != track_width(each.object)
        }

    def load(self, curves: Iterable[Appearance]) -> None:
        """Building many colliders at once is much quicker than one by one."""
        changed: dict[int, CurveGeometry] = {}
        wanted = {
            each.key[0]: each for each in curves if each.key[0] not in self._current_colliders
        }
        for uid, geometry in self._read(wanted).items():
            self._widths[uid] = geometry.track_width
            if uid not in self._colliders or self._colliders[uid].geometry != geometry:
                changed[uid] = geometry
        if changed:
            built = build_colliders(list(changed.values()))
            self._colliders.update(zip(changed, built, strict=True))
        self._current_colliders.update(wanted)

    def _read(self, curves: dict[int, Appearance]) -> dict[int, CurveGeometry]:
        """Those that had a question for a probe are read again, once it is answered."""
        probes, found = Probes(self.depsgraph), {}
        while curves:
            for uid, each in curves.items():
                found[uid] = read_geometry(each.object, probes, each.mesh, each.instances_curves)
            answered = probes.answer()
            curves = {uid: each for uid, each in curves.items() if each.object in answered}
        return found

    def collider(self, curve: Appearance) -> Collider:
        if curve.key[0] not in self._current_colliders:
            self.load([curve])
        return self._colliders[curve.key[0]]

    def load_boxes(self, curves: Iterable[Appearance]) -> None:
        """Those that are not to be had quickly come from their colliders."""
        wanted = {each.key[0]: each for each in curves if each.key[0] not in self._boxes}
        for uid, curve in wanted.items():
            if uid not in self._current_colliders:
                self._widths[uid] = track_width(curve.object)
                if (box := quick_box(curve.object, self.depsgraph)) is not None:
                    self._boxes[uid] = box
        slow = [curve for uid, curve in wanted.items() if uid not in self._boxes]
        self.load(slow)
        self._boxes.update((curve.key[0], self.collider(curve).mesh.box) for curve in slow)

    def box(self, curve: Appearance) -> Floats:
        """(2, 3) round its collider, after `load_boxes`."""
        return self._boxes[curve.key[0]]

    def mesh(self, solid: Appearance) -> ColliderMesh | None:
        if solid.mesh:
            return solid.mesh
        if (uid := solid.key[0]) not in self._current_meshes:
            evaluated = solid.object.evaluated_get(self.depsgraph)
            mesh = read_mesh(evaluated.to_mesh())
            evaluated.to_mesh_clear()
            if uid not in self._meshes or self._meshes[uid] != mesh:
                self._meshes[uid] = mesh
            self._current_meshes.add(uid)
        return self._meshes[uid]
