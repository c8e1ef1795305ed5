"""Puts the 3D cursor, an object or a row of its copies on a curve."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.problems import BrushworkError
from ..rna import animated_paths
from ..stored import TAG
from .follow_path import follower, slide
from .hits import CurveHit, CurveInstance
from .properties import ON_TRACK

# How an object stands on a track.

AXES = {"X": Vector((1, 0, 0)), "Y": Vector((0, 1, 0)), "Z": Vector((0, 0, 1))}
# An origin within this share of an object's size from its middle was put there for want of another.
CENTRED = 0.01


@dataclass(frozen=True, slots=True)
class Stance:
    offset: float = 0.0  # To the left of the track.
    height: float = 0.0
    upright: bool = False
    reverse: bool = False

    @property
    def foot(self) -> Vector:
        """Where the object stands, in the track's space."""
        return Vector((-self.offset, 0, self.height))


def track_frame(hit: CurveHit, upright: bool = False) -> Matrix:
    """From the track's space at a hit to the world: Y is along it, and Z is up from it."""
    forward, up = hit.tangent, hit.up
    if upright:
        # Where the track is vertical, its own up gives the heading.
        heading = forward.xy if forward.xy.length > 1e-5 else -forward.z * up.xy
        forward, up = heading.to_3d().normalized(), AXES["Z"]
    return Matrix.LocRotScale(hit.point, _axes(forward, up), None)


def pose_of(target: Any, stance: Stance) -> Matrix:
    """From an object's own space to the track's."""
    forward, up, foot = _bearings(target)
    # Blender reads any mirror as a negative scale on all three axes, which turns a model round.
    sizes = zip(target.matrix_world.to_scale().to_tuple(), target.scale.to_tuple(), strict=True)
    scale = [abs(size) * (-1 if own < 0 else 1) for size, own in sizes]
    rotation = Matrix.Rotation(math.pi * stance.reverse, 3, "Z") @ _axes(forward, up).transposed()
    place = Matrix.LocRotScale(stance.foot, rotation, scale)
    return place @ Matrix.Translation(-foot)


def _bearings(target: Any) -> tuple[Vector, Vector, Vector]:
    """An object's forward and up, and the point of it that goes on the track."""
    sign, _, letter = target.track_axis.partition("_")
    forward = AXES[letter] * (1 if sign == "POS" else -1)
    up = AXES[target.up_axis if target.up_axis != letter else "Y" if letter == "Z" else "Z"]
    foot = Vector()
    if TAG in target and target.type in {"MESH", "EMPTY"}:
        # A map's entities face along X. But a brush entity has no front, and often no origin.
        low, high = Vector(target.bound_box[0]), Vector(target.bound_box[6])
        if target.track_axis == "POS_Y" and high.x - low.x >= high.y - low.y:
            forward = AXES["X"]
        if (low + high).length <= 2 * CENTRED * (high - low).length:
            foot.z = low.z
    return forward, up, foot


def _axes(forward: Vector, up: Vector) -> Matrix:
    """The rotation that takes Y to `forward` and Z to `up`."""
    columns: Any = (forward.cross(up), forward, up)
    return Matrix(columns).transposed()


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
