"""Stores on an object which tracks it follows and how, and reads those tracks as they are now."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.curves.pins import PinnedCurve
from ...core.curves.world_curves import WorldCurve
from ..curves.collider_cache import ColliderCache
from ..curves.hits import CurveInstance
from ..curves.instances import ObjectInstance, are_valid_transforms
from ..curves.modifiers import node_modifiers
from ..curves.properties import FOLLOWS
from ..curves.scene import SceneCurves
from .ground import Ground


class TrackId(NamedTuple):
    """Identifies a curve or one instance of it. It survives renaming and saving."""

    curve: Object
    instancer: Object | None
    persistent_id: tuple[int, ...]


def id_of(instance: CurveInstance) -> TrackId:
    return TrackId(instance.curve, instance.instancer, instance.key[2:])


class Record(NamedTuple):
    """One way in which an object follows tracks. `values` are stored as JSON."""

    tracks: list[TrackId]
    values: Any


def kinds_of(target: Object) -> list[str]:
    """List the names of an object's records, such as "place" and "weld 1"."""
    records = target.get(FOLLOWS)
    return list(records.keys()) if hasattr(records, "keys") else []


def read_record(target: Object, kind: str) -> Record | None:
    """Return an object's record, or None if it has none or one of its tracks has been removed."""
    if kind not in kinds_of(target):
        return None
    stored = target[FOLLOWS][kind]
    ids, values = json.loads(stored["json"])
    tracks = [
        TrackId(stored.get(f"curve {number}"), stored.get(f"instancer {number}"), tuple(own))
        for number, own in enumerate(ids)
    ]
    return Record(tracks, values) if all(each.curve for each in tracks) else None


def write_record(target: Object, kind: str, record: Record) -> None:
    ids = [each.persistent_id for each in record.tracks]
    stored: dict[str, Any] = {"json": json.dumps([ids, record.values]).encode()}
    for number, (curve, instancer, _) in enumerate(record.tracks):
        stored[f"curve {number}"] = curve
        if instancer:
            stored[f"instancer {number}"] = instancer
    if not kinds_of(target):
        target[FOLLOWS] = {}
    target[FOLLOWS][kind] = stored


def erase_records(target: Object, *kinds: str) -> None:
    for kind in set(kinds_of(target)).intersection(kinds):
        del target[FOLLOWS][kind]
    if not kinds_of(target):
        target.pop(FOLLOWS, None)


def followed_by(target: Object, kind: str) -> Iterator[Object]:
    """Yield the curves and instancers in a record, which is quicker than reading all of it."""
    return (each for each in target[FOLLOWS][kind].values() if isinstance(each, Object))


def records_among(objects: Iterable[Object], kind: str) -> dict[Object, Record]:
    found = ((each, read_record(each, kind)) for each in objects if each.is_editable)
    return {each: record for each, record in found if record}


class TrackReader:
    """Reads each track once. It holds for as long as no curve changes."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self.depsgraph: Any = depsgraph
        self._instances: dict[TrackId, CurveInstance | None] = {}
        self._pinned: dict[WorldCurve, PinnedCurve] = {}

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.depsgraph)

    @cached_property
    def _curves(self) -> SceneCurves:
        curves = SceneCurves(live=True)
        curves.update(self.depsgraph)
        return curves

    def instance(self, track: TrackId) -> CurveInstance | None:
        """Return a track, or None if it is not in the scene or has no length."""
        if track not in self._instances:
            found = self._read(track)
            self._instances[track] = found if found and found.world.drawn_splines else None
        return self._instances[track]

    def pinned(self, curve: WorldCurve) -> PinnedCurve:
        if curve not in self._pinned:
            self._pinned[curve] = PinnedCurve(curve)
        return self._pinned[curve]

    def _read(self, track: TrackId) -> CurveInstance | None:
        curve, uid = track.curve, track.curve.session_uid
        if track.instancer:
            return self._curves.instance((uid, track.instancer.session_uid, *track.persistent_id))
        # What geometry nodes output is found only by going through the whole scene.
        if node_modifiers(curve) and (shown := self._curves.instance((uid,))):
            return shown
        matrix = np.array(curve.evaluated_get(self.depsgraph).matrix_world, np.float64)
        is_in_scene = self.depsgraph.scene.original.objects.get(curve.name) == curve
        if not (is_in_scene and are_valid_transforms(matrix)):
            return None
        cache = ColliderCache()
        cache.depsgraph = self.depsgraph
        return CurveInstance(ObjectInstance(curve, None, (uid,), matrix, is_curve=True), cache)
