"""Keeps a branch's end on its main line: an end that was welded, or one that just touches it."""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...core.arrays import lengths
from ...core.curves.junctions import NEAR_MISS, Junction, Junctions, Stop
from ...core.curves.pins import Pin, PinnedCurve, PinPlace, start_or_end
from ...core.curves.routes import AT_JUNCTION
from ...core.curves.world_curves import CurveLocation, WorldSpline, location_at
from ...core.geometry.boxes import transformed_bounds
from ...core.problems import BrushworkError
from ..curves.control_points import parameter_to_edit
from ..curves.hits import CurveInstance
from ..curves.instances import box_of
from ..curves.properties import junction_tolerance, may_have_ribbon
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
# An end that touches a track turns with it if it leaves it at less than this angle.
SMOOTH_ANGLE = math.radians(3)


class SplineEnd(NamedTuple):
    curve: Object
    spline: int
    is_last: bool

    @property
    def _spline(self) -> Any:
        return curve_data(self.curve).splines[self.spline]

    @property
    def local(self) -> Vector:
        return Vector(controls_of(self._spline)[-self.is_last].co[:3])

    @property
    def world(self) -> Vector:
        return self.curve.matrix_world @ self.local

    @property
    def is_on_spline(self) -> bool:
        """Whether the spline ends on its last control point, which a NURBS need not."""
        spline = self._spline
        return bool(spline.type != "NURBS" or (spline.use_endpoint_u and len(spline.points) > 2))

    def move_to(self, there: CurveLocation, direction: int) -> None:
        """Move the end to a place, heading out of the spline in `direction` unless that is 0."""
        spline, inverse = self._spline, self.curve.matrix_world.inverted_safe()
        if direction and spline.type == "POLY":
            spline.type = "BEZIER"  # With vector handles it has the same shape, and can be bent.
        point = inverse @ Vector(there.point)
        outwards = (inverse.to_3x3() @ Vector(there.tangent)).normalized() * direction
        end, inner = (controls_of(spline)[n] for n in ((-1, -2) if self.is_last else (0, 1)))
        if spline.type == "BEZIER":
            sides = ("handle_left", "handle_right")[:: 1 if self.is_last else -1]
            arms = [getattr(end, side) - end.co for side in sides]
            if direction:
                size = arms[0].length or (inner.co - point).length / 3
                arms = [-size * outwards, size * outwards]
                end.handle_left_type = end.handle_right_type = "FREE"
            end.co = point
            for side, arm in zip(sides, arms, strict=True):
                setattr(end, side, point + arm)
        else:
            if direction:
                inner.co.xyz = point - outwards * (inner.co.xyz - point).length
            end.co.xyz = point
        # With Minimum twist, a tilt is a bank only at the start of a spline.
        if direction and (not self.is_last or spline.id_data.twist_mode == "Z_UP"):
            end.tilt = (
                math.atan2(there.left[2], there.up[2]) * direction * (1 if self.is_last else -1)
            )


class Weld(NamedTuple):
    spline: int
    is_last: bool
    pin: Pin  # On the main line.
    direction: int  # As in `Junction`. With 0, the end does not turn with the main line.
    # Whether Weld or Lay made it. Such an end snaps back to its line when it is dragged nearby.
    is_firm: bool
    is_loose: bool = False  # Whether the user has detached the end, or has taken it far away.
    # Where we last saw the end, and the main line's point and axes there.
    local: tuple[float, ...] = ()
    world: tuple[float, ...] = ()
    there: tuple[float, ...] = ()


def weld_nearest(curves: SceneCurves, stop: Stop) -> None:
    """Weld the near miss or the junction that is nearest to a place on a track."""
    found, here = curves.junctions(stop.spline).on(stop.spline), stop.point
    if not found:
        raise BrushworkError("No end is near a track here: move it nearer, or lay track to it")

    def order(junction: Junction) -> tuple[float, bool]:
        """Where two ends meet, prefer that of the spline that was clicked."""
        return round(math.dist(junction.end.point, here), 3), junction.end.spline is not stop.spline

    junction = min(found, key=order)
    branch, main = curves.owner_of(junction.end.spline), curves.owner_of(junction.onto.spline)
    check_editable(branch, junction.end)
    end = SplineEnd(branch.curve, junction.end.spline.index, junction.outwards > 0)
    if not end.is_on_spline:
        raise BrushworkError(f"{branch.curve.name} is a NURBS that does not reach its end points")
    weld(end, main, junction.onto, junction.direction or 1)


