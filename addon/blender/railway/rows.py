"""Places an object on a track with a row of copies, which grows and shrinks with the track."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...core.curves.frames import frames_along
from ...core.curves.pins import PinPlace
from ...core.curves.world_curves import WorldSpline
from ...core.problems import BrushworkError
from ..curves.hits import CurveHit, CurveInstance
from ..curves.properties import FOLLOWS, ON_TRACK
from ..rna import HAVE_FACES, animated_paths, deselect, name_stem
from .instanced_rows import instances_of, model_of, new_instancer, set_instances
from .placed import (
    KIND,
    Placing,
    Row,
    follow_placed,
    is_free,
    is_same_matrix,
    placed_among,
    put,
    stands_at,
    store,
    world_of,
)
from .placement import TRANSFORMS, TrackPlacement, movable, place, pose_of
from .records import TrackReader, erase_records, id_of, kinds_of
from .rides import TRAIN

MAX_COPIES = 10_000
# A new row of more copies than this is made of instances.
MAX_OBJECTS = 250
# A copy that would overshoot the row's end by under this fraction of the spacing is put at the end,
# rather than left out.
AT_END = 1e-3
# The `slot` of a long row's instancer.
INSTANCER = -1
# An object is still in its place in the row within this many world units.
IN_LINE = 0.01

Members = dict[Object, tuple[Placing, PinPlace]]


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
    assert bpy.context.scene
    reader, spline = TrackReader(bpy.context.evaluated_depsgraph_get()), instance.spline(hit.spline)
    old = _row_of(target, bpy.context.scene, reader)
    is_here = any(
        found.spline.index == hit.spline and p.track == id_of(instance) for p, found in old.values()
    )
    if target and (model_of(target) or (is_here and options.spacing)):
        # Any of a row's objects stands for the row, which goes on starting with its first.
        first = next((each for each, (placed, _) in old.items() if not placed.slot), None)
        target = first or (None if model_of(target) else target)
    target = movable(target, hit)
    if TRAIN in kinds_of(target):
        raise BrushworkError(f"{target.name} is in a train: use Ride to move that")
    pose = np.array(pose_of(target, placement))
    reach = (
        (options.until - hit.along) % spline.length if spline.cyclic else options.until - hit.along
    )
    row = Row(
        os.urandom(4).hex(),
        options.spacing,
        options.max_count,
        reach if options.until else None,
        pose.tolist(),
        0,
    )
    count = _count(row, spline, hit.along) if row.spacing else 1
    if count - 1 > MAX_COPIES:
        raise BrushworkError(
            f"That spacing needs {count - 1:,} copies; the limit is {MAX_COPIES:,}"
        )

    warning = place(target, hit, placement)
    erase_records(target, KIND)
    own = Placing(id_of(instance), None, placement, pose, None, row if row.spacing else None)
    members = {target: (own, PinPlace(spline, hit.along))}
    if row.spacing:
        # Picking sees through a row that lies on the curve, such as sleepers.
        for each in _family(target) if not placement.offset else ():
            each[ON_TRACK] = b"1"
        members |= _reused(old, target, own, members[target][1])
    is_shown = all(each.type in {*HAVE_FACES, "EMPTY"} for each in _family(target))
    if options.instances and count - 1 > MAX_OBJECTS and is_shown:
        instancer = _add_instancer(target)
        members[instancer] = own._replace(pose=np.eye(4), slot=INSTANCER), members[target][1]
    if not is_free(target):  # Its constraint or its keyframes place it, so only pin it.
        store(
            target,
            own._replace(pin=reader.pinned(instance.world).pin(members[target][1]), last=pose),
        )
    free = {each: item for each, item in members.items() if is_free(each)}
    members |= put(free, reader) if free else {}
    if row.spacing:
        _resize(members, reader, set())
    return warning


def _row_of(target: Object | None, scene: Scene, reader: TrackReader) -> Members:
    """Return the objects of the row that `target` is in, unless it is a duplicate of one."""
    own = placed_among([target]).get(target) if target else None
    instance = own and own.row and reader.instance(own.track)
    if not (own and own.row and instance):
        return {}
    members, pinned = {}, reader.pinned(instance.world)
    for each, placed in placed_among(scene.objects).items():
        is_member = placed.row and (placed.track, placed.row.token) == (own.track, own.row.token)
        if is_member and placed.pin and (found := pinned.find(placed.pin)):
            members[each] = placed, found
    twins = [each for each, (placed, _) in members.items() if placed.slot == own.slot]
    return members if target in twins and min(twins, key=_age) == target else {}


def _age(target: Object) -> tuple[int, str]:
    """A sort key that puts an object before its duplicates, which Blender numbers higher."""
    return len(target.name), target.name


def _reused(old: Members, target: Object, own: Placing, start: PinPlace) -> Members:
    """Return the objects of an old row on the same spline, with their places in the new row."""
    assert own.row
    same = {
        each: (placed, found)
        for each, (placed, found) in old.items()
        if (placed.track, found.spline.index) == (own.track, start.spline.index)
    }
    if target not in same:
        return {}
    old_start, in_line = _in_line(same)
    old_row = same.pop(target)[0].row
    keeps_slots = (
        old_row
        and math.dist((old_start, old_row.spacing), (start.along, own.row.spacing)) < IN_LINE
    )
    reused = {}
    for each, (placed, found) in same.items():
        slot = placed.slot
        if slot == INSTANCER:
            _remove_instancer(each)
        elif each in in_line:
            along = start.along + slot * own.row.spacing
            reused[each] = own._replace(slot=slot), start._replace(along=along)
        elif keeps_slots:  # The user has moved it, so it stays, and its place stays empty.
            reused[each] = (
                placed._replace(row=own.row, slot=slot),
                found._replace(spline=start.spline),
            )
        else:
            store(each, placed._replace(row=None))
    return reused


def _count(row: Row, spline: WorldSpline, start: float) -> int:
    """Return how many objects fit in a row. Round a loop, none lands on the first."""
    room = spline.length - start
    if row.reach is not None or (row.max_count and spline.cyclic):
        room = min(
            math.inf if row.reach is None else row.reach, spline.length if spline.cyclic else room
        )
    steps = max(math.floor(room / row.spacing + AT_END), 0)
    steps -= spline.cyclic and steps * row.spacing > spline.length - AT_END * row.spacing
    return min(steps + 1, row.max_count or steps + 1)


def _in_line(members: Members) -> tuple[float, list[Object]]:
    """Return a row's start, and its objects that the user has not moved, in their order."""
    starts = {
        each: found.along - placed.slot * placed.row.spacing
        for each, (placed, found) in sorted(members.items(), key=lambda item: item[1][0].slot)
        if placed.row and placed.slot != INSTANCER
        if np.abs(placed.pose - placed.row.pose).max() <= IN_LINE
    }
    if not starts:
        return math.nan, []
    values = np.sort([*starts.values()])

    def agreement(start: float) -> int:
        return int(np.diff(values.searchsorted([start - IN_LINE, start + IN_LINE]))[0])

    start = max(starts.values(), key=agreement)
    return start, [each for each, own in starts.items() if abs(own - start) <= IN_LINE]


