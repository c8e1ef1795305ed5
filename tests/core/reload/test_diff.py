"""The comparison of a scene with its map, without Blender."""

import math
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest

from brushwork.core.identity import Part, Role
from brushwork.core.reload.baseline import Baseline, Pose
from brushwork.core.reload.diff import diff
from brushwork.core.reload.entity_data import EntityKeys
from brushwork.core.reload.manifest import Manifest, MapState, ObjectRecord
from brushwork.core.reload.paint import Layer
from brushwork.core.reload.snapshot import MATERIALS, UVS, MeshState, ObjectState, Setting, Snapshot

PLACE, UNTURNED, UNSCALED = (1.0, 2.0, 3.0), (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
PAIRS = (("classname", "func_door"), ("speed", "40"))
SLOTS = (("wood", "a"), ("iron", "b"))
# The faces of two objects: each is a brush's index and a side's line. One side has two faces.
DOOR = [(0, 11), (0, 12), (0, 12), (1, 21), (1, 22)]
WALL = [(2, 31), (2, 32), (-1, 40)]


def arrays(faces):
    """A triangle for each face, at a height that its line gives."""
    points = np.float32([[x, y, line] for _, line in faces for x, y in ((0, 0), (2, 0), (0, 5))])
    corners, count = np.arange(len(points), dtype=np.int32), len(faces)
    slots, flat = np.arange(count, dtype=np.int32) % 2, np.zeros(count, np.bool_)
    return Baseline(points, corners, corners[::3].copy(), slots, flat, points[:, :2].copy())


def record(number, name, faces, role=None):
    role = role or Role(Part.MESH)
    state = MapState(role, PAIRS, PLACE, 9, 9, name, "", PLACE, UNTURNED, {}, "shape", box=(0,) * 6)
    sources = b64encode(np.int32(faces).T.tobytes()).decode()
    return ObjectRecord(state, 1, SLOTS, sources, number, name, baseline=arrays(faces).to_bytes())


def mesh(name, faces, **changes):
    geometry = MeshState(arrays(faces), np.transpose(faces))
    pose, keys = Pose(PLACE, UNTURNED, UNSCALED), EntityKeys().properties(PAIRS)
    made = ObjectState(name=name, type="MESH", pose=pose, keys=keys, materials=("a", "b"))
    return replace(made, **{"geometry": geometry, **changes})


def changes_of(door, wall="untouched"):
    manifest = Manifest([record(1, "door", DOOR), record(2, "wall", WALL)])
    wall = mesh("wall", WALL) if wall == "untouched" else wall
    return diff(manifest, Snapshot({1: door, 2: wall}))


def test_an_untouched_scene_has_no_changes():
    changes = changes_of(mesh("door", DOOR))
    assert [(e.is_worked_on, e.is_painted) for e in changes.objects.values()] == [(False,) * 2] * 2
    assert changes.deleted == set()


def test_a_join_deletes_one_object_and_reshapes_the_other():
    changes = changes_of(mesh("door", DOOR + WALL), None)
    assert (changes.deleted, changes.objects[1].is_reshaped) == ({2}, True)


def test_keys_are_changed_added_and_removed():
    keys = {**EntityKeys().properties(PAIRS), "speed": 80, "lip": "4"}
    del keys["classname"]
    edits = changes_of(mesh("door", DOOR, keys=keys)).objects[1]
    assert edits.keys == {"speed": 80, "lip": "4", "classname": None}


def test_a_setting_that_blender_has_clamped_is_not_the_users():
    lamp = record(1, "lamp", DOOR)
    lamp.state = lamp.state._replace(settings={"energy": 5.0, "spot_size": 9.0, "size": 1.0})
    settings = {"energy": Setting(6.0), "spot_size": Setting(math.pi, (0, math.pi))}
    snapshot = Snapshot({1: mesh("lamp", DOOR, settings=settings)})
    assert diff(Manifest([lamp]), snapshot).objects[1].settings == ("energy", "size")


def test_a_parent_moves_its_child():
    parent = np.eye(4)
    parent[1, 3] = 7
    edits = changes_of(mesh("door", DOOR, parent_matrix=parent)).objects[1]
    assert (edits.is_moved, edits.is_reshaped) == (True, False)
    assert (edits.state.matrix[:3, 3] - edits.rest[:3, 3]).tolist() == [0, 7, 0]


@pytest.mark.parametrize(("location", "is_moved"), [((0, 0, 0), False), ((0, 0, 8), True)])
def test_an_applied_location_reshapes_nothing(location, is_moved):
    applied = arrays(DOOR)._replace(positions=arrays(DOOR).positions + np.float32(PLACE))
    geometry, pose = MeshState(applied, np.transpose(DOOR)), Pose(location, UNTURNED, UNSCALED)
    edits = changes_of(mesh("door", DOOR, geometry=geometry, pose=pose)).objects[1]
    assert (edits.is_moved, edits.is_reshaped) == (is_moved, False)
    assert edits.rest[:3, 3] == pytest.approx([0, 0, 0], abs=1e-5)


def test_a_moved_vertex_reshapes_a_mesh():
    dented = arrays(DOOR)
    dented.positions[4, 1] += 0.01
    edits = changes_of(mesh("door", DOOR, geometry=MeshState(dented, np.transpose(DOOR))))
    assert edits.objects[1].is_reshaped


def test_only_what_differs_from_the_map_is_painted():
    given, dirt = arrays(DOOR), Layer("dirt", "CORNER", "FLOAT")
    uvs, slots = given.uvs.astype(float), given.face_slots.repeat(3)[:, None].astype(float)
    uvs[7, 1] += 0.5
    layers = {UVS: uvs, MATERIALS: slots, dirt: np.zeros((15, 1))}
    geometry = MeshState(given, np.transpose(DOOR), layers=layers)
    edits = changes_of(mesh("door", DOOR, geometry=geometry)).objects[1]
    assert list(edits.painted) == [UVS, dirt]
    assert np.flatnonzero(~np.isnan(edits.painted[UVS][:, 0])).tolist() == [6, 7, 8]


@pytest.mark.parametrize(
    ("materials", "places", "swapped"),
    [(("b", "a"), [1, 0], []), (("a", "mine"), [0, 1], [1]), (("b",), [-1, 0], [])],
)
def test_material_slots_are_reordered_swapped_or_removed(materials, places, swapped):
    edits = changes_of(mesh("door", DOOR, materials=materials)).objects[1]
    assert (edits.slot_places, edits.swapped_slots, edits.is_painted) == (places, swapped, True)
