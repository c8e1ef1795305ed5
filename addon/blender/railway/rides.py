"""Animates one object along a track with Follow Path, and keeps its speed as the track changes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import FollowPathConstraint, Object
from mathutils import Matrix

from ...core.arrays import lengths
from ...core.curves.junctions import Stop
from ...core.curves.pins import Pin, PinnedCurve, PinPlace
from ...core.curves.routes import Heading, RouteSection, length_of, line_ahead, reversed_route
from ...core.digests import digest
from ...core.problems import BrushworkError
from ..curves.control_points import stored_curve, write_route
from ..curves.follow_path import can_be_followed, follow_constraint, path_factor
from ..curves.hits import CurveHit, CurveInstance
from ..curves.properties import RIDE_PATH
from ..curves.splines import curve_data, read_splines
from ..keyframes import (
    channels,
    keyframes_in,
    keys_digest,
    own_channels,
    refresh,
    remove_keys,
    scale_values,
)
from ..rna import animated_paths, frame_rate, set_attributes
from .placed import KIND as PLACED
from .placement import TRANSFORMS, TrackPlacement, pose_of
from .records import (
    Record,
    TrackId,
    TrackReader,
    erase_records,
    id_of,
    read_record,
    records_among,
    write_record,
)

# The kinds of record of a single rider, and of a vehicle in a train.
KIND, TRAIN = "ride", "train"
CONSTRAINT = "Ride"
FACTOR = f'constraints["{CONSTRAINT}"].offset_factor'
TRAIN_PATHS = ("location", "rotation_euler")
# The resolution of the copy of a spline that is made when Follow Path cannot use the original. The
# copy is hidden, so this can be high.
PATH_RESOLUTION = 32
# A keyframe is still the one that we made if it is within these of it.
SAME_FRAME, SAME_FACTOR = 0.01, 1e-4

Key = tuple[float, float]  # A frame, and an Offset Factor.


class Ride(NamedTuple):
    """What one object's Follow Path constraint was set up from."""

    pin: Pin
    speed: float
    frame: float
    reverse: bool
    keys: list[Key]  # The two keyframes that we made. Any others are the user's.
    path_length: float  # The length that an Offset Factor of 1 stood for.
    scale: float  # The path's scale, by which the constraint multiplies the object's location.
    path_digest: str  # Of a hidden path's points as we made them.
    loops: bool
    basis: list[list[float]]  # The object's own transform when we last looked.


def ride(
    rider: Object, instance: CurveInstance, hit: CurveHit, speed: float, placement: TrackPlacement
) -> str | None:
    """Animate an object from a hit, starting on this frame. Return a warning, if there is one."""
    assert bpy.context.scene
    check_free(rider, keeps_keys=True)
    to_end = hit.along if placement.reverse else hit.length - hit.along
    if not hit.cyclic and to_end <= 1e-6 * hit.length:
        raise BrushworkError(f"{hit.object.name} ends there: ride the other way")
    pose, own_keys = pose_of(rider, placement), _our_keys(rider)
    _end_train(rider)
    erase_records(rider, PLACED)
    _drop_path(rider)
    constraint = rider.constraints.get(CONSTRAINT) or rider.constraints.new("FOLLOW_PATH")
    settings = {"name": CONSTRAINT, "target": None, "enabled": True, "influence": 1.0}
    settings |= {"use_fixed_location": True, "use_curve_follow": True, "use_curve_radius": False}
    set_attributes(constraint, settings | {"forward_axis": "FORWARD_Y", "up_axis": "UP_Z"})

    place = PinPlace(instance.spline(hit.spline), hit.along)
    pin, now = PinnedCurve(instance.world).pin(place), bpy.context.scene.frame_current_final
    new = _on_path(
        rider, instance, place, Ride(pin, speed, now, placement.reverse, [], 0, 1, "", False, [])
    )
    rider.matrix_world = Matrix.Translation(pose.translation * (1 / new.scale - 1)) @ pose
    kept = _replace_keys(rider, own_keys, new.keys, loops=hit.cyclic)
    _store(rider, id_of(instance), new)
    return f"{rider.name} keeps the keyframes that you added or moved" if kept else None


