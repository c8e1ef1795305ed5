"""The models of real levels, against what q3map2 compiled into them."""

import csv
import os
from pathlib import Path

import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import barycentric_transform

from brushwork.api import import_map
from brushwork.core.files.maps import maps_in_archive

CORPUS, GAMES = (os.environ.get(name) for name in ("BRUSHWORK_CORPUS", "BRUSHWORK_GAMES"))
TABLES = sorted(Path(CORPUS, "drawn").glob("*.tsv")) if CORPUS and GAMES else []


def instanced_triangles():
    """Yield the corners, UVs and texture of each instanced triangle."""
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        mesh = each.object.data
        for triangle in mesh.loop_triangles if each.is_instance and mesh else ():
            yield (
                [each.matrix_world @ mesh.vertices[vertex].co for vertex in triangle.vertices],
                [mesh.uv_layers[0].uv[corner].vector.to_3d() for corner in triangle.loops],
                mesh.materials[triangle.material_index]["map_texture"].lower(),
            )


@pytest.mark.parametrize("table", TABLES, ids=[path.stem for path in TABLES])
def test_each_probe_on_a_model_is_drawn_with_its_texture_and_uv(table):
    archives = {each.resolve() for each in Path(GAMES).rglob("*.pk3")}
    paths = (path for archive in sorted(archives) for path in maps_in_archive(archive))
    import_map(next(path for path in paths if path.stem == table.stem), scale=1)
    corners, uvs, textures = zip(*instanced_triangles(), strict=True)
    points = [point for each in corners for point in each]
    tree = BVHTree.FromPolygons(points, np.arange(len(points)).reshape(-1, 3).tolist())

    def is_drawn(row):
        wanted = np.array([row["u"], row["v"]], dtype=float)
        for point, _, i, _ in tree.find_nearest_range(Vector([float(row[k]) for k in "xyz"]), 0.5):
            error = (
                barycentric_transform(point, *corners[i], *uvs[i])[:2] - wanted + 0.5
            ) % 1 - 0.5
            if textures[i] == row["texture"].lower() and np.abs(error).max() < 0.02:
                return True
        return False

    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] == "model"]
    assert sum(map(is_drawn, rows)) == len(rows) > 0
