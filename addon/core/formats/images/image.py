"""The `Image` type, for images that Blender can decode, and the limit on image size."""

from dataclasses import dataclass, field
from pathlib import Path

from ...arrays import Colour
from ...digests import digest
from ...problems import DamageError

# An image's stored colour, raised to this power, is approximately linear.
GAMMA = 2.2
# The largest texture that graphics cards take. The games' own limits are far lower.
MAX_IMAGE_SIDE = 16384


@dataclass(frozen=True, slots=True)
class Image:
    """An image in a format that Blender reads. Images with the same content are equal."""

    digest: str
    name: str = field(compare=False)  # A file name, with its format's extension.
    size: tuple[int, int] = field(compare=False)
    # The path of a file on disk, or the file's bytes.
    source: Path | bytes = field(compare=False, repr=False)
    paletted: bool = field(default=False, compare=False)
    # The mean linear colour of the pixels, or grey if only Blender can decode them.
    colour: Colour = field(default=(0.3, 0.3, 0.3), compare=False)
    # Guessed from the header, without decoding the pixels.
    may_have_alpha: bool = field(default=False, compare=False)

    def content(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source


def check_image_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise DamageError("has no pixels")
    if max(width, height) > MAX_IMAGE_SIDE:
        raise DamageError(f"is {width} x {height}, over the limit of {MAX_IMAGE_SIDE} a side")


def image_digest(content: bytes) -> str:
    return digest(content, length=24)