def _on_path(rider: Object, instance: CurveInstance, place: PinPlace, old: Ride) -> Ride:
    """Give a rider's constraint a path along its track. Return the ride's values for that path."""
    scene, constraint, spline = bpy.context.scene, _constraint(rider), place.spline
    assert scene
    assert constraint
    path, along = constraint.target, spline.within(place.along)
    line, behind = _whole_line(Stop(spline, along), place.is_split)
    is_copy = bool(path and path.get(RIDE_PATH))
    # A curve that is followed becomes a Path, and Blender then moves its children to its start.
    would_move = instance.curve.children and not getattr(instance.curve.data, "use_path", False)
    if is_copy or would_move or len(line) > 1 or not can_be_followed(instance, spline):
        path = path if path and is_copy else _add_path(instance)
        _lay_path(path, instance, line)
        spline, along = stored_curve(curve_data(path), np.eye(4)).spline(0), behind
    else:
        path = instance.curve
    if constraint.target != path:
        constraint.target = path
        path.update_tag()  # Blender builds a curve's path only once something follows it.

    start, direction = path_factor(spline, spline.parameter(along)), -1 if old.reverse else 1
    end = start + direction if spline.cyclic else float(not old.reverse)
    distance = spline.length if spline.cyclic else along if old.reverse else spline.length - along
    frames = max(distance / old.speed * frame_rate(scene), SAME_FRAME * 2)
    ends = spline.drawn.edge_ends
    return old._replace(
        keys=[(old.frame, start), (old.frame + frames, end)],
        loops=spline.cyclic,
        path_length=float(lengths(ends[:, 1] - ends[:, 0]).sum()),
        scale=float(np.cbrt(np.linalg.det(spline.curve.linear))),
        path_digest=_digest(path) if path != instance.curve else "",
    )


def follow_rides(objects: Iterable[Object], reader: TrackReader) -> None:
    """Keep riders at their distances and speeds, on tracks whose lengths may have changed."""
    for rider, ((track,), values) in records_among(objects, KIND).items():
        old, instance, constraint = Ride(*values), reader.instance(track), _constraint(rider)
        path = constraint and constraint.target
        # Leave the ride alone if the user has given it another path, or has edited the hidden one.
        is_ours = path and (
            _digest(path) == old.path_digest if old.path_digest else path == track.curve
        )
        pinned = instance and reader.pinned(instance.world)
        if not (is_ours and instance and pinned and (place := pinned.find(Pin(*old.pin)))):
            continue
        is_edited = not _has_only(rider, old.keys)
        turned = old._replace(pin=pinned.pin(place), reverse=old.reverse != (place.direction < 0))
        new = _on_path(rider, instance, place, turned)
        # Moved together with its track, the rider would move twice: once more by its constraint.
        if rider.select_get() and instance.selectable.select_get():
            rider.matrix_basis = Matrix(old.basis)
        if place.direction < 0:
            rider.matrix_basis = Matrix.Rotation(math.pi, 4, "Z") @ rider.matrix_basis
        rider.location *= old.scale / new.scale
        if is_edited:
            stretch = place.direction * old.path_length / new.path_length
            shift = new.keys[0][1] - stretch * old.keys[0][1]
            _scale_keys(rider, stretch, shift)
            new = new._replace(keys=[(frame, shift + stretch * value) for frame, value in old.keys])
        else:
            _replace_keys(rider, old.keys, new.keys, loops=new.loops)
        _store(rider, track, new)


def note_moves(objects: Iterable[Object], _: TrackReader) -> None:
    for rider, ((track,), values) in records_among(objects, KIND).items():
        _store(rider, track, Ride(*values))


def _store(rider: Object, track: TrackId, values: Ride) -> None:
    basis = np.array(rider.matrix_basis).tolist()
    write_record(rider, KIND, Record([track], values._replace(basis=basis)))


def check_free(rider: Object, keeps_keys: bool) -> None:
    """Raise if a new ride would lose the user's work. It may keep keys on its own constraint."""
    own, other = rider.constraints.get(CONSTRAINT), follow_constraint(rider)
    if (foreign := other or own) and (foreign != own or foreign.type != "FOLLOW_PATH"):
        name = foreign.name
        raise BrushworkError(f"{rider.name} has a constraint of its own, {name}: remove that first")
    if animated_paths(rider) & TRANSFORMS - set(TRAIN_PATHS if has_train_keys(rider) else ()):
        raise BrushworkError(f"{rider.name} has an animated transform: clear that first")
    if not (keeps_keys or _has_only(rider, _our_keys(rider))):
        raise BrushworkError(f"{rider.name} has keyframes of yours on its ride: clear those first")


def end_ride(rider: Object) -> None:
    """Remove an object's Follow Path ride. Check it with `check_free` first."""
    if constraint := _constraint(rider):
        _drop_path(rider)
        remove_keys(rider, {FACTOR})
        rider.constraints.remove(constraint)
    erase_records(rider, KIND)


def has_train_keys(vehicle: Object) -> bool:
    """Tell whether an object is in a train, and the user has not edited its keyframes."""
    record = read_record(vehicle, TRAIN)
    return record is not None and record.values[-1] == keys_digest(vehicle, TRAIN_PATHS)


def _end_train(vehicle: Object) -> None:
    if has_train_keys(vehicle):
        remove_keys(vehicle, TRAIN_PATHS)
    erase_records(vehicle, TRAIN)


def trains_among(objects: Iterable[Object]) -> list[list[Object]]:
    """List the vehicles of each train, first to last. A single rider is a train of one."""
    trains: dict[str, list[tuple[int, Object]]] = defaultdict(list)
    riders = []
    for each in objects:
        if record := read_record(each, TRAIN):
            (token, *_), (number, *_), _ = record.values
            trains[token].append((number, each))
        elif _constraint(each):
            riders.append([each])
    return riders + [
        [each for _, each in sorted(rows, key=itemgetter(0))] for rows in trains.values()
    ]


