"""Reads the curves that Blender hides from Python, by evaluating a temporary object: a *probe*.

A probe's geometry nodes fetch another object's curves. It is in the scene for one evaluation, and
is then removed with all its data.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import bpy
from bpy.types import ID, Depsgraph, Mesh, NodeSocket, NodeTree, Object

from ...core.curves.splines import Splines
from ..rna import set_attributes
from .modifiers import SWEEP, node_chain_of, node_chains_of, set_modifier_input
from .splines import curve_data, curves_splines, has_custom_knots, line_splines

NAME = "brushwork_probe"
# A NURBS with custom knots is sampled as a polyline, with this many edges per knot span.
RESOLUTION = 128
# The point attributes to keep when a NURBS is sampled, and the node that reads each attribute.
KEPT_ATTRIBUTES = {"tilt": "GeometryNodeInputCurveTilt", "radius": "GeometryNodeInputRadius"}
# Blender's error message when data is changed during a redraw.
READ_ONLY_ERROR = "Writing to ID classes in this context is not allowed"

Block = TypeVar("Block", bound=ID)
Query = tuple[Object, bool]  # An object, and True for `centre_lines` or False for `output_splines`.

_temporary_blocks: list[ID] = []


def is_probing() -> bool:
    """Tell whether our temporary objects exist. Their depsgraph updates are not user edits."""
    return bool(_temporary_blocks)


class Probes:
    """Batches queries for evaluated curves, because each evaluation rebuilds the whole depsgraph.

    A query method returns None until `answer` has run. Call it again then to get the splines, or
    None if the object has no such curves.
    """

    def __init__(self, depsgraph: Depsgraph) -> None:
        self.depsgraph: Any = depsgraph
        self._answers: dict[Query, Splines | None] = {}
        self._open: list[Query] = []

    def output_splines(self, source: Object) -> Splines | None:
        """Ask for all the curves that an object's nodes output, with instances made real."""
        return self._ask((source, False))

    def centre_lines(self, curve: Object) -> Splines | None:
        """Ask for a curve's splines after its nodes reshape them, but before they become a mesh."""
        return self._ask((curve, True))

    def _ask(self, query: Query) -> Splines | None:
        if query not in self._answers:
            self._open.append(query)
        return self._answers.setdefault(query, None)

    def answer(self) -> set[Object]:
        """Evaluate the pending queries, and return the objects that were queried.

        Does nothing while the scene cannot be changed: during a render, a redraw or another
        `answer`.
        """
        queries, self._open = self._open, []
        is_running: Any = bpy.app.is_job_running
        is_busy = is_probing() or self.depsgraph.mode != "VIEWPORT" or is_running("RENDER")
        if is_busy or not queries or not self.depsgraph.scene.original.is_editable:
            return set()
        try:
            self._answers.update(zip(queries, self._evaluate(queries), strict=True))
        except AttributeError as error:
            if READ_ONLY_ERROR not in str(error):
                raise
        finally:
            self._clear_away()
        return {source for source, _ in queries}

    def _evaluate(self, queries: list[Query]) -> list[Splines | None]:
        cut_tree = cache(_cut_tree)
        sources = [_without_surface(each, cut_tree) if cuts else each for each, cuts in queries]
        found = self._fetched(sources, bpy.data.hair_curves, _ProbeTree().curves())
        answers = [curves_splines(curves) for curves in found]
        if knotted := [row for row, curves in enumerate(found) if has_custom_knots(curves)]:
            tree = _ProbeTree().lines()
            lines = self._fetched([sources[row] for row in knotted], bpy.data.meshes, tree)
            for row, mesh in zip(knotted, lines, strict=True):
                answers[row] = _drawn_splines(mesh, answers[row])
        return [each or None for each in answers]

    def _fetched(self, sources: list[Object], blocks: Any, tree: Any) -> list[Any]:
        """Run the node `tree` on each source object, and return the evaluated data for each.

        `blocks` is the `bpy.data` collection in which to create the temporary objects' data.
        """
        data, probes = _temporary(blocks.new(NAME)), []
        for source in sources:
            probes.append(probe := _temporary(bpy.data.objects.new(NAME, data)))
            modifier: Any = probe.modifiers.new(NAME, "NODES")
            modifier.node_group = tree
            set_modifier_input(modifier, tree.interface.items_tree[-1].identifier, source)
            self.depsgraph.scene.original.collection.objects.link(probe)
        self.depsgraph.update()
        return [probe.evaluated_get(self.depsgraph).data for probe in probes]

    def _clear_away(self) -> None:
        try:
            bpy.data.batch_remove(_temporary_blocks)
            self.depsgraph.update()
        finally:
            _temporary_blocks.clear()


