"""Blends a material's layers as the game's frame buffer does.

The game knows the light and the background as it draws, and a material does not. So the buffer is
kept as `lit * light + emitted + clear * background`, and each layer acts on these three.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from ...core.formats.shaders.records import (
    AlphaTest,
    BlendMode,
    Effects,
    Factor,
    TcMod,
    Varying,
    Wave,
)
from ...core.materials.specs import MaterialSpec
from ...core.materials.textures import TextureLayer
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket, Value

# The nodes for what changes with time. They need neither this add-on nor Python to play.

_MIDDLE = (0.5, 0.5, 0.0)
_RIPPLE_LENGTH = 1024.0  # In map units.


def add_seconds(driver: Any) -> str:
    """The expression for them. Blender works out one as simple as this by itself."""
    for name in ("fps", "fps_base"):
        variable = driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].context_property = "ACTIVE_SCENE"
        variable.targets[0].data_path = f"render.{name}"
    return "(frame - 1) * fps_base / fps"


class Animator:
    def __init__(self, graph: NodeGraph, scale: float) -> None:
        """`scale` is in Blender units per map unit."""
        self._graph, self._scale = graph, scale

    @cached_property
    def seconds(self) -> Socket:
        """Since frame 1, at the frame rate of whichever scene shows the material."""
        socket: Any = self._graph.output("Value", label="Seconds")
        driver = socket.driver_add("default_value").driver
        driver.expression = add_seconds(driver)
        seconds: Socket = socket
        return seconds

    def frame(self, rate: float, count: int) -> Socket:
        """From 0 up to `count`. It is a little ahead, or rounding would show a frame late."""
        graph = self._graph
        return graph.math(
            "FLOORED_MODULO", graph.math("MULTIPLY_ADD", self.seconds, rate, 1e-3), count
        )

    def wave(self, wave: Wave) -> Socket:
        graph = self._graph
        turns = graph.math("MULTIPLY_ADD", self.seconds, wave.frequency, wave.phase)
        gain, lift = 1.0, 0.0
        match wave.function:
            case "sawtooth":
                shape = graph.math("FRACT", turns)
            case "inversesawtooth":
                shape, gain, lift = graph.math("FRACT", turns), -1.0, 1.0
            case "square":
                shape = graph.math("LESS_THAN", graph.math("FRACT", turns), 0.5)
                gain, lift = 2.0, -1.0
            case "triangle":
                shape = graph.math("PINGPONG", graph.math("ADD", turns, 0.25), 0.5)
                gain, lift = 4.0, -1.0
            case "noise":
                noise = graph.add("TexNoise", noise_dimensions="1D")
                graph.feed(noise.inputs["W"], turns)
                shape, gain, lift = noise.outputs[0], 2.0, -1.0
            case _:
                shape = graph.math("SINE", graph.math("MULTIPLY", turns, math.tau))
        size = wave.amplitude
        return graph.math("MULTIPLY_ADD", shape, gain * size, wave.base + lift * size)

    def moved(self, place: Socket, mod: TcMod) -> Socket:
        """UVs after one step. Its t is 1 - v."""
        graph, n = self._graph, mod.numbers
        if mod.wave:
            size = graph.vector(
                "DIVIDE", graph.vector("SUBTRACT", place, _MIDDLE), self.wave(mod.wave)
            )
            return graph.vector("ADD", size, _MIDDLE)
        if mod.kind == "scale":
            # The glTF exporter reads a Mapping node.
            return graph.output("Mapping", place, (0, 1 - n[1], 0), (0, 0, 0), (n[0], n[1], 1))
        if mod.kind == "scroll":
            # Whole tiles are dropped, as in the game, or a clamped image would leave for good.
            way = graph.vector("FRACTION", graph.vector("MULTIPLY", self.seconds, (n[0], n[1], 0)))
            return graph.vector("MULTIPLY_ADD", way, (1, -1, 0), place)
        if mod.kind == "turb":
            return self._rippled(place, *n[1:])
        if mod.kind == "rotate":
            turn = graph.add("VectorRotate", place, _MIDDLE, rotation_type="Z_AXIS")
            graph.feed(
                turn.inputs["Angle"], graph.math("MULTIPLY", self.seconds, math.radians(n[0]))
            )
            turned: Socket = turn.outputs[0]
            return turned
        rows: list[Value] = [
            graph.math("ADD", graph.vector("DOT_PRODUCT", place, (n[0], -n[2], 0)), n[2] + n[4]),
            graph.math(
                "ADD", graph.vector("DOT_PRODUCT", place, (-n[1], n[3], 0)), 1 - n[3] - n[5]
            ),
        ]
        return graph.output("CombineXYZ", *rows)

    def _rippled(self, place: Socket, size: float, phase: float, frequency: float) -> Socket:
        graph, turn = self._graph, math.tau / (_RIPPLE_LENGTH * (self._scale or 1))
        position = graph.add("NewGeometry").outputs["Position"]
        ways = (
            graph.vector("DOT_PRODUCT", position, axis) for axis in ((turn, 0, turn), (0, turn, 0))
        )
        now = graph.math("MULTIPLY_ADD", self.seconds, frequency * math.tau, phase * math.tau)
        waves = graph.vector("SINE", graph.vector("ADD", graph.output("CombineXYZ", *ways), now))
        return graph.vector("MULTIPLY_ADD", waves, (size, -size, 0), place)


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
