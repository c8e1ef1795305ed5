"""Works out what modifiers and geometry nodes do with a curve, without evaluating them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bpy.types import CurveModifier, Node, NodesModifier, NodeSocket, NodeTree, Object

from .properties import CURVE_TYPES

SWEEP = "GeometryNodeCurveToMesh"
# These nodes keep a curve's shape and tilt, or only put a surface round it.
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
# These nodes output the curve with a different shape, radius or tilt.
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
# Geometry is not traced through a Boolean node. A mesh that a curve only cuts, such as a hill with
# a tunnel, should not pick the curve when clicked.
_CUTTING = "GeometryNodeMeshBoolean"


class NodeChain(NamedTuple):
    """The chain of nodes that a curve passes through before it branches or stops being a curve."""

    nodes: list[Node]
    end: NodeSocket  # The output by which the curve leaves the chain.
    reaches_output: bool  # Whether `end` leads straight to the group's output.

    @property
    def reshapes(self) -> bool:
        return any(node.bl_idname in _RESHAPING and not node.mute for node in self.nodes)


def node_modifiers(owner: Object) -> list[NodesModifier]:
    modifiers = (each for each in owner.modifiers if isinstance(each, NodesModifier))
    return [each for each in modifiers if each.show_viewport and each.node_group]


def node_chains_of(curve: Object) -> Iterator[tuple[NodesModifier, NodeChain]]:
    """Yield each Geometry Nodes modifier whose input is still a curve, with its `NodeChain`."""
    for modifier in node_modifiers(curve):
        chain = node_chain_of(modifier.node_group) if modifier.node_group else None
        if chain is None:
            return
        yield modifier, chain
        if not chain.reaches_output:
            return


def node_chain_of(tree: NodeTree) -> NodeChain | None:
    """Return the chain of nodes that the input curve passes through, or None if it is unused."""
    inputs = (node.outputs[0] for node in tree.nodes if node.type == "GROUP_INPUT")
    used = [socket for socket in inputs if socket.type == "GEOMETRY" and socket.is_linked]
    if not used:
        return None
    nodes: list[Node] = []
    end, following = used[0], [node for socket in used for node in _next_nodes(socket)]
    while len(following) == 1 and following[0] not in nodes:
        node = following[0]
        if not (node.mute or node.bl_idname in _KEEPING | _RESHAPING):
            break
        nodes.append(node)
        end = next(socket for socket in node.outputs if socket.type == "GEOMETRY")
        following = _next_nodes(end)
    return NodeChain(nodes, end, [node.type for node in following] == ["GROUP_OUTPUT"])


def shaping_curve(owner: Object) -> Object | None:
    """Return the curve that deforms a mesh object, or that its nodes make geometry from."""
    for modifier in owner.modifiers:
        if isinstance(modifier, CurveModifier) and modifier.show_viewport and modifier.object:
            return modifier.object
    for modifier in node_modifiers(owner):
        for source, node in _objects_used(modifier):
            if source and source.type in CURVE_TYPES and _reaches_output(node):
                return source
    return None


def _objects_used(modifier: NodesModifier) -> Iterator[tuple[Object | None, Node]]:
    """Yield each object that a modifier's nodes are given, and the node that takes it."""
    tree: Any = modifier.node_group
    for node in tree.nodes:
        for socket in node.inputs:
            if socket.type == "OBJECT" and not socket.is_linked:
                yield socket.default_value, node
        for socket in node.outputs if node.type == "GROUP_INPUT" else ():
            for link in socket.links if socket.type == "OBJECT" else ():
                yield modifier_input(modifier, socket.identifier), link.to_node


def modifier_input(modifier: NodesModifier, identifier: str) -> Any:
    # Newer versions of Blender store a modifier's inputs as RNA properties, not custom ones.
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier).value
    return modifier.get(identifier)


def set_modifier_input(modifier: NodesModifier, identifier: str, value: object) -> None:
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, identifier).value = value
    else:
        modifier[identifier] = value


def _reaches_output(node: Node) -> bool:
    waiting, seen = [node], {node}
    while waiting:
        node = waiting.pop()
        if node.type == "GROUP_OUTPUT":
            return True
        for socket in node.outputs if node.bl_idname != _CUTTING else ():
            if socket.type in {"GEOMETRY", "OBJECT"}:
                waiting += (new := set(_next_nodes(socket)) - seen)
                seen |= new
    return False


def _next_nodes(socket: NodeSocket) -> list[Node]:
    """List the nodes that a socket's geometry flows through next.

    Nodes that only measure the geometry, or use it as a profile curve, are omitted.
    """
    links: Any = socket.links
    return [
        link.to_node
        for link in links
        if not link.is_muted
        and link.to_socket.identifier != "Profile Curve"
        and (
            link.to_node.type == "GROUP_OUTPUT"
            or any(each.type in {"GEOMETRY", "OBJECT"} for each in link.to_node.outputs)
        )
    ]
