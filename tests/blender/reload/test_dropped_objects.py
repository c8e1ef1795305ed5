"""An object that the map drops is removed only if the user has done nothing to it."""

import shutil

import bpy
import pytest

from support import SAMPLES
from support.maps import box, entity, save, world
from support.reloading import (
    door,
    edit,
    hall,
    identities,
    import_map,
    lamp,
    named,
    reload,
    reopen,
    select_only,
    set_aside,
)


def with_nodes(light):
    if bpy.app.version < (5, 1):
        light.data.use_nodes = True
    light.data.node_tree.nodes.new("ShaderNodeLightFalloff")


def mark_timeline(camera):
    bpy.context.scene.timeline_markers.new("cut", frame=5).camera = camera


def assign(path, value):
    owner, _, name = path.rpartition(".")
    return lambda target: setattr(target.path_resolve(owner) if owner else target, name, value)


WORK = {
    "light nodes": ("light", with_nodes),
    "ray visibility": ("light", assign("visible_glossy", False)),
    "delta": ("light", assign("delta_location", (0, 0, 1))),
    "falloff": ("light", assign("data.use_soft_falloff", False)),
    "cycles": ("light", assign("data.cycles.max_bounces", 2)),
    "data name": ("light", assign("data.name", "Key")),
    "asset": ("gate", lambda target: target.asset_mark()),
    "data asset": ("gate", lambda target: target.data.asset_mark()),
    "seam": ("gate", assign("data.edges[0].use_seam", True)),
    "vertex group": ("gate", lambda target: target.vertex_groups.new()),
    "colour": ("gate", assign("color", (1, 0, 0, 1))),
    "shadows": ("gate", assign("display.show_shadows", False)),
    "depth of field": ("Player View", assign("data.dof.use_dof", True)),
    "marker": ("Player View", mark_timeline),
    "scene property": (
        "a",
        lambda target: bpy.context.scene.id_properties_ensure().update({"x": target}),
    ),
    "resolution": ("a path", assign("data.splines[0].resolution_u", 3)),
    "material": ("a path", lambda path: path.data.materials.append(bpy.data.materials["stone"])),
}
if bpy.app.version >= (4, 5):
    WORK["exposure"] = "light", assign("data.exposure", 1)


@pytest.mark.parametrize("work", WORK)
def test_any_work_at_all_keeps_an_object(tmp_path, work):
    corners = [
        entity("path_corner", targetname=a, target=b, origin=f"0 {y} 0")
        for a, b, y in ("ab1", "ba9")
    ]
    import_map(
        hall(tmp_path, start=entity("info_player_start", origin="0 0 99"), path="".join(corners))
    )
    name, do = WORK[work]
    do(named(name))
    save(tmp_path, world(box()))
    reload()
    assert (set_aside(), sorted(bpy.data.objects.keys())) == ([name], sorted([name, "worldspawn"]))


@pytest.mark.parametrize("sample", ["station", "quake3", "doom3", "half_life"])
def test_looking_at_a_level_and_saving_it_is_no_work(tmp_path, sample):
    path = shutil.copy(SAMPLES / f"{sample}.map", tmp_path / "level.map")
    shutil.copy(SAMPLES / "station.wad", tmp_path)
    import_map(path, lightmap_uvs=True)
    bpy.ops.object.select_all(action="SELECT")
    edit(named("worldspawn"), lambda: None)
    bpy.ops.object.mode_set(mode="OBJECT")
    reopen(tmp_path)
    save(tmp_path, entity("info_null"))
    reload()
    left = {kind: len(blocks) for kind, blocks in identities().items() if blocks}
    assert left == {"objects": 1, "collections": 2, "texts": 1}


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("name", ["gate", "light"])
def test_the_original_follows_the_map_although_it_was_renamed_and_moved(
    root, tmp_path, name, is_linked
):
    select_only(original := named(name))
    bpy.ops.object.duplicate(linked=is_linked)
    copy, original.name = bpy.context.object.name, "zzz"
    original.location.y += 4
    reopen(tmp_path)
    hall(tmp_path, gate=door(speed="9"), lamp=lamp(0, light="200", speed="9"))
    reload()
    assert (named("zzz").get("speed"), named(copy).get("speed")) == ("9", None)
