"""Keeps what Place has put down at its distance, offset and height while its track changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Bools, Floats, dot
from ...core.curves.frames import Frames, frames_along
from ...core.curves.nearest import nearest_parameter
from ...core.curves.pins import Pin, PinPlace
from ...core.curves.world_curves import WorldSpline
from ..rna import animated_paths
from .placement import ADDITIVE_CONSTRAINTS, TRANSFORMS, TrackPlacement, parent_space
from .records import Record, TrackId, TrackReader, kinds_of, records_among, write_record

KIND = "place"
# Two matrices are the same if they differ by less than this, plus the rounding of 32 bits.
SAME_MATRIX, ROUNDING = 1e-4, 1e-6
# The `slot` of a long row's instancer.
INSTANCER = -1
_TURNED_ROUND = np.diag([-1.0, -1, 1, 1])


class Row(NamedTuple):
    """A row's settings. Each of its objects has them, so that any of those may be deleted."""

    token: str  # A random text that tells this row from others.
    spacing: float  # Negative once the spline has been reversed.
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
    slot: int = 0  # Its number in the row, or INSTANCER.


class Member(NamedTuple):
    """A placed object's record, and the place on the track where it belongs now."""

    placing: Placing
    place: PinPlace


Members = dict[Object, Member]


def placings_among(objects: Iterable[Object]) -> dict[Object, Placing]:
    found = {}
    for target, ((track,), values) in records_among(objects, KIND).items():
        pin, placement, pose, last, row, slot = values
        matrices = np.array(pose), np.array(last)
        found[target] = Placing(
            track, Pin(*pin), TrackPlacement(*placement), *matrices, row and Row(*row), slot
        )
    return found


def store(target: Object, placing: Placing) -> None:
    track, pin, placement, pose, last, row, slot = placing
    assert last is not None
    values = [pin, placement, pose.tolist(), last.tolist(), row, slot]
    write_record(target, KIND, Record([track], values))


def are_same_matrices(firsts: Floats, seconds: Floats) -> Bools:
    limits = SAME_MATRIX + ROUNDING * np.abs(firsts).max(axis=(-2, -1))
    return np.asarray(np.abs(firsts - seconds).max(axis=(-2, -1)) <= limits)


def world_of(target: Object) -> Floats:
    """Return an object's world matrix without its constraints."""
    basis = target.matrix_basis
    return np.array(parent_space(target) @ basis if target.parent else basis, np.float64)


def is_free(target: Object) -> bool:
    """Tell whether an object's place is ours, and not that of keys, a constraint or a parent."""
    parent = target.parent
    while parent and KIND not in kinds_of(parent):
        parent = parent.parent
    is_carried = parent or any(each.type in ADDITIVE_CONSTRAINTS for each in target.constraints)
    return not (is_carried or animated_paths(target) & TRANSFORMS)


def track_matrices(
    frames: Frames, placements: Sequence[TrackPlacement], reader: TrackReader
) -> Floats:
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


def put(members: Members, reader: TrackReader) -> Members:
    """Move objects to their places on one spline, and store that. Return them as they now are.

    An object that the user has moved since we last looked stays, and is pinned where it is.
    """
    records = [own if place.direction > 0 else _turned(own) for own, place in members.values()]
    places = [each.place for each in members.values()]
    placements, spline = [each.placement for each in records], places[0].spline
    frames = frames_along(spline, np.array([each.along for each in places]))
    poses = np.array([each.pose for each in records])
    goals = track_matrices(frames, placements, reader) @ poses

    worlds = np.array([world_of(each) for each in members])
    lasts = [
        world if own.last is None else own.last for world, own in zip(worlds, records, strict=True)
    ]
    # An object that was moved together with its track is at its goal already.
    is_moved = ~are_same_matrices(worlds, np.array(lasts)) & ~are_same_matrices(worlds, goals)
    if is_moved.any():
        slides = np.abs(dot((worlds - goals)[:, :3, 3], frames.tangents)) > SAME_MATRIX
        for row in np.flatnonzero(is_moved & slides).tolist():
            places[row] = _place_beside(worlds[row] @ np.linalg.pinv(poses[row]), places[row])
        frames = frames_along(spline, np.array([each.along for each in places]))
        kept = np.linalg.solve(track_matrices(frames, placements, reader), worlds)
        goals[is_moved], poses[is_moved] = worlds[is_moved], kept[is_moved]

    pins = reader.pinned(spline.curve).pins(places, frames)
    is_there = are_same_matrices(worlds, goals)
    stored = {}
    for row, target in enumerate(members):
        if not is_there[row]:
            worlds[row] = _set_world(target, goals[row])
        placing = records[row]._replace(pin=pins[row], pose=poses[row], last=worlds[row])
        store(target, placing)
        stored[target] = Member(placing, places[row])
    return stored


def _turned(placing: Placing) -> Placing:
    """Return the record that keeps an object as it is on a spline that has been reversed."""
    row, placement = placing.row, placing.placement
    row = row and row._replace(spacing=-row.spacing, pose=(_TURNED_ROUND @ row.pose).tolist())
    placement = placement._replace(offset=-placement.offset)
    pose = _TURNED_ROUND @ placing.pose
    # An instancer's instances are laid out in the track's frame, so it turns round with that.
    pose = pose @ _TURNED_ROUND if placing.slot == INSTANCER else pose
    return placing._replace(placement=placement, pose=pose, row=row)


def _place_beside(matrix: Floats, old: PinPlace) -> PinPlace:
    """Return the place on the same spline that is nearest to a matrix's origin."""
    edges = np.arange(old.spline.edges.start, old.spline.edges.stop)
    _, parameter = nearest_parameter(old.spline.curve, matrix[:3, 3], edges)
    return old._replace(along=old.spline.along(parameter))


def _set_world(target: Object, world: Floats) -> Floats:
    """Move an object to `world`. Return its new matrix, which lacks any shear that `world` has."""
    matrix: Any = Matrix(world.tolist())
    space = parent_space(target)
    target.matrix_basis = space.inverted_safe() @ matrix
    return np.array(space @ target.matrix_basis, np.float64)


def find_members(objects: Iterable[Object], reader: TrackReader) -> Members:
    """Find where the placed ones among `objects` belong, on their tracks as those are now."""
    members = {}
    for target, placing in placings_among(objects).items():
        instance = reader.instance(placing.track)
        if instance and placing.pin and (place := reader.pinned(instance.world).find(placing.pin)):
            members[target] = Member(placing, place)
    return members


def follow_placed(objects: Iterable[Object], reader: TrackReader) -> list[Members]:
    """Put placed objects back on their tracks. Return them in a group for each spline."""
    groups: dict[WorldSpline, Members] = defaultdict(dict)
    for target, member in find_members(filter(is_free, objects), reader).items():
        groups[member.place.spline][target] = member
    return [put(group, reader) for group in groups.values()]
