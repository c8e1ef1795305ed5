import json
import struct

import bpy
import numpy as np
import pytest

from brushwork.blender.map_import import ImportRequest, import_in_steps
from brushwork.cli import main
from brushwork.core.options import ImportOptions
from support import SAMPLES, models
from support.archives import pk3, tga, write
from support.maps import box, entity, save, world
from support.reloading import conflicts, identities, import_map, named, reload, reopen, said
from support.scenes import data_counts, instanced_points

ROOM = world(box(texture="__TB_empty"))


def prop(name="a", model="a.mdl", **keys):
    return entity("misc_model", targetname=name, model=model, **keys)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"a.mdl": models.mdl(), "b.mdl": models.studio(), "a.obj": models.obj()})
    return tmp_path


def tops():
    return {name: round(points[:, 2].max(), 3) for name, points in instanced_points().items()}


def test_copies_are_empties_that_share_one_mesh(folder):
    things = (prop(f"n{n}", origin=f"0 0 {n}", modelscale=2) for n in range(50))
    import_map(save(folder, world(), *things))
    (mesh,) = bpy.data.meshes
    assert {each.type for each in bpy.context.scene.objects} == {"EMPTY"}
    assert (tops()["n7"], "map_brush" in mesh.attributes, mesh.validate()) == (15, False, False)
    assert mesh.materials[0]["map_texture"] == "a.mdl_0"


def test_a_second_map_shares_the_first_ones_models(folder):
    for name in ("one.map", "two.map"):
        import_map(save(folder, world(), prop(), name=name))
    assert len(bpy.data.meshes) == 1


def test_a_scene_without_models_keeps_its_objects_and_gains_them(folder):
    root = import_map(save(folder, ROOM, prop(modelscale=2)), models=False)
    counts, before = data_counts(), named("a").session_uid
    root.brushwork.models = True
    reload()
    assert (tops(), named("a").session_uid, said(root)) == ({"a": 8}, before, "")
    root.brushwork.models = False
    reload()
    assert (data_counts(), named("a").scale.z) == (counts, 1)


def test_models_follow_the_map_and_their_files_around_the_users_changes(folder):
    root = import_map(save(folder, ROOM, prop(), prop("b")))
    reopen(folder)
    before, counts = identities(), data_counts()
    reload()
    assert identities() == before
    named("b").scale.z = 5
    save(folder, ROOM, prop(frame=1), prop("b", frame=1))
    reload()
    assert (tops(), data_counts()) == ({"a": 36, "b": 180}, counts)
    write(folder, {"a.mdl": models.studio()})
    reload()
    root = bpy.data.collections["level"]
    assert (tops(), data_counts(), said(root)) == ({"a": 4, "b": 20}, counts, "")


def test_a_dropped_model_goes_unless_the_user_has_changed_it(folder):
    root = import_map(save(folder, ROOM, prop(), prop("b", "b.mdl")))
    bpy.data.collections["b.mdl"].objects[0].data.vertices[0].co.z += 1
    save(folder, ROOM)
    reload()
    assert '"b.mdl", which you changed' in said(root)
    reopen(folder)
    assert ("a.mdl" in bpy.data.collections, "b.mdl" in bpy.data.objects) == (False, True)


def test_what_the_user_has_instanced_stays(folder):
    things = prop(), entity("info_teleport_destination", targetname="b")
    root = import_map(save(folder, ROOM, *things), models=False)
    mine = bpy.data.collections.new("mine")
    for name in "ab":
        named(name).instance_type, named(name).instance_collection = "COLLECTION", mine
    root.brushwork.models = True
    reload()
    assert ([named(name).instance_collection for name in "ab"], conflicts(root)) == ([mine] * 2, [])


def test_an_entity_with_no_model_is_the_box_of_its_class(folder):
    things = [entity(name, origin="64 0 0") for name in ("info_teleport_destination", "info_null")]
    import_map(save(folder, ROOM, *things))
    cube = named("info_null")
    assert (cube.empty_display_type, cube.empty_display_size * 32) == ("CUBE", 4)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    (matrix,) = [np.array(each.matrix_world) for each in instances if each.is_instance]
    corners = [(matrix @ (side, side, side, 1))[:3] * 32 for side in (-1, 1)]
    assert np.ravel(corners).tolist() == [56, -8, -8, 72, 8, 32]


@pytest.mark.parametrize(
    ("game", "axes"),
    [
        ("QUAKE3", lambda x, y, z: (x, y, z)),
        ("GENERIC", lambda x, y, z: (-y, x, z)),
        ("DOOM3", lambda x, y, z: (x, z, -y)),
    ],
)
def test_blender_imports_an_obj_as_the_games_tools_turn_it(folder, game, axes):
    files = {"a.obj": models.obj("textures/x/wall"), "textures/x/wall.tga": tga()}
    write(folder, {"a.pk3": pk3({f"in/{name}": data for name, data in files.items()} | files)})
    import_map(save(folder, ROOM, entity("a", model="in/a.obj")), game=game)
    assert instanced_points()["a"] == pytest.approx(np.array(axes(*models.CORNERS.T)).T, abs=1e-4)
    assert named("a").instance_collection.objects[0].active_material["map_texture"] == "x/wall"


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_blenders_importers_leave_the_users_scene_alone(folder, suffix):
    bpy.ops.mesh.primitive_cube_add(size=2, location=(0, 0, 7))
    bpy.ops.object.camera_add()
    path = str(folder / f"a.{suffix}")
    if suffix == "glb":
        bpy.ops.export_scene.gltf(filepath=path, export_cameras=True)
    else:
        bpy.ops.export_scene.fbx(filepath=path, global_scale=0.01)
    import_map(save(folder, world(), prop(model=f"a.{suffix}")))
    assert (tops(), len(bpy.data.scenes), len(bpy.data.cameras)) == ({"a": 8}, 1, 1)
    assert [each.name for each in bpy.context.selected_objects] == ["Camera"]
    before = identities()
    reload()
    assert identities() == before


