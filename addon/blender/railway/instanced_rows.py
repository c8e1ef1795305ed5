"""A long row as one object, whose geometry nodes put an instance of a collection on each vertex.

Thousands of objects would slow the whole scene down, even while they stand still.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, NodeTree, Object
from mathutils import Matrix

from ...core.arrays import Floats
from ..curves.modifiers import modifier_input, set_modifier_input
from ..curves.properties import ON_TRACK
from ..rna import read_array
from .copies import add_copies

# The modifier's name, and the custom property that marks its node group.
MODIFIER, TREE = "Row", "brushwork_row_nodes"
# The vertex attribute that holds each instance's matrix.
TRANSFORM = "row_transform"


def add_instancer(target: Object) -> Object:
    """Add an object that instances a copy of `target`, wherever `set_instances` says."""
    model, name = bpy.data.collections.new(f"{target.name} model"), f"{target.name} row"
    (copy,) = add_copies(target, 1, [model])
    copy.parent, copy.matrix_basis = None, Matrix()
    instancer = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    modifier: Any = instancer.modifiers.new(MODIFIER, "NODES")
    modifier.node_group = tree = next(_trees(), None) or _new_tree()
    set_modifier_input(modifier, _model_socket(tree), model)
    if target.get(ON_TRACK):
        instancer[ON_TRACK] = b"1"
    for collection in target.users_collection:
        collection.objects.link(instancer)
    return instancer


def remove_instancer(instancer: Object) -> None:
    model, mesh = model_of(instancer), instancer.data
    bpy.data.objects.remove(instancer)
    unused: list[Any] = [mesh] if mesh and not mesh.users else []
    if model and not model.users:
        unused += [model, *(each for each in model.objects if each.users == 1)]
    bpy.data.batch_remove(unused)


def model_of(instancer: Object) -> Collection | None:
    modifier: Any = instancer.modifiers.get(MODIFIER)
    tree = getattr(modifier, "node_group", None)
    return modifier_input(modifier, _model_socket(tree)) if tree and tree.get(TREE) else None


def set_instances(instancer: Object, matrices: Floats) -> None:
    """Give the instances (n, 4, 4) matrices in the instancer's local space."""
    mesh: Any = instancer.data
    if mesh.users > 1:
        mesh = instancer.data = mesh.copy()
    if len(mesh.vertices) != len(matrices) or TRANSFORM not in mesh.attributes:
        mesh.clear_geometry()
        mesh.vertices.add(len(matrices))
        if TRANSFORM not in mesh.attributes:
            mesh.attributes.new(TRANSFORM, "FLOAT4X4", "POINT")
    columns = matrices.transpose(0, 2, 1).astype(np.float32, order="C")
    mesh.attributes["position"].data.foreach_set("vector", columns[:, 3, :3].ravel())
    mesh.attributes[TRANSFORM].data.foreach_set("value", columns.ravel())
    mesh.update_tag()


def make_real(instancer: Object, model: Collection) -> int:
    """Replace an instancer with a copy of its model for each instance. Return how many."""
    mesh: Any = instancer.data
    attribute = mesh.attributes.get(TRANSFORM)
    columns = read_array(attribute.data, "value", 16) if attribute else np.empty(0)
    matrices = np.array(instancer.matrix_world) @ columns.reshape(-1, 4, 4).transpose(0, 2, 1)
    for root in [each for each in model.objects if not each.parent]:
        copies = add_copies(root, len(matrices), instancer.users_collection)
        for copy, matrix in zip(copies, matrices @ np.array(root.matrix_basis), strict=True):
            copy.matrix_world = Matrix(matrix.tolist())
    remove_instancer(instancer)
    return len(matrices)


@contextmanager
def rows_realized() -> Iterator[None]:
    """Make each row one mesh for a while, since the glTF exporter leaves such instances out."""
    nodes = [n for tree in _trees() for n in tree.nodes if n.type == "REALIZE_INSTANCES" and n.mute]
    try:
        for node in nodes:
            node.mute = False
        yield
    finally:
        for node in nodes:
            node.mute = True


def _trees() -> Iterator[NodeTree]:
    return (each for each in bpy.data.node_groups if each.get(TREE))


def _model_socket(tree: Any) -> str:
    return str(tree.interface.items_tree["Model"].identifier)


def _new_tree() -> NodeTree:
    tree: Any = bpy.data.node_groups.new("Brushwork Row", "GeometryNodeTree")
    tree[TREE], tree.is_modifier = b"1", True
    for name, side, kind in (
        ("Geometry", "OUTPUT", "Geometry"),
        ("Geometry", "INPUT", "Geometry"),
        ("Model", "INPUT", "Collection"),
    ):
        tree.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")
    kinds = ("CollectionInfo", "InstanceOnPoints", "InputNamedAttribute", "SetInstanceTransform")
    given = tree.nodes.new("NodeGroupInput")
    model, instances, transform, placed = (tree.nodes.new(f"GeometryNode{k}") for k in kinds)
    realized, output = map(tree.nodes.new, ("GeometryNodeRealizeInstances", "NodeGroupOutput"))
    transform.data_type, transform.inputs["Name"].default_value = "FLOAT4X4", TRANSFORM
    for source, target in (
        (given.outputs["Model"], model.inputs["Collection"]),
        (given.outputs["Geometry"], instances.inputs["Points"]),
        (model.outputs[0], instances.inputs["Instance"]),
        (instances.outputs[0], placed.inputs["Instances"]),
        (transform.outputs["Attribute"], placed.inputs["Transform"]),
        (placed.outputs[0], realized.inputs[0]),
        (realized.outputs[0], output.inputs[0]),
    ):
        tree.links.new(source, target)
    realized.mute = True
    for column, node in enumerate(tree.nodes):
        node.location = (200 * column, -160 * (node in (model, transform)))
    return tree  # type: ignore[no-any-return]
