"""A glTF node's transform, as a matrix."""

import numpy as np

from ...arrays import Floats, cross, lengths, unit
from .document import Json

# From Blender's axes, with Z up, to glTF's, with Y up.
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def to_y_up(matrix: Floats) -> Floats:
    """A (4, 4) transform of Blender's, as it acts on glTF's axes."""
    return np.asarray(Y_UP @ matrix @ Y_UP.T)


def node_matrix(node: Json) -> Floats:
    *axis, w = node.get("rotation", (0, 0, 0, 1))
    turn, matrix = cross(np.eye(3), np.array(axis, dtype=np.float64)), np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * turn + 2 * turn @ turn) * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def set_matrix(node: Json, matrix: Floats) -> None:
    """It has no shear."""
    rigid = without_scale(matrix)
    parts = {
        "translation": (matrix[:3, 3], 0),
        "rotation": (quaternion_of(rigid), [0, 0, 0, 1]),
        "scale": ((rigid[:3, :3] * matrix[:3, :3]).sum(axis=0), 1),
    }
    for name, (values, usual) in parts.items():
        node.pop(name, None)
        if np.abs(values - usual).max() > 1e-6:
            node[name] = values.round(7).tolist()


def without_scale(matrix: Floats) -> Floats:
    rigid, axes = matrix.copy(), matrix[:3, :3].T
    if lengths(axes).min() == 0:
        axes = np.eye(3)
    x = unit(axes[0]) * np.sign(np.linalg.det(axes))
    z = unit(cross(x, axes[1]))
    rigid[:3, :3] = np.column_stack([x, cross(z, x), z])
    return rigid


def quaternion_of(rigid: Floats) -> Floats:
    """X, Y, Z and W, which is not negative."""
    turn = rigid[:3, :3]
    axis, trace = (turn - turn.T)[[2, 0, 1], [1, 2, 0]], turn.trace()
    # Each row is a multiple of the quaternion. The one that is largest is the most exact.
    rows = np.block([[turn + turn.T + (1 - trace) * np.eye(3), axis[:, None]], [axis, 1 + trace]])
    best = unit(rows[rows.diagonal().argmax()])
    return -best if best[3] < 0 else best