def _resize(members: Members, reader: TrackReader, spared: set[Object]) -> None:
    """Add and remove the copies of one row on one spline, so that it reaches to its end."""
    instancers = [each for each, (placed, _) in members.items() if placed.slot == INSTANCER]
    for instancer in instancers:
        _fill_instancer(instancer, *members[instancer], reader)
    start, in_line = _in_line(members)
    if not in_line or (instancers and len(members) <= len(instancers) + 1):
        return
    model, (own, first) = in_line[0], members[in_line[0]]
    assert own.row
    count = 1 if instancers else min(_count(own.row, first.spline, start), MAX_COPIES + 1)
    surplus = [each for each in in_line[1:] if members[each][0].slot >= count]
    removed = _untouched(surplus, in_line, spared) if surplus else {}
    kept = [(each, placed) for each, (placed, _) in members.items() if each not in removed]
    if removed:
        bpy.data.batch_remove([part for parts in removed.values() for part in parts])
    if count == own.row.slots:
        return
    row, taken = own.row._replace(slots=count), {placed.slot for _, placed in kept}
    for each, placed in kept:
        if placed.pin:
            store(each, placed._replace(row=row))
    slots = [slot for slot in range(own.row.slots, count) if slot not in taken]
    copies = _copies(model, len(slots)) if slots else []
    added = {
        copy: (
            own._replace(last=None, row=row, slot=slot),
            PinPlace(first.spline, start + slot * row.spacing, first.knot),
        )
        for copy, slot in zip(copies, slots, strict=True)
    }
    if added:
        put(added, reader)


def _fill_instancer(
    instancer: Object, placed: Placing, start: PinPlace, reader: TrackReader
) -> None:
    assert placed.row
    count = min(_count(placed.row, start.spline, start.along), MAX_COPIES + 1)
    frames = frames_along(start.spline, start.along + placed.row.spacing * np.arange(count))
    stands = stands_at(frames, [placed.placement], reader)
    # Two products of tall matrices are much quicker than thousands of small ones.
    posed = (stands[1:].reshape(-1, 4) @ placed.row.pose).reshape(-1, 4, 4)
    set_instances(instancer, np.tensordot(np.linalg.inv(stands[0]), posed, (1, 1)).swapaxes(0, 1))


def follow_rows(objects: Iterable[Object], reader: TrackReader) -> None:
    """Put all that is placed on some tracks back on them, and fit the rows to their lengths."""
    for group in follow_placed(objects, reader):
        rows: dict[str, Members] = defaultdict(dict)
        for each, (placed, found) in group.items():
            if placed.row:
                rows[placed.row.token][each] = placed, found
        for members in rows.values():
            _resize(members, reader, _being_moved())


def note_moves(objects: Iterable[Object], reader: TrackReader) -> None:
    """Pin the placed objects that the user has moved where they are now."""
    moved = [
        e for e, own in placed_among(objects).items() if not is_same_matrix(world_of(e), own.last)
    ]
    for group in follow_placed(moved, reader):
        for each, (placed, found) in group.items():
            if placed.slot == INSTANCER:
                _fill_instancer(each, placed, found, reader)


