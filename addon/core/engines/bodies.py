"""Adds physics to a level: bodies, their collision shapes, and the movers' animations.

A body's meshes and collision shapes are children of its node. The world's sky and liquids become
separate bodies. Physics is written with glTF's OMI extensions.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, dot
from ..digests import digest
from ..editors import trenchbroom
from ..formats.gltf import (
    Y_UP,
    Gltf,
    Json,
    Primitive,
    add_mesh,
    quaternion_of,
    read_primitives,
    set_matrix,
    to_y_up,
    without_scale,
)
from ..games.movers import Travel
from ..geometry.rotations import euler, transform, transformed
from ..identity import GroupId, GroupKind
from .scene import (
    CLIP,
    LIQUID,
    LIQUID_KINDS,
    NO_COLLISION,
    PASSABLE,
    SKY,
    SOLID,
    TRIGGER,
    VOLUME_KINDS,
    Body,
    EngineScene,
    Folder,
    SceneMaterial,
    Shape,
)
from .tree import NodeTree

_BODY, _SHAPE = "OMI_physics_body", "OMI_physics_shape"
# Static bodies are grouped by kind of collision, under parent nodes with these names.
_FOLDERS = {SOLID: "World", SKY: "Sky", TRIGGER: "Triggers"}
_FOLDERS |= dict.fromkeys(LIQUID_KINDS, "Liquids")
_DETAIL, _ENTITIES = ((GroupId.category(n.lower()), n) for n in ("Detail", "Brush Entities"))
_UNKNOWN = SceneMaterial(texture="")


class _Physics:
    """Writes bodies and shapes into a glTF. Identical shapes are stored once."""

    def __init__(self, gltf: Gltf) -> None:
        self._gltf = gltf
        self._known: dict[tuple[str, bool], int] = {}

    def make_body(
        self, node: Json, shapes: Sequence[Shape], matrix: Floats, *, moves: bool
    ) -> None:
        """Make a node a physics body, or a trigger if the shapes are volumes (`VOLUME_KINDS`).

        The caller must not mix volumes and solid shapes. `matrix` transforms from the shapes' space
        to the node's.
        """
        role = "trigger" if shapes and shapes[0].kind in VOLUME_KINDS else "collider"
        children = [self._add_shape(each, role, matrix @ Y_UP) for each in shapes]
        node.setdefault("children", []).extend(children)
        # OMI_physics_body lets a trigger list its shapes by node index. That optional list is left
        # out, because the nodes are renumbered later.
        motion = {"motion": {"type": "kinematic" if moves else "static"}}
        self._gltf.extend(node, _BODY).update({"trigger": {}} if role == "trigger" else motion)

    def _add_shape(self, shape: Shape, role: str, matrix: Floats) -> int:
        # Centre the shape, so that it loses less precision and its copies can share its data.
        points = transformed(matrix, shape.points)
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        points = ((points - middle).round(6) + 0.0).astype(np.float32, order="C")
        triangles = shape.triangles[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
        key = digest(points, np.ascontiguousarray(triangles)), shape.is_convex
        shapes = self._gltf.extend(self._gltf.json, _SHAPE).setdefault("shapes", [])
        if key not in self._known:
            self._known[key], kind = len(shapes), "convex" if shape.is_convex else "trimesh"
            primitive = Primitive({"POSITION": points}, triangles)
            mesh = add_mesh(self._gltf, f"{kind} {len(shapes)}", [primitive])
            shapes.append({"type": kind, kind: {"mesh": mesh}})
        node = {
            "name": f"{shape.name} shape",
            "translation": middle.round(6).tolist(),
            "extras": {"map_collision": shape.kind, "map_texture": shape.texture},
        }
        self._gltf.extend(node, _BODY)[role] = {"shape": self._known[key]}
        return self._gltf.add("nodes", node)


def _by_kind(shapes: Iterable[Shape]) -> dict[str, list[Shape]]:
    """Group shapes by collision kind. Clip shapes are grouped with solid shapes."""
    kinds: dict[str, list[Shape]] = {}
    for shape in shapes:
        kinds.setdefault(SOLID if shape.kind == CLIP else shape.kind, []).append(shape)
    return kinds


def _add_animation(gltf: Gltf, name: str, node: int, times: Floats, poses: list[Floats]) -> None:
    """Add an animation of one node. The poses are in the space of the node's parent."""
    channels = {"translation": np.array([pose[:3, 3] for pose in poses])}
    rotations = np.array([quaternion_of(pose) for pose in poses])
    if np.ptp(rotations, axis=0).any():
        rotations[1:] *= np.cumprod(np.where(dot(rotations[1:], rotations[:-1]) < 0, -1, 1))[
            :, np.newaxis
        ]
        channels["rotation"] = rotations
    # Drop duplicate keyframes: on a train's very long route, two times can round to the same 32-bit
    # float.
    seconds, rows = np.unique(times.astype(np.float32), return_index=True)
    time_accessor = gltf.add_array(seconds[:, np.newaxis], has_bounds=True)
    animation = {
        "name": name,
        "samplers": [
            {"input": time_accessor, "output": gltf.add_array(v[rows])} for v in channels.values()
        ],
        "channels": [
            {"sampler": number, "target": {"node": node, "path": path}}
            for number, path in enumerate(channels)
        ],
    }
    gltf.add("animations", animation)


