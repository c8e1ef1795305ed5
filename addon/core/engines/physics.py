"""Bodies and their shapes, in the words of glTF's OMI physics extensions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Floats
from ..digests import digest
from ..formats.gltf.document import Gltf, Json
from ..formats.gltf.primitives import Primitive, add_mesh
from ..formats.gltf.transforms import Y_UP, set_matrix, to_y_up
from ..geometry.rotations import transformed
from .scene import CLIP, SOLID, VOLUME_KINDS, Body, Shape

_BODY, _SHAPE = "OMI_physics_body", "OMI_physics_shape"


class Physics:
    def __init__(self, gltf: Gltf) -> None:
        self._gltf = gltf
        self._known: dict[tuple[str, bool], int] = {}

    def make_body(
        self, node: Json, shapes: Sequence[Shape], matrix: Floats, *, moves: bool
    ) -> None:
        """The shapes are all volumes, or none is. `matrix` leads from their space to the node's."""
        role = "trigger" if shapes and shapes[0].kind in VOLUME_KINDS else "collider"
        children = [self._add_shape(each, role, matrix @ Y_UP) for each in shapes]
        node.setdefault("children", []).extend(children)
        # A trigger's own list of its shapes is optional, and would not outlive a renumbering.
        motion = {"motion": {"type": "kinematic" if moves else "static"}}
        self._gltf.extend(node, _BODY).update({"trigger": {}} if role == "trigger" else motion)

    def _add_shape(self, shape: Shape, role: str, matrix: Floats) -> int:
        # About its own middle, a shape is more exact, and is the same as its copies elsewhere.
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


def by_kind(shapes: Iterable[Shape]) -> dict[str, list[Shape]]:
    """Those that go in one body or area. Clip goes with solid."""
    kinds: dict[str, list[Shape]] = {}
    for shape in shapes:
        kinds.setdefault(SOLID if shape.kind == CLIP else shape.kind, []).append(shape)
    return kinds


def body_extras(keys: Mapping[str, Any], kind: str) -> Json:
    return {**keys, "map_collision": kind}


def add_loose_bodies(gltf: Gltf, bodies: Iterable[Body]) -> None:
    """Beside all that is drawn, which stays as it is."""
    physics = Physics(gltf)
    for body in bodies:
        matrix = to_y_up(body.matrix)
        if body.travel:
            matrix[:3, 3] += Y_UP[:3, :3] @ body.travel.start
        for kind, shapes in by_kind(body.shapes).items():
            node = {"name": f"{body.name} {kind}", "extras": body_extras(body.keys, kind)}
            set_matrix(node, matrix)
            physics.make_body(node, shapes, np.eye(4), moves=body.moves)
            gltf.items("scenes")[0].setdefault("nodes", []).append(gltf.add("nodes", node))
