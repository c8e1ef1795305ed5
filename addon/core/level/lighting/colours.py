"""The colour of a surface's light."""

from collections.abc import Callable
from functools import cache

from ...arrays import Colour
from ...formats.images.image import GAMMA, Image
from ...games.lights import WHITE, SurfaceLights, ratios
from ...materials.textures import Texture

# The mean of an image's pixels, as painted. Only Blender can decode most formats.
MeanColour = Callable[[Image], Colour]

_UNKNOWN = (0.4, 0.4, 0.4)  # For a missing image.


def known_mean(image: Image) -> Colour:
    red, green, blue = (value ** (1 / GAMMA) for value in image.colour)
    return (red, green, blue) if image.paletted else WHITE


class LightColours:
    def __init__(self, mean_colour: MeanColour = known_mean) -> None:
        self._mean = cache(mean_colour)

    def of(self, texture: Texture, rules: SurfaceLights) -> Colour:
        if texture.shader.light_colour:
            return ratios(texture.shader.light_colour)
        image = texture.light_image or texture.image
        tint = rules.tint(self._mean(image) if image else _UNKNOWN)
        own = texture.light_colour or WHITE
        return tint[0] * own[0], tint[1] * own[1], tint[2] * own[2]
