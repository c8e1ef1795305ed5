"""Builds the shader that shows a surface under baked light, by the game's own arithmetic.

The light is known here, so unlike `layers`, this can blend a light map like any other stage.
"""

from functools import cache, cached_property

from ...core.formats.images.image import GAMMA
from ...core.formats.shaders.records import BlendMode, Factor, Varying
from ...core.games.lights import OVERBRIGHT
from ...core.materials.specs import GamePicture, MaterialSpec
from ...core.materials.textures import TextureStage
from .fog import fog_group
from .groups import blended, decoded, encoded, front_only, is_seen_from_behind
from .light_maps import baked_light
from .nodes import BLACK, WHITE, Colour, Socket
from .stages import StageSampler

# A stage with one of these as its second blend factor can push the frame buffer past white.
_BRIGHTENING = (Factor.ONE, Factor.SRC_COLOR, Factor.SRC_ALPHA)


class PictureBuilder:
    def __init__(self, sampler: StageSampler, spec: MaterialSpec, picture: GamePicture) -> None:
        self._sampler, self._spec, self._picture = sampler, spec, picture
        self._graph, self._colours = sampler.graph, sampler.colours
        self._encoded = cache(self._encode)
        # A screen shows nothing brighter than white, unless the user has turned the light up.
        self._limit = max(1.0, picture.light.peak ** (1 / GAMMA) / OVERBRIGHT)

    def of_image(self, lit: Colour, emitted: Colour, alpha: Colour) -> Socket:
        """Show a texture that has no overbright stages, given its linear colours."""
        spec, graph, colours = self._spec, self._graph, self._colours
        light = baked_light(graph, self._picture.light, has_styles=spec.has_light_styles)
        if spec.self_lit:
            light = graph.vector("MAXIMUM", light, (spec.self_lit ** (1 / GAMMA),) * 3)
        lit, emitted = self._encoded(lit), self._encoded(emitted)
        if spec.image and spec.image.paletted and emitted != BLACK:
            # Fullbright pixels are in the image too, and the game does not light them.
            lit = graph.vector("MAXIMUM", colours.minus(lit, emitted), BLACK)
        colour = colours.plus(colours.times(lit, light), emitted)
        if spec.alpha_test and spec.opacity == 1:
            return self._shader(colour, BLACK, alpha)
        return self._shader(colours.times(colour, alpha), colours.minus(WHITE, alpha), WHITE)

    def of_stages(self, uvs: Socket | None) -> Socket:
        return self._shader(*self._blend(uvs, BLACK, WHITE))

    def over_sky_box(self, uvs: Socket | None, box: Colour) -> Socket:
        """Blend a sky's stages over its box, and return the linear colour."""
        halved = self._colours.times(self._encoded(box), (1 / OVERBRIGHT,) * 3)
        colour, _ = self._fogged(self._blend(uvs, halved, BLACK)[0], BLACK)
        return decoded(self._graph, colour, self._limit)

    def _blend(
        self, uvs: Socket | None, buffer: Colour, transmitted: Colour
    ) -> tuple[Colour, Colour, Colour]:
        """Blend the stages into a frame buffer that holds `buffer + transmitted * background`.

        Returns those two as the screen shows them, and the mask of the first stage's alpha test.
        """
        sampler, colours, stages = self._sampler, self._colours, self._picture.stages
        mask: Colour = WHITE
        for index, stage in enumerate(stages):
            colour, alpha = (
                sampler.sample(stage, uvs)
                if stage.frames
                else (WHITE, sampler.tint(stage.effects.alpha))
            )
            colour = colours.times(self._encoded(colour), self._tint(stage))
            if stage.effects.is_lit or not stage.frames:
                colour = colours.times(colour, self._light)
            # The first stage's holes go through all stages, unless they only tint the background.
            masks_all = not index and self._spec.blend is not BlendMode.MULTIPLY
            if stage.alpha_test and masks_all:
                mask = sampler.alpha_mask(alpha, stage.alpha_test)
            added, kept = sampler.blend_terms(stage, colour, alpha, is_tested=not masks_all)
            can_overflow = buffer != BLACK and stage.effects.factors[1] in _BRIGHTENING
            buffer = colours.plus(colours.times(buffer, kept), added)
            transmitted = colours.times(transmitted, kept)
            if can_overflow and index < len(stages) - 1:
                buffer = colours.at_most_white(buffer)
        return colours.times(buffer, (OVERBRIGHT,) * 3), transmitted, mask

    def _tint(self, stage: TextureStage) -> Colour:
        if stage.effects.colour is not Varying.ONE_MINUS_VERTEX:
            return self._sampler.tint(stage.effects.colour)
        # The light map stands in for the vertices' light, which the compiler makes much the same.
        return self._colours.times(self._colours.minus(WHITE, self._light), (1 / OVERBRIGHT,) * 3)

    @cached_property
    def _light(self) -> Socket:
        """The baked light as the frame buffer holds it, which is half of what the screen shows."""
        light, has_styles = self._picture.light, self._spec.has_light_styles
        return baked_light(self._graph, light, has_styles=has_styles, fraction=1 / OVERBRIGHT)

    def _encode(self, linear: Colour) -> Colour:
        return linear if linear in (BLACK, WHITE) else encoded(self._graph, linear)

    def _shader(self, colour: Colour, transmitted: Colour, mask: Colour) -> Socket:
        """Show a gamma-encoded colour over a fraction of the background, where `mask` is 1."""
        graph, hides_back = self._graph, self._picture.hides_back
        colour, transmitted = self._fogged(colour, transmitted)
        if transmitted == BLACK:
            shader = (front_only if hides_back else decoded)(graph, colour, self._limit)
        else:
            is_blended = self._spec.blend in (BlendMode.ADD, BlendMode.MULTIPLY)
            shader = blended(graph, colour, transmitted, self._limit, can_brighten=is_blended)
            if hides_back:
                is_drawn = graph.math("SUBTRACT", 1.0, is_seen_from_behind(graph))
                mask = self._colours.times(mask, is_drawn)
        if mask == WHITE:
            return shader
        return graph.output("MixShader", mask, graph.output("BsdfTransparent"), shader)

    def _fogged(self, colour: Colour, transmitted: Colour) -> tuple[Colour, Colour]:
        if not self._picture.fog:
            return colour, transmitted
        graph = self._graph
        fog, cover, is_inside = graph.add("Group", node_tree=fog_group(self._picture.fog)).outputs
        if self._spec.sky and not self._picture.stages:
            # The game draws a sky box with no fog, unless a fog's inner face is in front of it.
            cover = graph.math("MULTIPLY", cover, graph.math("SUBTRACT", 1.0, is_inside))
        if transmitted == BLACK:
            return graph.output("MixRGB", cover, colour, fog), BLACK
        # A see-through surface fades away, since what is behind it is covered already.
        faded = graph.output("MixRGB", cover, colour, BLACK)
        return faded, graph.output("MixRGB", cover, transmitted, WHITE)
