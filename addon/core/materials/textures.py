"""What is known about a texture once it has been looked for."""

from dataclasses import dataclass, field

from ..arrays import Colour
from ..formats.images.image import Image
from ..formats.shaders.records import AlphaTest, Effects, Shader

# Width and height, in texels, that a texture counts as when its image is not found.
DEFAULT_SIZE = (64, 64)


@dataclass(frozen=True, slots=True)
class TextureLayer:
    """A stage with its images. One that has none stands for the light that falls on the surface."""

    frames: tuple[Image | None, ...]  # None is white, or black if there are several.
    effects: Effects
    alpha_test: AlphaTest | None = None


@dataclass(frozen=True, slots=True)
class PbrMaps:
    """The images that say how a surface takes light, but for its normals."""

    roughness: Image | None = None
    metallic: Image | None = None
    occlusion: Image | None = None
    packed: Image | None = None  # Occlusion, roughness and metallic, as red, green and blue.
    specular: Image | None = None


NO_MAPS = PbrMaps()


@dataclass(frozen=True, slots=True)
class Texture:
    name: str  # As written in the map.
    size: tuple[int, int] = DEFAULT_SIZE  # What texel coordinates are divided by.
    shader: Shader = field(default=Shader(), compare=False)  # Its name decides which.
    # The (contents, flags, value) in its .wal, for sides that give none of their own.
    wal_flags: tuple[int, int, int] | None = None
    image: Image | None = None
    emission: Image | None = None  # Shows whatever the light: fullbrights, or an added stage.
    normals: Image | None = None
    green_is_up: bool = False  # In `normals`, as in OpenGL. Doom 3's green points down.
    maps: PbrMaps = NO_MAPS
    # Where `image` and `emission` do not say it all: it moves, or has more stages.
    layers: tuple[TextureLayer, ...] = ()
    next_frame: str = ""  # As its .wal names it.
    is_pixel_art: bool = False
    is_fullbright: bool = False  # Light makes no difference to it, as to a sprite.
    # What it shows where it is sky: none, or the six faces in the order of `SKY_BOX_FACES`.
    sky_box: tuple[Image, ...] = ()
    light: float = 0.0  # What its surface emits, in the compiler's units.
    light_colour: Colour | None = None  # Where the map or a shader gives it.
    light_image: Image | None = None  # Else the image that it takes its colour from.
    is_tool: bool = False  # The user has named it as one.
    liquid_opacity: float | None = None  # Where the map says how clear this liquid is.


# The endings of a sky box's file names: +X, -X, +Y, -Y, +Z, -Z.
SKY_BOX_FACES = ("rt", "lf", "bk", "ft", "up", "dn")
