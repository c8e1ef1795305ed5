"""Keeps what Place has put down at its distance, offset and height while its track changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.curves.frames import Frames, frames_along
from ...core.curves.nearest import nearest_parameter
from ...core.curves.pins import Pin, PinPlace
from ...core.curves.world_curves import WorldSpline
from ..rna import animated_paths
from .placement import ADDITIVE_CONSTRAINTS, TRANSFORMS, TrackPlacement, parent_space
from .records import Record, TrackId, TrackReader, records_among, write_record

KIND = "place"
# Two matrices are the same if they differ by less than this, plus the rounding of 32 bits.
SAME_MATRIX, ROUNDING = 1e-4, 1e-6
_TURNED_ROUND = np.diag([-1.0, -1, 1, 1])


class Row(NamedTuple):
    """A row's settings. Each of its objects has them, so that any of those may be deleted."""

    token: str  # A random text that tells this row from others.
    spacing: float
    max_count: int  # 0 for as many as fit.
    reach: float | None  # How far from its start the row ends, or None at the spline's end.
    pose: list[list[float]]  # The pose of an object that the user has not moved.
    slots: int  # How many places have been filled. One that is empty now was emptied by the user.


class Placing(NamedTuple):
    """How one object stands on a track."""

    track: TrackId
    pin: Pin | None  # None until `put` has placed the object.
    placement: TrackPlacement
    pose: Floats  # The object's matrix in the track's frame.
    last: Floats | None  # Its world matrix when we last looked, to tell if the user has moved it.
    row: Row | None = None
    slot: int = 0  # Its number in the row. The instancer of a long row has -1.


def placed_among(objects: Iterable[Object]) -> dict[Object, Placing]:
    found = {}
    for target, ((track,), values) in records_among(objects, KIND).items():
        pin, placement, pose, last, row, slot = values
        matrices = np.array(pose), np.array(last)
        found[target] = Placing(
            track, Pin(*pin), TrackPlacement(*placement), *matrices, row and Row(*row), slot
        )
    return found


def store(target: Object, placed: Placing) -> None:
    track, pin, placement, pose, last, row, slot = placed
    assert last is not None
    values = [pin, placement, pose.tolist(), last.tolist(), row, slot]
    write_record(target, KIND, Record([track], values))


def is_same_matrix(first: Floats, second: Floats | None) -> bool:
    limit = SAME_MATRIX + ROUNDING * np.abs(first).max()
    return second is not None and bool(np.abs(first - second).max() <= limit)


def world_of(target: Object) -> Floats:
    """Return an object's world matrix without its constraints."""
    basis = target.matrix_basis
    return np.array(parent_space(target) @ basis if target.parent else basis, np.float64)


def is_free(target: Object) -> bool:
    """Tell whether an object's place is ours to set, and not that of keyframes or a constraint."""
    is_carried = any(each.type in ADDITIVE_CONSTRAINTS for each in target.constraints)
    return not (is_carried or animated_paths(target) & TRANSFORMS)


def stands_at(frames: Frames, placements: Sequence[TrackPlacement], reader: TrackReader) -> Floats:
    """Return the (n, 4, 4) matrices that poses are relative to. One placement may serve all."""
    upright, on_ground, offsets = np.array(
        [(each.upright, each.on_ground, each.offset) for each in placements], np.float64
    ).T
    matrices = frames.matrices(upright.all())
    if upright.any() and not upright.all():
        matrices[upright > 0] = frames.matrices(True)[upright > 0]
    if on_ground.any():
        feet = matrices[:, :3, 3] - offsets[:, np.newaxis] * matrices[:, :3, 0]
        matrices[:, 2, 3] += on_ground * np.nan_to_num(reader.ground.heights(feet) - feet[:, 2])
    return matrices


def put(
    items: dict[Object, tuple[Placing, PinPlace]], reader: TrackReader
) -> dict[Object, tuple[Placing, PinPlace]]:
    """Move objects to places on one spline, and store that. Return them as they were stored.

    An object that the user has moved since we last looked stays, and is pinned where it is.
    """
    targets, (records, places) = list(items), map(list, zip(*items.values(), strict=True))
    spline = places[0].spline

    def stands() -> tuple[Frames, Floats]:
        frames = frames_along(spline, np.array([place.along for place in places]))
        return frames, stands_at(frames, [placed.placement for placed in records], reader)

    (frames, matrices), worlds = stands(), [world_of(target) for target in targets]
    poses = np.array([placed.pose for placed in records])
    poses[[place.direction < 0 for place in places]] = (
        _TURNED_ROUND @ poses[[place.direction < 0 for place in places]]
    )
    goals, moved = matrices @ poses, []
    for row, (placed, world) in enumerate(zip(records, worlds, strict=True)):
        # An object that was moved together with its track is at its goal already.
        if not (
            placed.last is None
            or is_same_matrix(world, placed.last)
            or is_same_matrix(world, goals[row])
        ):
            moved.append(row)
            if abs((world - goals[row])[:3, 3] @ frames.tangents[row]) > SAME_MATRIX:
                places[row] = _place_beside(spline, world @ np.linalg.pinv(poses[row]), places[row])
    if moved:
        frames, matrices = stands()
        for row in moved:
            goals[row], poses[row] = worlds[row], np.linalg.solve(matrices[row], worlds[row])

    pins = reader.pinned(spline.curve).pins(places, frames)
    stored = {}
    for row, target in enumerate(targets):
        if not is_same_matrix(worlds[row], goals[row]):
            _set_world(target, goals[row])
            worlds[row] = world_of(target)
        placed = records[row]._replace(pin=pins[row], pose=poses[row], last=worlds[row])
        store(target, placed)
        stored[target] = placed, places[row]
    return stored


def _place_beside(spline: WorldSpline, stand: Floats, old: PinPlace) -> PinPlace:
    edges = np.arange(spline.edges.start, spline.edges.stop)
    _, parameter = nearest_parameter(spline.curve, stand[:3, 3], edges)
    return old._replace(along=spline.along(parameter))


def _set_world(target: Object, world: Floats) -> None:
    matrix: Any = Matrix(world.tolist())
    target.matrix_basis = parent_space(target).inverted_safe() @ matrix if target.parent else matrix


def follow_placed(
    objects: Iterable[Object], reader: TrackReader
) -> list[dict[Object, tuple[Placing, PinPlace]]]:
    """Put placed objects back on their tracks. Return them in a group for each spline."""
    groups: dict[WorldSpline, dict[Object, tuple[Placing, PinPlace]]] = defaultdict(dict)
    for target, placed in placed_among(filter(is_free, objects)).items():
        instance = reader.instance(placed.track)
        if instance and placed.pin and (place := reader.pinned(instance.world).find(placed.pin)):
            groups[place.spline][target] = placed, place
    return [put(group, reader) for group in groups.values()]
