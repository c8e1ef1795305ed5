"""Runs several vehicles as one train, by keyframes that are made again when a track changes."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.curves.junctions import Junctions, Stop
from ...core.curves.pins import Pin, PinnedCurve, PinPlace, start_or_end
from ...core.curves.routes import Heading, JunctionsOn, length_of
from ...core.curves.trains import (
    Driving,
    Halt,
    Journey,
    Planner,
    Run,
    timetable,
    vehicle_frames,
)
from ...core.geometry.rotations import transformed, xyz_eulers
from ...core.problems import BrushworkError
from ..curves.properties import junction_tolerance
from ..curves.scene import SceneCurves
from ..keyframes import keys_digest, set_keys
from ..rna import HAVE_FACES, frame_rate
from .placed import KIND as PLACED
from .placement import TrackPlacement, parent_space, pose_of
from .records import Record, TrackId, TrackReader, erase_records, id_of, records_among, write_record
from .rides import TRAIN, TRAIN_PATHS, check_free, end_ride, has_train_keys

# A vehicle's bogies are this fraction of its length from its ends, unless it has children for them.
OVERHANG = 0.15
# A vehicle with no faces, such as an empty, counts as this long.
PLAIN_LENGTH = 1.0


class Schedule(NamedTuple):
    """What the vehicles of one train have in common."""

    token: str  # A random text that tells this train from others.
    pins: list[Pin]  # The start and then each stop, on the record's tracks of the same numbers.
    waits: list[float]
    direction: int  # Which way the train faces at the start.
    driving: Driving
    frame: float
    length: float
    nose: float  # How far the front of the train is ahead of its first vehicle's origin.


class Vehicle(NamedTuple):
    number: int
    bogies: tuple[float, float]  # How far behind the front of the train each is.
    pose: list[list[float]]  # The object's matrix, seen from midway between its bogies.


def run_train(
    objects: Sequence[Object],
    curves: SceneCurves,
    start: Stop,
    halts: Sequence[Halt],
    placement: TrackPlacement,
    driving: Driving,
    gap: float,
) -> float:
    """Couple objects, first to last, and animate them from this frame on. Return the last frame.

    With `halts`, the train faces the way that it sets out. Otherwise `placement.reverse` decides.
    """
    scene = bpy.context.scene
    assert scene
    for each in objects:
        check_free(each, keeps_keys=False)
    _, length, nose = _coupled(objects, placement, gap)
    on = curves.junctions(start.spline, *(each.stop.spline for each in halts)).on
    directions = (1, -1) if halts else (-1 if placement.reverse else 1,)
    direction, journey = _best_journey(Planner(on, length, nose), start, directions, halts)
    table = timetable(journey, driving, frame_rate(scene))

    stops = [start, *(each.stop for each in halts)]
    places = [PinPlace(*start), *(start_or_end(*each) for each in stops[1:])]
    pins = [PinnedCurve(each.spline.curve).pin(each) for each in places]
    waits, frame = [each.wait for each in halts], scene.frame_current_final
    schedule = Schedule(os.urandom(4).hex(), pins, waits, direction, driving, frame, length, nose)
    tracks = [id_of(curves.owner_of(each.spline)) for each in stops]
    used = (id_of(curves.owner_of(s.spline)) for run in journey.runs for s in run.sections)
    tracks += [each for each in dict.fromkeys(used) if each not in tracks]
    # The offset is to the left of the track, whichever way the train faces.
    facing = placement._replace(offset=direction * placement.offset)
    for each, vehicle in zip(objects, _coupled(objects, facing, gap)[0], strict=True):
        end_ride(each)
        erase_records(each, PLACED)
        _animate(each, tracks, schedule, vehicle, table, journey.loops)
    return frame + sum(len(distances) for _, distances in table) - 1


def _best_journey(
    planner: Planner, start: Stop, directions: Sequence[int], halts: Sequence[Halt]
) -> tuple[int, Journey]:
    """Plan for each way that the train may face, and prefer one that sets out forwards."""
    found, errors = [], []
    for direction in directions:
        try:
            found.append((direction, planner.plan(Heading(start.within(), direction), halts)))
        except BrushworkError as error:
            errors.append(error)
    if not found:
        raise errors[0]

    def cost(journey: Journey) -> tuple[bool, float]:
        moves = [length_of(run.sections) - journey.length for run in journey.runs]
        return math.isclose(moves[0], 0, abs_tol=1e-3), sum(moves)

    return min(found, key=lambda row: cost(row[1]))


def _coupled(
    objects: Sequence[Object], placement: TrackPlacement, gap: float
) -> tuple[list[Vehicle], float, float]:
    """Return the vehicles, `gap` apart, and the `length` and `nose` of their train."""
    vehicles, behind, nose = [], 0.0, 0.0
    for number, each in enumerate(objects):
        pose = np.array(pose_of(each, placement._replace(reverse=False)))
        to_track = pose @ np.linalg.pinv(np.array(each.matrix_world))
        ahead = transformed(to_track, _corners(each))[:, 1]
        front, rear = (
            (ahead.max(), ahead.min())
            if len(ahead) and np.ptp(ahead)
            else (PLAIN_LENGTH / 2, -PLAIN_LENGTH / 2)
        )
        named = [
            child.matrix_world.translation
            for child in each.children
            if "bogie" in child.name.lower()
        ]
        bogies = transformed(to_track, np.array(named).reshape(-1, 3))[:, 1]
        if not (len(bogies) and np.ptp(bogies)):
            bogies = np.array([front, rear]) + OVERHANG * (front - rear) * np.array([-1, 1])
        pose[1, 3] -= (bogies.max() + bogies.min()) / 2
        first, second = (behind + float(front - y) for y in (bogies.max(), bogies.min()))
        vehicles.append(Vehicle(number, (first, second), pose.tolist()))
        behind, nose = behind + float(front - rear) + gap, nose if number else float(front)
    return vehicles, behind - gap, nose


def _corners(target: Object) -> Floats:
    """Return the world corners of the boxes round an object, its children and its instances."""
    depsgraph, boxes = bpy.context.evaluated_depsgraph_get(), [np.empty((0, 3))]
    family = {target, *target.children_recursive}
    instances: Any = depsgraph.object_instances if any(e.is_instancer for e in family) else ()
    for each in family:
        if each.type in HAVE_FACES:
            box = np.array(each.evaluated_get(depsgraph).bound_box)
            boxes.append(transformed(np.array(each.matrix_world), box))
    for each in instances:
        if each.is_instance and each.parent.original in family and each.object.type in HAVE_FACES:
            boxes.append(transformed(np.array(each.matrix_world), np.array(each.object.bound_box)))
    return np.vstack(boxes)


def _animate(
    target: Object,
    tracks: list[TrackId],
    schedule: Schedule,
    vehicle: Vehicle,
    table: Sequence[tuple[Run, Floats]],
    loops: bool,
) -> None:
    worlds = vehicle_frames(table, schedule.length, vehicle.bogies) @ vehicle.pose
    matrices = np.linalg.pinv(np.array(parent_space(target))) @ worlds
    target.rotation_mode = "XYZ"
    locations = matrices[:, :3, 3] - np.array(target.delta_location)
    signs = np.where(np.array(target.scale) < 0, -1, 1)
    delta = np.array(target.delta_rotation_euler.to_matrix())
    eulers = xyz_eulers(delta.T @ (matrices[:, :3, :3] * signs))
    frames = np.arange(len(matrices), dtype=np.float64) + schedule.frame
    for path, values in zip(TRAIN_PATHS, (locations, eulers), strict=True):
        set_keys(target, path, frames, values, cycles=loops)
    values = [schedule, vehicle, keys_digest(target, TRAIN_PATHS)]
    write_record(target, TRAIN, Record(tracks, values))


def follow_trains(objects: Iterable[Object], reader: TrackReader) -> None:
    """Key trains again for their changed tracks. Keyframes that the user has edited stay."""
    trains: dict[tuple[str, tuple[TrackId, ...]], dict[Object, Record]] = defaultdict(dict)
    for each, record in records_among(objects, TRAIN).items():
        if has_train_keys(each):
            trains[record.values[0][0], tuple(record.tracks)][each] = record
    for members in trains.values():
        tracks, values = next(iter(members.values()))
        if planned := _planned_again(Schedule(*values[0]), tracks, reader):
            schedule, journey, table = planned
            for each, record in members.items():
                _animate(each, tracks, schedule, Vehicle(*record.values[1]), table, journey.loops)


def _planned_again(
    old: Schedule, tracks: list[TrackId], reader: TrackReader
) -> tuple[Schedule, Journey, list[tuple[Run, Floats]]] | None:
    """Return None while the route is broken, which leaves the train's keyframes as they are."""
    scene = reader.depsgraph.scene.original
    instances = [each for each in map(reader.instance, tracks) if each]
    if len(instances) < len(tracks):
        return None
    pinned = [reader.pinned(each.world) for each in instances[: len(old.pins)]]
    places = [
        found
        for curve, pin in zip(pinned, old.pins, strict=True)
        if (found := curve.find(Pin(*pin)))
    ]
    if len(places) < len(old.pins):
        return None
    splines = [
        each.spline(i) for each in dict.fromkeys(instances) for i in each.world.drawn_splines
    ]
    on: JunctionsOn = Junctions.among(splines, junction_tolerance(scene)).on
    start, *stops = (Stop(each.spline, each.along).within() for each in places)
    direction, halts = old.direction * places[0].direction, list(map(Halt, stops, old.waits))
    try:
        journey = Planner(on, old.length, old.nose).plan(
            Heading(start, direction), halts, places[0].is_split
        )
        table = timetable(journey, Driving(*old.driving), frame_rate(scene))
    except BrushworkError:
        return None
    pins = [curve.pin(place) for curve, place in zip(pinned, places, strict=True)]
    return old._replace(pins=pins, direction=direction), journey, table