def check_editable(instance: CurveInstance, stop: Stop) -> None:
    """Raise unless changing a spline's points would change this track, and no other."""
    parameter_to_edit(instance, instance.at(stop.along, stop.spline.index))
    if instance.instancer or curve_data(instance.curve).users > 1:
        raise BrushworkError(f"{instance.curve.name} shares its points with other copies")


def weld(end: SplineEnd, main: CurveInstance, onto: Stop, direction: int) -> None:
    """Put an end on `main`, heading in `direction` as it leaves its spline, and keep it there."""
    end.move_to(_location(onto), direction)
    _store(end, id_of(main), start_or_end(*onto), direction, is_firm=True)


def _location(place: Stop | PinPlace) -> CurveLocation:
    return location_at(place.spline, place.spline.parameter(place.along))


def _numbers(there: CurveLocation) -> tuple[float, ...]:
    return *there.point, *there.tangent, *there.up


def _is_same(first: Any, second: Any) -> bool:
    return bool(math.dist(first, second) <= SAME_MATRIX + ROUNDING * max(map(abs, first)))


def _welds_of(curve: Object) -> Iterator[tuple[str, TrackId, Weld]]:
    for kind in kinds_of(curve):
        if kind.startswith(KIND) and (record := read_record(curve, kind)):
            stored = Weld(*record.values)
            yield kind, record.tracks[0], stored._replace(pin=Pin(*stored.pin))


def _store(end: SplineEnd, main: TrackId, place: PinPlace, direction: int, is_firm: bool) -> None:
    others = {kind: old for kind, _, old in _welds_of(end.curve) if old[:2] != end[1:]}
    erase_records(
        end.curve, *{each for each in kinds_of(end.curve) if each.startswith(KIND)} - {*others}
    )
    kind = next(name for number in count() if (name := f"{KIND} {number}") not in others)
    pin, there = PinnedCurve(place.spline.curve).pin(place), _numbers(_location(place))
    new = Weld(*end[1:], pin, direction, is_firm, False, end.local[:], end.world[:], there)
    write_record(end.curve, kind, Record([main], new))


def _open_ends(curve: Object) -> list[SplineEnd]:
    """List the ends of a curve whose points we may move."""
    if curve.type != "CURVE" or not curve.is_editable:
        return []
    data = curve_data(curve)
    splines = data.splines if data.is_editable and data.users == 1 and not data.shape_keys else ()
    indices = [
        n for n, each in enumerate(splines) if not each.use_cyclic_u and each.point_count_u > 1
    ]
    return [SplineEnd(curve, index, is_last) for index in indices for is_last in (False, True)]


def follow_welds(
    curves: Iterable[Object], reshaped: Collection[Object], reader: TrackReader
) -> set[Object]:
    """Put ends back on their main lines. Return the curves whose points that has moved."""
    moved = set()
    for curve in curves:
        ends = _open_ends(curve)
        for kind, main, old in [*_welds_of(curve)] if ends else ():
            # Split and Switch Direction renumber the ends, but leave them where they are.
            end = SplineEnd(curve, old.spline, old.is_last)
            if end not in ends or not _is_same(end.local, old.local):
                end = next((each for each in ends if _is_same(each.local, old.local)), end)
            seen = old._replace(spline=end.spline, is_last=end.is_last)
            if end not in ends:
                erase_records(curve, kind)
            elif main.curve not in reshaped and _has_moved_together(end, main, old):
                write_record(curve, kind, Record([main], seen._replace(world=end.world[:])))
            elif _follow(end, kind, main, seen, reader):
                moved.add(curve)
    return moved


def _has_moved_together(end: SplineEnd, main: TrackId, old: Weld) -> bool:
    """Tell, without reading either curve, that an end has moved and is still on its pin."""
    pinned = main.curve.matrix_world @ Vector(old.pin.point)
    return not (main.instancer or _is_same(end.world, old.world)) and _is_same(end.world, pinned)


