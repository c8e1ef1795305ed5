"""Casts many rays at once, on every core, with the Raycast node of Geometry Nodes.

The node is evaluated in a scene of its own, so the user's scene is never evaluated for it. Its
input is a mesh of loose points, one for each ray.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID

from ..core.arrays import Floats, Ints
from ..core.geometry.polygons import Polygons
from ..core.level.lighting.shadows import RayCaster
from ..core.progress import on_main_thread
from .removal import remove_batch
from .rna import read_array

_NAME = ".Brushwork rays"  # Blender's lists hide a name that starts with a dot.
# Blender cannot redraw or notice Esc during one evaluation, so this limits its length.
_RAYS_PER_CALL = 1 << 16
_made: list[ID] = []


@contextmanager
def casters_removed() -> Iterator[None]:
    """On leaving, remove the data-blocks of the casters that were used in the `with` block."""
    count = len(_made)
    try:
        yield
    finally:
        blocks, _made[count:] = _made[count:], []
        remove_batch(blocks)


def make_caster(polygons: Polygons) -> RayCaster:
    """Return a function that any thread may call, within `casters_removed`."""
    scenes: list[_RayScene] = []

    def cast_part(rays: tuple[Floats, Floats, Floats]) -> Ints:
        if not scenes:
            scenes.append(_RayScene(polygons))
        return scenes[0].cast(*rays)

    def cast(origins: Floats, directions: Floats, lengths: Floats) -> Ints:
        faces = np.empty(len(origins), np.int64)
        for first in range(0, len(origins), _RAYS_PER_CALL):
            part = slice(first, first + _RAYS_PER_CALL)
            faces[part] = on_main_thread(
                cast_part, (origins[part], directions[part], lengths[part])
            )
        return faces

    return cast


class _RayScene:
    def __init__(self, polygons: Polygons) -> None:
        walls: Any = _new("meshes")
        walls.vertices.add(len(polygons.corners))
        walls.loops.add(len(polygons.corners))
        walls.polygons.add(len(polygons))
        _fill(walls.attributes["position"], polygons.corners)
        walls.loops.foreach_set("vertex_index", np.arange(len(polygons.corners), dtype=np.int32))
        walls.polygons.foreach_set("loop_start", polygons.starts[:-1].astype(np.int32))
        # A ray that hits nothing reads 0, so the faces are numbered from 1.
        _fill(walls.attributes.new("face", "INT", "FACE"), np.arange(len(polygons)) + 1)
        walls.update(calc_edges=True)
        self._rays = _new("objects", _new("meshes"))
        self._rays.modifiers.new(_NAME, "NODES").node_group = _raycast_nodes(_new("objects", walls))
        scene = _new("scenes")
        scene.collection.objects.link(self._rays)
        self._layer = scene.view_layers[0]

    def cast(self, origins: Floats, directions: Floats, lengths: Floats) -> Ints:
        mesh = self._rays.data
        mesh.clear_geometry()
        mesh.vertices.add(len(origins))
        _fill(mesh.attributes["position"], origins)
        _fill(mesh.attributes.new("direction", "FLOAT_VECTOR", "POINT"), directions)
        _fill(mesh.attributes.new("length", "FLOAT", "POINT"), lengths)
        mesh.update_tag()
        self._layer.update()
        result = self._rays.evaluated_get(self._layer.depsgraph).data.attributes["face"]
        return read_array(result.data, "value", dtype=np.int32).astype(np.int64) - 1


def _new(kind: str, *arguments: object) -> Any:
    _made.append(getattr(bpy.data, kind).new(_NAME, *arguments))
    return _made[-1]


def _fill(attribute: Any, values: Floats | Ints) -> None:
    flat = np.ascontiguousarray(values, np.int32 if attribute.data_type == "INT" else np.float32)
    attribute.data.foreach_set("vector" if values.ndim > 1 else "value", flat.ravel())


def _raycast_nodes(walls: bpy.types.Object) -> Any:
    """Make the node group that stores on each point the `face` of `walls` that its ray hits."""
    group = _new("node_groups", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    add, link = group.nodes.new, group.links.new
    target, raycast = add("GeometryNodeObjectInfo"), add("GeometryNodeRaycast")
    store = add("GeometryNodeStoreNamedAttribute")
    raycast.data_type = store.data_type = "INT"
    target.inputs["Object"].default_value, store.inputs["Name"].default_value = walls, "face"
    for name, kind, socket in (
        ("face", "INT", "Attribute"),
        ("direction", "FLOAT_VECTOR", "Ray Direction"),
        ("length", "FLOAT", "Ray Length"),
    ):
        attribute = add("GeometryNodeInputNamedAttribute")
        attribute.data_type, attribute.inputs["Name"].default_value = kind, name
        link(attribute.outputs["Attribute"], raycast.inputs[socket])
    link(target.outputs["Geometry"], raycast.inputs["Target Geometry"])
    link(add("NodeGroupInput").outputs[0], store.inputs["Geometry"])
    link(raycast.outputs["Attribute"], store.inputs["Value"])
    link(store.outputs["Geometry"], add("NodeGroupOutput").inputs[0])
    return group
