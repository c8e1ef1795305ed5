"""Builds the nodes for a Quake 3 shader's `deformVertexes`, as a material's displacement.

A displacement belongs to the material, so the mesh itself stays as the map has it.
"""

import math

from ...core.formats.shaders.records import Deform, DeformKind, Wave
from .animation import Animator
from .nodes import BLACK, Colour, NodeGraph, Socket, Value

# The vertex attributes that hold the two arrays of `SpriteVertices`.
SPRITE_ATTRIBUTES = _PIVOT, _LAYOUT = "map_sprite_pivot", "map_sprite_layout"
_DEFAULT_WAVELENGTH = 0.01  # What the game makes of a wave whose length is 0.
# The game wobbles normals at vertices only, which are commonly this many map units apart.
_WOBBLE_SIZE = 64.0


class Deformer:
    """`scale` is in Blender units per map unit."""

    def __init__(
        self, graph: NodeGraph, animator: Animator, deforms: tuple[Deform, ...], scale: float
    ) -> None:
        self._graph, self._animator, self._deforms, self._scale = graph, animator, deforms, scale

    def displacement(self) -> Socket | None:
        """Return how far each vertex moves, in world space, or None if none does."""
        total = None
        for deform in self._deforms:
            if deform.moves_vertices:
                offset = self._offset(deform)
                total = self._graph.vector("ADD", total, offset) if total else offset
        return total

    def uvs(self) -> Socket | None:
        """Return an `autosprite`'s UVs, which show the whole image upright. Else return None."""
        if all(each.kind is not DeformKind.AUTOSPRITE for each in self._deforms):
            return None
        graph, layout = self._graph, self._attribute(_LAYOUT)
        is_sprite = graph.vector("DOT_PRODUCT", layout, (0, 0, 1))
        whole = graph.vector("ADD", layout, (0.5, 0.5, 0))
        return graph.output("MixRGB", is_sprite, graph.output("UVMap"), whole)

    def reflection(self) -> Socket:
        """Return the view direction, mirrored by the surface's normal after any wobble."""
        graph = self._graph
        wobble = next((each for each in self._deforms if each.kind is DeformKind.NORMAL), None)
        if wobble is None:
            return graph.add("TexCoord").outputs["Reflection"]
        (size, frequency), geometry = wobble.numbers, graph.add("NewGeometry").outputs
        noise = graph.add("TexNoise", geometry["Position"], noise_dimensions="4D")
        density = 1 / (_WOBBLE_SIZE * self._scale)
        seconds = graph.math("MULTIPLY", self._animator.seconds, frequency / density)
        for name, value in (("W", seconds), ("Scale", density), ("Detail", 0.0)):
            graph.feed(noise.inputs[name], value)
        # Blender's noise spans about 0.25 to 0.75, and the game's spans -1 to 1.
        signed = graph.vector("SUBTRACT", noise.outputs["Color"], (0.5,) * 3)
        normal = graph.vector("MULTIPLY_ADD", signed, (4 * size,) * 3, geometry["Normal"])
        view = graph.vector("MULTIPLY", geometry["Incoming"], (-1,) * 3)
        return graph.vector("REFLECT", view, normal)

    def _offset(self, deform: Deform) -> Socket:
        graph, numbers = self._graph, deform.numbers
        if deform.is_sprite:
            return self._sprite_offset(deform.kind)
        if deform.wave and deform.kind is DeformKind.MOVE:
            direction = tuple(each * self._scale for each in numbers)
            return graph.vector("MULTIPLY", self._animator.wave(deform.wave), direction)
        geometry, wave = graph.add("NewGeometry").outputs, deform.wave
        phase: Value | None = None
        if wave is None:  # A bulge, which travels along the texture's s axis.
            width, height, speed = numbers
            wave = Wave("sin", 0.0, height, 0.0, speed / math.tau)
            phase = graph.vector("DOT_PRODUCT", graph.output("UVMap"), (width / math.tau, 0, 0))
        elif wave.frequency:  # In the game, a wave that stands still is the same at every vertex.
            per_unit = 1 / ((numbers[0] or _DEFAULT_WAVELENGTH) * self._scale)
            along = graph.vector("DOT_PRODUCT", geometry["Position"], (per_unit,) * 3)
            phase = graph.math("ADD", along, wave.phase)
        distance = graph.math("MULTIPLY", self._animator.wave(wave, phase), self._scale)
        return graph.vector("MULTIPLY", geometry["Normal"], distance)

    def _sprite_offset(self, kind: DeformKind) -> Socket:
        """Move a vertex to its pivot, and out again by the same distance, across the view."""
        graph, layout = self._graph, self._attribute(_LAYOUT)
        pivot = self._in_world(self._attribute(_PIVOT), "OBJECT")
        if kind is DeformKind.AUTOSPRITE:
            outward = self._in_world(graph.vector("MULTIPLY", layout, (1, 1, 0)), "CAMERA")
        else:
            # Blender's renderers have disagreed on the sign of a camera's Z axis, so avoid it.
            up, right = (self._in_world(axis, "CAMERA") for axis in ((0, 1, 0), (1, 0, 0)))
            view = graph.vector("CROSS_PRODUCT", up, right)
            outward = graph.vector("CROSS_PRODUCT", self._in_world(layout, "OBJECT"), view)
        distance = graph.vector("DISTANCE", pivot, BLACK)
        return graph.vector("MULTIPLY_ADD", graph.vector("NORMALIZE", outward), distance, pivot)

    def _attribute(self, name: str) -> Socket:
        return self._graph.add("Attribute", attribute_name=name).outputs["Vector"]

    def _in_world(self, vector: Colour, space: str) -> Socket:
        return self._graph.output("VectorTransform", vector, convert_from=space, convert_to="WORLD")
