"""Builds the nodes that blend a shader's stages for a Principled BSDF, which lamps can light.

The game blends each stage into the frame buffer, where it can read the light and the background. A
node tree can read neither. So the frame buffer is represented as `lit * light + emitted +
transmitted * background`, and each stage updates those three colours.
"""

from typing import NamedTuple

from ...core.formats.shaders.records import (
    BlendMode,
    Factor,
)
from ...core.materials.specs import MaterialSpec
from ...core.materials.textures import TextureStage
from .nodes import BLACK, WHITE, Colour, Socket
from .stages import StageSampler


class FrameBuffer(NamedTuple):
    lit: Colour = BLACK
    emitted: Colour = BLACK
    transmitted: Colour = WHITE


class StageStack:
    def __init__(self, sampler: StageSampler, spec: MaterialSpec) -> None:
        self._sampler, self._spec, self._colours = sampler, spec, sampler.colours
        # The first stage's alpha test masks the whole material.
        self._masking = spec.stages[0] if spec.stages and spec.alpha_test else None
        self.first_alpha: Colour = WHITE

    def blend(self, uvs: Socket | None = None, backdrop: Colour | None = None) -> FrameBuffer:
        """Blend all the shader's stages, and return linear colours.

        For an alpha-blended material, the result's `transmitted` is 1 minus alpha.
        """
        colours, spec = self._colours, self._spec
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
        colours, (source, target) = self._colours, stage.effects.factors
        if source is Factor.ONE and target is Factor.ZERO:
            return FrameBuffer(self._sampler.tint(stage.effects.colour), BLACK, BLACK)
        if source is Factor.DST_COLOR or target is Factor.SRC_COLOR:
            lit = colours.plus(buffer.lit, buffer.emitted)
            return FrameBuffer(
                colours.times(lit, self._sampler.tint(stage.effects.colour)),
                BLACK,
                buffer.transmitted,
            )
        return buffer

    def _apply_stage(
        self, stage: TextureStage, buffer: FrameBuffer, uvs: Socket | None
    ) -> FrameBuffer:
        colours, effects = self._colours, stage.effects
        sampler, (source, target) = self._sampler, effects.factors
        colour, alpha = sampler.sample(stage, uvs)
        colour = colours.times(colours.encoded(colour), sampler.tint(effects.colour))
        added, kept = sampler.blend_terms(
            stage, colour, alpha, is_tested=stage is not self._masking
        )
        if stage is self._masking:
            self.first_alpha = alpha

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
