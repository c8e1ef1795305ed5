"""Builds the nodes that animate a Quake 3 shader's stages, and blend them as the game does.

The game blends each stage into the frame buffer, where it can read the light and the background. A
node tree can read neither. So the frame buffer is represented as `lit * light + emitted +
transmitted * background`, and each stage updates those three colours.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from bpy.types import Driver, Node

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
from ...core.materials.textures import TextureStage
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket

_MIDDLE = (0.5, 0.5, 0.0)
_TURB_WAVELENGTH = 1024.0  # The wavelength of `tcMod turb`, in map units.
# The corner attribute that holds 1 minus the game's vertex alpha. A mesh without it is opaque.
FADE_ATTRIBUTE = "map_fade"


# A function (image, optional UVs, **node settings) that adds an Image Texture node.
ImageNodeMaker = Callable[..., Node]


def add_seconds(driver: Driver) -> str:
    """Add frame rate variables to a driver. Returns an expression for the seconds since frame 1."""
    for name in ("fps", "fps_base"):
        variable = driver.variables.new()
        variable.name, variable.type = name, "CONTEXT_PROP"
        variable.targets[0].context_property = "ACTIVE_SCENE"
        variable.targets[0].data_path = f"render.{name}"
    # Blender evaluates simple expressions without Python, so this works with Auto Run off.
    return "(frame - 1) * fps_base / fps"


class _Animator:
    """Builds nodes that change with time. `scale` is in Blender units per map unit."""

    def __init__(self, graph: NodeGraph, scale: float) -> None:
        self._graph, self._scale = graph, scale

    @cached_property
    def seconds(self) -> Socket:
        """The seconds since frame 1, at the frame rate of the scene that shows the material."""
        socket = self._graph.output("Value", label="Seconds")
        curve: Any = socket.driver_add("default_value")
        curve.driver.expression = add_seconds(curve.driver)
        return socket

    def frame(self, rate: float, count: int) -> Socket:
        """Return the current frame of an `animMap`, as a float from 0 up to `count`.

        `rate` is in frames per second.
        """
        graph = self._graph
        # Add 0.001, or rounding would show some images one frame late.
        frames = graph.math("MULTIPLY_ADD", self.seconds, rate, 1e-3)
        return graph.math("FLOORED_MODULO", frames, count)

    def wave(self, wave: Wave) -> Socket:
        graph = self._graph
        cycles = graph.math("MULTIPLY_ADD", self.seconds, wave.frequency, wave.phase)
        gain, bias = 1.0, 0.0
        match wave.function:
            case "sawtooth":
                shape = graph.math("FRACT", cycles)
            case "inversesawtooth":
                shape, gain, bias = graph.math("FRACT", cycles), -1.0, 1.0
            case "square":
                shape = graph.math("LESS_THAN", graph.math("FRACT", cycles), 0.5)
                gain, bias = 2.0, -1.0
            case "triangle":
                shape = graph.math("PINGPONG", graph.math("ADD", cycles, 0.25), 0.5)
                gain, bias = 4.0, -1.0
            case "noise":
                noise = graph.add("TexNoise", noise_dimensions="1D")
                graph.feed(noise.inputs["W"], cycles)
                shape, gain, bias = noise.outputs[0], 2.0, -1.0
            case _:
                shape = graph.math("SINE", graph.math("MULTIPLY", cycles, math.tau))
        size = wave.amplitude
        return graph.math("MULTIPLY_ADD", shape, gain * size, wave.base + bias * size)

    def apply_tc_mod(self, uvs: Socket, mod: TcMod) -> Socket:
        """Apply one `tcMod` to UVs. The game's t axis points down, so t = 1 - v."""
        graph, n = self._graph, mod.numbers
        if mod.wave:
            centred = graph.vector("SUBTRACT", uvs, _MIDDLE)
            stretched = graph.vector("DIVIDE", centred, self.wave(mod.wave))
            return graph.vector("ADD", stretched, _MIDDLE)
        if mod.kind == "scale":
            # Use a Mapping node, which the glTF exporter understands.
            return graph.output("Mapping", uvs, (0, 1 - n[1], 0), (0, 0, 0), (n[0], n[1], 1))
        if mod.kind == "scroll":
            # Wrap the offset to 0..1, as the game does, or a clamped image would scroll away.
            offset = graph.vector(
                "FRACTION", graph.vector("MULTIPLY", self.seconds, (n[0], n[1], 0))
            )
            return graph.vector("MULTIPLY_ADD", offset, (1, -1, 0), uvs)
        if mod.kind == "turb":
            return self._turbulence(uvs, *n[1:])
        if mod.kind == "rotate":
            rotation = graph.add("VectorRotate", uvs, _MIDDLE, rotation_type="Z_AXIS")
            angle = graph.math("MULTIPLY", self.seconds, math.radians(n[0]))
            graph.feed(rotation.inputs["Angle"], angle)
            return rotation.outputs[0]
        u = graph.math("ADD", graph.vector("DOT_PRODUCT", uvs, (n[0], -n[2], 0)), n[2] + n[4])
        v = graph.math("ADD", graph.vector("DOT_PRODUCT", uvs, (-n[1], n[3], 0)), 1 - n[3] - n[5])
        return graph.output("CombineXYZ", u, v)

    def _turbulence(self, uvs: Socket, size: float, phase: float, frequency: float) -> Socket:
        graph, per_unit = self._graph, math.tau / (_TURB_WAVELENGTH * (self._scale or 1))
        position = graph.add("NewGeometry").outputs["Position"]
        axes = (per_unit, 0, per_unit), (0, per_unit, 0)
        angles = (graph.vector("DOT_PRODUCT", position, axis) for axis in axes)
        now = graph.math("MULTIPLY_ADD", self.seconds, frequency * math.tau, phase * math.tau)
        waves = graph.vector("SINE", graph.vector("ADD", graph.output("CombineXYZ", *angles), now))
        return graph.vector("MULTIPLY_ADD", waves, (size, -size, 0), uvs)


