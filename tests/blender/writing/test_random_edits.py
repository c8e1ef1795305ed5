"""After random edits, the written map shows what the scene did, and only edited entities differ."""

import math
import random

import bpy
import pytest
from mathutils import Euler

from brushwork.blender.stored import StoredMap
from brushwork.core.formats.map.reader import read_map
from support import seeds
from support.reloading import conflicts, contents, identities, import_map, reload, select_only
from support.writing import GAMES, STANDARD, assert_shows, export, shown, small_level


class Editor:
    def __init__(self, seed, dialect, root):
        self.random, self.is_free, self.root = random.Random(seed), dialect not in STANDARD, root
        self.touched = set()

    def edit(self):
        objects = sorted(
            (e for e in self.root.all_objects if e.get("tag", "world") != "world"),
            key=lambda e: e["tag"],
        )
        target = self.random.choice(objects)
        steps = [self.move, self.turn, self.rekey, self.duplicate, self.delete, self.add]
        steps += {
            "MESH": [self.scale, self.retexture, self.shift_uvs],
            "LIGHT": [self.relight] * 2,
        }.get(target.type, [])
        step = self.random.choice(steps)
        if step not in (self.duplicate, self.add):
            self.touched.add(target["tag"])
        step(target)

    def tag(self, target):
        target["tag"] = f"new {self.random.random()}"
        self.touched.add(target["tag"])

    def move(self, target):
        for axis in range(3):
            target.location[axis] += self.random.choice([0, 1, self.random.uniform(-40, 40)])

    def turn(self, target):
        is_free = self.is_free or target.type != "MESH"
        angles = [
            self.random.uniform(-3, 3) if is_free else self.random.randrange(4) * math.pi / 2
            for _ in range(3)
        ]
        target.rotation_euler.rotate(Euler(angles))

    def scale(self, target):
        target.scale[self.random.randrange(3)] *= self.random.choice([2, 0.7, -1])

    def rekey(self, target):
        target["new"] = str(self.random.random())
        target.pop("odd", None)

    def retexture(self, target):
        if target.data.users == 1:
            target.data.materials.append(
                bpy.data.materials[self.random.choice(["stone", "wood", "metal"])]
            )
            self.flat_face(target).material_index = len(target.data.materials) - 1

    def shift_uvs(self, target):
        for corner in self.flat_face(target).loop_indices if target.data.uv_layers else ():
            # Not the layer's `uv`, which writes through to a duplicate of the mesh.
            point = target.data.uv_layers[0].data[corner]
            point.uv = (point.uv.x * 2 + 0.3, point.uv.y - 0.1)

    def flat_face(self, target):
        return self.random.choice([face for face in target.data.polygons if not face.use_smooth])

    def relight(self, target):
        target.data.energy *= self.random.uniform(0.3, 3)
        target.data.color = [self.random.choice([1, 0.5, 0.2]) for _ in range(3)]

    def duplicate(self, target):
        select_only(target)
        bpy.ops.object.duplicate()
        self.tag(bpy.context.object)
        bpy.context.object.location.y += self.random.uniform(20, 60)

    def delete(self, target):
        if sum("tag" in each for each in self.root.all_objects) > 3:
            bpy.data.objects.remove(target)

    def add(self, _):
        place = [self.random.uniform(-30, 30) for _ in range(3)]
        if self.random.random() < 0.5:
            bpy.ops.object.light_add(location=place)
            bpy.context.object.data.energy = 800
        else:
            bpy.ops.mesh.primitive_cube_add(location=place)
            bpy.context.object.data.materials.append(bpy.data.materials["wood"])
        self.tag(added := bpy.context.object)
        added.users_collection[0].objects.unlink(added)
        self.root.objects.link(added)


def texts(path):
    """Return each entity's text by its tag, and the words between the entities."""
    source = read_map(path)
    spans, text = source.spans.entities.tolist(), source.text
    gaps = [
        text[end:start]
        for (_, end), (start, _) in zip([(0, 0), *spans], [*spans, (None, 0)], strict=True)
    ]
    own = {
        e.get("tag"): text[start:end]
        for e, (start, end) in zip(source.entities, spans, strict=True)
    }
    return own, " ".join(gaps).split()


@pytest.mark.parametrize("seed", seeds(2, thorough=4))
@pytest.mark.parametrize("dialect", GAMES)
def test_an_import_of_the_written_map_equals_the_edited_scene(tmp_path, dialect, seed):
    path = small_level(tmp_path, dialect)
    options = {"game": GAMES[dialect], "surfaces": ("BRUSHES", "UNION")[seed % 2]}
    root = import_map(path, **options)
    for name in ("stone", "wood", "metal"):
        bpy.data.materials[name].use_fake_user = True
    editor = Editor(f"{seed} {dialect}", dialect, root)
    for _ in range(3):
        editor.touched.clear()
        for _ in range(5):
            editor.edit()
        wanted, (before, between) = shown(), texts(path)
        export(path)
        after, gaps = texts(path)
        assert {
            tag for tag in {*before, *after} if before.get(tag) != after.get(tag)
        } <= editor.touched
        assert (gaps, path.read_bytes().count(b"\n")) == (between, path.read_bytes().count(b"\r\n"))
        assert_shows(shown(), wanted)
        settled, data = (contents(), identities()), path.read_bytes()
        assert (conflicts(root), StoredMap(root).report.problems) == ([], ())
        reload()
        assert (contents(), identities(), export(path).read_bytes()) == (*settled, data)
    bpy.ops.wm.read_homefile(use_empty=True)
    import_map(path, **options)
    assert_shows(shown(), wanted)
