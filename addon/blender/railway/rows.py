"""Places an object on a track with a row of copies, which grows and shrinks with the track."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.curves.junctions import Stop
from ...core.curves.pins import PinPlace
from ...core.curves.routes import Heading, RouteSection, frames_on, length_of, line_ahead
from ...core.problems import BrushworkError
from ..curves.hits import CurveHit, CurveInstance
from ..curves.properties import ON_TRACK
from ..rna import HAVE_FACES
from .copies import add_copies, being_moved, family_of, untouched
from .instanced_rows import add_instancer, make_real, model_of, remove_instancer, set_instances
from .placed import (
    INSTANCER,
    KIND,
    Member,
    Members,
    Placing,
    Row,
    are_same_matrices,
    find_members,
    follow_placed,
    is_free,
    placings_among,
    put,
    store,
    track_matrices,
    world_of,
)
from .placement import TrackPlacement, movable, place, pose_of
from .records import TrackReader, erase_records, id_of, kinds_of
from .rides import TRAIN

MAX_COPIES = 10_000
# A new row of more copies than this is made of instances.
MAX_OBJECTS = 250
# A copy that would overshoot the row's end by under this fraction of the spacing is put at the end,
# rather than left out.
AT_END = 1e-3
# An object is still in its place in the row within this many world units.
IN_LINE = 0.01


class RowOptions(NamedTuple):
    spacing: float = 0.0  # 0 for no row.
    max_count: int = 0
    until: float = 0.0  # The distance along the spline at which the row ends. 0 for its end.
    instances: bool = True  # Whether a long row may be made of instances.


def place_row(
    target: Object | None,
    instance: CurveInstance,
    hit: CurveHit,
    placement: TrackPlacement,
    options: RowOptions,
) -> str | None:
    """Place an object and its row, or update the row that it is in. Return a warning, if any."""
    reader = TrackReader(bpy.context.evaluated_depsgraph_get())
    track, start = id_of(instance), PinPlace(instance.spline(hit.spline), hit.along)
    old = _row_with(target, reader) if target and options.spacing else {}
    old = {
        each: member
        for each, member in old.items()
        if (member.placing.track, member.place.spline.index) == (track, hit.spline)
    }
    # Any of a row's objects stands for the row, which goes on starting with its first.
    target = movable(next((each for each in old if not old[each].placing.slot), target), hit)
    if model_of(target):
        raise BrushworkError(f"{target.name} is a whole row: choose the object that it shows")
    if TRAIN in kinds_of(target):
        raise BrushworkError(f"{target.name} is in a train: use Ride to move that")
    pose = np.array(pose_of(target, placement))
    row = _new_row(options, start, pose) if options.spacing else None

    warning = place(target, hit, placement)
    own = Placing(track, None, placement, pose, None, row)
    members = {target: Member(own, start)}
    if row:
        family = family_of(target)
        # Picking sees through a row that lies on the curve, such as sleepers.
        for each in family if not placement.offset else ():
            each[ON_TRACK] = b"1"
        members |= _reused(old, target, members[target])
        # An export makes a long row one mesh, which would lose a lamp or a speaker.
        is_mesh = all(each.type in {*HAVE_FACES, "EMPTY"} for each in family)
        if options.instances and is_mesh and _count(row, start) - 1 > MAX_OBJECTS:
            members[add_instancer(target)] = Member(
                own._replace(pose=np.eye(4), slot=INSTANCER), start
            )
    if not is_free(target):  # Something else places it, so it is pinned only as the row's first.
        store(target, own._replace(pin=reader.pinned(instance.world).pin(start), last=pose))
    if free := {each: member for each, member in members.items() if is_free(each)}:
        members |= put(free, reader)
    if row:
        _resize(members, reader, spared=set())
    return warning


def _new_row(options: RowOptions, start: PinPlace, pose: Floats) -> Row:
    reach = options.until - start.along
    reach = reach % start.spline.length if start.spline.cyclic else reach
    end = reach if options.until else None
    row = Row(os.urandom(4).hex(), options.spacing, options.max_count, end, pose.tolist(), 0)
    if (copies := _count(row, start) - 1) > MAX_COPIES:
        raise BrushworkError(f"That spacing needs {copies:,} copies; the limit is {MAX_COPIES:,}")
    return row


def _row_id(placing: Placing) -> object:
    """Return what the objects of one row have in common, or None for an object in no row."""
    return placing.row and (placing.track, placing.row.token)


def _row_with(target: Object, reader: TrackReader) -> Members:
    """Return the objects of the row that `target` is in, unless it is a duplicate of one."""
    own = placings_among([target]).get(target)
    if not (own and own.row):
        return {}
    others = placings_among(reader.depsgraph.scene.original.objects)
    row = [each for each, placing in others.items() if _row_id(placing) == _row_id(own)]
    # Blender gives a duplicate a higher number than its original.
    twins = (each for each in row if others[each].slot == own.slot)
    original = min(twins, key=lambda each: (len(each.name), each.name), default=None)
    return find_members(row, reader) if original == target else {}


def _reused(old: Members, target: Object, first: Member) -> Members:
    """Give the copies of an old row their places in the new one that starts with `first`."""
    (own, start), (old_start, in_line) = first, _in_line(old)
    assert own.row
    reused = {}
    for each, (placing, found) in old.items():
        assert placing.row
        change = math.dist((old_start, placing.row.spacing), (start.along, own.row.spacing))
        if each == target:
            continue
        if placing.slot == INSTANCER:
            remove_instancer(each)
        elif each in in_line:
            along = start.along + placing.slot * own.row.spacing
            reused[each] = Member(own._replace(slot=placing.slot), start._replace(along=along))
        elif change < IN_LINE:  # The user has moved it, so it stays, and its slot is not refilled.
            reused[each] = Member(
                placing._replace(row=own.row), found._replace(spline=start.spline)
            )
        else:
            store(each, placing._replace(row=None))
    return reused


def _line_of(row: Row, start: PinPlace) -> tuple[list[RouteSection], bool]:
    stop = Stop(
        start.spline, start.along if start.spline.cyclic else start.spline.within(start.along)
    )
    return line_ahead(Heading(stop, 1 if row.spacing > 0 else -1), start.is_split)


def _count(row: Row, start: PinPlace) -> int:
    """Return how many objects fit in a row. Round a loop, none lands on the first."""
    line, loops = _line_of(row, start)
    room, spacing = length_of(line), abs(row.spacing)
    # A row stops at the seam of a closed spline, unless it has an end of its own.
    if start.spline.cyclic and not row.max_count and row.reach is None:
        room -= start.along if row.spacing > 0 else room - start.along
    # A pin may wait beyond an end, or a row may have started on a piece that has been split off.
    room += math.copysign(1, row.spacing) * (line[0].start - start.along)
    room = room if row.reach is None else min(room, row.reach)
    steps = max(math.floor(room / spacing + AT_END), 0)
    steps -= loops and steps * spacing > length_of(line) - AT_END * spacing
    return min(steps + 1, row.max_count or steps + 1)


def _is_posed(placing: Placing, pose: Floats) -> bool:
    return bool(np.abs(placing.pose - pose).max() <= IN_LINE)


def _in_line(members: Members) -> tuple[float, list[Object]]:
    """Return a row's start, and its objects that the user has not moved, in their order."""
    ordered = sorted(members.items(), key=lambda item: item[1].placing.slot)
    ordered = [item for item in ordered if item[1].placing.slot != INSTANCER]
    if not ordered:
        return math.nan, []
    # If the user has moved all the objects, as by raising the whole row, the first sets the pose.
    placings = [member.placing for _, member in ordered]
    given = np.array(placings[0].row.pose if placings[0].row else placings[0].pose)
    pose = given if any(_is_posed(each, given) for each in placings) else placings[0].pose
    starts = {
        each: found.along - placing.slot * placing.row.spacing
        for each, (placing, found) in ordered
        if placing.row and _is_posed(placing, pose)
    }
    # Each object implies a start. Take the one that most of them agree on.
    values = np.array([*starts.values()])
    lows, highs = np.sort(values).searchsorted([values - IN_LINE, values + IN_LINE])
    start = float(values[(highs - lows).argmax()])
    return start, [each for each, own in starts.items() if abs(own - start) <= IN_LINE]


