"""How an object stands on a track."""

import math
from dataclasses import dataclass
from typing import Any

from mathutils import Matrix, Vector

from ..stored import TAG
from .hits import CurveHit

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
