"""Welds a spline's end to a track with a matching tangent, and keeps it there as either changes."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...core.curves.junctions import Junction, Junctions, Stop
from ...core.curves.pins import Pin, PinnedCurve, PinPlace, near_knot
from ...core.curves.polynomials import Triple
from ...core.curves.world_curves import WorldSpline, location_at
from ...core.geometry.rotations import transformed
from ...core.problems import BrushworkError
from ..curves.control_points import parameter_to_edit
from ..curves.hits import CurveInstance
from ..curves.scene import SceneCurves
from ..curves.splines import controls_of, curve_data
from .placed import ROUNDING, SAME_MATRIX
from .records import (
    Record,
    TrackId,
    TrackReader,
    erase_records,
    id_of,
    kinds_of,
    read_record,
    write_record,
)

KIND = "weld"


class Weld(NamedTuple):
    spline: int
    is_end: bool  # False for the spline's start.
    pin: Pin  # On the other track.
    direction: int  # As in `Junction`, but never 0.
    # Where we last left the end, in local and in world space, and the other track's axes there.
    local: Triple
    world: tuple[float, ...]
    axes: list[float]
    is_loose: bool = False  # True while the user has the end too far away to be welded.


def weld_nearest(curves: SceneCurves, stop: Stop) -> None:
    """Weld the near miss or the junction that is nearest to a place on a track."""
    found, here = curves.junctions(stop.spline).on(stop.spline), stop.point
    if not found:
        raise BrushworkError("No end is near a track here: move it nearer, or lay track to it")
    junction = min(
        found,
        key=lambda each: (
            round(math.dist(each.end.point, here), 3),
            each.end.spline is not stop.spline,
        ),
    )
    branch, main = (curves.owner_of(each.spline) for each in (junction.end, junction.onto))
    check_editable(branch, junction.end)
    spline = curve_data(branch.curve).splines[junction.end.spline.index]
    if spline.type == "NURBS" and not (spline.use_endpoint_u and len(spline.points) > 2):
        raise BrushworkError(f"{branch.curve.name} is a NURBS that does not reach its end points")
    weld(
        branch.curve,
        junction.end.spline.index,
        junction.outwards > 0,
        main,
        junction.onto,
        junction.direction or 1,
    )


def check_editable(instance: CurveInstance, stop: Stop) -> None:
    """Raise unless changing a spline's points would change this track, and no other."""
    parameter_to_edit(instance, instance.at(stop.along, stop.spline.index))
    if instance.instancer or curve_data(instance.curve).users > 1:
        raise BrushworkError(f"{instance.curve.name} shares its points with other copies")


def weld(
    branch: Object, spline: int, is_end: bool, main: CurveInstance, onto: Stop, direction: int
) -> None:
    """Put a spline's end on `main`, heading in `direction` as it leaves the spline."""
    kinds = {kind: _read(branch, kind) for kind in kinds_of(branch) if kind.startswith(KIND)}
    same = (kind for kind, old in kinds.items() if not old or old[1][:2] == (spline, is_end))
    kind = next(same, None) or next(
        k for n in range(len(kinds) + 1) if (k := f"{KIND} {n}") not in kinds
    )
    place = near_knot(*onto)
    _snap(branch, kind, (spline, is_end), id_of(main), place, direction, must_turn=True)


def _read(branch: Object, kind: str) -> tuple[TrackId, Weld] | None:
    if record := read_record(branch, kind):
        stored = Weld(*record.values)
        return record.tracks[0], stored._replace(pin=Pin(*stored.pin))
    return None


def _snap(
    branch: Object,
    kind: str,
    end: tuple[int, bool],
    track: TrackId,
    place: PinPlace,
    direction: int,
    must_turn: bool,
) -> bool:
    """Put an end at a place, and store that. Return False if it was there already."""
    there = location_at(place.spline, place.spline.parameter(place.along))
    inverse = np.linalg.pinv(np.array(branch.matrix_world, np.float64))
    local, outwards = transformed(inverse, np.array(there.point)), inverse[:3, :3] @ there.tangent
    spline: Any = curve_data(branch).splines[end[0]]
    if moves := must_turn or not _is_same(_end_of(spline, end[1]), local):
        bank = math.atan2(there.left[2], there.up[2]) * direction * (1 if end[1] else -1)
        _move_end(
            spline,
            end[1],
            Vector(local.tolist()),
            Vector((direction * outwards).tolist()).normalized(),
            bank,
        )
    pin = PinnedCurve(place.spline.curve).pin(place)
    stored = Weld(
        *end, pin, direction, _end_of(spline, end[1]), there.point, [*there.tangent, *there.up]
    )
    write_record(branch, kind, Record([track], stored))
    return moves


