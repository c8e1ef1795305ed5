"""Finds an image's transparency, and splits a Quake sky into its clouds and backdrop."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..formats.images.image import Image, image_digest
from ..formats.images.png import png_of_colours
from ..formats.shaders.records import AlphaTest, BlendMode, Shader

# Decodes an image to (height, width, 4) pixels from 0 to 1, bottom row first. Only Blender can
# decode most formats, so without Blender the result is None.
Decoder = Callable[[Image], NDArray[np.float32] | None]

_CUT_OUT, _BLENDED = Shader(alpha_test=AlphaTest()), Shader(blend=BlendMode.ALPHA)
# A pixel is a hole if its alpha is below `_HOLE`, and opaque if its alpha is above `_OPAQUE`.
_HOLE, _OPAQUE = 0.1, 0.9
# A cache by image digest, because decoding is slow and every reload asks again.
_transparencies: dict[str, Shader | None] = {}


def no_decoder(image: Image) -> None:
    return None


def transparency_of(image: Image, decode: Decoder) -> Shader | None:
    """Return a cut-out or a blended shader to suit an image's alpha, or None if it is opaque."""
    if image.may_have_alpha and image.digest not in _transparencies:
        if (pixels := decode(image)) is None:
            return None
        holes, clear = (np.count_nonzero(pixels[..., 3] < limit) for limit in (_HOLE, _OPAQUE))
        _transparencies[image.digest] = (
            _CUT_OUT if 2 * holes > clear else _BLENDED if clear else None
        )
    return _transparencies.get(image.digest)


def thumbnail(pixels: NDArray[np.float32], side: int) -> NDArray[np.float32]:
    """Scale an image into the middle of a transparent square, without its own transparency."""
    height, width = pixels.shape[:2]
    longest = max(height, width)
    # Each pixel is the mean of four samples, so that a large texture does not look noisy.
    rows, columns = (
        np.linspace(0, each, 2 * max(side * each // longest, 1), endpoint=False).astype(np.int64)
        for each in (height, width)
    )
    samples = pixels[np.ix_(rows, columns)].reshape(len(rows) // 2, 2, len(columns) // 2, 2, 4)
    small = samples.mean(axis=(1, 3)).clip(0, 1)
    small[..., 3] = 1
    margins = [((side - each) // 2, (side - each + 1) // 2) for each in small.shape[:2]]
    return np.pad(small, [*margins, (0, 0)]).astype(np.float32)


def is_layered_sky(name: str, size: tuple[int, int]) -> bool:
    """Detect a Quake sky texture, which is two squares side by side: clouds and backdrop."""
    return name.startswith("sky") and size[0] == 2 * size[1]


def sky_images(image: Image, decode: Decoder) -> tuple[Image, ...]:
    """Return a sky's clouds over its backdrop, then the backdrop alone and the clouds alone.

    Black or transparent cloud pixels are holes. Without a decoder, this returns only `image`.
    """
    if (pixels := decode(image)) is None:
        return (image,)
    clouds, backdrop = np.hsplit(pixels[::-1].clip(0, 1), 2)
    cover = clouds[..., 3:] * clouds[..., :3].any(axis=2, keepdims=True)
    whole = (cover * clouds + (1 - cover) * backdrop)[..., :3]
    # The holes take the backdrop's colour, or texture filtering would give the clouds black edges.
    clouds = np.dstack([np.where(cover > 0, clouds[..., :3], whole), cover])
    layers = {"": whole, "_backdrop": backdrop[..., :3], "_clouds": clouds}
    return tuple(_part_of(image, ending, layer) for ending, layer in layers.items())


def _part_of(image: Image, ending: str, pixels: NDArray[np.floating]) -> Image:
    colours = (255 * pixels).round().astype(np.uint8)
    return replace(
        image,
        digest=image_digest(colours.tobytes()),
        name=f"{image.name.rpartition('.')[0]}{ending}.png",
        size=(colours.shape[1], colours.shape[0]),
        source=png_of_colours(colours),
        may_have_alpha=colours.shape[2] == 4,
    )
