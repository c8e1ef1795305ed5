"""Merges an object's location, rotation and scale, allowing for its keyframes and its parent."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from bpy.types import ID, Curve, Mesh, Object
from mathutils import Euler, Matrix, Quaternion, Vector

from ...core.arrays import Floats
from ...core.reload.baseline import (
    Baseline,
    Motion,
    Pose,
    anchor_of,
    is_near,
    matrix_of,
    rest_matrix,
    scaled,
)
from ...core.reload.conflicts import Merge
from ...core.reload.manifest import ObjectRecord
from ..importer.curves import curve_digest
from ..importer.objects import refresh_matrix
from ..rna import animated_paths


class ParentedObjects:
    """Keeps a reload from moving a child twice: once by itself, and once with its parent.

    Create an instance before any object is moved, and call `count_moves_once` afterwards.
    """

    def __init__(self, objects: Iterable[Object]) -> None:
        children = [each for each in objects if each.parent and each.parent_type == "OBJECT"]
        self._before = [
            (child, parent_frame(child), child.matrix_basis.copy())
            for child in sorted(children, key=_depth_of)
        ]

    def count_moves_once(self) -> None:
        """If the map has moved both a child and its parent, cancel the inherited move."""
        for child, frame, basis in self._before:
            if child.parent and child.matrix_basis != basis and parent_frame(child) != frame:
                child.matrix_parent_inverse = _world(child.parent).inverted_safe() @ frame


def parent_frame(target: Object) -> Matrix:
    """Compute the matrix from an object's parent space to the world, with no depsgraph update."""
    if target.parent is None:
        return Matrix.Identity(4)
    frame: Matrix = _world(target.parent) @ target.matrix_parent_inverse
    return frame


def _world(target: Object) -> Matrix:
    world: Matrix = parent_frame(target) @ target.matrix_basis
    return world


def _depth_of(target: Object) -> int:
    return 1 + _depth_of(target.parent) if target.parent else 0


def pose_of(target: Object) -> Pose:
    """Read an object's location, rotation and scale, without its delta transform."""
    if target.rotation_mode == "XYZ":
        rotation = target.rotation_euler
    elif target.rotation_mode == "QUATERNION":
        rotation = target.rotation_quaternion.normalized().to_euler()
    elif target.rotation_mode == "AXIS_ANGLE":
        angle, *axis = target.rotation_axis_angle
        rotation = Quaternion(axis, angle).to_euler()
    else:
        rotation = target.rotation_euler.to_matrix().to_euler()
    return Pose(target.location[:], rotation[:], target.scale[:])


def editor_matrix(target: Object) -> Floats:
    """Return an object's world matrix without its delta transform, as a level editor shows it."""
    return np.asarray(np.array(parent_frame(target)) @ matrix_of(pose_of(target)))


def merge_pose(target: Object, old: Pose, new: Pose, current: Pose, merge: Merge) -> None:
    """Merge the map's change from `old` to `new` into an object whose pose is `current`."""
    base, is_changed = merge.base("location", old.location), False
    if not is_near(base, new.location) and _has_keyed_location(target, base):
        # Keyframes control the location, so the map's move goes into the delta transform.
        target.delta_location += Vector(new.location) - Vector(base)
        merge.has_updated = is_changed = True
    else:
        # Under a parent that has no inverse matrix, the location is relative to the parent.
        is_relative = target.parent and not is_near(current.location, base)
        frame = parent_frame(target) if is_relative else Matrix.Identity(4)
        location = (frame @ target.location)[:]
        if merge.takes("location", old.location, new.location, location, is_near):
            target.location, is_changed = frame.inverted_safe() @ Vector(new.location), True
    if merge.takes("rotation", old.rotation, new.rotation, current.rotation, _is_same_rotation):
        target.rotation_mode, target.rotation_euler, is_changed = "XYZ", new.rotation, True
        if _has_keyed_rotation(target):
            merge.hidden.append("rotation")
    if merge.takes("scale", old.scale, new.scale, current.scale, is_near):
        target.scale, is_changed = new.scale, True
    if is_changed:
        refresh_matrix(target)


