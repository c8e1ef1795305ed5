"""Random sequences of the user's edits, the map's edits, reloads, saves and undos lose nothing.

Beside the scene runs a plain account of what each has done, from which the scene is predicted.
"""

import copy
import random
from collections import defaultdict
from dataclasses import dataclass, field

import bpy
import numpy as np
import pytest

from support import seeds
from support.maps import box, entity, save, world
from support.reloading import (
    conflicts,
    import_map,
    in_map,
    named,
    paint,
    reload,
    reopen,
    select_only,
    set_aside,
)

STEPS = 24
# Every brush overlaps the floor, so that the union cuts both. The lid buries the step.
MOVING, FIXED = ("crate", "pillar"), ("floor", "step", "lid")


@dataclass
class Level:
    """What the map's author has made."""

    brushes: dict = field(
        default_factory=lambda: {
            "floor": ((0, 0, -16), (1024, 256, 0), "stone"),
            "step": ((16, 16, -8), (80, 96, 16), "stone"),
            "crate": ((256, 64, -8), (384, 192, 64), "wood"),
            "pillar": ((640, 64, -8), (736, 160, 200), "iron"),
            "lid": ((8, 8, 8), (88, 104, 32), "iron"),
            "door": ((0, 512, 0), (16, 576, 96), "wood"),
        }
    )
    order: list = field(default_factory=lambda: ["floor", "step", "crate", "pillar"])
    lights: dict = field(default_factory=lambda: {n: (64 * n, 0, 300) for n in range(5)})
    strength: int = 200

    def save(self, folder):
        lights = [
            entity("light", origin=" ".join(map(str, at)), light=self.strength)
            for at in self.lights.values()
        ]
        door = entity("func_door", box(*self.brushes["door"]), targetname="door")
        return save(folder, world(*(box(*self.brushes[n]) for n in self.order)), door, *lights)


@dataclass
class Work:
    """What the user has done, and the level that the scene shows. An undo takes both back."""

    shown: Level
    lights: dict  # The name of each light's object.
    materials: dict = field(default_factory=dict)  # By brush and direction, as are the next two.
    numbers: dict = field(default_factory=dict)
    uv_shifts: dict = field(default_factory=dict)
    energies: dict = field(default_factory=dict)
    places: dict = field(default_factory=dict)
    dents: list = field(default_factory=list)  # Each reshaping of the door left such a vertex.
    is_dented: bool = False


