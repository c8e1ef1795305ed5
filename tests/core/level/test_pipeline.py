import numpy as np
import pytest

from brushwork.core.formats.map.records import Entity
from brushwork.core.geometry.surfaces import Surface
from brushwork.core.identity import Part
from brushwork.core.level.brushes.faces import FaceTable
from brushwork.core.level.entities.game_map import interpret_entities
from brushwork.core.level.entities.pivots import find_pivots
from brushwork.core.level.lighting.stage import BlenderTools
from brushwork.core.level.loaded_source import Counts, GameResources, LoadedSource
from brushwork.core.level.pipeline import SOURCE_READERS, load_level
from brushwork.core.level.source import Source
from brushwork.core.materials.surface_types import SurfaceType
from brushwork.core.options import ImportOptions
from support.games import QUAKE
from support.maps import box, entity, level_of, room, world


def read_two_triangles(path, options, chosen, decode, memo, data):
    """Act as a source with no parser and no brushes: a floor, a door, a light and a start."""
    keys = [
        {"classname": "worldspawn"},
        {"classname": "func_door", "angle": "90"},
        {"classname": "light", "origin": "8 8 64"},
        {"classname": "info_player_start", "origin": "1 2 3"},
    ]
    records = tuple(Entity(0, tuple(each.items())) for each in keys)
    source = Source(
        entities=records, brush_entities=frozenset({0, 1}), checksums={}, digest="", dialects=()
    )
    table = interpret_entities(source, QUAKE)
    resources = GameResources(path, table, options, chosen, decode)
    points = np.array([(0, 0, 0), (96, 0, 0), (0, 64, 0), (0, 0, 0), (0, 40, 0), (0, 0, 80.0)])
    surface = Surface(points, np.arange(6), np.array([0, 3, 6]), np.arange(2))
    faces = FaceTable(
        surface,
        uvs=points[:, :2],
        normals=np.eye(3)[[2, 2, 2, 0, 0, 0]],
        alphas=np.ones(6),
        smooth=np.zeros(2, bool),
        surface_types=np.array([0, 0]),
        entities=np.array([0, 1]),
        **dict.fromkeys(("primitives", "brushes", "sides", "lines"), np.array([-1, -1])),
    )
    return LoadedSource(
        source=source,
        table=table,
        resources=resources,
        faces=faces,
        is_tool=np.zeros(2, bool),
        surface_types=tuple(map(SurfaceType, resources.find_textures(["stone"]))),
        pivots=find_pivots(table, faces.entities, *surface.polygons().bounds()),
        counts=Counts(entities=4, brushes=0, solids=0, patches=0),
    )


@pytest.mark.parametrize(
    "options", [{}, {"split": "BRUSH", "collision": "CONVEX", "lighting": "LIGHTMAP"}]
)
def test_a_source_without_brushes_or_a_parser_gives_a_level(tmp_path, monkeypatch, options):
    casters = []

    def make_caster(polygons):
        casters.append(polygons.areas().tolist())
        return lambda origins, *_: np.full(len(origins), -1)

    monkeypatch.setitem(SOURCE_READERS, ".triangles", read_two_triangles)
    level = load_level(
        tmp_path / "a.triangles",
        ImportOptions(animate_movers=True, **options),
        tools=BlenderTools(make_caster=make_caster),
    )
    parts = [node.role.part for node in level.nodes]
    assert parts == [Part.MESH, Part.MESH, Part.CAMERA, Part.EMPTY, Part.LIGHT]
    _, door, camera, *_ = level.nodes
    assert door.matrix[:3, 3].tolist() == [0, 20, 40]
    assert door.travel.offsets[-1].tolist() == [0, 40 - 8, 0]
    assert camera.matrix[:3, 3].tolist() == [1, 2, 3 + 22]
    assert (level.source.brushes, level.problems) == (None, ())
    # The floor casts a shadow in a bake, and a Quake door does not.
    assert (casters, level.light_map is None) == ([[96 * 64 / 2]] if options else [], not options)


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
    (chains,) = level_of(tmp_path, world(box()), *corners).paths
    assert [[corner.name for corner in chain] for chain in chains] == [[*"aba"], [*"ac"]]


def test_each_problem_has_its_kind(tmp_path):
    brushes = [*room()[1:], box(high=(0, 1, 1)), "{ terrainDef { } }\n"]
    others = [entity("light", origin="9 9 9", light="1,5"), "stray\n"]
    level = level_of(tmp_path, world(*brushes), *others, surfaces="PLAYABLE")
    kinds = [problem.kind for problem in level.problems + level.texture_problems]
    assert kinds == ["geometry", "unsupported", "key", "leak", "syntax", "missing"]
