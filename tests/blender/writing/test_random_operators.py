"""Random rounds of Blender's operators, mixed with a level editor's saves, and written back.

The scene is measured by winding numbers and the map by its planes, with none of the add-on's code.
Each moved or new thing goes to a storey of its own, so that no two solids overlap.
"""

import math
import random
import re

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import barycentric_transform

from support import seeds
from support.archives import tga, write
from support.brushes import brush_texts, corners_of, cuboid, depths, editing, extrude, grab, in_box
from support.maps import entity, save
from support.reloading import conflicts, import_map, reload, reopen, select_only, set_aside
from support.writing import GAMES, block, export

STOREY = 512


def level(folder, dialect):
    def brush(x, y, z, size, texture="stone"):
        return block(dialect, (x, y, z), np.add((x, y, z), size), texture)

    write(
        folder,
        {
            f"{at}{name}.tga": tga((64, 32))
            for name in ("stone", "wood", "metal")
            for at in ("", "textures/")
        },
    )
    steps = [brush(-160 + 128 * n, -32, 0, (64, 80, 32 + 16 * n), "wood") for n in range(3)]
    return save(
        folder,
        entity(
            "worldspawn",
            brush(-256, -128, -48, (512, 256, 48)),
            *steps,
            brush(-64, 512, 0, (48, 64, 80)),
        ),
        entity(
            "func_wall",
            brush(512, 0, 0, (48, 64, 96), "wood"),
            brush(512, 256, 0, (64, 48, 80), "metal"),
        ),
        entity("func_door", brush(-640, 0, 0, (48, 64, 96), "metal"), angle=90),
        entity("func_wall", brush(0, -640, 0, (80, 48, 64))),
        entity("light", origin="0 0 200"),
    )


def meshes():
    """List the level's meshes, without the Boolean cutters and what is set aside."""
    found = (
        each
        for each in bpy.context.view_layer.objects
        if each.type == "MESH" and each.data.polygons
    )
    return sorted(
        (each for each in found if each.display_type != "WIRE"), key=lambda each: each.name
    )


def triangles():
    """Return the corners, UVs and textures of the triangles that the scene shows."""
    depsgraph, corners, uvs, textures = bpy.context.evaluated_depsgraph_get(), [], [], []
    for each in (each.evaluated_get(depsgraph) for each in meshes()):
        mesh, step = each.data, -1 if each.matrix_world.is_negative else 1
        for triangle in mesh.loop_triangles:
            corners.append(
                [each.matrix_world @ mesh.vertices[v].co for v in triangle.vertices][::step]
            )
            uvs.append([mesh.uv_layers[0].data[loop].uv[:] for loop in triangle.loops][::step])
            material = each.material_slots[triangle.material_index].material
            textures.append(material and material.get("map_texture"))
    return 32 * np.array(corners), np.array(uvs), textures


def normals_of(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def windings(corners, points):
    """Van Oosterom and Strackee's solid angles, summed."""
    a, b, c = (corners[:, n] - points[:, np.newaxis] for n in range(3))
    la, lb, lc = (np.linalg.norm(each, axis=2) for each in (a, b, c))
    below = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), below).sum(axis=1) / (2 * math.pi)


def assert_has_solids(path, corners):
    normals = normals_of(corners)
    is_wide = np.linalg.norm(normals, axis=1) > 50
    spots, normals = (0.31, 0.33, 0.36) @ corners[is_wide], normals[is_wide]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    middles = [corners_of(each).mean(axis=0) + 0.0137 for each in brush_texts(path)]
    points = np.vstack([spots + 0.2 * normals, spots - 0.2 * normals, middles])
    wanted, found = windings(corners, points).round(), depths(path, points)
    assert points[wanted != found].tolist() == []
    assert found.max() == 1