def lap_frames(rider: Object) -> float:
    """Return how many frames a ride takes to come round, or 0 if it does not repeat."""
    for channel in channels(rider, {FACTOR, *TRAIN_PATHS}):
        if len(keys := keyframes_in(channel)) > 1:
            frames, laps = np.abs(keys[-1] - keys[0]).tolist()
            goes_on = channel.data_path == FACTOR and channel.extrapolation == "LINEAR"
            if (goes_on and abs(laps - 1) < SAME_FACTOR) or channel.modifiers.values():
                return float(frames)
    return 0.0


def _constraint(rider: Object) -> FollowPathConstraint | None:
    found = rider.constraints.get(CONSTRAINT)
    return found if isinstance(found, FollowPathConstraint) else None


def _add_path(instance: CurveInstance) -> Object:
    """Add a hidden curve for Follow Path, which moves with the track or its instancer."""
    context, name = bpy.context, f"{instance.curve.name} path"
    assert context.collection
    assert context.view_layer
    path = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    curve_data(path).resolution_u = PATH_RESOLUTION
    context.collection.objects.link(path)
    path[RIDE_PATH] = b"1"
    # As the child of a curve that is followed, the path would be moved to that curve's start.
    set_attributes(path.constraints.new("CHILD_OF"), {"target": instance.selectable})
    context.view_layer.update()
    if path.name in context.view_layer.objects:
        path.hide_set(True)
    return path


def _lay_path(path: Object, instance: CurveInstance, line: list[RouteSection]) -> None:
    write_route(path, line, "MINIMUM")
    link: Any = next((each for each in path.constraints if each.type == "CHILD_OF"), None)
    if link:
        link.inverse_matrix = instance.selectable.matrix_world.inverted_safe()
        link.set_inverse_pending = False


def _whole_line(start: Stop, is_split: bool) -> tuple[list[RouteSection], float]:
    """Return a spline, with the pieces that were split off it, and where `start` is along that."""
    before, loops = line_ahead(Heading(Stop(start.spline, 0.0), -1), is_split)
    before = [] if loops else reversed_route(before[1:])
    rest = [
        each for each in line_ahead(Heading(Stop(start.spline, 0.0), 1), is_split)[0] if each.length
    ]
    return before + rest, length_of(before) + start.along


def _digest(path: Object) -> str:
    return digest(read_splines(curve_data(path)).points.tobytes()) if path.type == "CURVE" else ""


def _drop_path(rider: Object) -> None:
    """Delete the hidden curve that `_add_path` made for this object's previous animation.

    It is kept if the user has unhidden it, or if something else uses it.
    """
    old = getattr(_constraint(rider), "target", None)
    if old and RIDE_PATH in old and not old.visible_get():
        users: Any = bpy.data.user_map(subset=[old], value_types={"OBJECT", "NODETREE"})
        if users[old] == {rider} and old.data.users == 1:
            bpy.data.batch_remove([old, old.data])


def _keys(rider: Object) -> list[Key]:
    return [(x, y) for each in channels(rider, {FACTOR}) for x, y in keyframes_in(each).tolist()]


def _our_keys(rider: Object) -> list[Key]:
    """Return the keyframes that Ride made. Without a record, take the first and the last."""
    record, keys = read_record(rider, KIND), _keys(rider)
    return Ride(*record.values).keys if record else keys[:1] + keys[1:][-1:]


def _is_among(key: Sequence[float], keys: Iterable[Key]) -> bool:
    return any(abs(key[0] - x) < SAME_FRAME and abs(key[1] - y) < SAME_FACTOR for x, y in keys)


def _has_only(rider: Object, keys: Sequence[Key]) -> bool:
    present = _keys(rider)
    return len(present) == len(keys) and all(_is_among(each, keys) for each in present)


def _replace_keys(rider: Object, old: Sequence[Key], new: Sequence[Key], loops: bool) -> bool:
    """Replace our keyframes, except where the user has one. Return whether the user has any."""
    theirs = [each for each in _keys(rider) if not _is_among(each, old)]
    if not own_channels(rider, {FACTOR}):
        rider.keyframe_insert(FACTOR, frame=new[0][0])
    channel = channels(rider, {FACTOR})[0]
    points = channel.keyframe_points
    for index in reversed(range(len(points))):
        if not _is_among(points[index].co[:], theirs):
            points.remove(points[index], fast=True)
    for frame, value in new:
        if not any(abs(frame - own) < SAME_FRAME for own, _ in theirs):
            # Inserting would take the interpolation from the preferences, and merge close keys.
            points.add(1)
            points[-1].co, points[-1].interpolation = (frame, value), "LINEAR"
    channel.extrapolation = "LINEAR" if loops else "CONSTANT"
    refresh(rider, channel)
    return bool(theirs)


def _scale_keys(rider: Object, factor: float, shift: float) -> None:
    for channel in own_channels(rider, {FACTOR}):
        scale_values(channel, factor, shift)
        refresh(rider, channel)
