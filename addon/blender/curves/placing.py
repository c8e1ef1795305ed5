"""Puts the 3D cursor, an object or a row of its copies on a curve."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.problems import BrushworkError
from ..rna import animated_paths
from .following import follower, slide
from .hits import CurveHit, CurveInstance
from .poses import AXES, Stance, pose_of, track_frame
from .properties import ON_TRACK

MAX_COPIES = 10_000
# An object has landed if it is off by less than this share of its coordinates, plus one.
LANDED = 1e-4
# A copy that is past the end by less than this share of the spacing still stands on it.
AT_END = 1e-3
TRANSFORMS = {"location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle"}
# These carry an object's own transform along with them. Other constraints may overrule it.
CARRIERS = {"FOLLOW_PATH", "CHILD_OF"}


def move_cursor(scene: bpy.types.Scene, hit: CurveHit) -> None:
    """Put the 3D cursor on the curve, with its Y along the tangent."""
    scene.cursor.matrix = track_frame(hit)


def check_movable(target: Any, hit: CurveHit) -> None:
    if target is None:
        raise BrushworkError("There is no active object to place")
    if not target.is_editable:
        raise BrushworkError(f"{target.name} is linked from another file, and cannot be moved")
    track: Any = hit.instancer or hit.object
    if target == track:
        raise BrushworkError(f"{target.name} is the track: make the object to place the active one")
    while track := track.parent:
        if track == target:
            raise BrushworkError(f"{target.name} is the track's parent, and would take it along")
    if any(
        each.type == "CURVE" and each.object and each.show_viewport for each in target.modifiers
    ):
        raise BrushworkError(f"{target.name} is put in its place by a Curve modifier")


def place(target: Any, hit: CurveHit, stance: Stance) -> str | None:
    """Put `target` on the curve, facing along it. Returns what the user should be warned of."""
    check_movable(target, hit)
    for each in (target, *target.children_recursive) if ON_TRACK in target else ():
        each.pop(ON_TRACK, None)
    goal = track_frame(hit, stance.upright) @ pose_of(target, stance)
    constraints = [each for each in target.constraints if each.enabled]
    if not constraints:
        target.matrix_world = goal
        return None

    depsgraph, basis = bpy.context.evaluated_depsgraph_get(), target.matrix_basis.copy()
    is_carried = any(each.type in CARRIERS for each in constraints)
    if not _land(target, goal, depsgraph, is_carried):
        target.matrix_basis = basis
        names = ", ".join(each.name for each in constraints)
        raise BrushworkError(f"{target.name} is held by a constraint: {names}")
    if constraint := follower(target):
        if not slide(constraint, hit, depsgraph):
            return f"{target.name} is there on this frame, but follows {constraint.target.name}"
        _land(target, goal, depsgraph, is_carried)
    return None


def _land(target: Any, goal: Matrix, depsgraph: Any, is_carried: bool) -> bool:
    """Give an object the transform that its constraints turn into `goal`, if there is one."""

    def result(own: Matrix) -> Any:
        target.matrix_world = own
        depsgraph.update()
        return target.evaluated_get(depsgraph).matrix_world.copy()

    depsgraph.update()
    own = goal @ result(goal).inverted_safe() @ goal if is_carried else goal
    # Newton's method, with the slopes that a step along each axis shows.
    for _ in range(3):
        here = result(own).translation
        if (goal.translation - here).length <= LANDED * (1 + here.length) / 10:
            return True
        steps = [
            result(Matrix.Translation(axis) @ own).translation - here for axis in AXES.values()
        ]
        change = np.linalg.lstsq(np.transpose(steps), goal.translation - here, rcond=1e-3)[0]
        own = Matrix.Translation(change) @ own
    here = result(own).translation
    return bool((goal.translation - here).length <= LANDED * (1 + here.length))


def distances_of_copies(hit: CurveHit, spacing: float) -> list[float]:
    """From a hit on to the spline's end. On a closed one, none stands on the first again."""
    if not spacing:
        return []
    count = math.floor((hit.length - hit.along) / spacing + AT_END)
    count -= hit.cyclic and count * spacing > hit.length - AT_END * spacing
    if count > MAX_COPIES:
        raise BrushworkError(f"That spacing asks for {count:,} copies: {MAX_COPIES:,} is the most")
    return [min(hit.along + spacing * (step + 1), hit.length) for step in range(count)]


def place_copies(
    target: Any, instance: CurveInstance, spline: int, distances: list[float], stance: Stance
) -> None:
    """Linked copies, with their children. They stand still, whatever moves the original."""
    pose, children = pose_of(target, stance), target.children_recursive
    homes = {each: each.users_collection for each in (target, *children)}
    moves = any(path in TRANSFORMS or path.startswith("constr") for path in animated_paths(target))
    frames = [track_frame(instance.at(along, spline), stance.upright) for along in distances]
    # A row of sleepers must not hide its track from the next click.
    for each in homes if not stance.offset else ():
        each[ON_TRACK] = b"1"
    for frame in frames:
        copies = {each: each.copy() for each in homes}
        for original, copy in copies.items():
            if original != target:
                inverse = original.matrix_parent_inverse.copy()
                copy.parent, copy.parent_type = copies[original.parent], original.parent_type
                copy.matrix_parent_inverse = inverse
            for collection in homes[original]:
                collection.objects.link(copy)
        copies[target].constraints.clear()
        if moves:
            copies[target].animation_data_clear()
        copies[target].matrix_world = frame @ pose
