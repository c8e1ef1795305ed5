"""Picks a texture's images from its shader's stages, and builds the stages of a material."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..formats.images.image import Image
from ..formats.shaders.records import (
    ADD,
    BLEND,
    FILTER,
    REPLACE,
    BlendMode,
    Effects,
    Factor,
    Shader,
    Stage,
    StageRole,
    TcMod,
    Varying,
    Wave,
)
from ..formats.shaders.values import first_word
from ..games.lights import OVERBRIGHT, scale_colour
from .textures import Texture, TextureStage

# EEVEE allows few textures per material. Above this limit, animation frames are dropped evenly.
_MAX_IMAGES = 20
# The game allows eight stages in a shader.
_MAX_STAGES = 8
# A shader's only stage can be drawn as a plain image if it has one of these blend functions.
_PLAIN_FACTORS = (REPLACE, ADD, BLEND, FILTER, (Factor.ZERO, Factor.SRC_COLOR))
_WHITE_IMAGES = ("$whiteimage", "*white", "_white")


def colour_paths(shader: Shader) -> list[str]:
    return [shader.base.image if shader.base else "", *shader.fallback_images]


def emission_paths(shader: Shader) -> list[str]:
    return [
        stage.image
        for stage in shader.stages
        if stage.role is StageRole.COLOUR
        and stage.blend is BlendMode.ADD
        and not (stage is shader.base or stage.is_conditional or stage.is_reflection)
    ]


def role_paths(shader: Shader, role: StageRole) -> list[str]:
    return [stage.image for stage in shader.stages if stage.role is role][:1]


def shader_stages(
    shader: Shader, find_image: Callable[[str], Image | None]
) -> tuple[TextureStage, ...]:
    """Load the images of a shader's stages, skipping any stage whose image is missing.

    Returns () if the shader is simple enough to draw as a plain image, or its main image is
    missing.
    """
    stages = [s for s in shader.stages if s.role is StageRole.DIFFUSE][:1]
    stages += [s for s in shader.stages if s.role is StageRole.COLOUR and not s.is_conditional]
    if _are_plain(stages, shader) or not (shader.base and find_image(shader.base.image)):
        return ()
    # Light a wall even if its author forgot the `$lightmap` stage.
    lacks_light = not any(stage.is_lightmap or stage.effects.is_lit for stage in stages)
    lacks_light &= {"nolightmap", "sky"}.isdisjoint(shader.surface_parms or ())
    lit = [
        replace(stage, effects=replace(stage.effects, is_lit=True))
        if lacks_light and stage.blend is not BlendMode.ADD
        else stage
        for stage in stages
    ]
    return _loaded(lit, find_image)


def overbright_stages(
    shader: Shader, find_image: Callable[[str], Image | None]
) -> tuple[TextureStage, ...]:
    """Load a shader's stages as Quake 3 draws them, into a frame buffer that is shown doubled.

    Returns () if the shader's main image is missing, or the shader was not written for Quake 3.
    """
    if (shader.base and not find_image(shader.base.image)) or _is_for_darkplaces(shader):
        return ()
    stages, has_depth = [], False
    for stage in shader.stages:
        # `depthFunc equal` draws nothing until an earlier stage has written the surface's depth.
        needs_depth = first_word(stage.words.after("depthfunc")) == "equal"
        if stage.role is StageRole.COLOUR and (has_depth or not needs_depth):
            stages.append(replace(stage, effects=_overbright_effects(stage)))
            has_depth |= stage.effects.factors == REPLACE or "depthwrite" in stage.words
    return _loaded(stages, find_image)


def _is_for_darkplaces(shader: Shader) -> bool:
    """Detect a bare `$lightmap` after the image. Quake 3 would show the light and no image."""
    covering = [each for each in shader.stages if each.blend is not BlendMode.ADD]
    return (
        len(covering) > 1 and covering[-1].is_lightmap and covering[-1].effects.factors == REPLACE
    )


def _overbright_effects(stage: Stage) -> Effects:
    colour, gain = stage.effects.colour, 1 / OVERBRIGHT if stage.is_halved else 1.0
    if first_word(stage.words.after("rgbgen")) == Varying.ONE_MINUS_VERTEX:
        colour = Varying.ONE_MINUS_VERTEX
    elif isinstance(colour, Wave):
        colour = replace(colour, base=colour.base * gain, amplitude=colour.amplitude * gain)
    elif isinstance(colour, tuple):
        colour = scale_colour(colour, gain)
    alpha = Varying.SPECULAR if Varying.SPECULAR in stage.words else stage.effects.alpha
    return replace(stage.effects, colour=colour, alpha=alpha)


def _loaded(
    stages: list[Stage], find_image: Callable[[str], Image | None]
) -> tuple[TextureStage, ...]:
    loaded = []
    for stage in stages[:_MAX_STAGES]:
        frames: tuple[Image | None, ...] = (None,)
        if not any(name in stage.words for name in _WHITE_IMAGES):
            paths = stage.frames or filter(None, [stage.image])
            frames = tuple(filter(None, map(find_image, paths)))
        if frames or stage.is_lightmap:
            loaded.append(TextureStage(frames, stage.effects, stage.alpha_test))
    return _within_limit(loaded)


def with_glow_stage(texture: Texture, glow: Image) -> Texture:
    """Add an image such as `wall_glow` on top of a texture's stages, if it has any."""

    def added(stages: tuple[TextureStage, ...], level: float) -> tuple[TextureStage, ...]:
        return stages and (*stages, TextureStage((glow,), Effects(ADD, (level, level, level))))

    return replace(
        texture,
        stages=added(texture.stages, 1.0),
        overbright_stages=added(texture.overbright_stages, 1 / OVERBRIGHT),
    )


