import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from brushwork.core.geometry.rotations import euler, facing, transform, transformed


def test_euler_angles_are_yaw_then_pitch_then_roll():
    expected = Rotation.from_euler("ZYX", [110, 25, -70], degrees=True).as_matrix()
    assert euler(pitch=25, yaw=110, roll=-70) == pytest.approx(expected)


def test_facing_takes_x_to_the_direction_and_keeps_y_level():
    rotation = facing(np.array([3.0, -4, 12]))
    assert rotation[:, 0] == pytest.approx(np.array([3, -4, 12]) / 13)
    assert rotation[:, 1] == pytest.approx([0.8, 0.6, 0])


def test_a_transform_rotates_before_it_translates():
    matrix = transform(euler(0, 90, 0), np.array([10.0, 20, 30]))
    assert transformed(matrix, np.array([1.0, 2, 3])) == pytest.approx([8, 21, 33])
