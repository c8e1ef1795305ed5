"""Picks a texture's images from its shader's stages, and builds animated or blended layers."""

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
)
from .textures import Texture, TextureLayer

# EEVEE allows few textures per material. Above this limit, animation frames are dropped evenly.
_MAX_IMAGES = 20
# The game allows eight stages in a shader.
_MAX_LAYERS = 8
# The blend functions that a material can show without layers.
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


def shader_layers(
    shader: Shader, find_image: Callable[[str], Image | None]
) -> tuple[TextureLayer, ...]:
    """Make a layer for each stage whose image is found. Return () if `_are_plain` is true."""
    stages = [s for s in shader.stages if s.role is StageRole.DIFFUSE][:1]
    stages += [s for s in shader.stages if s.role is StageRole.COLOUR and not s.is_conditional]
    if _are_plain(stages, shader) or not (shader.base and find_image(shader.base.image)):
        return ()
    # Light a wall even if its author forgot the `$lightmap` stage.
    lacks_light = not any(stage.is_lightmap or stage.effects.is_lit for stage in stages)
    lacks_light &= {"nolightmap", "sky"}.isdisjoint(shader.surface_parms or ())
    layers = []
    for stage in stages[:_MAX_LAYERS]:
        frames: tuple[Image | None, ...] = (None,)
        if not any(name in stage.words for name in _WHITE_IMAGES):
            paths = stage.frames or filter(None, [stage.image])
            frames = tuple(filter(None, map(find_image, paths)))
        is_lit = stage.effects.is_lit or (lacks_light and stage.blend is not BlendMode.ADD)
        if frames or stage.is_lightmap:
            effects = replace(stage.effects, is_lit=is_lit)
            layers.append(TextureLayer(frames, effects, stage.alpha_test))
    return _within_limit(layers)


def frame_layers(frames: Sequence[Texture], rate: float) -> tuple[TextureLayer, ...]:
    """Make the layers of an animation that shows `frames` in turn, `rate` a second."""
    layers = [TextureLayer(tuple(each.image for each in frames), Effects(rate=rate, is_lit=True))]
    if any(each.emission for each in frames):
        emissions = tuple(each.emission for each in frames)
        layers.append(TextureLayer(emissions, Effects(ADD, rate=rate)))
    return _within_limit(layers)


def scrolled_layers(texture: Texture, speed: float) -> tuple[TextureLayer, ...]:
    """Return a texture's layers, scrolling to the right at `speed` tiles a second."""
    scroll = TcMod("scroll", (-speed, 0.0))
    return tuple(
        replace(layer, effects=replace(layer.effects, tc_mods=(*layer.effects.tc_mods, scroll)))
        for layer in texture.layers or frame_layers([texture], 0.0)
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


def _within_limit(layers: list[TextureLayer]) -> tuple[TextureLayer, ...]:
    while sum(len(layer.frames) for layer in layers) > _MAX_IMAGES:
        most = max(len(layer.frames) for layer in layers)
        layers = [_halved(layer) if len(layer.frames) == most else layer for layer in layers]
    return tuple(layers)


def _halved(layer: TextureLayer) -> TextureLayer:
    frames = layer.frames[::2]
    rate = layer.effects.rate * len(frames) / len(layer.frames)
    return replace(layer, frames=frames, effects=replace(layer.effects, rate=rate))