def _temporary(block: Block) -> Block:
    _temporary_blocks.append(block)
    return block


def _drawn_splines(mesh: Mesh, true: Splines) -> Splines:
    splines = line_splines(mesh, {name: NAME + name for name in KEPT_ATTRIBUTES})
    if len(splines) == len(true):
        splines.settings["twist"] = true.settings["twist"]
    return splines


class _ProbeTree:
    """Builds a node tree that outputs the curves of the object that is its only input."""

    def __init__(self) -> None:
        self._tree: Any = _temporary(bpy.data.node_groups.new(NAME, "GeometryNodeTree"))
        interface: Any = self._tree.interface
        interface.new_socket(NAME, in_out="OUTPUT", socket_type="NodeSocketGeometry")
        interface.new_socket(NAME, in_out="INPUT", socket_type="NodeSocketObject")
        geometry = self._add("GeometryNodeObjectInfo", self._add("NodeGroupInput")[0])["Geometry"]
        # Delete meshes first, so that thousands instanced beside the curves are not made real.
        geometry = self._add("GeometryNodeDeleteGeometry", geometry, domain="EDGE")[0]
        geometry = self._add("GeometryNodeRealizeInstances", geometry)[0]
        self._curves = self._add("GeometryNodeSeparateComponents", geometry)["Curve"]

    def curves(self) -> Any:
        self._add("NodeGroupOutput", self._curves)
        return self._tree

    def lines(self) -> Any:
        """Output the curves as mesh edges. Resample Curve would crash on custom knots."""
        curves = self._add("GeometryNodeSetSplineResolution", self._curves, True, RESOLUTION)[0]
        for name, kind in KEPT_ATTRIBUTES.items():
            inputs = curves, True, NAME + name, self._add(kind)[0]
            curves = self._add("GeometryNodeStoreNamedAttribute", *inputs)[0]
        self._add("NodeGroupOutput", self._add(SWEEP, curves)[0])
        return self._tree

    def _add(self, kind: str, *inputs: object, **settings: object) -> Any:
        """Add a node, link or set its first inputs, and return its outputs."""
        node = self._tree.nodes.new(kind)
        set_attributes(node, settings)
        for socket, given in zip(node.inputs, inputs, strict=False):
            if isinstance(given, NodeSocket):
                self._tree.links.new(given, socket)
            else:
                socket.default_value = given
        return node.outputs


def _without_surface(curve: Object, cut_tree: Callable[[NodeTree], NodeTree]) -> Object:
    """Copy a curve object without whatever turns it into a mesh.

    The copy has no bevel, extrusion or fill, and each node tree ends after its `NodeChain`.
    """
    copy = _temporary(curve.copy())
    if curve.type == "CURVE":
        data = copy.data = _temporary(curve_data(curve).copy())
        data.bevel_depth, data.extrude, data.bevel_object = 0, 0, None
        data.fill_mode = "NONE" if data.dimensions == "2D" else data.fill_mode  # type: ignore[assignment]
    reached = [modifier for modifier, _ in node_chains_of(copy)]
    for modifier in reached:
        modifier.node_group = modifier.node_group and cut_tree(modifier.node_group)
    later = copy.modifiers.find(reached[-1].name) + 1 if reached else len(copy.modifiers)
    for other in copy.modifiers[later:]:
        other.show_viewport = False
    return copy


def _cut_tree(whole: NodeTree) -> NodeTree:
    chain = node_chain_of(tree := _temporary(whole.copy()))
    assert chain
    for node in chain.nodes:
        node.mute |= node.bl_idname == SWEEP
    for output in (node for node in tree.nodes if node.type == "GROUP_OUTPUT"):
        tree.links.new(chain.end, output.inputs[0])
    return tree
