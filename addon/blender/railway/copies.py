"""Makes linked copies of an object with its children, and tells which copies can safely go."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

from ..curves.properties import FOLLOWS
from ..rna import animated_paths, deselect, name_stem
from .placement import TRANSFORMS


def family_of(target: Object) -> list[Object]:
    return [target, *target.children_recursive]


def add_copies(model: Object, count: int, into: Sequence[Collection] = ()) -> list[Object]:
    """Add linked copies with their children, but without constraints or animated transforms."""
    collections = {each: into or each.users_collection for each in family_of(model)}
    moves = any(path in TRANSFORMS or path.startswith("constr") for path in animated_paths(model))
    roots, added, hidden = [], list[Object](), list[Object]()
    for _ in range(count):
        copies = {each: each.copy() for each in collections}
        for original, copy in copies.items():
            copy.pop(FOLLOWS, None)
            if original != model and original.parent:
                inverse = original.matrix_parent_inverse.copy()
                copy.parent, copy.parent_type = copies[original.parent], original.parent_type
                copy.matrix_parent_inverse = inverse
            _point_at_copies(copy, copies)
            for collection in collections[original]:
                collection.objects.link(copy)
        added += copies.values()
        hidden += (copies[each] for each in collections if each != model and each.hide_get())
        roots.append(copies[model])
        roots[-1].constraints.clear()
        if moves:
            roots[-1].animation_data_clear()
    deselect(added)
    for each in hidden:
        if each.visible_get():
            each.hide_set(True)
    return roots


def _point_at_copies(copy: Object, copies: dict[Object, Object]) -> None:
    """Have a copy's modifiers and constraints use the other copies, such as its own cutter."""
    for owner in (*copy.modifiers, *copy.constraints):
        for each in owner.bl_rna.properties:
            is_settable = each.type == "POINTER" and not each.is_readonly
            if is_settable and (used := getattr(owner, each.identifier)) in copies:
                setattr(owner, each.identifier, copies[used])


def untouched(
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


def being_moved() -> set[Object]:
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
