"""What only an image's pixels can tell: whether it is see-through, and a Quake sky's two layers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..formats.images.image import Image, image_digest
from ..formats.images.png import png_of_colours
from ..formats.shaders.records import AlphaTest, BlendMode, Shader

# An image's (height, width, 4) pixels from 0 to 1, bottom row first. Only Blender can decode most
# formats, and without it there are none.
Decoder = Callable[[Image], NDArray[np.float32] | None]

_CUT_OUT, _BLENDED = Shader(alpha_test=AlphaTest()), Shader(blend=BlendMode.ALPHA)
# An alpha below the first is a hole, and one above the second is opaque.
_HOLE, _OPAQUE = 0.1, 0.9
# By an image's digest. Decoding is slow, and every reload asks again.
_transparencies: dict[str, Shader | None] = {}


def no_decoder(image: Image) -> None:
    return None


def transparency_of(image: Image, decode: Decoder) -> Shader | None:
    """None for an opaque image. It is cut out if it has more holes than half-clear pixels."""
    if image.may_have_alpha and image.digest not in _transparencies:
        if (pixels := decode(image)) is None:
            return None
        holes, clear = (np.count_nonzero(pixels[..., 3] < limit) for limit in (_HOLE, _OPAQUE))
        _transparencies[image.digest] = (
            _CUT_OUT if 2 * holes > clear else _BLENDED if clear else None
        )
    return _transparencies.get(image.digest)


def is_layered_sky(name: str, size: tuple[int, int]) -> bool:
    """Quake's sky has two square layers side by side: the clouds, and what is behind them."""
    return name.startswith("sky") and size[0] == 2 * size[1]


def flattened_sky(image: Image, decode: Decoder) -> Image:
    """The clouds over their backdrop. Their holes are black, as in Quake's palette, or clear."""
    if (pixels := decode(image)) is None:
        return image
    clouds, backdrop = np.hsplit(pixels[::-1].clip(0, 1), 2)
    cover = clouds[..., 3:] * clouds[..., :3].any(axis=2, keepdims=True)
    colours = (255 * (cover * clouds + (1 - cover) * backdrop)[..., :3]).round().astype(np.uint8)
    return replace(
        image,
        digest=image_digest(colours.tobytes()),
        name=f"{image.name.rpartition('.')[0]}.png",
        size=(image.size[1], image.size[1]),
        source=png_of_colours(colours),
        may_have_alpha=False,
    )
