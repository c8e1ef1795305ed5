"""Places the 3D cursor or an object on a curve."""

import math
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import CurveModifier, Depsgraph, Object
from mathutils import Matrix, Vector

from ...core.curves.frames import frame_matrices, upright_axes
from ...core.problems import BrushworkError
from ..curves.follow_path import follow_constraint, slide
from ..curves.hits import CurveHit
from ..curves.properties import ON_TRACK
from ..stored import TAG

AXES = {"X": Vector((1, 0, 0)), "Y": Vector((0, 1, 0)), "Z": Vector((0, 0, 1))}
# An imported entity whose origin is within this fraction of its size from its centre probably has
# no deliberate origin. Its base is put on the curve instead.
CENTRED = 0.01
# Position tolerance for a constrained object, relative to 1 + its distance from the world origin.
MAX_ERROR = 1e-4
TRANSFORMS = {"location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle"}
# These constraints add to an object's own transform. Other constraints may replace it.
ADDITIVE_CONSTRAINTS = {"FOLLOW_PATH", "CHILD_OF"}


class TrackPlacement(NamedTuple):
    """How an object is positioned relative to a point on a curve."""

    offset: float = 0.0  # To the left of the curve.
    height: float = 0.0
    upright: bool = False
    reverse: bool = False
    on_ground: bool = False  # Whether `height` is from the ground, and not from the curve.

    @property
    def foot(self) -> Vector:
        """The object's offset from the curve: X is right, Y is forward and Z is up."""
        return Vector((-self.offset, 0, self.height))


def track_frame(hit: CurveHit, upright: bool = False) -> Matrix:
    """Return the world matrix of the curve's frame at a hit: Y along the curve, and Z up."""
    point, tangent, up = np.array([[hit.point], [hit.tangent], [hit.up]], np.float64)
    axes = upright_axes(tangent, up) if upright else (tangent, up)
    return Matrix(frame_matrices(point, *axes)[0].tolist())


def parent_space(target: Object) -> Matrix:
    """Return the world matrix of the space that an object's own transform is in."""
    if (parent := target.parent) is None:
        return Matrix()
    # A bone, a vertex and a Path curve each add a transform of their own.
    if target.parent_type != "OBJECT" or getattr(parent.data, "use_path", False):
        return target.matrix_world @ target.matrix_basis.inverted_safe()
    return parent.matrix_world @ target.matrix_parent_inverse


def pose_of(target: Object, placement: TrackPlacement) -> Matrix:
    """Return an object's matrix relative to the curve's frame, which `track_frame` returns."""
    forward, up, foot = _orientation(target)
    # Blender decomposes any mirror as a negative scale on all axes, which would rotate the model.
    sizes = zip(target.matrix_world.to_scale().to_tuple(), target.scale.to_tuple(), strict=True)
    scale = [abs(size) * (-1 if own < 0 else 1) for size, own in sizes]
    reversal = Matrix.Rotation(math.pi * placement.reverse, 3, "Z")
    place = Matrix.LocRotScale(placement.foot, reversal @ _axes(forward, up).transposed(), scale)
    return place @ Matrix.Translation(-foot)


def _orientation(target: Object) -> tuple[Vector, Vector, Vector]:
    """Return an object's forward axis, up axis and the point to put on the curve, all local."""
    sign, _, letter = target.track_axis.partition("_")
    forward = AXES[letter] * (1 if sign == "POS" else -1)
    up = AXES[target.up_axis if target.up_axis != letter else "Y" if letter == "Z" else "Z"]
    foot = Vector()
    if target.get(TAG) is not None and target.type in {"MESH", "EMPTY"}:
        # Map entities face along X. A brush entity has no front and often no origin, so guess both
        # from its bounding box.
        low, high = Vector(target.bound_box[0]), Vector(target.bound_box[6])
        if target.track_axis == "POS_Y" and high.x - low.x >= high.y - low.y:
            forward = AXES["X"]
        if (low + high).length <= 2 * CENTRED * (high - low).length:
            foot.z = low.z
    return forward, up, foot


def _axes(forward: Vector, up: Vector) -> Matrix:
    """Return the rotation that takes Y to `forward` and Z to `up`."""
    columns: Any = (forward.cross(up), forward, up)
    return Matrix(columns).transposed()


def movable(target: Object | None, hit: CurveHit) -> Object:
    """Return `target` if it may be put on the curve that was hit, and raise otherwise."""
    if target is None:
        raise BrushworkError("There is no active object to place")
    if not target.is_editable:
        raise BrushworkError(f"{target.name} is linked from another file, and cannot be moved")
    track: Object | None = hit.instancer or hit.object
    if target == track:
        raise BrushworkError(f"{target.name} is the track: make the object to place the active one")
    while track and (track := track.parent):
        if track == target:
            raise BrushworkError(f"{target.name} is the track's parent, and would take it along")
    deformers = (each for each in target.modifiers if isinstance(each, CurveModifier))
    if any(each.object and each.show_viewport for each in deformers):
        raise BrushworkError(f"{target.name} is positioned by a Curve modifier")
    return target


def place(target: Object, hit: CurveHit, placement: TrackPlacement) -> str | None:
    """Put an object on the curve, facing along it. Return a warning, if there is one.

    Check the object with `movable` first.
    """
    for each in (target, *target.children_recursive) if target.get(ON_TRACK) else ():
        each.pop(ON_TRACK, None)
    goal = track_frame(hit, placement.upright) @ pose_of(target, placement)
    constraints = [each for each in target.constraints if each.enabled]
    if not constraints:
        target.matrix_world = goal
        return None

    depsgraph, basis = bpy.context.evaluated_depsgraph_get(), target.matrix_basis.copy()
    is_additive = any(each.type in ADDITIVE_CONSTRAINTS for each in constraints)
    if not _solve_transform(target, goal, depsgraph, is_additive):
        target.matrix_basis = basis
        names = ", ".join(each.name for each in constraints)
        raise BrushworkError(f"{target.name} is held by a constraint: {names}")
    if constraint := follow_constraint(target):
        if constraint.target and not slide(constraint, hit, depsgraph):
            name = constraint.target.name
            return f"{target.name} is there only on this frame, because it follows {name}"
        _solve_transform(target, goal, depsgraph, is_additive)
    return None


def _solve_transform(target: Object, goal: Matrix, depsgraph: Depsgraph, is_additive: bool) -> bool:
    """Set an object's transform so that it is at `goal` after constraints. True on success."""

    def result(own: Matrix) -> Matrix:
        target.matrix_world = own
        depsgraph.update()
        return target.evaluated_get(depsgraph).matrix_world.copy()

    depsgraph.update()
    own = goal @ result(goal).inverted_safe() @ goal if is_additive else goal
    # Newton's method, with the derivatives measured by a unit step along each axis.
    for _ in range(3):
        here = result(own).translation
        if (goal.translation - here).length <= MAX_ERROR * (1 + here.length) / 10:
            return True
        steps = [
            result(Matrix.Translation(axis) @ own).translation - here for axis in AXES.values()
        ]
        error = np.array(goal.translation - here)
        change = np.linalg.lstsq(np.array(steps).T, error, rcond=1e-3)[0]
        own = Matrix.Translation(change) @ own
    here = result(own).translation
    return bool((goal.translation - here).length <= MAX_ERROR * (1 + here.length))
