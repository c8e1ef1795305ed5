"""Reloading in place: what follows the map, and what stays the user's."""

import random
import re
import shutil

import bpy
import pytest

import brushwork
from brushwork.api import import_map as import_by_script
from brushwork.blender.exporter.conversion import convert_map
from brushwork.blender.map_import import ImportRequest, import_in_steps
from brushwork.blender.reload.face_sources import source_along
from brushwork.blender.stored import StoredMap
from brushwork.core.options import ImportOptions
from brushwork.core.progress import run
from support import SAMPLES, seeds
from support.maps import box, entity, layer, save, world
from support.reloading import (
    contents,
    door,
    edit,
    hall,
    identities,
    import_map,
    lamp,
    named,
    reload,
    said,
    span,
)


def test_an_unchanged_file_changes_nothing(root):
    before = identities(), contents(), root["brushwork_map"].to_dict()
    reload()
    assert (identities(), contents(), root["brushwork_map"].to_dict()) == before


def test_the_users_work_stays_and_the_maps_changes_arrive(root, tmp_path):
    gate, light, mine = named("gate"), named("light"), bpy.data.materials.new("mine")
    gate.modifiers.new("Bevel", "BEVEL")
    gate.name, gate.hide_render, gate["note"], gate.data.materials[0] = "Door", True, 1, mine
    light.data.color, light.parent, energy = (1, 0, 0), gate, light.data.energy
    before = identities()
    hall(tmp_path, gate=door(256, 128, speed="9"), lamp=lamp(32, light="300"))
    reload()
    assert identities() == before
    assert (gate.name, gate.hide_render, gate["note"], gate["speed"]) == ("Door", True, 1, "9")
    assert (span(gate), gate.data.materials[:]) == ([256, 0, 0, 272, 64, 128], [mine])
    assert (len(gate.modifiers), light.parent, light.data.color[:]) == (1, gate, (1, 0, 0))
    assert (light.location.x, light.data.energy > energy) == (1, True)


def test_a_conflict_is_the_users_until_the_maps_change_is_asked_for(root, tmp_path):
    named("light").data.energy = 7
    hall(tmp_path, lamp=lamp(0, light="300"))
    for _ in range(2):
        reload()
        assert named("light").data.energy == 7
        assert '"light" (energy): kept yours' in said(root)
    reload(prefer_map=True)
    assert named("light").data.energy != 7


@pytest.mark.parametrize("how", ["subdivide", "quads_convert_to_tris", "flip_normals"])
def test_an_edited_mesh_is_not_overwritten_unasked(root, tmp_path, how):
    edit(named("gate"), getattr(bpy.ops.mesh, how))
    hall(tmp_path, gate=door(height=128))
    reload()
    assert (named("gate").dimensions.z, named("gate").location.z) == (2, 1)
    assert "(mesh): kept yours" in said(root)
    reload(prefer_map=True)
    bpy.context.view_layer.update()
    assert (named("gate").dimensions.z, named("gate").location.z) == (4, 1)


@pytest.mark.parametrize("phong", ["0", "1"])
def test_a_visit_to_edit_mode_is_no_edit(tmp_path, phong):
    root = import_map(hall(tmp_path, gate=door(_phong=phong)), lightmap_uvs=phong == "1")
    edit(named("gate"), lambda: None)
    hall(tmp_path, gate=door(height=128, _phong=phong))
    reload()
    assert "kept yours" not in said(root)
    assert span(named("gate"))[2::3] == [0, 128]


def test_a_face_of_an_edited_mesh_follows_its_line(root, tmp_path):
    edit(named("gate"), bpy.ops.mesh.subdivide)
    path = hall(tmp_path, world=world(box(), box((0, 0, -64), (64, 64, -32))))
    reload()
    face = source_along(bpy.context.evaluated_depsgraph_get(), (4.1, 0.5, 9), (0, 0, -1))
    assert (face.entity, face.brush, face.texture) == ('func_door "gate"', 2, "wood")
    assert face.line == max(i for i, t in enumerate(path.read_text().split("\n"), 1) if "wood" in t)
    assert len(named("gate").data.polygons) == 24


@pytest.mark.parametrize("work", ["modifier", "target", "moved", "property"])
def test_what_is_gone_is_removed_unless_it_was_worked_on(root, tmp_path, work):
    gate = named("gate")
    {
        "modifier": lambda: gate.modifiers.new("Bevel", "BEVEL"),
        "target": lambda: setattr(named("light").constraints.new("TRACK_TO"), "target", gate),
        "moved": lambda: setattr(gate.location, "y", 9),
        "property": lambda: gate.id_properties_ensure().update({"mine": 1}),
    }[work]()
    hall(tmp_path, gate="", far="")
    reload()
    assert sorted(bpy.data.objects.keys()) == ["gate", "light", "worldspawn"]
    assert (gate.users_collection[0].name, len(bpy.data.lights)) == ("Set Aside", 1)
    assert '"gate" is gone' in said(root)
    hall(tmp_path)
    reload()
    assert gate.users_collection[0].name == "Brush Entities"
    assert "Set Aside" not in bpy.data.collections