def animation_stages(frames: Sequence[Texture], rate: float) -> tuple[TextureStage, ...]:
    """Make the stages of an animation that shows `frames` in turn, at `rate` frames a second."""
    stages = [TextureStage(tuple(each.image for each in frames), Effects(rate=rate, is_lit=True))]
    if any(each.emission for each in frames):
        emissions = tuple(each.emission for each in frames)
        stages.append(TextureStage(emissions, Effects(ADD, rate=rate)))
    return _within_limit(stages)


def scrolled_stages(texture: Texture, speed: float) -> tuple[TextureStage, ...]:
    """Return a texture's stages, scrolling to the right at `speed` tiles a second."""
    scroll = TcMod("scroll", (-speed, 0.0))
    return tuple(
        replace(stage, effects=replace(stage.effects, tc_mods=(*stage.effects.tc_mods, scroll)))
        for stage in texture.stages or animation_stages([texture], 0.0)
    )


def _are_plain(stages: list[Stage], shader: Shader) -> bool:
    """Tell whether the stages are one static image, with at most a light map and a glow."""
    drawn = [stage for stage in stages if not stage.is_lightmap]
    factors = [stage.effects.factors for stage in drawn]
    has_a_glow = len(drawn) == 2 and factors[1] == ADD and shader.blend is BlendMode.OPAQUE
    is_unlit = "nolightmap" in (shader.surface_parms or ()) and shader.blend is BlendMode.OPAQUE
    return (
        (len(drawn) == 1 or has_a_glow)
        and all(stage.effects.are_plain and stage.image for stage in drawn)
        and factors[0] in _PLAIN_FACTORS
        and not (shader.cloud_height or (is_unlit and not drawn[0].effects.is_lit))
    )


def _within_limit(stages: list[TextureStage]) -> tuple[TextureStage, ...]:
    while sum(len(stage.frames) for stage in stages) > _MAX_IMAGES:
        most = max(len(stage.frames) for stage in stages)
        stages = [_halved(stage) if len(stage.frames) == most else stage for stage in stages]
    return tuple(stages)


def _halved(stage: TextureStage) -> TextureStage:
    frames = stage.frames[::2]
    rate = stage.effects.rate * len(frames) / len(stage.frames)
    return replace(stage, frames=frames, effects=replace(stage.effects, rate=rate))