def drop_animations(gltf: Gltf, nodes: set[int]) -> None:
    """Remove the animation channels that target these nodes."""
    for each in gltf.items("animations"):
        each["channels"] = [c for c in each["channels"] if c["target"].get("node") not in nodes]
    gltf.json["animations"] = [each for each in gltf.items("animations") if each["channels"]]


def animated_nodes(gltf: Gltf) -> set[int]:
    return {c["target"].get("node") for each in gltf.items("animations") for c in each["channels"]}


class BodyStyle(NamedTuple):
    """An engine's options for physics bodies. The defaults keep Blender's names and poses."""

    # If True, rename a body whose name clashes with another body, or with its own layer or group.
    unique_names: bool = False
    # If True, place each door or lift where it is before it is triggered, whatever the current
    # frame shows.
    resets_movers: bool = False
    animation_name: Callable[[str, Travel], str] = lambda body, travel: f"{body} {travel.name}"


def add_bodies(gltf: Gltf, tree: NodeTree, scene: EngineScene, style: BodyStyle) -> None:
    """Add the scene's physics bodies to the glTF, with animations for doors, lifts and trains."""
    bodies = _Bodies(gltf, tree, scene, style.unique_names)
    movers = [name for body in scene.bodies if body.travel for name in body.drawn]
    drop_animations(gltf, {tree.of_object.get(name, -1) for name in movers})
    animated, counts = animated_nodes(gltf), Counter[str]()
    for body in scene.bodies:
        counts[body.name] += 1
        if counts[body.name] > 1:
            body = replace(body, name=f"{body.name} {counts[body.name]}")
        node = bodies.add(body, animated)
        if body.travel and node is not None:
            _animate(gltf, tree, node, body, style)


def _animate(gltf: Gltf, tree: NodeTree, node: int, body: Body, style: BodyStyle) -> None:
    """Add the animation that moves a door, a lift or a train."""
    assert body.travel
    rest = without_scale(to_y_up(body.matrix) @ np.linalg.pinv(tree.rebase_matrix(node)))
    to_local = np.linalg.pinv(tree.world(tree.parent(node)))
    if style.resets_movers:
        start = transform(None, Y_UP[:3, :3] @ body.travel.start)
        set_matrix(tree.nodes[node], to_local @ start @ rest)
    poses = []
    for offset, (x, y, z) in zip(body.travel.offsets, body.travel.angles.tolist(), strict=True):
        change = to_y_up(transform(euler(y, z, x), offset))
        pose = transform(change[:3, :3] @ rest[:3, :3], rest[:3, 3] + change[:3, 3])
        poses.append(without_scale(to_local @ pose))
    _add_animation(
        gltf, style.animation_name(body.name, body.travel), node, body.travel.times, poses
    )