def test_an_edited_material_is_never_removed(root, tmp_path):
    bpy.data.materials["wood"].diffuse_color = (1, 0, 0, 1)
    hall(tmp_path, gate=door(texture="iron"), world=world(box(texture="iron")))
    reload()
    assert bpy.data.materials.keys() == ["iron", "wood"]


def test_a_face_is_found_through_modifiers(root):
    named("gate").modifiers.new("Subdivision", "SUBSURF").subdivision_type = "SIMPLE"
    face = source_along(bpy.context.evaluated_depsgraph_get(), (4.1, 0.5, 9), (0, 0, -1))
    assert face.line == 21


@pytest.mark.parametrize(
    "option",
    [
        ("scale", 0.125),
        ("surfaces", "PLAYABLE"),
        ("split", "WORLD"),
        ("tool_faces", "KEEP"),
        ("crisp_pixels", False),
        ("light_strength", 2.0),
    ],
    ids=str,
)
def test_a_changed_option_gives_what_an_import_with_it_does(tmp_path, option):
    import_map(SAMPLES / "station.map")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    setattr(bpy.data.collections["station"].brushwork, *option)
    reload()
    reloaded = contents()
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(SAMPLES / "station.map", **dict([option]))
    assert reloaded == contents()


def test_an_edited_material_stays_when_the_maps_changes():
    root = import_map(SAMPLES / "station.map")
    material = named("worldspawn").data.materials[0]
    material.node_tree.nodes.new("ShaderNodeInvert")
    root.brushwork.crisp_pixels = False
    reload()
    assert named("worldspawn").data.materials[0] == material
    assert f"material {material['map_texture']}" in said(root)
    assert all(each.users for each in (*bpy.data.materials, *bpy.data.images))


def test_duplicates_deletions_and_moves_are_the_users(root, tmp_path):
    light, copy = named("light"), named("light").copy()
    root.objects.link(copy)
    copy.name = "a copy"
    light.users_collection[0].objects.unlink(light)
    bpy.context.scene.collection.objects.link(light)
    bpy.data.objects.remove(named("gate"))
    hall(tmp_path, lamp=lamp(32, light="200"), gate=door(256))
    reload()
    assert (light.location.x, copy.location.x, "gate" in bpy.data.objects) == (1, 0, False)
    assert light.users_collection == (bpy.context.scene.collection,)
    reload(prefer_map=True)
    assert named("gate").location.x == 8.25


def test_a_map_imported_twice_reloads_each_with_its_options(root, tmp_path):
    second = import_map(tmp_path / "level.map")
    second.brushwork.scale, second.brushwork.surfaces = 1, "BRUSHES"
    hall(tmp_path, gate=door(256))
    reload(collection=second.name)
    assert (named("gate").location.x, named("gate.001").location.x) == (4.25, 264)


def test_a_copied_scene_has_a_map_of_its_own(root, tmp_path):
    first = bpy.context.scene
    bpy.ops.scene.new(type="FULL_COPY")
    hall(tmp_path, gate=door(256))
    with bpy.context.temp_override(scene=next(s for s in bpy.data.scenes if s != first)):
        reload()
    assert (named("gate").location.x, named("gate.001").location.x) == (4.25, 8.25)


@pytest.mark.parametrize("fault", ["missing", "empty", "half", "garbled", "newer"])
def test_a_bad_file_leaves_the_scene_as_it_was(root, tmp_path, fault):
    path = tmp_path / "level.map"
    text, before = path.read_text(), (identities(), contents())
    if fault == "missing":
        path.unlink()
    elif fault == "newer":
        root["brushwork_map"]["version"] += 1
    else:
        texts = {"empty": "", "half": text[:200], "garbled": text.replace("( 0", "( x", 1)}
        path.write_text(texts[fault])
    with pytest.raises(RuntimeError, match="left as it was"):
        reload()
    assert (identities(), contents()) == before


def test_work_stopped_at_any_pause_leaves_no_trace(root, tmp_path):
    path, before = hall(tmp_path, gate=door(texture="iron"), new=lamp(64)), identities()
    for pauses in range(1, 200):
        steps = import_in_steps([StoredMap(root), ImportRequest(path, ImportOptions())])
        if len(list(zip(range(pauses), steps, strict=False))) < pauses:
            break
        steps.close()
        assert identities() == before
    assert pauses > 6


