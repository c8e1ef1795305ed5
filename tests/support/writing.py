"""A small level in each dialect, and what a scene shows, to compare it with a written map."""

import bpy
import numpy as np
import pytest

from brushwork.core.formats.map.reader import read_map
from brushwork.core.level.pipeline import load_level
from brushwork.core.options import ImportOptions

from .archives import tga, write
from .maps import box_planes, entity, numbers, patch, points_on
from .measures import faces_of, volume
from .reloading import conflicts, contents, reload

GAMES = {"quake": "QUAKE", "valve": "HALF_LIFE", "quark": "QUAKE", "quake2": "QUAKE2"}
GAMES |= {"legacy": "QUAKE3", "primitives": "QUAKE3", "doom3": "DOOM3"}
# These dialects use Quake's projection, which cannot shear a texture or keep it exact on a slope.
STANDARD = ("quake", "quake2", "legacy")
MATRIX = "( ( 0.015625 0 0.25 ) ( 0 0.03125 0.50 ) )"


def block(dialect, low, high, texture="stone", origin=(0, 0, 0)):
    lines = []
    for normal, point in box_planes(low, high):
        points = " ".join(f"( {numbers(each)} )" for each in points_on(normal, point))
        u, v = (numbers(axis) for axis in np.eye(3)[normal == 0])
        plane = numbers([*normal, -normal @ np.subtract(point, origin)])
        lines.append(
            {
                "quake": f"{points} {texture} 8 -4 0 0.50 1.0 // a note",
                "valve": f"{points}\t{texture} [ {u} 8 ] [ {v} -4 ] 0 0.50 -1",
                "quark": f"{points} {texture} 0 0 0 1 1 //TX1",
                "quake2": f"{points} {texture} 8 -4 90 0.50 1 0 0 7",
                "legacy": f"{points} {texture} 8 -4 0 0.5 0.5 0 0 0",
                "primitives": f"{points} {MATRIX} {texture} 0 0 0",
                "doom3": f'( {plane} ) {MATRIX} "{texture}" 0 0 0',
            }[dialect]
        )
    keyword = {"primitives": "brushDef", "doom3": "brushDef3"}.get(dialect)
    return "\n".join(["// brush", "{", *([keyword, "{", *lines, "}"] if keyword else lines), "}\n"])


def small_level(folder, dialect):
    """Write a level in which each entity has a `tag` key, and nothing touches anything else."""
    sizes = {"stone": (64, 64), "wood": (32, 16), "metal": (128, 64)}
    write(
        folder,
        {f"{at}{name}.tga": tga(size) for name, size in sizes.items() for at in ("", "textures/")},
    )
    own = {"origin": "520 0 8", "name": "gate", "model": "gate"} if dialect == "doom3" else {}
    origin = (520, 0, 8) if own else (0, 0, 0)
    gate = [block(dialect, (512, 0, 0), (528, 64, 96), "wood", origin)]
    gate.append(block(dialect, (512, 80, 0), (544, 96, 16), "metal", origin))
    if dialect in ("legacy", "primitives", "doom3"):
        grid = [
            [(500 + 16 * i, 200 + 16 * j, 8 * (i == 1), i, j) for j in range(3)] for i in range(3)
        ]
        gate.append(patch(grid, "metal"))
    entities = [
        entity("worldspawn", block(dialect, (-64, -64, -900), (64, 64, -884)), tag="world"),
        entity("func_door", *gate, tag="gate", targetname="gate", **own),
        entity("func_wall", block(dialect, (-600, 0, 0), (-560, 24, 32)), tag="wall"),
        entity("light", origin="0.50 0 96", tag="lamp", light="200"),
        entity("light", origin="0 300 96", tag="far", _color="1 0.5 0.25"),
        entity("info_teleport_destination", origin="32 32 24", angle="90", tag="spot"),
        entity("item_thing", origin="64 32 24", tag="thing", odd="kept"),
    ]
    text = "Version 2\n" * (dialect == "doom3") + "".join(
        f"// entity {n}\n{e}" for n, e in enumerate(entities)
    )
    (folder / "level.map").write_bytes(text.replace("\n", "\r\n").encode())
    return folder / "level.map"


