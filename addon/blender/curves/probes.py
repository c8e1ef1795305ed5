"""Gets the curves that Blender hides from Python, by having it evaluate a passing object.

That object is a Curves object, whose nodes fetch the geometry of another. It is in the scene for
one evaluation, and nothing of it is left.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...core.curves.splines import Splines
from .nodes import SWEEP, trunk_of, trunks_of
from .splines import CUSTOM_KNOTS, curves_splines

NAME = ".brushwork probe"
# A NURBS with knots of its own is read as this many straight pieces for each control point.
PIECES_PER_POINT = 64

_made: list[Any] = []


def is_probing() -> bool:
    """Whether the depsgraph's updates are now only those of a probe."""
    return bool(_made)


def output_splines(source: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Splines | None:
    """All the curves that an object's nodes output, with instances made real."""
    return _probe(depsgraph, lambda: source)


def centre_lines(curve: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Splines | None:
    """A curve's splines as its nodes reshape them, but before they become a surface."""
    return _probe(depsgraph, lambda: _without_surface(curve))


def _probe(depsgraph: Any, make_source: Callable[[], Any]) -> Splines | None:
    """None where the scene may not be touched: in a render, a redraw or another probe."""
    is_running: Any = bpy.app.is_job_running
    if is_probing() or depsgraph.mode != "VIEWPORT" or is_running("RENDER"):
        return None
    scene = depsgraph.scene.original
    try:
        with _passing(depsgraph):
            probe = _keep(bpy.data.objects.new(NAME, _keep(bpy.data.hair_curves.new(NAME))))
            probe.hide_select = True
            probe.modifiers.new(NAME, "NODES").node_group = _fetching_tree(make_source())
            scene.collection.objects.link(probe)
            depsgraph.update()
            return curves_splines(probe.evaluated_get(depsgraph).data) or None
    except (AttributeError, RuntimeError):  # What Blender raises when it refuses a change.
        return None


@contextmanager
def _passing(depsgraph: Any) -> Iterator[None]:
    try:
        yield
    finally:
        try:
            bpy.data.batch_remove(_made)
            depsgraph.update()
        finally:
            _made.clear()


def _keep(block: Any) -> Any:
    _made.append(block)
    return block


def _fetching_tree(source: Any) -> Any:
    tree = _keep(bpy.data.node_groups.new(NAME, "GeometryNodeTree"))
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def add(kind: str, *inputs: Any, **settings: Any) -> Any:
        node = tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, given in zip(node.inputs, inputs, strict=False):
            if isinstance(given, bpy.types.NodeSocket):
                tree.links.new(given, socket)
            else:
                socket.default_value = given
        return node

    geometry = add("GeometryNodeObjectInfo", source).outputs["Geometry"]
    # Thousands of meshes that are instanced beside the curves must not be made real.
    geometry = add("GeometryNodeDeleteGeometry", geometry, domain="EDGE").outputs[0]
    geometry = add("GeometryNodeRealizeInstances", geometry).outputs[0]
    geometry = add("GeometryNodeSeparateComponents", geometry).outputs["Curve"]

    mode = add("GeometryNodeInputNamedAttribute", "knots_mode", data_type="INT").outputs[0]
    is_custom = add("ShaderNodeMath", mode, CUSTOM_KNOTS, operation="COMPARE").outputs[0]
    points = add("GeometryNodeSplineLength").outputs["Point Count"]
    count = add("ShaderNodeMath", points, PIECES_PER_POINT, operation="MULTIPLY").outputs[0]
    fine = add("GeometryNodeSetSplineResolution", geometry, is_custom, 4 * PIECES_PER_POINT)
    resample = add("GeometryNodeResampleCurve", fine.outputs[0], is_custom)
    tree.links.new(count, resample.inputs["Count"])
    add("NodeGroupOutput", resample.outputs[0])
    return tree


def _without_surface(curve: Any) -> Any:
    """A copy with no bevel, whose nodes stop at the end of their trunk."""
    copy = _keep(curve.copy())
    if curve.type == "CURVE":
        data = copy.data = _keep(curve.data.copy())
        data.bevel_depth, data.extrude, data.bevel_object = 0, 0, None
        data.fill_mode = "NONE" if data.dimensions == "2D" else data.fill_mode
    reached = [modifier for modifier, _ in trunks_of(copy)]
    for modifier in reached:
        tree = modifier.node_group = _keep(modifier.node_group.copy())
        trunk = trunk_of(tree)
        assert trunk
        for node in trunk.nodes:
            node.mute |= node.bl_idname == SWEEP
        for output in (node for node in tree.nodes if node.type == "GROUP_OUTPUT"):
            tree.links.new(trunk.end, output.inputs[0])
    later = copy.modifiers.find(reached[-1].name) + 1 if reached else len(copy.modifiers)
    for modifier in copy.modifiers[later:]:
        modifier.show_viewport = False
    return copy