def _family(target: Object) -> list[Object]:
    return [target, *target.children_recursive]


def _copies(model: Object, count: int, into: Sequence[Collection] = ()) -> list[Object]:
    """Add linked copies with their children, but without constraints or animated transforms."""
    collections = {each: into or each.users_collection for each in _family(model)}
    moves = any(path in TRANSFORMS or path.startswith("constr") for path in animated_paths(model))
    roots, added = [], list[Object]()
    for _ in range(count):
        copies = {each: each.copy() for each in collections}
        for original, copy in copies.items():
            copy.pop(FOLLOWS, None)
            if original != model and original.parent:
                inverse = original.matrix_parent_inverse.copy()
                copy.parent, copy.parent_type = copies[original.parent], original.parent_type
                copy.matrix_parent_inverse = inverse
            for collection in collections[original]:
                collection.objects.link(copy)
        added += copies.values()
        roots.append(copies[model])
        roots[-1].constraints.clear()
        if moves:
            roots[-1].animation_data_clear()
    deselect(added)
    return roots


def _untouched(
    surplus: Sequence[Object], row: Sequence[Object], spared: set[Object]
) -> dict[Object, list[Object]]:
    """Return the copies that are like most of their row and unused, each with its family."""
    children: dict[Object | None, list[Object]] = defaultdict(list)
    for each in bpy.data.objects:
        children[each.parent].append(each)

    def family(target: Object) -> list[Object]:
        return [target, *(each for child in children[target] for each in family(child))]

    looks = {each: tuple(_look(part, part != each) for part in family(each)) for each in row}
    # In a tie, trust the copies over the first object, which may have constraints or keyframes.
    ((usual, _),) = Counter(
        [*looks.values()][::-1] if len(row) > 2 else looks.values()
    ).most_common(1)
    alike = [each for each in surplus if looks[each] == usual]
    parts = {each: family(each) for each in alike}
    users: Any = bpy.data.user_map(subset=[part for each in alike for part in parts[each]])
    return {
        each: parts[each]
        for each in alike
        if spared.isdisjoint(parts[each])
        and all(
            isinstance(user, Collection | Scene) or user in parts[each]
            for part in parts[each]
            for user in users[part]
        )
    }


def _being_moved() -> set[Object]:
    """Return the objects that the user may be dragging. Removing one would crash Blender."""
    context: Any = bpy.context
    is_busy = any(window.modal_operators for window in context.window_manager.windows)
    return set(context.view_layer.objects.selected if is_busy and context.mode == "OBJECT" else ())


def _look(target: Object, is_child: bool) -> Hashable:
    """Sum up what a user may have changed about one copy, other than where it stands."""
    own: Any = target
    return (
        name_stem(own.name),
        own.data,
        own.instance_collection,
        own.animation_data and own.animation_data.action,
        tuple(each.type for each in (*own.modifiers, *own.constraints)),
        tuple(slot.material for slot in own.material_slots),
        tuple(
            sorted(
                (key, str(value))
                for key, value in own.items()
                if isinstance(value, str | int | float)
            )
        ),
        (own.hide_render, own.color[:]),
        is_child and tuple(round(value, 4) for row in own.matrix_basis for value in row),
    )


def _add_instancer(target: Object) -> Object:
    model = bpy.data.collections.new(f"{target.name} model")
    (copy,) = _copies(target, 1, [model])
    copy.parent, copy.matrix_basis = None, Matrix()
    instancer = new_instancer(f"{target.name} row", model)
    if target.get(ON_TRACK):
        instancer[ON_TRACK] = b"1"
    for collection in target.users_collection:
        collection.objects.link(instancer)
    return instancer


def _remove_instancer(instancer: Object) -> None:
    model, mesh = model_of(instancer), instancer.data
    bpy.data.objects.remove(instancer)
    unused: list[Any] = [mesh] if mesh and not mesh.users else []
    if model and not model.users:
        unused += [model, *(each for each in model.objects if each.users == 1)]
    bpy.data.batch_remove(unused)


def detach_rows(objects: Sequence[Object]) -> int:
    """Make placed objects, and the whole rows that they are in, plain objects. Return how many."""
    assert bpy.context.scene
    chosen = placed_among(objects)
    rows = {(each.track, each.row.token) for each in chosen.values() if each.row}
    others = placed_among(bpy.context.scene.objects).items()
    chosen |= {each: p for each, p in others if p.row and (p.track, p.row.token) in rows}
    count = len(chosen)
    for target in chosen:
        erase_records(target, KIND)
        if model := model_of(target):
            matrices = instances_of(target)
            for root in (each for each in model.objects[:] if not each.parent):
                copies = _copies(root, len(matrices), target.users_collection)
                for copy, matrix in zip(
                    copies, matrices @ np.array(root.matrix_basis), strict=True
                ):
                    copy.matrix_world = Matrix(matrix.tolist())
            count += len(matrices) - 1
            _remove_instancer(target)
    return count