class _Bodies:
    def __init__(self, gltf: Gltf, tree: NodeTree, scene: EngineScene, unique_names: bool) -> None:
        self._gltf, self._tree, self._physics = gltf, tree, _Physics(gltf)
        self._unique_names = unique_names
        named = (scene.materials.get(each.get("name", "")) for each in gltf.items("materials"))
        self._materials = {None: _UNKNOWN} | {n: each or _UNKNOWN for n, each in enumerate(named)}
        self._parts: dict[int, dict[str, int]] = {}

    def add(self, body: Body, animated: set[int]) -> int | None:
        """Build one physics body. Returns its node, or None if the node would be empty."""
        tree = self._tree
        members = [tree.of_object[name] for name in body.drawn if name in tree.of_object]
        if body.drawn and not members:
            return None
        folder = tree.folder(body.folder)
        body_index = members[0] if members else tree.add({}, folder, to_y_up(body.matrix))
        node, moves = tree.nodes[body_index], body.moves or body_index in animated
        is_container = bool(trenchbroom.container_id(lambda key: body.keys.get(key, "")))
        if self._unique_names or not members:
            node["name"] = f"{body.name} brushes" if is_container else body.name
        for member in members[1:]:
            tree.move(member, body_index)
        drawn = [index for member in members for index in tree.object_nodes(member)]
        for index in drawn if body.is_hidden else ():
            tree.nodes[index].pop("mesh", None)
        shapes = [
            *body.shapes,
            *(self._drawn_shapes(body_index, drawn) if body.collides_as_drawn else ()),
        ]
        kinds = _by_kind(shapes)
        split_meshes = self._split_off(drawn, kinds) if body.is_world else {}
        if body_index not in animated and (shapes or moves):
            self._unscale(body_index)
        rest = tree.rebase_matrix(body_index)
        if "mesh" in node:
            contents = tree.take_contents(body_index, ("mesh", "skin", "weights"))
            tree.add(contents | {"name": f"{node['name']} mesh"}, body_index)

        # A body can have several kinds of collision, such as the world's solid, sky and water. The
        # entity's node gets the `main` kind, and each other kind gets a new node.
        main = SOLID if SOLID in kinds or body.is_world else next(iter(kinds), SOLID)
        for kind in sorted((kinds.keys() | split_meshes.keys()) - {main}):
            part = tree.add({"name": f"{body.name} {kind}"}, body_index)
            tree.of_body[part] = body, kind
            self._add_physics(part, body, kind, kinds.get(kind, []), rest, moves=moves)
            for mesh, matrix in split_meshes.get(kind, ()):
                local = np.linalg.pinv(tree.world(part)) @ matrix
                tree.add({"name": f"{body.name} {kind} mesh", "mesh": mesh}, part, local)
            if not moves:
                tree.move(part, tree.folder(_category_folder(body.folder, _FOLDERS[kind])))
        if not (main in kinds or moves or node.get("children") or members):
            tree.detach(body_index)
            return None
        tree.of_body[body_index] = body, ""
        self._add_physics(body_index, body, main, kinds.get(main, []), rest, moves=moves)
        is_loose = body.is_world and not is_container and body.folder[-1:] != (_DETAIL,)
        if tree.parent(body_index) != folder:
            return body_index
        if is_loose or (main != SOLID and not moves):
            tree.move(body_index, tree.folder(_category_folder(body.folder, _FOLDERS[main])))
        elif not (members or body.is_world) and "classname" in body.keys:
            tree.move(body_index, tree.folder(_category_folder(body.folder, _ENTITIES[1])))
        return body_index

    def _unscale(self, index: int) -> None:
        """Move a node's scale into a child, since physics engines cannot scale a body."""
        tree = self._tree
        rigid = np.linalg.pinv(tree.world(tree.parent(index))) @ without_scale(tree.world(index))
        tree.rebase(index, rigid, "scaled")

    def _add_physics(
        self,
        node: int,
        body: Body,
        kind: str,
        shapes: Sequence[Shape],
        rest: Floats,
        *,
        moves: bool,
    ) -> None:
        extras = self._tree.nodes[node].setdefault("extras", {})
        extras |= {**body.keys, "map_collision": kind if shapes else NO_COLLISION}
        if shapes or moves:
            self._physics.make_body(self._tree.nodes[node], shapes, rest, moves=moves)

    def _split_off(
        self, drawn: list[int], kinds: Container[str]
    ) -> dict[str, list[tuple[int, Floats]]]:
        """Take the sky and liquid faces out of these nodes' meshes.

        Returns, for each kind, the new meshes and their world transforms.
        """
        split_meshes: dict[str, list[tuple[int, Floats]]] = {}
        for index in drawn:
            node = self._tree.nodes[index]
            for kind, mesh in self._parts_of(node.pop("mesh")).items() if "mesh" in node else ():
                if kind == SOLID:
                    node["mesh"] = mesh
                    continue
                # Water, slime or lava is only guessed from the texture's name. If the body has no
                # collision shapes of the guessed kind, use a liquid that it does have shapes for.
                likely = [each for each in (kind, *LIQUID_KINDS) if each in kinds and kind != SKY]
                split_meshes.setdefault([*likely, kind][0], []).append(
                    (mesh, self._tree.world(index))
                )
        return split_meshes

    def _parts_of(self, mesh: int) -> dict[str, int]:
        """Split a mesh by its materials into a mesh for each kind: solid, sky or a liquid."""
        if mesh not in self._parts:
            whole, kinds = self._gltf.items("meshes")[mesh], dict[str, list[object]]()
            for primitive in whole["primitives"]:
                material = self._materials[primitive.get("material")]
                kinds.setdefault(_kind_of(material), []).append(primitive)
            self._parts[mesh] = {
                kind: self._gltf.add("meshes", whole | {"primitives": primitives})
                for kind, primitives in kinds.items()
            }
        return self._parts[mesh]

    def _drawn_shapes(self, body_index: int, drawn: list[int]) -> Iterator[Shape]:
        """Yield collision shapes made from a body's visible meshes, in the body's space."""
        to_local = Y_UP.T @ np.linalg.pinv(
            self._tree.world(body_index) @ self._tree.rebase_matrix(body_index)
        )
        for index in drawn:
            node, matrix = self._tree.nodes[index], to_local @ self._tree.world(index)
            if "mesh" not in node or "skin" in node:
                continue
            for each in read_primitives(self._gltf, self._gltf.items("meshes")[node["mesh"]]):
                material = self._materials[each.material]
                if PASSABLE not in material.flags:
                    points = transformed(matrix, each.attributes["POSITION"])
                    triangles = each.triangles[:, :: 1 if np.linalg.det(matrix) > 0 else -1]
                    name, kind = f"{node['name']} {material.texture}", _kind_of(material)
                    yield Shape(name, kind, material.texture, points, triangles, False)


def _kind_of(material: SceneMaterial) -> str:
    if LIQUID in material.flags:
        return next((kind for kind in LIQUID_KINDS if kind in material.texture.lower()), "water")
    return SKY if SKY in material.flags else SOLID


def _category_folder(folder: Folder, name: str) -> Folder:
    """Return the subfolder for one kind of body, such as "Triggers", within `folder`.

    A level editor's group is not subdivided, so for a group this returns `folder` itself.
    """
    folder = folder[:-1] if folder[-1:] in ((_DETAIL,), (_ENTITIES,)) else folder
    is_group = folder and folder[-1][0].kind is GroupKind.GROUP
    return folder if is_group else (*folder, (GroupId.category(name.lower()), name))