def _resize(members: Members, reader: TrackReader, spared: set[Object]) -> None:
    """Add and remove the copies of one row on one spline, so that it reaches to its end."""
    instancers = [each for each, member in members.items() if member.placing.slot == INSTANCER]
    for instancer in instancers:
        _fill_instancer(instancer, members[instancer], reader)
    along, in_line = _in_line(members)
    if not in_line:
        return
    own, first = members[in_line[0]]
    assert own.row
    # Each piece of a split spline has its own part of a row of objects, so `is_split` is left out.
    start = PinPlace(first.spline, along, first.knot)
    count = 1 if instancers else min(_count(own.row, start), MAX_COPIES + 1)
    row, new = own.row._replace(slots=count), _empty_slots(members, own, start, count)
    surplus = [each for each in in_line[1:] if members[each].placing.slot >= count]
    removed = untouched(surplus, in_line, spared) if surplus else {}
    for each, (placing, _) in members.items() if count != own.row.slots else ():
        if placing.pin and each not in removed:
            store(each, placing._replace(row=row))
    if removed:
        bpy.data.batch_remove([part for family in removed.values() for part in family])
    if new:
        placings = (own._replace(last=None, row=row, slot=slot) for slot in new)
        places = (start._replace(along=along + slot * row.spacing) for slot in new)
        added = zip(add_copies(in_line[0], len(new)), map(Member, placings, places), strict=True)
        put(dict(added), reader)