def _follow(end: SplineEnd, kind: str, main: TrackId, old: Weld, reader: TrackReader) -> bool:
    """Update one end's record, and move the end if need be. Return whether it was moved."""
    track = reader.instance(main)
    place = track and reader.pinned(track.world).find(old.pin)
    is_dragged = not _is_same(end.world, old.world)
    if not place or (old.is_loose and not is_dragged):
        return False
    direction = old.direction * place.direction
    if is_dragged:
        near = _approach(end, [place.spline], reader) if old.is_firm else None
        if near is None:
            if old.is_firm:
                loose = old._replace(local=end.local[:], world=end.world[:], is_loose=True)
                write_record(end.curve, kind, Record([main], loose))
            else:  # `tie_touching` looks at the end afresh.
                erase_records(end.curve, kind)
            return False
        place = start_or_end(*near.onto)
    there = _location(place)
    if moves := is_dragged or not _is_same(_numbers(there), old.there):
        end.move_to(there, direction)
    erase_records(end.curve, kind)
    _store(end, main, place, direction, old.is_firm)
    return moves


def _approach(end: SplineEnd, mains: list[WorldSpline], reader: TrackReader) -> Junction | None:
    """Return the place on one of `mains` that an end touches or is near."""
    own = reader.instance(TrackId(end.curve, None, ()))
    if not own or end.spline not in own.world.drawn_splines:
        return None
    finder = Junctions(lambda _: mains, junction_tolerance(reader.depsgraph.scene.original))
    found = finder.at_ends(own.spline(end.spline))
    return next((each for each in found if (each.outwards > 0) == end.is_last), None)


def tie_touching(
    changed: Collection[Object], reshaped: Collection[Object], reader: TrackReader
) -> None:
    """Pin each end of a changed track that lies part of the way along another. This moves nothing.

    Only curves with a ribbon count, so that cables and the twigs of a tree are left alone. Two
    tracks that were only moved together are skipped, since nothing between them has changed.
    """
    ends = [end for curve in changed if may_have_ribbon(curve) for end in _free_ends(curve)]
    if not ends:
        return
    mains = [each for each in reader.depsgraph.objects if may_have_ribbon(each.original)]
    if not mains:
        return
    matrices = np.array([each.matrix_world for each in mains], np.float64)
    bounds = transformed_bounds(np.array([box_of(each) for each in mains]), matrices)
    for end in ends:
        limits = np.append(end.world[:], (-end.world)[:])[:, np.newaxis] + NEAR_MISS
        near = (mains[row].original for row in np.flatnonzero((bounds <= limits).all(axis=0)))
        is_new = end.curve in reshaped
        near = (e for e in near if e != end.curve and (is_new or e in reshaped or e not in changed))
        tracks = filter(None, (reader.instance(TrackId(each, None, ())) for each in near))
        _tie(end, [each for each in tracks if each.collider.geometry.ribbon_width], reader)


def _free_ends(curve: Object) -> list[SplineEnd]:
    taken = {old[:2] for _, _, old in _welds_of(curve) if not (old.is_firm and old.is_loose)}
    return [end for end in _open_ends(curve) if end[1:] not in taken and end.is_on_spline]


def _tie(end: SplineEnd, tracks: list[CurveInstance], reader: TrackReader) -> None:
    box = np.array(end.world) + np.array([[-NEAR_MISS], [NEAR_MISS]])
    mains = {spline: track for track in tracks for spline in track.world.splines_in(box)}
    # Where two ends meet, neither is the other's main line.
    tolerance = junction_tolerance(reader.depsgraph.scene.original) + AT_JUNCTION
    gaps = {each: lengths(each.end_points - end.world[:]).min() for each in mains}
    passing = [each for each in mains if each.cyclic or gaps[each] > tolerance]
    junction = _approach(end, passing, reader) if passing else None
    if not (junction and junction.is_joined and junction.end.spline.collider.geometry.ribbon_width):
        return
    if _is_same(junction.end.point, end.world):  # Otherwise a modifier moves the end.
        own, other = (Vector(_location(each).tangent) for each in (junction.end, junction.onto))
        is_smooth = abs(own.dot(other)) > math.cos(SMOOTH_ANGLE)
        main = id_of(mains[junction.onto.spline])
        _store(
            end, main, start_or_end(*junction.onto), junction.direction * is_smooth, is_firm=False
        )


def detach_ends(curve: Object) -> None:
    """Free a curve's ends. Their records stay, so that touching does not tie them again."""
    for kind, main, old in [*_welds_of(curve)]:
        write_record(curve, kind, Record([main], old._replace(is_firm=False, is_loose=True)))