def assert_has_uvs(found, wanted):
    indices = np.arange(found[0].size // 3).reshape(-1, 3)
    tree = BVHTree.FromPolygons(found[0].reshape(-1, 3).tolist(), indices.tolist())
    for corners, uvs, texture, normal in zip(*wanted, normals_of(wanted[0]), strict=True):
        spot = Vector((0.31, 0.33, 0.36) @ corners)
        near = [each[2] for each in tree.find_nearest_range(spot, 0.02) if each[1].dot(normal) > 50]
        for index in near[:1]:
            flat = np.pad(found[1][index], [(0, 0), (0, 1)])
            uv = barycentric_transform(spot, *found[0][index].tolist(), *flat.tolist())[:2]
            assert found[2][index] == texture
            assert uv == pytest.approx((0.31, 0.33, 0.36) @ uvs, abs=5e-3)


class User:
    def __init__(self, seed, path, dialect):
        self.random, self.path, self.dialect = random.Random(seed), path, dialect
        self.storey, self.log, self.can_undo = 0, [], False
        # Since the last write: whether UVs were stretched by reshaping, and whether a texture was
        # changed on a brush that may be in its old place.
        self.has_stretched = self.has_retextured = False
        # Reshaping a cube of the user's, or unwritten UVs, can leave UVs that no projection gives.
        self.has_warped_uvs = self.has_shifted_uvs = False
        # A reload cannot recognise brushes that were written, and then regrouped after an undo.
        self.is_undone = self.is_regrouped = False

    @property
    def root(self):
        return bpy.data.collections["level"]

    def act(self):
        steps = [
            self.move,
            self.duplicate,
            self.delete,
            self.join,
            self.separate,
            self.apply,
            self.add,
        ]
        steps += [self.retexture, self.shift_uvs, self.array, self.cut, self.hide, self.move_all]
        steps += [
            self.reshape,
            self.reshape,
            self.reshape,
            self.undo,
            self.reopen,
            self.edit_file,
            self.edit_file,
        ]
        step, target = self.random.choice(steps), self.random.choice(meshes())
        self.log.append((step.__name__, target.name))
        for each in meshes():
            each.hide_set(False)
        select_only(target)
        if step in (self.edit_file, self.reopen) and self.is_regrouped:
            return
        # A cube of the user's is written afresh whenever its mesh changes.
        is_modelled = any("map_line" not in each.data.attributes for each in meshes())
        self.has_retextured |= is_modelled and step in (self.join, self.apply, self.reshape)
        self.is_regrouped |= self.is_undone and step in (self.join, self.separate, self.reshape)
        if step not in (self.undo, self.reopen):
            self.can_undo = step != self.edit_file
            bpy.ops.ed.undo_push()
        step(target)

    def new_storey(self, target):
        """Return the lift that takes an object above everything else."""
        heights = triangles()[0][..., 2]
        low = min((target.matrix_world @ Vector(each)).z for each in target.bound_box) * 32
        self.storey = max(self.storey, math.ceil(heights.max() / STOREY)) + 1
        return self.storey * STOREY - round(low)

    def move(self, target):
        if any(each.type == "BOOLEAN" and each.show_viewport for each in target.modifiers):
            return
        angle = self.random.uniform(-3, 3) if self.dialect != "quake" else math.pi / 2
        target.rotation_euler.z += self.random.choice([0, angle])
        target.scale.x *= self.random.choice([1, 1, -1, 1.25])
        bpy.context.view_layer.update()
        grab(self.random.choice([0, 16, 7.3]), 0, self.new_storey(target))

    def move_all(self, _):
        bpy.ops.object.select_all(action="SELECT")
        grab(64, -32, 0)

    def duplicate(self, target):
        if len(target.data.polygons) < 30 and not any(
            each.show_viewport for each in target.modifiers
        ):
            bpy.ops.object.duplicate(linked=False)
            grab(0, 0, self.new_storey(target))

    def delete(self, _):
        if len(meshes()) > 3:
            bpy.ops.object.delete()

    def join(self, target):
        other = self.random.choice(meshes())
        if other != target and not any(
            m.show_viewport for each in (target, other) for m in each.modifiers
        ):
            other.select_set(True)
            self.log.append(other.name)
            # Join does not turn the faces of a mirrored object.
            if target.matrix_world.is_negative == other.matrix_world.is_negative:
                bpy.ops.object.join()

    def separate(self, target):
        if not any(each.show_viewport for each in target.modifiers):
            bpy.ops.mesh.separate(type="LOOSE")

    def apply(self, target):
        if not any(each.show_viewport for each in target.modifiers):
            bpy.ops.object.transform_apply()

    def add(self, target):
        cube = cuboid(self.root, (0, 0, 0), (64, 48, 80))
        cube.data.materials.append(bpy.data.materials["wood"])
        bpy.context.view_layer.update()
        grab(0, 0, self.new_storey(cube))

    def whole_side(self, target):
        """Pick the faces of one side, or one face of a mesh that was modelled."""
        face, lines = (
            self.random.choice(target.data.polygons[:]),
            target.data.attributes.get("map_line"),
        )
        if not lines or not lines.data[face.index].value:
            return [face]
        same = (
            f
            for f in target.data.polygons
            if lines.data[f.index].value == lines.data[face.index].value
        )
        return list(same)

    def retexture(self, target):
        target.data.materials.append(bpy.data.materials[self.random.choice(["stone", "metal"])])
        for face in self.whole_side(target):
            face.material_index = len(target.data.materials) - 1
        self.has_retextured = True

    def shift_uvs(self, target):
        for corner in (corner for face in self.whole_side(target) for corner in face.loop_indices):
            target.data.uv_layers[0].data[corner].uv.x += 0.25
        self.has_shifted_uvs = True
        self.has_retextured = True

    def array(self, target):
        if len(target.data.polygons) == 6 and not target.modifiers:
            target.modifiers.new("Row", "ARRAY").relative_offset_displace.x = self.random.choice(
                [1, 1.5]
            )
            self.move(target)

    def cut(self, target):
        if len(target.data.polygons) == 6 and not target.modifiers and not self.has_stretched:
            centre = 32 * np.mean(
                [target.matrix_world @ v.co for v in target.data.vertices], axis=0
            ).round(2)
            cutter = cuboid(
                self.root, centre.round() - (7, 7, 9), np.add(centre.round(), (7, 7, 200))
            )
            cutter.display_type, self.has_stretched = "WIRE", True
            target.modifiers.new("Hole", "BOOLEAN").object = cutter

    def hide(self, target):
        target.hide_set(True)

    def reshape(self, target):
        """Edit the highest face of a mesh or of its whole brushes."""
        if any(each.show_viewport for each in target.modifiers):
            return
        whole, kind = (
            self.random.random() < 0.6,
            self.random.choice(["raise", "tilt", "extrude", "inset", "bevel", "bend"]),
        )
        self.log.append((kind, whole))
        self.has_stretched = True
        self.has_warped_uvs |= "map_line" not in target.data.attributes or self.has_shifted_uvs
        above = triangles()[0].reshape(-1, 3)
        with editing(target, whole=whole):
            if len(bpy.context.objects_in_mode) != 1:
                return
            bpy.ops.mesh.select_mode(type="VERT")
            mesh = bmesh.from_edit_mesh(target.data)
            top = max(
                mesh.faces,
                key=lambda face: (round(min(v.co.z for v in face.verts), 2), face.calc_area()),
            )
            heights = [each.co.z for each in top.verts]
            is_plain = (
                len(top.verts) == 4
                and np.ptp(heights) < 1e-4
                and min(e.calc_length() for e in top.edges) > 0.9
            )
            low, high = (
                32 * ends([target.matrix_world @ v.co for v in top.verts], axis=0)
                for ends in (np.min, np.max)
            )
            is_covered = in_box(
                above, np.add(low, (-0.1, -0.1, 0.1)), np.add(high, (0.1, 0.1, 99))
            ).any()
            if is_covered or not is_plain or any(len(each.link_faces) != 3 for each in top.verts):
                return
            chosen = {
                "tilt": top.edges[0],
                "bevel": top.edges[1],
                "bend": top.verts[0] if whole else top,
            }.get(kind, top)
            chosen.select_set(True)
            mesh.select_flush_mode()
            if kind == "bevel":
                bpy.ops.mesh.bevel(offset=0.25)
            elif kind == "inset":
                bpy.ops.mesh.inset(thickness=0.25)
            if kind != "bevel":
                (extrude if kind in ("extrude", "inset") else grab)(0, 0, 16)

    def undo(self, _):
        if self.can_undo:
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
            self.can_undo = False

    def reopen(self, _):
        reopen(self.path.parent)
        self.reload()
        self.can_undo = False

    def edit_file(self, _):
        """Change a texture and add a light at the top, which moves every line."""
        text, brush = self.path.read_text(), self.random.choice(brush_texts(self.path))
        text = text.replace(brush, re.sub("wood|stone", "metal", brush, count=1))
        second = re.search(r"\n\}\n(?=\{\n\")", text).end()
        self.path.write_text(
            text[:second] + entity("light", origin=f"{len(text)} 0 0") + text[second:]
        )
        self.reload()

    def reload(self):
        self.is_undone = self.can_undo = False
        reload()
        for _ in range(3):
            if not conflicts(self.root):
                return
            self.log.append(conflicts(self.root))
            self.has_retextured = True
            # Taking the map's would bring back an object whose faces are joined to another.
            for name, properties in conflicts(self.root):
                reload(
                    object=name, **{"keep_mine" if properties == "deleted" else "prefer_map": True}
                )

    def write(self, *, may_undo=True):
        """Write the map, and check it against the scene as it was."""
        for each in meshes():
            each.hide_set(False)
        if self.random.random() < 0.5 and not self.is_regrouped:
            self.reload()
        shown, aside = triangles(), set_aside()
        before = {corners_of(each).tobytes(): each for each in brush_texts(self.path)}
        bpy.ops.ed.undo_push()
        data = export(self.path).read_bytes()
        self.log.append("write")
        assert_has_solids(self.path, shown[0])
        for each in brush_texts(self.path) if not self.has_retextured else ():
            assert before.get(corners_of(each).tobytes(), each) == each
        if not (self.has_stretched or self.has_warped_uvs):
            assert_has_uvs(triangles(), shown)
        assert (conflicts(self.root), set_aside(), export(self.path).read_bytes()) == (
            [],
            aside,
            data,
        )
        self.can_undo = True
        if may_undo and self.random.random() < 0.3:
            self.log.append("undo the write")
            self.undo(None)
            self.is_undone = True
        else:
            self.has_stretched = self.has_retextured = self.has_shifted_uvs = self.can_undo = False
            self.is_undone = self.is_regrouped = False


@pytest.mark.parametrize("seed", seeds(12, thorough=300))
def test_the_written_map_is_what_the_scene_showed(tmp_path, seed):
    dialect = ("valve", "quake", "primitives")[seed % 3]
    options = {"game": GAMES[dialect], "surfaces": ("UNION", "BRUSHES")[seed % 4 == 3]}
    import_map(path := level(tmp_path, dialect), **options)
    for name in ("stone", "wood", "metal"):
        bpy.data.materials[name].use_fake_user = True
    user = User(seed, path, dialect)
    try:
        for _ in range(4):
            for _ in range(4):
                user.act()
            user.write()
        user.write(may_undo=False)
    finally:
        print(user.log)
    shown, data = triangles(), path.read_bytes()
    assert export(path).read_bytes() == data
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, **options)
    assert_has_solids(path, triangles()[0])
    assert_has_solids(path, shown[0])
    if not user.has_warped_uvs:
        assert_has_uvs(triangles(), shown)