def export(path, **options):
    assert bpy.ops.export_scene.brush_map(filepath=str(path), **options) == {"FINISHED"}
    return path


def settles(root, path):
    """Write the map, and check that neither a reload nor a second write changes anything."""
    data = export(path).read_bytes()
    assert (conflicts(root), export(path).read_bytes()) == ([], data)
    before = contents()
    reload()
    assert (contents(), conflicts(root), export(path).read_bytes()) == (before, [], data)
    return read_map(path)


def keys(path, index):
    return dict(read_map(path).entities[index].pairs)


def add_to(root):
    added = bpy.context.object
    added.users_collection[0].objects.unlink(added)
    root.objects.link(added)
    return added


def unwrapped(target):
    """Give a primitive UVs of the user's own, which are written as they are."""
    for each in target.data.uv_layers[0].uv:
        each.vector *= 3
    return target


def shown():
    """Describe each object by its `tag`: its keys, and its faces or its pose, in map units."""
    bpy.context.view_layer.update()
    found = {}
    for each in (each for each in bpy.context.view_layer.objects if "tag" in each):
        matrix = np.array(each.matrix_world)
        facts = {"keys": {k: each[k] for k in ("classname", "odd", "new") if k in each}}
        if each.type == "MESH":
            facts["faces"] = faces(each)
        else:
            facts["origin"] = matrix[:3, 3] * 32
        if each.type == "EMPTY":
            facts["axes"] = matrix[:3, :3]
        elif each.type == "LIGHT":
            facts["light"] = each.data.energy * np.array(each.data.color)
        assert each["tag"] not in found
        found[each["tag"]] = facts
    return found


def faces(target):
    """List for each corner of each face: its texture, its face's centre, its place and its UV."""
    mesh, rows = target.data, []
    for face in mesh.polygons:
        material = target.material_slots[face.material_index].material
        points = np.array([target.matrix_world @ mesh.vertices[v].co for v in face.vertices]) * 32
        uvs = [mesh.uv_layers[0].uv[corner].vector[:] for corner in face.loop_indices]
        texture = material.get("map_texture", material.name) if material else "__TB_empty"
        middle = points.mean(axis=0) if not face.use_smooth else np.zeros(3)
        rows += [(texture, middle, point, uv) for point, uv in zip(points, uvs, strict=True)]
    return rows


def assert_shows(found, wanted, *, uvs=True):
    assert found.keys() == wanted.keys()
    for tag, facts in wanted.items():
        assert facts["keys"].items() <= found[tag]["keys"].items(), tag
        for name, margin in (("origin", 5e-3), ("axes", 1e-4)):
            assert found[tag].get(name) == pytest.approx(facts.get(name), abs=margin), tag
        if "light" in facts:
            assert found[tag]["light"] == pytest.approx(facts["light"], rel=0.01, abs=0.05), tag
        flat = [[r for r in each.get("faces", ()) if r[1].any()] for each in (facts, found[tag])]
        assert len(flat[0]) == len(flat[1]), tag
        for texture, middle, point, uv in flat[0]:
            same = min(flat[1], key=lambda r: np.abs([r[1] - middle, r[2] - point]).sum())
            assert (same[0], same[2]) == (texture, pytest.approx(point, abs=0.02)), tag
            assert not uvs or same[3] == pytest.approx(uv, abs=2e-3), (tag, same, uv)


def solids(path, **options):
    """Load a written map. Returns the level, and the volume of its brushes."""
    level = load_level(path, ImportOptions(surfaces="BRUSHES", tool_faces="KEEP", **options))
    assert [problem.message for problem in level.problems] == []
    return level, volume([face for face in faces_of(level) if face.brush >= 0])


def corner_points(level):
    """The origins along a level's chains of path corners. A loop's first comes again at its end."""
    return np.array([each.origin for chains in level.paths for chain in chains for each in chain])