class FrameBuffer(NamedTuple):
    lit: Colour = BLACK
    emitted: Colour = BLACK
    transmitted: Colour = WHITE


class StageStack:
    def __init__(self, graph: NodeGraph, spec: MaterialSpec, image: ImageNodeMaker) -> None:
        self._graph, self._spec, self._image = graph, spec, image
        self._animator, self.colours = _Animator(graph, spec.scale), Colours(graph)
        self.first_alpha: Colour = WHITE

    def blend(self, uvs: Socket | None = None, backdrop: Colour | None = None) -> FrameBuffer:
        """Blend all the shader's stages, and return linear colours.

        For an alpha-blended material, the result's `transmitted` is 1 minus alpha.
        """
        colours, spec = self.colours, self._spec
        buffer = (
            FrameBuffer()
            if backdrop is None
            else FrameBuffer(BLACK, colours.encoded(backdrop), BLACK)
        )
        for stage in spec.stages:
            buffer = (
                self._apply_stage(stage, buffer, uvs)
                if stage.frames
                else self._apply_lightmap(stage, buffer)
            )
        lit, emitted, transmitted = buffer
        if spec.blend is BlendMode.ALPHA:
            alpha = colours.minus(WHITE, transmitted)
            lit, emitted = colours.divided(lit, alpha), colours.divided(emitted, alpha)
        else:
            transmitted = colours.linear(transmitted)
        lit, emitted = (colours.linear(colours.at_most_white(each)) for each in (lit, emitted))
        return FrameBuffer(lit, emitted, transmitted)

    def _apply_lightmap(self, stage: TextureStage, buffer: FrameBuffer) -> FrameBuffer:
        """Apply the `$lightmap` stage, which either comes first or multiplies earlier stages."""
        colours, (source, target) = self.colours, stage.effects.factors
        if source is Factor.ONE and target is Factor.ZERO:
            return FrameBuffer(self._tint(stage.effects.colour), BLACK, BLACK)
        if source is Factor.DST_COLOR or target is Factor.SRC_COLOR:
            lit = colours.plus(buffer.lit, buffer.emitted)
            return FrameBuffer(
                colours.times(lit, self._tint(stage.effects.colour)), BLACK, buffer.transmitted
            )
        return buffer

    def _apply_stage(
        self, stage: TextureStage, buffer: FrameBuffer, uvs: Socket | None
    ) -> FrameBuffer:
        colours, effects = self.colours, stage.effects
        colour, alpha = self._sample(stage, self._coordinates(effects, uvs))
        colour = colours.times(colours.encoded(colour), self._tint(effects.colour))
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
        if stage is self._spec.stages[0] and self._spec.alpha_test:
            self.first_alpha = alpha  # The first stage's alpha test masks the whole material.
        elif stage.alpha_test:
            mask = self.alpha_mask(alpha, stage.alpha_test)
            added = colours.times(added, mask)
            kept = colours.plus(colours.times(kept, mask), colours.minus(WHITE, mask))

        lit, emitted = colours.times(buffer.lit, kept), colours.times(buffer.emitted, kept)
        # Blender's alpha blending cannot tint what is behind a surface. So in an alpha-blended
        # material, a stage that multiplies (`blendFunc filter`) does not affect the background.
        tints = source is Factor.DST_COLOR or target is Factor.SRC_COLOR
        keeps_transmitted = tints and self._spec.blend is BlendMode.ALPHA
        transmitted = (
            buffer.transmitted if keeps_transmitted else colours.times(buffer.transmitted, kept)
        )
        if effects.is_lit:
            return FrameBuffer(colours.plus(lit, added), emitted, transmitted)
        return FrameBuffer(lit, colours.plus(emitted, added), transmitted)

    def alpha_mask(self, alpha: Colour, test: AlphaTest) -> Socket:
        """Build an alpha test, with exactly the nodes that the glTF exporter reads as a mask."""
        below = self._graph.math("LESS_THAN", alpha, test.threshold)
        return below if test.keeps_below else self._graph.math("SUBTRACT", 1.0, below)

    def _sample(self, stage: TextureStage, uvs: Socket | None) -> tuple[Colour, Colour]:
        """Return the colour and the alpha of a stage's image, or of its `animMap` frame."""
        colours, graph, count = self.colours, self._graph, len(stage.frames)
        frame = self._animator.frame(stage.effects.rate, count) if count > 1 else None
        needs_alpha = (
            stage.alpha_test or self._spec.alpha_test or "alpha" in "".join(stage.effects.factors)
        )
        colour: Colour = WHITE if stage.frames == (None,) else BLACK
        alpha = colour
        for index, image in enumerate(stage.frames):
            if image is None:
                continue
            extension = "EXTEND" if stage.effects.clamps else "REPEAT"
            node = self._image(image, *filter(None, [uvs]), extension=extension)
            if image == self._spec.image:
                colours.keep_first(node.outputs["Color"])
            weight = graph.math("COMPARE", frame, index + 0.5, 0.5) if frame else WHITE
            colour = colours.plus(colour, colours.times(node.outputs["Color"], weight))
            if needs_alpha:
                alpha = colours.plus(alpha, colours.times(node.outputs["Alpha"], weight))
        return colour, alpha

    def _tint(self, tint: tuple[float, ...] | float | Wave | Varying) -> Colour:
        graph = self._graph
        if isinstance(tint, Wave):
            return graph.output("Clamp", self._animator.wave(tint))
        if isinstance(tint, Varying):
            fade = graph.add("Attribute", attribute_name=FADE_ATTRIBUTE).outputs[2]
            return graph.math("SUBTRACT", 1.0, fade) if tint is Varying.VERTEX else fade
        return tint if isinstance(tint, tuple) else (tint,) * 3

    def _coordinates(self, effects: Effects, uvs: Socket | None) -> Socket | None:
        """Return a stage's UVs after `tcGen` and `tcMod`, or None to use the mesh's UV map."""
        graph = self._graph
        if isinstance(effects.tc_gen, tuple) and self._spec.scale:
            position = graph.add("NewGeometry").outputs["Position"]
            s, t = (tuple(n / self._spec.scale for n in axis) for axis in effects.tc_gen)
            across, down = (graph.vector("DOT_PRODUCT", position, axis) for axis in (s, t))
            uvs = graph.output("CombineXYZ", across, graph.math("SUBTRACT", 1.0, down))
        elif effects.tc_gen is Varying.REFLECTION:
            _, y, z = graph.add("SeparateXYZ", graph.add("TexCoord").outputs["Reflection"]).outputs
            centred = graph.output("CombineXYZ", y, z)
            uvs = graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3)
        for mod in effects.tc_mods:
            uvs = self._animator.apply_tc_mod(uvs or graph.output("UVMap"), mod)
        return uvs
