"""The colour of a surface's light."""

from functools import cache, partial

from ...arrays import Colour
from ...formats.images.image import GAMMA, Image
from ...games.lights import WHITE, SurfaceLights, ratios
from ...materials.pixels import Decoder, no_decoder
from ...materials.textures import Texture

_UNKNOWN = (0.4, 0.4, 0.4)  # For a missing image.


def _mean_colour(decode: Decoder, image: Image) -> Colour:
    """The mean of an image's pixels, as painted."""
    if image.paletted:
        red, green, blue = (value ** (1 / GAMMA) for value in image.colour)
    elif (pixels := decode(image)) is not None:
        red, green, blue = pixels.reshape(-1, 4).mean(axis=0)[:3].tolist()
    else:
        return WHITE
    return red, green, blue


class LightColours:
    def __init__(self, decode: Decoder = no_decoder) -> None:
        self._mean = cache(partial(_mean_colour, decode))

    def of(self, texture: Texture, rules: SurfaceLights) -> Colour:
        if texture.shader.light_colour:
            return ratios(texture.shader.light_colour)
        image = texture.light_image or texture.image
        tint = rules.tint(self._mean(image) if image else _UNKNOWN)
        own = texture.light_colour or WHITE
        return tint[0] * own[0], tint[1] * own[1], tint[2] * own[2]
