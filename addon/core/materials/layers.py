"""The layers of a texture that is more than one still image with its glow."""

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

# Which of a shader's stages give a material's images. Of several paths, the first found counts.


def colour_paths(shader: Shader) -> list[str]:
    return [shader.base.image if shader.base else "", *shader.stand_ins]


def emission_paths(shader: Shader) -> list[str]:
    return [
        stage.image
        for stage in shader.stages
        if stage.role is StageRole.COLOUR
        and stage.blend is BlendMode.ADD
        and not (stage is shader.base or stage.is_conditional or stage.is_reflection)
    ]


def normal_paths(shader: Shader) -> list[str]:
    return [stage.image for stage in shader.stages if stage.role is StageRole.NORMALS][:1]


def specular_paths(shader: Shader) -> list[str]:
    return [stage.image for stage in shader.stages if stage.role is StageRole.SPECULAR][:1]


# EEVEE has few samplers for a material. Past this, animations lose frames evenly.
MAX_IMAGES = 20
# The game allows eight.
_MAX_LAYERS = 8
# The ways to blend that a material with one image has too.
_PLAIN_FACTORS = (REPLACE, ADD, BLEND, FILTER, (Factor.ZERO, Factor.SRC_COLOR))
_WHITE_IMAGES = ("$whiteimage", "*white", "_white")


def shader_layers(
    shader: Shader, find_image: Callable[[str], Image | None]
) -> tuple[TextureLayer, ...]:
    """A stage whose image is not found is left out."""
    stages = [s for s in shader.stages if s.role is StageRole.DIFFUSE][:1]
    stages += [s for s in shader.stages if s.role is StageRole.COLOUR and not s.is_conditional]
    if _are_plain(stages, shader) or not (shader.base and find_image(shader.base.image)):
        return ()
    # A wall whose author forgot its light map is lit all the same.
    lacks_light = not any(stage.is_lightmap or stage.effects.is_lit for stage in stages)
    lacks_light &= {"nolightmap", "sky"}.isdisjoint(shader.surface_parms or ())
    layers = []
    for stage in stages[:_MAX_LAYERS]:
        frames: tuple[Image | None, ...] = (None,)
        if not any(name in stage.words for name in _WHITE_IMAGES):
            frames = tuple(
                filter(None, map(find_image, stage.frames or filter(None, [stage.image])))
            )
        is_lit = stage.effects.is_lit or (lacks_light and stage.blend is not BlendMode.ADD)
        if frames or stage.is_lightmap:
            layers.append(
                TextureLayer(frames, replace(stage.effects, is_lit=is_lit), stage.alpha_test)
            )
    return _within_limit(layers)


def frame_layers(frames: Sequence[Texture], rate: float) -> tuple[TextureLayer, ...]:
    """For textures that are shown in turn."""
    layers = [TextureLayer(tuple(each.image for each in frames), Effects(rate=rate, is_lit=True))]
    if any(each.emission for each in frames):
        layers.append(
            TextureLayer(tuple(each.emission for each in frames), Effects(ADD, rate=rate))
        )
    return _within_limit(layers)


def scrolled_layers(texture: Texture, speed: float) -> tuple[TextureLayer, ...]:
    """With the image moving to the right, by so many tiles a second."""
    scroll = TcMod("scroll", (-speed, 0.0))
    return tuple(
        replace(layer, effects=replace(layer.effects, tc_mods=(*layer.effects.tc_mods, scroll)))
        for layer in texture.layers or frame_layers([texture], 0.0)
    )


def _are_plain(stages: list[Stage], shader: Shader) -> bool:
    """Whether they are one image that stands still, with the light and a glow at most."""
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
    while sum(len(layer.frames) for layer in layers) > MAX_IMAGES:
        most = max(len(layer.frames) for layer in layers)
        layers = [_halved(layer) if len(layer.frames) == most else layer for layer in layers]
    return tuple(layers)


def _halved(layer: TextureLayer) -> TextureLayer:
    frames = layer.frames[::2]
    rate = layer.effects.rate * len(frames) / len(layer.frames)
    return replace(layer, frames=frames, effects=replace(layer.effects, rate=rate))
