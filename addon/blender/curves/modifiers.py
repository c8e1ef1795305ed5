"""What an object's modifiers do with curves, told from their settings and links alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from .properties import CURVE_TYPES

SWEEP = "GeometryNodeCurveToMesh"
# These leave a curve's course and tilt as they were, or only put a surface round it.
_KEEPING = {
    SWEEP,
    "NodeReroute",
    "GeometryNodeJoinGeometry",
    "GeometryNodeResampleCurve",
    "GeometryNodeSetSplineResolution",
    "GeometryNodeSetMaterial",
    "GeometryNodeSetShadeSmooth",
    "GeometryNodeCaptureAttribute",
    "GeometryNodeStoreNamedAttribute",
    "GeometryNodeRealizeInstances",
}
# These give the curve back, changed.
_RESHAPING = {
    "GeometryNodeTransform",
    "GeometryNodeSetPosition",
    "GeometryNodeSetCurveTilt",
    "GeometryNodeSetCurveRadius",
    "GeometryNodeSetCurveNormal",
    "GeometryNodeSetCurveHandlePositions",
    "GeometryNodeCurveSetHandles",
    "GeometryNodeCurveSplineType",
    "GeometryNodeSetSplineCyclic",
    "GeometryNodeSubdivideCurve",
    "GeometryNodeFilletCurve",
    "GeometryNodeTrimCurve",
    "GeometryNodeReverseCurve",
}
# What a curve cuts out of a hill is no track.
_CUTTING = "GeometryNodeMeshBoolean"


class Trunk(NamedTuple):
    """The nodes that a curve goes through before it branches, or stops being a curve."""

    nodes: list[Any]
    end: Any  # The socket by which it leaves the last of them.
    is_whole: bool  # Whether that leads to the output.

    @property
    def reshapes(self) -> bool:
        return any(node.bl_idname in _RESHAPING and not node.mute for node in self.nodes)


def node_modifiers(owner: bpy.types.Object) -> list[Any]:
    return [
        modifier
        for modifier in owner.modifiers
        if isinstance(modifier, bpy.types.NodesModifier)
        and modifier.show_viewport
        and modifier.node_group
    ]


def trunks_of(curve: bpy.types.Object) -> Iterator[tuple[Any, Trunk]]:
    """Each nodes modifier that the curve still reaches as one curve, and its trunk."""
    for modifier in node_modifiers(curve):
        trunk = trunk_of(modifier.node_group)
        if trunk is None:
            return
        yield modifier, trunk
        if not trunk.is_whole:
            return


def trunk_of(tree: Any) -> Trunk | None:
    """None for a tree that does not use the geometry it is given."""
    inputs = (node.outputs[0] for node in tree.nodes if node.type == "GROUP_INPUT")
    used = [socket for socket in inputs if socket.type == "GEOMETRY" and socket.is_linked]
    if not used:
        return None
    nodes: list[Any] = []
    end, following = used[0], [node for socket in used for node in _onward(socket)]
    while len(following) == 1 and following[0] not in nodes:
        node = following[0]
        if not (node.mute or node.bl_idname in _KEEPING | _RESHAPING):
            break
        nodes.append(node)
        end = next(socket for socket in node.outputs if socket.type == "GEOMETRY")
        following = _onward(end)
    return Trunk(nodes, end, [node.type for node in following] == ["GROUP_OUTPUT"])


def shaping_curve(owner: Any) -> Any:
    """The curve that deforms a mesh object, or that its nodes make geometry from; or None."""
    for modifier in owner.modifiers:
        if modifier.type == "CURVE" and modifier.show_viewport and modifier.object:
            return modifier.object
    for modifier in node_modifiers(owner):
        for source, node in _objects_used(modifier):
            if source and source.type in CURVE_TYPES and _reaches_output(node):
                return source
    return None


def _objects_used(modifier: Any) -> Iterator[tuple[Any, Any]]:
    """Each object that a modifier's nodes are given, and the node that takes it."""
    for node in modifier.node_group.nodes:
        for socket in node.inputs:
            if socket.type == "OBJECT" and not socket.is_linked:
                yield socket.default_value, node
        for socket in node.outputs if node.type == "GROUP_INPUT" else ():
            for link in socket.links if socket.type == "OBJECT" else ():
                yield _modifier_input(modifier, socket.identifier), link.to_node


def _modifier_input(modifier: Any, identifier: str) -> Any:
    # Newer versions of Blender keep a modifier's inputs as properties of their own.
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier).value
    return modifier.get(identifier)


def set_modifier_input(modifier: Any, identifier: str, value: Any) -> None:
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, identifier).value = value
    else:
        modifier[identifier] = value


def _reaches_output(node: Any) -> bool:
    waiting, seen = [node], {node}
    while waiting:
        node = waiting.pop()
        if node.type == "GROUP_OUTPUT":
            return True
        for socket in node.outputs if node.bl_idname != _CUTTING else ():
            if socket.type in {"GEOMETRY", "OBJECT"}:
                waiting += (new := set(_onward(socket)) - seen)
                seen |= new
    return False


def _onward(socket: Any) -> list[Any]:
    """The nodes that take a socket's geometry further, and do not only measure it or sweep it."""
    return [
        link.to_node
        for link in socket.links
        if not link.is_muted
        and link.to_socket.identifier != "Profile Curve"
        and (
            link.to_node.type == "GROUP_OUTPUT"
            or any(each.type in {"GEOMETRY", "OBJECT"} for each in link.to_node.outputs)
        )
    ]
