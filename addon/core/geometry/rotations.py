"""Rotations and rigid transforms, as matrices. An unrotated object faces +X, with +Z up."""

import math

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

_IDENTITY = np.eye(4)


def euler(pitch: float, yaw: float, roll: float) -> Floats:
    """Return the (3, 3) rotation Rz(yaw) Ry(pitch) Rx(roll), in degrees. Positive pitch is down."""
    p, y, r = math.radians(pitch), math.radians(yaw), math.radians(roll)
    cp, cy, cr = math.cos(p), math.cos(y), math.cos(r)
    sp, sy, sr = math.sin(p), math.sin(y), math.sin(r)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def facing(direction: Floats) -> Floats:
    """Return the (3, 3) rotation that takes +X to `direction`, with no roll."""
    x, y, z = direction.tolist()
    return euler(-math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x)), 0)


def spiral(heights: Floats) -> Floats:
    """Return unit vectors with these Z values, each turned by the golden angle from the last."""
    azimuths, radii = np.arange(len(heights)) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(azimuths), radii * np.sin(azimuths), heights])


def transform(rotation: Floats | None, origin: Floats) -> Floats:
    """Return the (4, 4) matrix that rotates and then translates to `origin`."""
    matrix = _IDENTITY.copy()
    if rotation is not None:
        matrix[:3, :3] = rotation
    matrix[:3, 3] = origin
    return matrix


def transformed(matrix: NDArray[np.floating], points: NDArray[np.floating]) -> Floats:
    """Transform (..., 3) points by a (4, 4) matrix."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3], dtype=np.float64)


def is_rigid(matrix: Floats) -> bool:
    """Whether a (4, 4) transform only moves, rotates and mirrors."""
    return np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-3)


def is_identity(matrix: Floats) -> bool:
    return bool((matrix == _IDENTITY).all())


def facing_frame(axes: Floats) -> Floats:
    """Turn (3, 3) axes into a rotation with the same +X. If they are mirrored, Y is flipped."""
    axes = axes / np.linalg.norm(axes, axis=0).clip(min=1e-12)
    return np.asarray(axes * [1, np.copysign(1, np.linalg.det(axes)), 1])


def xyz_eulers(axes: Floats) -> Floats:
    """Return the XYZ Euler angles of (n, 3, 3) rotations, which may be scaled, without jumps."""
    axes = axes / np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-30)
    z = np.arctan2(axes[:, 1, 0], axes[:, 0, 0])
    y = np.arctan2(-axes[:, 2, 0], np.hypot(axes[:, 0, 0], axes[:, 1, 0]))
    # Taking X from the matrix with Z undone stays right where Y is 90°, and Z is arbitrary.
    _, cosines, sines = (
        axes[:, 1] * np.cos(z)[:, np.newaxis] - axes[:, 0] * np.sin(z)[:, np.newaxis]
    ).T
    return np.unwrap(np.column_stack([np.arctan2(-sines, cosines), y, z]), axis=0)
