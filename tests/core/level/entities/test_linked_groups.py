"""Copies of a linked group share a mesh, and look the same as if they did not."""

from collections import Counter

import numpy as np
import pytest

from support.maps import box, level_of, post, world
from support.measures import FaceFinder, faces_of, open_edges

FLOOR = world(box((-512, -512, -16), (1024, 512, 0)))


def sets(level):
    return sorted(Counter(node.data_id for node in level.nodes if node.data_id).values())


@pytest.mark.parametrize("surfaces", ["BRUSHES", "UNION"])
def test_moved_and_turned_copies_share_and_stay_as_they_were(tmp_path, surfaces):
    posts = [post(n, 100 * n, yaw) for n, yaw in enumerate((0, 90, 30, 180), 1)]
    posts += [post(n, 100 * n, mirror=-1) for n in (5, 6)]
    level = level_of(tmp_path, FLOOR, *posts, surfaces=surfaces)
    # In the union, a cut in the floor ends on one copy's edge, which adds a vertex to that copy.
    assert sets(level) == [2, 4 if surfaces == "BRUSHES" else 3]
    apart = level_of(tmp_path, FLOOR, *posts, surfaces=surfaces, split="BRUSH")
    faces, finder = faces_of(level), FaceFinder(faces_of(apart))
    assert (len(faces), open_edges(faces, by_position=True)) == (len(faces_of(apart)), [])
    for face in (face for face in faces if face.node.data_id):
        (same,) = finder.at(face.points.mean(axis=0), face.normal)
        assert same.texture == face.texture
        assert face.uvs == pytest.approx(np.array(list(map(same.uv_at, face.points))), abs=1e-6)


def test_each_face_still_knows_its_own_side(tmp_path):
    level = level_of(tmp_path, world(), post(1), post(2, 100, 90))
    first, second = (node.content for node in level.nodes if node.data_id)
    textures = level.source.file.sides.textures
    assert sorted(second.sources.sides) == list(range(6, 12))
    assert (textures[first.sources.sides] == textures[second.sources.sides]).all()


def test_a_copy_that_comes_out_otherwise_has_its_own(tmp_path):
    wall, posts = box((308, -64, 0), (400, 64, 128)), [post(n, 100 * n) for n in (1, 2, 3)]
    assert sets(level_of(tmp_path, world(wall), *posts)) == [2]
    shifted = posts[2].replace("] 0 1 1", "] 0 2 1")
    assert sets(level_of(tmp_path, world(), *posts[:2], shifted)) == [2]
    assert sets(level_of(tmp_path, world(), *posts, lighting="LIGHTMAP")) == []
    assert sets(level_of(tmp_path, world(), *posts, surfaces="BRUSHES", tool_faces="KEEP")) == []