@pytest.mark.parametrize("suffix", ["glb", "obj", "fbx"])
def test_a_file_that_blender_cannot_import_is_one_warning(folder, suffix):
    write(folder, {f"bad.{suffix}": b"junk" * 9})
    root = import_map(save(folder, ROOM, *(prop(n, f"bad.{suffix}") for n in "ab")))
    assert (said(root).count(f"bad.{suffix} is damaged"), len(bpy.data.objects)) == (1, 3)


@pytest.mark.parametrize("pauses", range(3))
def test_a_cancelled_import_leaves_no_model(folder, pauses):
    path = save(folder, ROOM, prop(), prop("b", "a.obj"), entity("info_teleport_destination"))
    before, steps = data_counts(), import_in_steps([ImportRequest(path, ImportOptions())])
    next(step for step in steps if "Making objects" in step.text)
    for _ in range(pauses):
        next(steps)
    steps.close()
    assert data_counts() == before


def test_models_reach_glb_and_obj_files_and_boxes_do_not(folder):
    things = prop(), prop("b", origin="0 0 64"), entity("info_teleport_destination")
    path = save(folder, world(), *things)
    assert [main(["convert", str(path), "-o", str(folder / f"o.{s}")]) for s in ("glb", "obj")] == [
        0,
        0,
    ]
    data = (folder / "o.glb").read_bytes()
    scene = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert [node["mesh"] for node in scene["nodes"] if "mesh" in node] == [0, 0]
    assert "Box" not in [node["name"] for node in scene["nodes"]]
    assert len(scene["images"]) == 1
    assert (folder / "o.obj").read_text(encoding="utf-8").count("\nf ") == 2


def test_a_map_in_an_archive_reloads_after_its_project_has_moved(tmp_path):
    write(tmp_path, {"old/a.pk3": pk3({"maps/one.map": ROOM + prop(), "a.mdl": models.mdl()})})
    import_map(tmp_path / "old/a.pk3/maps/one.map")
    reopen(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    write(
        tmp_path, {"new/a.pk3": pk3({"maps/one.map": ROOM + prop(frame=1), "a.mdl": models.mdl()})}
    )
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new/a.blend"))
    reload()
    assert tops() == {"a": 36}


def test_the_stations_churns_face_outward():
    import_map(SAMPLES / "station.map")
    faces = bpy.data.collections["churn.mdl"].objects[0].data.polygons
    assert len(instanced_points()) == 3
    assert sum(face.normal.dot(face.center) * face.area for face in faces) > 0


EDITS = {
    "shading": lambda target: target.data.shade_smooth(),
    "seam": lambda target: setattr(target.data.edges[0], "use_seam", True),
    "visibility": lambda target: setattr(target, "visible_shadow", False),
    "constraint": lambda target: target.constraints.new("LIMIT_SCALE"),
    "slot": lambda target: setattr(target, "active_material", bpy.data.materials.new("mine")),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_model_outlasts_new_options_and_is_kept_when_it_goes(folder, edit):
    root = import_map(save(folder, ROOM, prop()))
    edited = named("a").instance_collection
    EDITS[edit](edited.objects[0])
    root.brushwork.crisp_pixels, root.brushwork.lightmap_uvs = False, True
    save(folder, ROOM, prop(), prop("b", origin="500 0 0"))
    reload()
    assert ([named(name).instance_collection for name in "ab"], said(root)) == ([edited] * 2, "")
    save(folder, ROOM, prop(frame=1))
    reload()
    assert (edited.use_fake_user, "fake user" in said(root)) == (True, True)


@pytest.mark.parametrize("is_packed", [False, True])
def test_an_obj_follows_its_mtl_and_leaves_nothing_behind(folder, is_packed):
    def paint(image):
        files = {"t.obj": "mtllib t.mtl\n" + models.obj("bark"), f"art/{image}": tga()}
        files["t.mtl"] = f"newmtl bark\nmap_Kd art/{image}\n"
        write(folder, {"a.pk3": pk3(files)} if is_packed else files)

    paint("oak.tga")
    import_map(save(folder, ROOM, prop(model="t.obj")))
    counts = data_counts()
    paint("ash.tga")
    reload()
    assert (data_counts(), named("a").instance_collection.name) == (counts, "t.obj")
    assert bpy.data.images["ash.tga"].size[:] == (8, 8)
    bpy.ops.scene.brush_map_use_material(
        material=bpy.data.materials.new("mine").name, texture="bark"
    )
    assert named("a").instance_collection.objects[0].active_material.name == "mine"


def test_an_imported_material_that_the_user_changed_is_kept(folder):
    import_map(save(folder, ROOM, prop(model="a.obj")))
    bpy.data.materials["plain"].diffuse_color = (1, 0, 0, 1)
    save(folder, ROOM)
    reload()
    reopen(folder)
    assert "plain" in bpy.data.materials
