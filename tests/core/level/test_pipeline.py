import numpy as np

from support.maps import box, entity, level_of, room, world


def test_a_level_keeps_the_hulls_of_brushes_that_it_does_not_draw(tmp_path):
    hulls = level_of(
        tmp_path, world(box(), box((8, 8, 8), (16, 16, 24), "clip"))
    ).source.brushes.hulls
    assert np.diff(hulls.starts).tolist() == [6, 6]
    assert (hulls.lows[1].tolist(), hulls.highs[1].tolist()) == ([8, 8, 8], [16, 16, 24])


def test_a_level_keeps_its_graph_of_paths(tmp_path):
    corners = [
        entity("path_track", targetname="a", target="b", altpath="c", origin="1 0 0"),
        entity("path_track", targetname="b", target="a", origin="2 0 0"),
        entity("path_track", targetname="c", origin="3 0 0"),
    ]
    paths = level_of(tmp_path, world(box()), *corners).paths
    assert (paths.names, paths.links) == (("a", "b", "c"), ((1, 2), (0,), ()))
    assert paths.points[:, 0].tolist() == [1, 2, 3]


def test_each_problem_has_its_kind(tmp_path):
    brushes = [*room()[1:], box(high=(0, 1, 1)), "{ terrainDef { } }\n"]
    others = [entity("light", origin="9 9 9", light="1,5"), "stray\n"]
    level = level_of(tmp_path, world(*brushes), *others, surfaces="PLAYABLE")
    kinds = [problem.kind for problem in level.problems + level.texture_problems]
    assert kinds == ["geometry", "unsupported", "key", "leak", "syntax", "missing"]