@pytest.mark.parametrize("writer", ["interface", "script", "converter"])
def test_a_project_reloads_after_it_has_moved(tmp_path, writer):
    (maps := tmp_path / "old" / "maps").mkdir(parents=True)
    (blend := tmp_path / "old" / "art" / "a.blend").parent.mkdir()
    if writer == "converter":
        convert_map(hall(maps), blend, ImportOptions())
    else:
        if writer == "script":
            brushwork.unregister()
        import_by_script(hall(maps))
        bpy.ops.wm.save_as_mainfile(filepath=str(blend))
        brushwork.register()
    (shutil.move if writer == "script" else shutil.copytree)(tmp_path / "old", tmp_path / "new")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new" / "art" / "a.blend"))
    hall(tmp_path / "new" / "maps", gate=door(256))
    reload()
    assert named("gate").location.x == 8.25


@pytest.mark.parametrize("split", ["ENTITY", "WORLD", "BRUSH"])
@pytest.mark.parametrize("seed", seeds(3, thorough=8))
def test_random_edits_and_reloads_equal_a_fresh_import(tmp_path, seed, split):
    dice = random.Random(seed)

    def block():
        low = [16 * dice.randrange(8) for _ in range(3)]
        high = [at + 16 * dice.randint(1, 3) for at in low]
        return box(low, high, dice.choice(["stone", "wood", "iron", "clip"]))

    def anything():
        kind = dice.choice(["light", "item_key", "path_corner", "func_wall", "func_detail"])
        keys = {"targetname": dice.choice("abc"), "target": dice.choice("abc"), "light": "90"}
        keys |= {"angle": dice.randrange(360), "_tb_layer": "1", "mangle": "0 -90 0"}
        keys = dict(dice.sample(list(keys.items()), 3))
        if kind.startswith("func"):
            return entity(kind, block(), block(), **keys)
        return entity(kind, origin=f"{32 * dice.randrange(9)} 0 64", **keys)

    blocks, others = [block() for _ in range(5)], [anything() for _ in range(12)]
    for turn in range(5):
        for items, make in ((blocks, block), (others, anything), (others, anything)):
            items.insert(dice.randrange(len(items)), make())
            items.pop(dice.randrange(len(items)))
            items.append(items.pop(dice.randrange(len(items))))
        group = layer(1, name=dice.choice("AB"), _tb_layer_hidden=dice.choice("01"))
        path = save(tmp_path, world(*blocks), group, *others)
        reload() if turn else import_map(path, split=split)
    reloaded = contents()
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, split=split)
    assert reloaded == contents()


def test_one_entity_added_to_a_real_level_is_one_new_object(corpus, tmp_path):
    path = tmp_path / "lqdm8.map"
    shutil.copy(next(corpus.rglob("lqdm8.map")), path)
    import_map(path, texture_paths=";".join(map(str, (corpus / "librequake").rglob("*.wad"))))
    named("worldspawn").modifiers.new("Bevel", "BEVEL")
    named("light").data.energy = 7
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    before, added = identities(), entity("item_health", origin="0 0 0")
    path.write_text(path.read_text().replace("// entity 1\n", added, 1))
    reload()
    changed = {kind: len(after ^ before[kind]) for kind, after in identities().items()}
    assert changed == dict.fromkeys(changed, 0) | {"objects": 1}
    assert (len(named("worldspawn").modifiers), named("light").data.energy) == (1, 7)


def test_a_problem_with_an_entity_is_where_it_stands(tmp_path):
    root = import_map(hall(tmp_path, far=lamp(64, light="1,5")))
    assert StoredMap(root).report.problems[0].position == (2, 0, 3)


def test_what_is_stored_stays_out_of_gltf_extras(root, tmp_path):
    path = tmp_path / "level.glb"
    bpy.ops.export_scene.gltf(filepath=str(path), export_extras=True)
    assert set(re.findall(rb"brushwork_(?:id|map|made)|map_keys", path.read_bytes())) == {
        b"map_keys"
    }


def test_a_dropped_entity_whose_mesh_was_edited_is_set_aside(root, tmp_path):
    named("gate").data.vertices[0].co.z += 1
    hall(tmp_path, gate="")
    reload()
    assert named("gate").users_collection[0].name == "Set Aside"


def test_a_reload_that_fails_while_it_makes_objects_changes_nothing(tmp_path):
    def refuse(*_):
        raise OSError("the disk is gone")

    root = import_map(hall(tmp_path))
    before = contents()
    hall(tmp_path, gate="")
    outcomes, (failure,) = run(import_in_steps([StoredMap(root)], find_matcher=lambda *_: refuse))
    assert (outcomes, "disk is gone" in failure.message, contents()) == ([], True, before)
