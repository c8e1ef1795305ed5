"""Builds the nodes that sample a Quake 3 shader's stages, and blend them as the game does.

The game blends each stage into the frame buffer, where it can read the light and the background. A
node tree can read neither. So the frame buffer is represented as `lit * light + emitted +
transmitted * background`, and each stage updates those three colours.
"""

from collections.abc import Callable
from typing import NamedTuple

from bpy.types import Node

from ...core.formats.shaders.records import (
    AlphaTest,
    BlendMode,
    Effects,
    Factor,
    Varying,
    Wave,
)
from ...core.materials.specs import MaterialSpec
from ...core.materials.textures import TextureStage
from .animation import Animator
from .deforms import Deformer
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket

# The corner attribute that holds 1 minus the game's vertex alpha. A mesh without it is opaque.
FADE_ATTRIBUTE = "map_fade"


# A function (image, optional UVs, **node settings) that adds an Image Texture node.
ImageNodeMaker = Callable[..., Node]


class FrameBuffer(NamedTuple):
    lit: Colour = BLACK
    emitted: Colour = BLACK
    transmitted: Colour = WHITE


class StageStack:
    def __init__(self, graph: NodeGraph, spec: MaterialSpec, image: ImageNodeMaker) -> None:
        self._graph, self._spec, self._image = graph, spec, image
        self.animator, self.colours = Animator(graph, spec.scale), Colours(graph)
        self.deformer = Deformer(graph, self.animator, *(spec.deforms or ((), 1.0)))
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
        frame = self.animator.frame(stage.effects.rate, count) if count > 1 else None
        needs_alpha = (
            stage.alpha_test or self._spec.alpha_test or "alpha" in "".join(stage.effects.factors)
        )
        colour: Colour = WHITE if stage.frames == (None,) else BLACK
        alpha = colour
        for index, image in enumerate(stage.frames):
            if image is None:
                continue
            extension = "EXTEND" if stage.effects.clamps else "REPEAT"
            node = self._image(image, uvs, extension=extension)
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
            return graph.output("Clamp", self.animator.wave(tint))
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
            _, y, z = graph.add("SeparateXYZ", self.deformer.reflection()).outputs
            centred = graph.output("CombineXYZ", y, z)
            uvs = graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3)
        for mod in effects.tc_mods:
            uvs = self.animator.apply_tc_mod(uvs or graph.output("UVMap"), mod)
        return uvs