class Session:
    def __init__(self, folder, seed):
        self.folder, self.dice, self.level = folder, random.Random(seed), Level()
        import_map(self.level.save(folder), surfaces=self.dice.choice(["UNION", "BRUSHES"]))
        lights = {round(o.location.x / 2): o.name for o in bpy.data.objects if o.type == "LIGHT"}
        self.work = Work(copy.deepcopy(self.level), lights)
        self.begin_history()

    def begin_history(self):
        self.history = []
        self.push()

    def push(self):
        bpy.ops.ed.undo_push()
        self.history.append(copy.deepcopy(self.work))

    def sides(self):
        """Group the faces by their side and their object."""
        found, names = defaultdict(list), [*self.work.shown.order, "door"]
        for target in [named("worldspawn"), named("door")][: 2 - self.work.is_dented]:
            brushes = target.data.attributes["map_brush"].data
            for face in target.data.polygons:
                side = names[brushes[face.index].value], tuple(map(round, face.normal))
                found[side, target].append(face)
        return found

    # The user's edits.

    def paint_side(self):
        (side, target), faces = self.dice.choice(list(self.sides().items()))
        mesh, number = target.data, self.dice.randint(1, 3)
        how = self.dice.choice(["material", "number", "uvs"])
        if how == "material":
            self.work.materials[side] = f"mine {number}"
            paint(target, faces, f"mine {number}")
        elif how == "number":
            self.work.numbers[side], indices = number, [face.index for face in faces]
            layer = mesh.attributes.get("number") or mesh.attributes.new("number", "INT", "FACE")
            for index in indices:
                layer.data[index].value = number
        elif side[0] in FIXED:
            self.work.uv_shifts[side] = self.work.uv_shifts.get(side, 0) + number / 8
            # Blender's undo misses what is written through `uv_layers`.
            uvs = mesh.attributes["UVMap"].data
            for corner in (corner for face in faces for corner in face.loop_indices):
                uvs[corner].vector.x += number / 8

    def tune_light(self):
        which = self.dice.choice(list(self.work.shown.lights))
        light, value = named(self.work.lights[which]), self.dice.randint(1, 99)
        if self.dice.random() < 0.5:
            light.data.energy = self.work.energies[which] = value
        else:
            light.location = self.work.places[which] = value, 50, 0

    def set_origin(self):
        select_only(named(self.dice.choice(["door", "worldspawn"])))
        bpy.context.scene.cursor.location = [self.dice.uniform(-9, 9) for _ in range(3)]
        bpy.ops.object.origin_set(type="ORIGIN_CURSOR")

    def reshape_door(self):
        mesh = named("door").data
        mesh.vertices[0].co.x -= 0.01
        mark = mesh.attributes.new(f"dent {len(self.work.dents)}", "BOOLEAN", "POINT")
        self.work.dents.append(mark.name)
        self.work.is_dented = True

    # The map's edits.

    def edit_brush(self):
        dice, level = self.dice, self.level
        name = dice.choice(list(level.brushes))
        low, high, texture = Level().brushes[name]
        if name in (*MOVING, "door"):
            shift = np.array([dice.choice([0, 8, 16]), dice.choice([0, 8]), 0])
            shift *= 20 if name == "door" else 1
            level.brushes[name] = (
                tuple(low + shift),
                tuple(high + shift + (0, 0, dice.choice([0, 16]))),
                texture,
            )
        elif name != "floor" and dice.random() < 0.7:
            level.order.remove(name) if name in level.order else level.order.append(name)
        else:
            level.brushes[name] = low, high, dice.choice(["stone", "gold"])
        dice.shuffle(level.order)

    def edit_lights(self):
        level, how = self.level, self.dice.choice(["raise", "drop", "strength"])
        if how == "raise":
            level.lights = {n: (x, y, z + 8) for n, (x, y, z) in level.lights.items()}
        elif how == "drop" and len(level.lights) > 3:
            del level.lights[self.dice.choice(list(level.lights)[1:-1])]
        else:
            level.strength += 10

    # Reloads and undos.

    def reload(self, **how):
        self.level.save(self.folder)
        reload(**how)
        self.work.shown = copy.deepcopy(self.level)
        self.check()

    def settle_door(self):
        self.reload()
        if ("door", "mesh") not in conflicts(bpy.data.collections["level"]):
            return
        if self.dice.random() < 0.5:
            self.reload(object="door", keep_mine=True)
            return
        self.work.is_dented = False
        for kept in (self.work.materials, self.work.numbers):
            for side in [side for side in kept if side[0] == "door"]:
                del kept[side]
        self.reload(object="door", prefer_map=True)

    def undo(self):
        if len(self.history) > 1:
            bpy.ops.ed.undo()
            self.history.pop()
            self.work = copy.deepcopy(self.history[-1])

    def check(self):
        work, level = self.work, self.work.shown
        for (side, target), faces in self.sides().items():
            (low, high, texture), normal = level.brushes[side[0]], np.array(side[1])
            mesh, points = target.data, in_map(target)
            numbers, axis = mesh.attributes.get("number"), int(np.abs(normal).argmax())
            for face in faces:
                corners = points[[*face.vertices]]
                assert np.allclose(
                    corners[:, axis], (low, high)[int(normal.sum() > 0)][axis], atol=0.02
                )
                assert np.allclose(corners.clip(low, high), corners, atol=0.02)
                assert mesh.materials[face.material_index].name == work.materials.get(side, texture)
                assert (numbers.data[face.index].value if numbers else 0) == work.numbers.get(
                    side, 0
                )
                us = [mesh.uv_layers[0].uv[corner].vector.x for corner in face.loop_indices]
                wanted = corners[:, int(axis == 0)] / 64 + work.uv_shifts.get(side, 0)
                assert np.allclose(us, wanted, atol=1e-3)
        for which, name in work.lights.items():
            is_mine = which in work.energies or which in work.places
            if which not in level.lights:
                assert (name in bpy.data.objects, name in set_aside()) == (is_mine, is_mine)
            if is_mine or which in level.lights:
                light = named(name)
                assert light.data.energy == work.energies.get(which, light.data.energy)
                place = level.lights.get(which, light.location * 32)
                assert light.location[:] == work.places.get(which, tuple(v / 32 for v in place))
        doors = [each.data for each in bpy.data.objects if each.get("targetname") == "door"]
        assert {name for mesh in doors for name in mesh.attributes.keys()} >= {*work.dents}  # noqa: SIM118
        assert len({*named("door").data.attributes.keys()} & {*work.dents}) >= work.is_dented

    def step(self):
        edits = [self.paint_side] * 5 + [self.tune_light] * 2 + [self.set_origin, self.reshape_door]
        others = [self.edit_brush] * 5 + [self.edit_lights] * 2 + [self.undo] * 2
        action = self.dice.choice([*edits, *others, *[self.reload] * 4, self.settle_door, reopen])
        if action is reopen:
            reopen(self.folder)
            self.begin_history()
            return
        action()
        if action not in others:
            self.push()


@pytest.mark.parametrize("seed", seeds(40, thorough=300))
def test_no_edit_is_lost_or_moved(tmp_path, seed):
    session = Session(tmp_path, seed)
    for _ in range(STEPS):
        session.step()
    session.reload()
