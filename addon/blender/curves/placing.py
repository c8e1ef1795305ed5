"""Puts the 3D cursor or an object on a curve."""

from typing import Any

import bpy
from mathutils import Matrix, Vector

from ...core.problems import BrushworkError
from .picker import CurveHit

AXES = {"X": Vector((1, 0, 0)), "Y": Vector((0, 1, 0)), "Z": Vector((0, 0, 1))}


def move_cursor(scene: bpy.types.Scene, hit: CurveHit) -> None:
    """Put the 3D cursor on the curve, with its Y along the tangent."""
    scene.cursor.matrix = Matrix.LocRotScale(hit.point, _axes(hit.tangent, hit.up), None)


def place(target: bpy.types.Object | None, hit: CurveHit) -> None:
    """Put `target` on the curve, with its tracking axis along the tangent."""
    if target is None:
        raise BrushworkError("There is no active object to place")
    if not target.is_editable:
        raise BrushworkError(f"{target.name} is linked from another file, and cannot be moved")
    sign, _, letter = target.track_axis.partition("_")
    forward = AXES[letter] * (1 if sign == "POS" else -1)
    up = AXES[target.up_axis if target.up_axis != letter else "Y" if letter == "Z" else "Z"]
    # Blender reads any mirror as a negative scale on all three axes, which turns a model round.
    sizes = zip(target.matrix_world.to_scale().to_tuple(), target.scale.to_tuple(), strict=True)
    scale = [abs(size) * (-1 if own < 0 else 1) for size, own in sizes]
    rotation = _axes(hit.tangent, hit.up) @ _axes(forward, up).transposed()
    target.matrix_world = Matrix.LocRotScale(hit.point, rotation, scale)


def _axes(forward: Vector, up: Vector) -> Matrix:
    """The rotation that takes Y to `forward` and Z to `up`."""
    columns: Any = (forward.cross(up), forward, up)
    return Matrix(columns).transposed()