def _end_of(spline: Any, is_end: bool) -> Triple:
    x, y, z = controls_of(spline)[-is_end].co[:3]
    return x, y, z


def _is_same(first: Any, second: Any) -> bool:
    return bool(math.dist(first, second) <= SAME_MATRIX + ROUNDING * max(map(abs, first)))


def _move_end(spline: Any, is_end: bool, point: Vector, outwards: Vector, bank: float) -> None:
    if spline.type == "POLY":  # A Bezier with vector handles has the same shape, and can be bent.
        spline.type = "BEZIER"
    controls = controls_of(spline)
    end = controls[-is_end]
    if spline.type == "NURBS":
        inner = controls[-2 if is_end else 1]
        inner.co.xyz = point - outwards * (inner.co.xyz - point).length
        end.co.xyz = point
    else:
        sides = ("handle_left", "handle_right")[:: 1 if is_end else -1]
        size = (getattr(end, sides[0]) - end.co).length or (
            controls[-2 if is_end else 1].co - point
        ).length / 3
        end.handle_left_type = end.handle_right_type = "FREE"
        end.co = point
        for side, sign in zip(sides, (-1, 1), strict=True):
            setattr(end, side, point + sign * size * outwards)
    # With Minimum twist, a tilt is a bank only at the start of a spline.
    if not is_end or spline.id_data.twist_mode == "Z_UP":
        end.tilt = bank


def follow_welds(objects: Iterable[Object], reader: TrackReader) -> set[Object]:
    """Put welded ends back on their tracks. Return the curves whose points that has moved."""
    moved = set()
    for branch in objects:
        is_own = branch.type == "CURVE" and branch.is_editable and curve_data(branch).users == 1
        for kind in kinds_of(branch) if is_own else ():
            found = kind.startswith(KIND) and _read(branch, kind)
            if found and _follow(branch, kind, *found, reader):
                moved.add(branch)
    return moved


def _follow(branch: Object, kind: str, track: TrackId, old: Weld, reader: TrackReader) -> bool:
    splines, main = curve_data(branch).splines, reader.instance(track)
    ends = [
        (index, is_end)
        for index, each in enumerate(splines)
        for is_end in (False, True)
        if not each.use_cyclic_u
    ]
    # Split and Switch Direction renumber the ends, but leave them where they are.
    unmoved = [each for each in ends if _is_same(_end_of(splines[each[0]], each[1]), old.local)]
    end = (old.spline, old.is_end)
    end = unmoved[0] if unmoved and end not in unmoved else end
    if end not in ends:
        erase_records(branch, kind)
        return False
    if not (main and (place := reader.pinned(main.world).find(old.pin))):
        return False
    local = _end_of(splines[end[0]], end[1])
    world, direction = (
        (branch.matrix_world @ Vector(local)).to_tuple(),
        old.direction * place.direction,
    )
    is_moved = not _is_same(world, old.world)
    if is_moved or old.is_loose:
        # The user has moved the end. Near the track it slides along it, and further off it is free.
        near = _approach(branch, end, place.spline, reader) if is_moved else None
        if near is None:
            loose = old._replace(
                spline=end[0], is_end=end[1], local=local, world=world, is_loose=True
            )
            write_record(branch, kind, Record([track], loose))
            return False
        place = near_knot(*near.onto)
    there = location_at(place.spline, place.spline.parameter(place.along))
    has_turned = not _is_same([*there.tangent, *there.up], old.axes)
    return _snap(branch, kind, end, track, place, direction, has_turned)


def _approach(
    branch: Object, end: tuple[int, bool], main: WorldSpline, reader: TrackReader
) -> Junction | None:
    """Return the place on `main` that a spline's end touches or is near."""
    own = reader.instance(TrackId(branch, None, ()))
    if not own or end[0] not in own.world.drawn_splines:
        return None
    found = Junctions(lambda _: [main]).at_ends(own.spline(end[0]))
    return next((each for each in found if (each.outwards > 0) == end[1]), None)
