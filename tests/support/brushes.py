"""Edits meshes as a user does, and reads a map's brushes with none of the add-on's own code."""

import re
from contextlib import contextmanager
from itertools import combinations

import bmesh
import bpy
import numpy as np

from .reloading import select_only

_SIDE = re.compile(r"^\s*((?:\( \S+ \S+ \S+ \)\s*){3})(?:\( \(.*\) \) )?(\S+)", re.MULTILINE)


def brush_texts(path):
    """List the text of each brush whose sides are given by three points."""
    blocks = re.findall(r"\{\s*\r?\n(\s*\([^{}]*)\}", path.read_text(encoding="latin-1"))
    return [each for each in blocks if _SIDE.search(each)]


def planes_of(text):
    """Return a brush's outward normals and distances, as qbsp's PlaneFromPoints does."""
    rows = [re.findall(r"[-\d.e]+", points) for points, _ in _SIDE.findall(text)]
    points = np.array(rows, float).reshape(-1, 3, 3)
    normals = np.cross(points[:, 0] - points[:, 1], points[:, 2] - points[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return normals, (normals * points[:, 1]).sum(axis=1)


def corners_of(text):
    normals, distances = planes_of(text)
    triples = np.array(list(combinations(range(len(normals)), 3)))
    triples = triples[np.abs(np.linalg.det(normals[triples])) > 1e-6]
    points = np.linalg.solve(normals[triples], distances[triples][..., np.newaxis])[..., 0]
    points = points[(points @ normals.T <= distances + 1e-3).all(axis=1)]
    return np.unique(points.round(2) + 0.0, axis=0)


def boxes(path):
    """List each brush's bounds, sorted."""
    found = map(corners_of, brush_texts(path))
    return sorted([*each.min(axis=0).tolist(), *each.max(axis=0).tolist()] for each in found)


def depths(path, points):
    """Count the brushes that each point is in."""
    counts = np.zeros(len(points), int)
    for normals, distances in map(planes_of, brush_texts(path)):
        counts += (np.array(points) @ normals.T < distances).all(axis=1)
    return counts


def samples(low, high, count=4000):
    return np.random.default_rng(0).uniform(low, high, (count, 3))


def in_box(points, low, high):
    return ((points > low) & (points < high)).all(axis=1)


@contextmanager
def editing(*targets, whole=False):
    """Stay in Edit Mode, or with `whole` in Edit Brushes, with nothing selected."""
    select_only(targets[0])
    for each in targets:
        each.select_set(True)
    if whole:
        assert bpy.ops.object.edit_brushes() == {"FINISHED"}
    else:
        bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    yield
    bpy.ops.object.mode_set(mode="OBJECT")


def select(low, high, kind="FACE", normal=None):
    """Select just the faces, edges or vertices that are within a box, given in map units."""
    bpy.ops.mesh.select_mode(type=kind)
    bpy.ops.mesh.select_all(action="DESELECT")
    count = 0
    for target in bpy.context.objects_in_mode:
        mesh, matrix = bmesh.from_edit_mesh(target.data), target.matrix_world
        mesh.normal_update()
        for each in {"FACE": mesh.faces, "EDGE": mesh.edges, "VERT": mesh.verts}[kind]:
            points = 32 * np.array([matrix @ v.co for v in getattr(each, "verts", [each])])
            is_facing = normal is None or (matrix.to_3x3() @ each.normal).dot(normal) > 0.9
            if is_facing and in_box(points, np.subtract(low, 0.1), np.add(high, 0.1)).all():
                each.select_set(True)
                count += 1
        mesh.select_flush_mode()
    assert count


def grab(*offset):
    bpy.ops.transform.translate(value=np.divide(offset, 32).tolist())


def extrude(*offset):
    bpy.ops.mesh.extrude_region()
    grab(*offset)


def cuboid(root, low, high, name="Cube"):
    """Add a cube of the user's to a map's collection."""
    bpy.ops.mesh.primitive_cube_add(size=1, location=(np.add(low, high) / 64).tolist())
    added = bpy.context.object
    added.name, added.scale = name, (np.subtract(high, low) / 32).tolist()
    added.users_collection[0].objects.unlink(added)
    root.objects.link(added)
    return added