def _empty_slots(members: Members, own: Placing, start: PinPlace, count: int) -> list[int]:
    """List the slots that a row of `count` adds. Those that it had already are not refilled."""
    assert own.row
    slots = set(range(own.row.slots, count))
    for placing, found in members.values() if slots else ():
        slots.discard(placing.slot)
        # Once a loop has been cut open, one of the first objects may stand in a new slot.
        if _is_posed(placing, own.pose):
            slots.discard(round((found.along - start.along) / own.row.spacing))
    return sorted(slots)


def _fill_instancer(instancer: Object, member: Member, reader: TrackReader) -> None:
    """Put an instance in every slot of a long row but the first, which has a real object."""
    (placing, start), row = member, member.placing.row
    assert row
    slots = np.arange(min(_count(row, start), MAX_COPIES + 1), dtype=np.float64)
    frames = frames_on(_line_of(row, start)[0], abs(row.spacing) * slots)
    matrices = track_matrices(frames, [placing.placement], reader)
    # Two products of tall matrices are much quicker than thousands of small ones.
    posed = (matrices[1:].reshape(-1, 4) @ row.pose).reshape(-1, 4, 4)
    set_instances(instancer, np.tensordot(np.linalg.inv(matrices[0]), posed, (1, 1)).swapaxes(0, 1))


def follow_rows(objects: Iterable[Object], reader: TrackReader) -> None:
    """Put all that is placed on some tracks back on them, and fit the rows to their lengths."""
    for group in follow_placed(objects, reader):
        rows: dict[object, Members] = defaultdict(dict)
        for each, member in group.items():
            rows[_row_id(member.placing)][each] = member
        rows.pop(None, None)
        for members in rows.values():
            _resize(members, reader, being_moved())


def note_moves(objects: Iterable[Object], reader: TrackReader) -> None:
    """Pin the placed objects that the user has moved where they are now."""
    lasts = ((each, placing.last) for each, placing in placings_among(objects).items())
    moved = [
        each for each, last in lasts if last is None or not are_same_matrices(world_of(each), last)
    ]
    for group in follow_placed(moved, reader):
        for each, member in group.items():
            if member.placing.slot == INSTANCER:
                _fill_instancer(each, member, reader)


def detach_rows(objects: Sequence[Object]) -> int:
    """Make placed objects, and the whole rows that they are in, plain objects. Return how many."""
    assert bpy.context.scene
    chosen = placings_among(objects)
    rows = set(map(_row_id, chosen.values())) - {None}
    others = placings_among(bpy.context.scene.objects)
    count = 0
    for target in [
        *chosen.keys() | {e for e, placing in others.items() if _row_id(placing) in rows}
    ]:
        erase_records(target, KIND)
        count += make_real(target, model) if (model := model_of(target)) else 1
    return count