def apply_motion(target: Object, motion: Motion, current: Pose, merge: Merge) -> None:
    """Merge the map's move, and then move the origin without moving the geometry or children."""
    merge_pose(target, _split(motion.before), _split(motion.moved), current, merge)
    if is_near(motion.moved, motion.after):
        return
    change = np.linalg.solve(motion.moved, motion.after)
    current = pose_of(target)
    if _has_keyed_rotation(target):  # Use the map's rotation, not the current frame's.
        current = current._replace(rotation=_split(motion.moved).rotation)
    shifted = _split(matrix_of(current) @ change)
    if "location" in animated_paths(target):
        target.delta_location += Vector(shifted.location) - Vector(current.location)
    else:
        target.location = shifted.location
    if not is_near(change[:3, :3], np.eye(3)):
        target.rotation_mode, target.rotation_euler, target.scale = "XYZ", *shifted[1:]
    refresh_matrix(target)
    back = Matrix(np.linalg.inv(change).tolist())
    for child in target.children:
        if child.parent_type == "OBJECT":
            child.matrix_parent_inverse = back @ child.matrix_parent_inverse


def rescale(target: Object | None, record: ObjectRecord, factor: float, done: set[ID]) -> None:
    """Scale an object, with the user's edits, and its record after the Scale option has changed.

    `factor` is the new Scale option divided by the old one. `done` has the meshes and curves
    that are already scaled, since objects may share them.
    """
    state, base = record.state, record.conflict_base
    anchor = scaled(record.anchor or anchor_of(state), factor)
    given = scaled(anchor_of(state), factor)
    record.state = state._replace(location=given.location, box=given.box)
    if offset := state.settings.get("delta_location"):
        settings = {**state.settings, "delta_location": [factor * value for value in offset]}
        record.state = record.state._replace(settings=settings)
    record.anchor = record.anchor and anchor
    if "location" in base:
        base["location"] = [factor * value for value in base["location"]]
    if record.baseline:
        arrays = Baseline.from_bytes(record.baseline)
        positions = (arrays.positions * factor).astype(np.float32)
        record.baseline = arrays._replace(positions=positions).to_bytes()
    if target is None:
        return
    if "location" in animated_paths(target):
        target.delta_location += Vector(rest_matrix(anchor)[:3, 3].tolist()) * (1 - 1 / factor)
    else:
        target.location *= factor
        target.delta_location *= factor
    refresh_matrix(target)
    data = target.data
    if state.shape and isinstance(data, Mesh | Curve) and not data.library and data not in done:
        done.add(data)
        is_as_written = isinstance(data, Curve) and curve_digest(data) == record.written
        data.transform(Matrix.Scale(factor, 4), shape_keys=True)
        if is_as_written:
            record.written = curve_digest(data)


@contextmanager
def unparented(objects: set[Object]) -> Iterator[None]:
    """Detach the objects and their children from their parents for a while, without moving any."""
    children = [each for each in bpy.data.objects if each.parent and each.parent_type == "OBJECT"]
    children = [each for each in children if each in objects or each.parent in objects]
    parents = {each: (each.parent, each.matrix_parent_inverse.copy()) for each in children}
    for child, matrix in [(each, editor_matrix(each)) for each in children]:
        child.parent = None
        _place(child, matrix)
    try:
        yield
    finally:
        present = set(bpy.data.objects)
        places = {each: editor_matrix(each) for each in children if each in present}
        for child, (parent, inverse) in parents.items():
            if child in present and parent in present:
                child.parent, child.matrix_parent_inverse = parent, inverse
        for child in sorted(places, key=_depth_of):
            set_world_matrix(child, places[child])


def set_world_matrix(target: Object, matrix: Floats) -> None:
    """Set an object's world matrix, ignoring its delta transform as `editor_matrix` does."""
    _place(target, np.linalg.solve(np.array(parent_frame(target)), matrix))


def _place(target: Object, matrix: Floats) -> None:
    """Set an object's location, rotation and scale, leaving its delta transform unchanged."""
    pose = _split(matrix)
    target.location, target.scale = pose.location, pose.scale
    if not _is_same_rotation(pose_of(target).rotation, pose.rotation):
        target.rotation_mode, target.rotation_euler = "XYZ", pose.rotation
    refresh_matrix(target)


def _split(matrix: Floats) -> Pose:
    _, rotation, scale = Matrix(matrix.tolist()).decompose()
    return Pose(tuple(matrix[:3, 3].tolist()), rotation.to_euler()[:], scale[:])


def _is_same_rotation(first: Sequence[float], second: Sequence[float]) -> bool:
    return is_near(Euler(first).to_matrix(), Euler(second).to_matrix())


def _has_keyed_rotation(target: Object) -> bool:
    return any(path.startswith("rotation_") for path in animated_paths(target))


def _has_keyed_location(target: Object, rest: Sequence[float]) -> bool:
    """Whether the location has keyframes, or once had and so left a move in `delta_location`."""
    delta = target.delta_location
    was_keyed = any(delta[:]) and is_near(target.location + delta, rest)
    return was_keyed or "location" in animated_paths(target)
