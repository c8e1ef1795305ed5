"""Blends a material's layers as the game's frame buffer does.

The game knows the light and the background as it draws, and a material does not. So the buffer is
kept as `lit * light + emitted + clear * background`, and each layer acts on these three.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...core.formats.shaders.effects import Effects, Factor, Varying, Wave
from ...core.formats.shaders.records import AlphaTest, BlendMode
from ...core.materials.specs import MaterialSpec
from ...core.materials.textures import TextureLayer
from .animation import Animator
from .colours import BLACK, WHITE, Colour, Colours
from .nodes import NodeGraph, Socket

# On a mesh's corners: 1 less the alpha of the game's vertices. Without it a mesh is opaque.
FADE_ATTRIBUTE = "map_fade"


class Buffer(NamedTuple):
    lit: Colour = BLACK
    emitted: Colour = BLACK
    clear: Colour = WHITE


class LayerStack:
    def __init__(self, graph: NodeGraph, spec: MaterialSpec, image: Callable[..., Any]) -> None:
        """`image` makes the node for an image, and for where on it to look."""
        self._graph, self._spec, self._image = graph, spec, image
        self._animator, self.colours = Animator(graph, spec.scale), Colours(graph)
        self.first_alpha: Colour = WHITE

    def blend(self, place: Socket | None = None, backdrop: Colour | None = None) -> Buffer:
        """In linear colours. With a blend mode of alpha, `clear` is 1 less the alpha."""
        colours, spec = self.colours, self._spec
        buffer = Buffer() if backdrop is None else Buffer(BLACK, colours.painted(backdrop), BLACK)
        for layer in spec.layers:
            buffer = self._drawn(layer, buffer, place) if layer.frames else self._lit(layer, buffer)
        lit, emitted, clear = buffer
        if spec.blend is BlendMode.ALPHA:
            alpha = colours.minus(WHITE, clear)
            lit, emitted = colours.over(lit, alpha), colours.over(emitted, alpha)
        else:
            clear = colours.linear(clear)
        lit, emitted = (colours.linear(colours.at_most_white(each)) for each in (lit, emitted))
        return Buffer(lit, emitted, clear)

    def _lit(self, layer: TextureLayer, buffer: Buffer) -> Buffer:
        """The light map's stage. It comes first, or it multiplies what did."""
        colours, (source, target) = self.colours, layer.effects.factors
        if source is Factor.ONE and target is Factor.ZERO:
            return Buffer(self._tint(layer.effects.colour), BLACK, BLACK)
        if source is Factor.DST_COLOR or target is Factor.SRC_COLOR:
            lit = colours.plus(buffer.lit, buffer.emitted)
            return Buffer(colours.times(lit, self._tint(layer.effects.colour)), BLACK, buffer.clear)
        return buffer

    def _drawn(self, layer: TextureLayer, buffer: Buffer, place: Socket | None) -> Buffer:
        colours, effects = self.colours, layer.effects
        colour, alpha = self._sample(layer, self._place(effects, place))
        colour = colours.times(colours.painted(colour), self._tint(effects.colour))
        alpha = colours.times(alpha, self._tint(effects.alpha))

        def factor(which: Factor) -> Colour:
            match which:
                case Factor.ZERO | Factor.DST_COLOR | Factor.ONE_MINUS_DST_COLOR:
                    return BLACK
                case Factor.SRC_COLOR | Factor.SRC_ALPHA:
                    return colour if which is Factor.SRC_COLOR else alpha
                case Factor.ONE_MINUS_SRC_COLOR:
                    return colours.minus(WHITE, colour)
                case Factor.ONE_MINUS_SRC_ALPHA:
                    return colours.minus(WHITE, alpha)
            return WHITE

        source, target = effects.factors
        added, kept = colours.times(colour, factor(source)), factor(target)
        if source is Factor.DST_COLOR:
            kept = colours.plus(kept, colour)
        elif source is Factor.ONE_MINUS_DST_COLOR:
            added, kept = colour, colours.minus(kept, colour)
        if layer is self._spec.layers[0] and self._spec.alpha_test:
            self.first_alpha = alpha  # It cuts out the whole material.
        elif layer.alpha_test:
            mask = self.passes(alpha, layer.alpha_test)
            added = colours.times(added, mask)
            kept = colours.plus(colours.times(kept, mask), colours.minus(WHITE, mask))

        lit, emitted = colours.times(buffer.lit, kept), colours.times(buffer.emitted, kept)
        # One number for alpha has no room for a tint.
        tints = source is Factor.DST_COLOR or target is Factor.SRC_COLOR
        keeps_clear = tints and self._spec.blend is BlendMode.ALPHA
        clear = buffer.clear if keeps_clear else colours.times(buffer.clear, kept)
        if effects.is_lit:
            return Buffer(colours.plus(lit, added), emitted, clear)
        return Buffer(lit, colours.plus(emitted, added), clear)

    def passes(self, alpha: Colour, test: AlphaTest) -> Socket:
        """In this very form the glTF exporter reads it as a mask."""
        below = self._graph.math("LESS_THAN", alpha, test.threshold)
        return below if test.keeps_below else self._graph.math("SUBTRACT", 1.0, below)

    def _sample(self, layer: TextureLayer, place: Socket | None) -> tuple[Colour, Colour]:
        """The colour and the alpha of the frame that is due."""
        colours, graph, count = self.colours, self._graph, len(layer.frames)
        frame = self._animator.frame(layer.effects.rate, count) if count > 1 else None
        needs_alpha = (
            layer.alpha_test or self._spec.alpha_test or "alpha" in "".join(layer.effects.factors)
        )
        colour: Colour = WHITE if layer.frames == (None,) else BLACK
        alpha = colour
        for index, image in enumerate(layer.frames):
            if image is None:
                continue
            node = self._image(image, *filter(None, [place]))
            node.extension = "EXTEND" if layer.effects.clamps else "REPEAT"
            if image == self._spec.image:
                colours.lead_with(node.outputs["Color"])
            share = graph.math("COMPARE", frame, index + 0.5, 0.5) if frame else WHITE
            colour = colours.plus(colour, colours.times(node.outputs["Color"], share))
            if needs_alpha:
                alpha = colours.plus(alpha, colours.times(node.outputs["Alpha"], share))
        return colour, alpha

    def _tint(self, tint: tuple[float, ...] | float | Wave | Varying) -> Colour:
        graph = self._graph
        if isinstance(tint, Wave):
            return graph.output("Clamp", self._animator.wave(tint))
        if isinstance(tint, Varying):
            fade: Socket = graph.add("Attribute", attribute_name=FADE_ATTRIBUTE).outputs[2]
            return graph.math("SUBTRACT", 1.0, fade) if tint is Varying.VERTEX else fade
        return tint if isinstance(tint, tuple) else (tint,) * 3

    def _place(self, effects: Effects, place: Socket | None) -> Socket | None:
        """Where on its image a layer is looked up. None is at the face's UVs."""
        graph = self._graph
        if isinstance(effects.tc_gen, tuple) and self._spec.scale:
            position = graph.add("NewGeometry").outputs["Position"]
            s, t = (tuple(n / self._spec.scale for n in axis) for axis in effects.tc_gen)
            across, down = (graph.vector("DOT_PRODUCT", position, axis) for axis in (s, t))
            place = graph.output("CombineXYZ", across, graph.math("SUBTRACT", 1.0, down))
        elif effects.tc_gen is Varying.REFLECTION:
            _, y, z = graph.add("SeparateXYZ", graph.add("TexCoord").outputs["Reflection"]).outputs
            place = graph.vector(
                "MULTIPLY_ADD", graph.output("CombineXYZ", y, z), (0.5,) * 3, (0.5,) * 3
            )
        for mod in effects.tc_mods:
            place = self._animator.moved(place or graph.output("UVMap"), mod)
        return place
