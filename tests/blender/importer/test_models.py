"""A node may be scaled, and may instance a model."""

from dataclasses import replace

import bpy
import pytest

from brushwork.blender import importing
from brushwork.blender.importing import import_level
from brushwork.core.level.nodes import Model
from support.maps import box, entity, level_of, world
from support.reloading import identities, reload


@pytest.fixture
def crates(tmp_path, monkeypatch):
    """Makes the level, which is also what a reload then reads."""

    def make(height=64, scale=(1.0, 1.0, 2.0)):
        items = [entity("item", targetname=name, origin="64 0 0") for name in "ab"]
        level = level_of(tmp_path, world(box(high=(32, 32, height))), *items)
        model = Model("crate", (replace(level.nodes[0].content, sources=None),))
        level = replace(
            level, nodes=tuple(replace(n, content=model, scale=scale) for n in level.nodes[1:])
        )

        def load(*_):
            yield "Reading"
            return level

        monkeypatch.setattr(importing, "load_in_stages", load)
        return level

    return make


def tops():
    return [
        max((each.matrix_world @ vertex.co).z for vertex in each.object.data.vertices)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.is_instance
    ]


def test_empties_share_one_mesh_at_their_own_scale(crates):
    import_level(crates(), bpy.context)
    (mesh,) = bpy.data.meshes
    assert {each.type for each in bpy.context.scene.objects} == {"EMPTY"}
    assert (tops(), "map_brush" in mesh.attributes, mesh.materials[0].name) == (
        [4, 4],
        False,
        "stone",
    )


def test_model_and_scale_follow_the_map_unless_the_user_has_changed_them(crates):
    import_level(crates(), bpy.context)
    before = identities()
    reload()
    assert identities() == before
    bpy.data.objects["b"].scale.z = 5
    crates(height=32, scale=(1.0, 1.0, 3.0))
    reload()
    assert sorted(tops()) == [3, 5]
