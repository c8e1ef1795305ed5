"""Gets the curves that Blender hides from Python, by having it evaluate a passing object.

That object's nodes fetch the geometry of another. It is in the scene for
one evaluation, and nothing of it is left.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...core.curves.splines import Splines
from ..rna import set_attributes
from .nodes import SWEEP, trunk_of, trunks_of
from .splines import curves_splines, has_custom_knots, line_splines

NAME = "brushwork_probe"
# A NURBS with knots of its own is read as this many straight pieces from knot to knot.
RESOLUTION = 128
# What those pieces keep, and the node that reads it.
CARRIED = {"tilt": "GeometryNodeInputCurveTilt", "radius": "GeometryNodeInputRadius"}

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
    try:
        with _passing(depsgraph):
            source = make_source()
            curves = _evaluated(bpy.data.hair_curves, _Fetch(source).curves(), depsgraph)
            splines = curves_splines(curves)
            if has_custom_knots(curves):
                mesh = _evaluated(bpy.data.meshes, _Fetch(source).lines(), depsgraph)
                return _drawn_splines(mesh, splines)
            return splines or None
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


def _evaluated(blocks: Any, tree: Any, depsgraph: Any) -> Any:
    """What a tree gives a new object, whose data is one of `blocks`."""
    probe = _keep(bpy.data.objects.new(NAME, _keep(blocks.new(NAME))))
    probe.modifiers.new(NAME, "NODES").node_group = tree
    depsgraph.scene.original.collection.objects.link(probe)
    depsgraph.update()
    return probe.evaluated_get(depsgraph).data


def _drawn_splines(mesh: Any, true: Splines) -> Splines:
    splines = line_splines(mesh, {name: NAME + name for name in CARRIED})
    if len(splines) == len(true):
        splines.settings["twist"] = true.settings["twist"]
    return splines


class _Fetch:
    """A new tree that fetches an object's curves."""

    def __init__(self, source: Any) -> None:
        self._tree = _keep(bpy.data.node_groups.new(NAME, "GeometryNodeTree"))
        self._tree.interface.new_socket(NAME, in_out="OUTPUT", socket_type="NodeSocketGeometry")
        geometry = self._add("GeometryNodeObjectInfo", source)["Geometry"]
        # Thousands of meshes that are instanced beside the curves must not be made real.
        geometry = self._add("GeometryNodeDeleteGeometry", geometry, domain="EDGE")[0]
        geometry = self._add("GeometryNodeRealizeInstances", geometry)[0]
        self._curves = self._add("GeometryNodeSeparateComponents", geometry)["Curve"]

    def curves(self) -> Any:
        self._add("NodeGroupOutput", self._curves)
        return self._tree

    def lines(self) -> Any:
        """As a mesh's edges. Resample Curve would be simpler, but crashes on custom knots."""
        curves = self._add("GeometryNodeSetSplineResolution", self._curves, True, RESOLUTION)[0]
        for name, kind in CARRIED.items():
            value = self._add(kind)[0]
            curves = self._add("GeometryNodeStoreNamedAttribute", curves, True, NAME + name, value)[
                0
            ]
        self._add("NodeGroupOutput", self._add(SWEEP, curves)[0])
        return self._tree

    def _add(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Returns the new node's outputs."""
        node = self._tree.nodes.new(kind)
        set_attributes(node, settings)
        for socket, given in zip(node.inputs, inputs, strict=False):
            if isinstance(given, bpy.types.NodeSocket):
                self._tree.links.new(given, socket)
            else:
                socket.default_value = given
        return node.outputs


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
