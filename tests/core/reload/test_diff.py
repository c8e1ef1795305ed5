"""The comparison of a scene with its map, without Blender."""

import math
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest

from brushwork.core.identity import BrushId, Faces, Part, Role, SideId
from brushwork.core.reload.baseline import Baseline, Pose
from brushwork.core.reload.diff import Fate, diff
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
NO_ID = (0, 0)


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


def changes_of(door, wall="untouched", *added):
    manifest = Manifest([record(1, "door", DOOR), record(2, "wall", WALL)])
    wall = mesh("wall", WALL) if wall == "untouched" else wall
    return diff(manifest, Snapshot({1: door, 2: wall}, added))


def fates(changes):
    return {
        brush.number: (each.fate, *sorted(each.holders)) for brush, each in changes.brushes.items()
    }


def test_an_untouched_scene_has_no_changes():
    changes = changes_of(mesh("door", DOOR))
    assert [(e.is_worked_on, e.is_painted) for e in changes.objects.values()] == [(False,) * 2] * 2
    assert (changes.deleted, changes.sides, changes.brushes, changes.new_faces) == (
        set(),
        {},
        {},
        {},
    )


def test_a_deleted_object_takes_its_brushes_and_patches_along():
    changes = changes_of(mesh("door", DOOR), None)
    assert changes.deleted == {2}
    assert {brush: each.fate for brush, each in changes.brushes.items()} == {
        BrushId(2): Fate.DELETED,
        BrushId(40, is_patch=True): Fate.DELETED,
    }


def test_the_brushes_of_a_joined_mesh_have_moved_and_are_not_deleted():
    changes = changes_of(None, mesh("wall", WALL + DOOR))
    assert fates(changes) == {0: (Fate.MOVED, "wall"), 1: (Fate.MOVED, "wall")}
    assert (changes.deleted, changes.objects[2].is_reshaped) == ({1}, True)
    assert changes.brushes[BrushId(0)].owners == {1}


def test_a_separated_brush_has_moved_and_is_not_doubled():
    changes = changes_of(mesh("door", DOOR[:3]), "untouched", mesh("door.001", DOOR[3:]))
    assert fates(changes) == {1: (Fate.MOVED, "door.001")}


@pytest.mark.parametrize(("kept", "side_fate"), [(1, Fate.MOVED), (2, Fate.SPLIT)])
def test_separating_some_faces_of_a_brush_splits_it(kept, side_fate):
    door, piece = mesh("door", DOOR[:kept] + DOOR[3:]), mesh("piece", DOOR[kept:3])
    changes = changes_of(door, "untouched", piece)
    assert fates(changes) == {0: (Fate.SPLIT, "piece")}
    assert {side: each.fate for side, each in changes.sides.items()} == {SideId(0, 12): side_fate}


def test_a_duplicate_is_a_copy_as_an_object_or_inside_its_mesh():
    changes = changes_of(mesh("door", DOOR + DOOR[3:]), "untouched", mesh("wall.001", WALL))
    assert fates(changes) == {
        1: (Fate.COPIED, "door"),
        2: (Fate.COPIED, "wall.001"),
        40: (Fate.COPIED, "wall.001"),
    }


def test_faces_without_an_id_are_new_and_are_not_those_of_the_first_brush():
    changes = changes_of(mesh("door", DOOR + [NO_ID] * 2), "untouched", mesh("Cube", [NO_ID] * 6))
    assert (changes.new_faces, changes.brushes) == ({"door": 2, "Cube": 6}, {})


def test_deleting_collision_deletes_no_brush():
    hull = record(2, "hull", DOOR, Role(Part.MESH, Faces.COLLISION))
    snapshot = Snapshot({1: mesh("door", DOOR), 2: None})
    changes = diff(Manifest([record(1, "door", DOOR), hull]), snapshot)
    assert (changes.deleted, changes.brushes) == ({2}, {})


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
    assert (edits.objects[1].is_reshaped, edits.brushes) == (True, {})


def test_only_what_differs_from_the_map_is_painted():
    given, dirt = arrays(DOOR), Layer("dirt", "CORNER", "FLOAT")
    uvs, slots = given.uvs.astype(float), given.face_slots.repeat(3)[:, None].astype(float)
    uvs[7, 1] += 0.5
    layers = {UVS: uvs, MATERIALS: slots, dirt: np.zeros((15, 1))}
    geometry = MeshState(given, np.transpose(DOOR), layers=layers)
    edits = changes_of(mesh("door", DOOR, geometry=geometry)).objects[1]
    assert list(edits.painted) == [UVS, dirt]
    assert np.flatnonzero(~np.isnan(edits.painted[UVS][:, 0])).tolist() == [6, 7, 8]
    assert edits.realigned_faces().tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    ("materials", "places", "swapped"),
    [(("b", "a"), [1, 0], []), (("a", "mine"), [0, 1], [1]), (("b",), [-1, 0], [])],
)
def test_material_slots_are_reordered_swapped_or_removed(materials, places, swapped):
    edits = changes_of(mesh("door", DOOR, materials=materials)).objects[1]
    assert (edits.slot_places, edits.swapped_slots, edits.is_painted) == (places, swapped, True)


def test_written_corners_are_no_longer_painted():
    uvs = arrays(DOOR).uvs.astype(float)
    uvs[[1, 7]] += 0.5
    geometry = MeshState(arrays(DOOR), np.transpose(DOOR), layers={UVS: uvs})
    edits = changes_of(mesh("door", DOOR, geometry=geometry)).objects[1]
    assert np.flatnonzero(edits.without_paint({UVS: [0, 1, 2]}).realigned_faces()).tolist() == [2]
    assert edits.without_paint({UVS: [0, 1, 2, 6, 7, 8]}).painted == {}
