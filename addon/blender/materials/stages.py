"""Builds the nodes for one shader stage: its coordinates, its image, its tint and its blend."""

from collections.abc import Callable
from dataclasses import replace

from bpy.types import Node

from ...core.formats.shaders.records import AlphaTest, Effects, Factor, Varying, Wave
from ...core.materials.specs import MaterialSpec
from ...core.materials.textures import TextureStage
from .animation import Animator
from .deforms import Deformer
from .nodes import BLACK, WHITE, Colour, Colours, NodeGraph, Socket

# The corner attribute that holds 1 minus the game's vertex alpha. A mesh without it is opaque.
FADE_ATTRIBUTE = "map_fade"
# In every level, the game takes the highlight of `lightingSpecular` from a light at this point.
_HIGHLIGHT_ORIGIN = (-960.0, 1980.0, 96.0)

# A function (image, optional UVs, **node settings) that adds an Image Texture node.
ImageNodeMaker = Callable[..., Node]


class StageSampler:
    """Serves one material. A stage that is asked for twice gets its nodes only once."""

    def __init__(self, graph: NodeGraph, spec: MaterialSpec, image: ImageNodeMaker) -> None:
        self.graph, self._spec, self.image = graph, spec, image
        self._scale = spec.scale or (spec.game_picture.scale if spec.game_picture else 0.0)
        self.animator, self.colours = Animator(graph, self._scale), Colours(graph)
        self.deformer = Deformer(graph, self.animator, *(spec.deforms or ((), 1.0)))
        self._samples: dict[object, tuple[Colour, Colour]] = {}

    def sample(self, stage: TextureStage, uvs: Socket | None) -> tuple[Colour, Colour]:
        """Return a stage's linear colour, before `rgbGen`, and its alpha."""
        key = stage.frames, replace(stage.effects, colour=Effects().colour, is_lit=False), uvs
        if key not in self._samples:
            colour, alpha = self._sample(stage, self._coordinates(stage.effects, uvs))
            self._samples[key] = colour, self.colours.times(alpha, self.tint(stage.effects.alpha))
        return self._samples[key]

    def blend_terms(
        self, stage: TextureStage, colour: Colour, alpha: Colour, *, is_tested: bool
    ) -> tuple[Colour, Colour]:
        """Return what a stage adds to the frame buffer, and the fraction that it keeps of it.

        The stage's alpha test applies only if `is_tested`.
        """
        colours, effects = self.colours, stage.effects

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
        if is_tested and stage.alpha_test:
            mask = self.alpha_mask(alpha, stage.alpha_test)
            added = colours.times(added, mask)
            kept = colours.plus(colours.times(kept, mask), colours.minus(WHITE, mask))
        return added, kept

    def alpha_mask(self, alpha: Colour, test: AlphaTest) -> Socket:
        """Build an alpha test, with exactly the nodes that the glTF exporter reads as a mask."""
        below = self.graph.math("LESS_THAN", alpha, test.threshold)
        return below if test.keeps_below else self.graph.math("SUBTRACT", 1.0, below)

    def _sample(self, stage: TextureStage, uvs: Socket | None) -> tuple[Colour, Colour]:
        """Return the colour and the alpha of a stage's image, or of its `animMap` frame."""
        colours, graph, count = self.colours, self.graph, len(stage.frames)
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
            node = self.image(image, uvs, extension=extension)
            if image == self._spec.image:
                colours.keep_first(node.outputs["Color"])
            weight = graph.math("COMPARE", frame, index + 0.5, 0.5) if frame else WHITE
            colour = colours.plus(colour, colours.times(node.outputs["Color"], weight))
            if needs_alpha:
                alpha = colours.plus(alpha, colours.times(node.outputs["Alpha"], weight))
        return colour, alpha

    def tint(self, tint: tuple[float, ...] | float | Wave | Varying) -> Colour:
        graph = self.graph
        if isinstance(tint, Wave):
            return graph.output("Clamp", self.animator.wave(tint))
        if tint is Varying.SPECULAR:
            return self._highlight()
        if isinstance(tint, Varying):
            fade = graph.add("Attribute", attribute_name=FADE_ATTRIBUTE).outputs[2]
            return graph.math("SUBTRACT", 1.0, fade) if tint is Varying.VERTEX else fade
        return tint if isinstance(tint, tuple) else (tint,) * 3

    def _highlight(self) -> Socket:
        graph, geometry = self.graph, self.graph.add("NewGeometry").outputs
        lamp = tuple(each * self._scale for each in _HIGHLIGHT_ORIGIN)
        ray = graph.vector("NORMALIZE", graph.vector("SUBTRACT", geometry["Position"], lamp))
        mirrored = graph.vector("REFLECT", ray, geometry["Normal"])
        cosine = graph.vector("DOT_PRODUCT", mirrored, geometry["Incoming"])
        return graph.math("POWER", graph.math("MAXIMUM", cosine, 0.0), 4.0)

    def _coordinates(self, effects: Effects, uvs: Socket | None) -> Socket | None:
        """Return a stage's UVs after `tcGen` and `tcMod`, or None to use the mesh's UV map."""
        graph = self.graph
        if isinstance(effects.tc_gen, tuple) and self._scale:
            position = graph.add("NewGeometry").outputs["Position"]
            s, t = (tuple(n / self._scale for n in axis) for axis in effects.tc_gen)
            across, down = (graph.vector("DOT_PRODUCT", position, axis) for axis in (s, t))
            uvs = graph.output("CombineXYZ", across, graph.math("SUBTRACT", 1.0, down))
        elif effects.tc_gen is Varying.REFLECTION:
            _, y, z = graph.add("SeparateXYZ", self.deformer.reflection()).outputs
            centred = graph.output("CombineXYZ", y, z)
            uvs = graph.vector("MULTIPLY_ADD", centred, (0.5,) * 3, (0.5,) * 3)
        for mod in effects.tc_mods:
            uvs = self.animator.apply_tc_mod(uvs or graph.output("UVMap"), mod)
        return uvs
