"""Gets the curves that Blender hides from Python, by having it evaluate a passing object.

That object's nodes fetch the geometry of another. It is in the scene for
one evaluation, and nothing of it is left.
"""

from functools import cache
from typing import Any

import bpy

from ...core.curves.splines import Splines
from ..rna import set_attributes
from .modifiers import SWEEP, set_modifier_input, trunk_of, trunks_of
from .splines import curves_splines, has_custom_knots, line_splines

NAME = "brushwork_probe"
# A NURBS with knots of its own is read as this many straight pieces from knot to knot.
RESOLUTION = 128
# What those pieces keep, and the node that reads it.
CARRIED = {"tilt": "GeometryNodeInputCurveTilt", "radius": "GeometryNodeInputRadius"}
# How Blender refuses a change while it draws.
NOT_NOW = "Writing to ID classes in this context is not allowed"

_made: list[Any] = []


def is_probing() -> bool:
    """Whether the depsgraph's updates are now only those of a probe."""
    return bool(_made)


class Probes:
    """Each evaluation rebuilds the whole depsgraph, so questions are gathered and answered at once.

    A question gives None until it has been answered, and if there are no curves to be had.
    """

    def __init__(self, depsgraph: Any) -> None:
        self.depsgraph = depsgraph
        self._answers: dict[tuple[Any, bool], Splines | None] = {}
        self._open: list[tuple[Any, bool]] = []

    def output_splines(self, source: bpy.types.Object) -> Splines | None:
        """All the curves that an object's nodes output, with instances made real."""
        return self._ask(source, False)

    def centre_lines(self, curve: bpy.types.Object) -> Splines | None:
        """A curve's splines as its nodes reshape them, but before they become a surface."""
        return self._ask(curve, True)

    def _ask(self, *question: Any) -> Splines | None:
        if question not in self._answers:
            self._open.append(question)
        return self._answers.setdefault(question, None)

    def answer(self) -> set[bpy.types.Object]:
        """Returns the objects that now have answers.

        There are none where the scene may not be touched: in a render, a redraw or another probe.
        """
        questions, self._open = self._open, []
        is_running: Any = bpy.app.is_job_running
        is_busy = is_probing() or self.depsgraph.mode != "VIEWPORT" or is_running("RENDER")
        if is_busy or not questions or not self.depsgraph.scene.original.is_editable:
            return set()
        try:
            self._answers.update(zip(questions, self._evaluate(questions), strict=True))
        except AttributeError as error:
            if NOT_NOW not in str(error):
                raise
        finally:
            self._clear_away()
        return {source for source, _ in questions}

    def _evaluate(self, questions: list[tuple[Any, bool]]) -> list[Splines | None]:
        cut_tree = cache(_cut_tree)
        sources = [_without_surface(each, cut_tree) if cuts else each for each, cuts in questions]
        found = self._fetched(sources, bpy.data.hair_curves, _Fetch().curves())
        answers = [curves_splines(curves) for curves in found]
        if knotted := [row for row, curves in enumerate(found) if has_custom_knots(curves)]:
            lines = self._fetched(
                [sources[row] for row in knotted], bpy.data.meshes, _Fetch().lines()
            )
            for row, mesh in zip(knotted, lines, strict=True):
                answers[row] = _drawn_splines(mesh, answers[row])
        return [each or None for each in answers]

    def _fetched(self, sources: list[Any], blocks: Any, tree: Any) -> list[Any]:
        """What a tree makes of each source, in a new object whose data is one of `blocks`."""
        data, probes = _keep(blocks.new(NAME)), []
        for source in sources:
            probes.append(probe := _keep(bpy.data.objects.new(NAME, data)))
            modifier = probe.modifiers.new(NAME, "NODES")
            modifier.node_group = tree
            set_modifier_input(modifier, tree.interface.items_tree[-1].identifier, source)
            self.depsgraph.scene.original.collection.objects.link(probe)
        self.depsgraph.update()
        return [probe.evaluated_get(self.depsgraph).data for probe in probes]

    def _clear_away(self) -> None:
        try:
            bpy.data.batch_remove(_made)
            self.depsgraph.update()
        finally:
            _made.clear()


def _keep(block: Any) -> Any:
    _made.append(block)
    return block


def _drawn_splines(mesh: Any, true: Splines) -> Splines:
    splines = line_splines(mesh, {name: NAME + name for name in CARRIED})
    if len(splines) == len(true):
        splines.settings["twist"] = true.settings["twist"]
    return splines


class _Fetch:
    """A new tree that fetches the curves of the object that is its only input."""

    def __init__(self) -> None:
        self._tree = _keep(bpy.data.node_groups.new(NAME, "GeometryNodeTree"))
        self._tree.interface.new_socket(NAME, in_out="OUTPUT", socket_type="NodeSocketGeometry")
        self._tree.interface.new_socket(NAME, in_out="INPUT", socket_type="NodeSocketObject")
        geometry = self._add("GeometryNodeObjectInfo", self._add("NodeGroupInput")[0])["Geometry"]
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
            inputs = curves, True, NAME + name, self._add(kind)[0]
            curves = self._add("GeometryNodeStoreNamedAttribute", *inputs)[0]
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


def _without_surface(curve: Any, cut_tree: Any) -> Any:
    """A copy with no bevel, whose nodes stop at the end of their trunk."""
    copy = _keep(curve.copy())
    if curve.type == "CURVE":
        data = copy.data = _keep(curve.data.copy())
        data.bevel_depth, data.extrude, data.bevel_object = 0, 0, None
        data.fill_mode = "NONE" if data.dimensions == "2D" else data.fill_mode
    reached = [modifier for modifier, _ in trunks_of(copy)]
    for modifier in reached:
        modifier.node_group = cut_tree(modifier.node_group)
    later = copy.modifiers.find(reached[-1].name) + 1 if reached else len(copy.modifiers)
    for modifier in copy.modifiers[later:]:
        modifier.show_viewport = False
    return copy


def _cut_tree(whole: Any) -> Any:
    trunk = trunk_of(tree := _keep(whole.copy()))
    assert trunk
    for node in trunk.nodes:
        node.mute |= node.bl_idname == SWEEP
    for output in (node for node in tree.nodes if node.type == "GROUP_OUTPUT"):
        tree.links.new(trunk.end, output.inputs[0])
    return tree
