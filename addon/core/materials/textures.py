"""The result of a texture search: the texture's size, images, shader and stages."""

from dataclasses import dataclass, field

from ..arrays import Colour
from ..formats.images.image import Image
from ..formats.shaders.records import AlphaTest, Effects, Shader
from ..games.contents import Warp

# The width and height, in texels, that are assumed for a texture whose image is not found.
DEFAULT_SIZE = (64, 64)
# The endings of a sky box's file names: +X, -X, +Y, -Y, +Z, -Z.
SKY_BOX_FACES = ("rt", "lf", "bk", "ft", "up", "dn")


@dataclass(frozen=True, slots=True)
class TextureStage:
    """A shader stage with its images loaded. The `$lightmap` stage has no frames."""

    # A frame of None is drawn white if it is the only frame, and black otherwise.
    frames: tuple[Image | None, ...]
    effects: Effects
    alpha_test: AlphaTest | None = None


@dataclass(frozen=True, slots=True)
class PbrMaps:
    """A texture's PBR maps, other than its base colour, emission and normals."""

    roughness: Image | None = None
    metallic: Image | None = None
    occlusion: Image | None = None
    packed: Image | None = None  # Occlusion, roughness and metallic, as red, green and blue.
    specular: Image | None = None


NO_MAPS = PbrMaps()


@dataclass(frozen=True, slots=True)
class Texture:
    name: str  # As written in the map.
    size: tuple[int, int] = DEFAULT_SIZE  # Texel coordinates are divided by this to get UVs.
    # Not compared, because textures with the same name have the same shader.
    shader: Shader = field(default=Shader(), compare=False)
    # The (contents, flags, value) in the .wal file, used for sides that have no flags in the map.
    wal_flags: tuple[int, int, int] | None = None
    image: Image | None = None
    # The glow: the fullbright pixels, or the image of a shader's additive stage.
    emission: Image | None = None
    normals: Image | None = None
    green_is_up: bool = False  # `normals` has OpenGL's convention. Doom 3's green points down.
    maps: PbrMaps = NO_MAPS
    # Set if `image` and `emission` are not enough: the texture is animated or has more stages.
    stages: tuple[TextureStage, ...] = ()
    # All the shader's stages, with the colours that Quake 3 gives them under compiled light.
    overbright_stages: tuple[TextureStage, ...] = ()
    next_frame: str = ""  # The next texture of an animation, as the .wal names it.
    is_pixel_art: bool = False
    is_fullbright: bool = False  # Unaffected by light, like a sprite.
    # The six sky box images, in the order of `SKY_BOX_FACES`, or none.
    sky_box: tuple[Image, ...] = ()
    # A Quake sky's backdrop and clouds, which `image` shows one over the other.
    sky_layers: tuple[Image, ...] = ()
    light: float = 0.0  # The strength of the light that the texture emits, in the compiler's units.
    light_colour: Colour | None = None  # The surface light's colour, if the map or shader gives it.
    # If `light_colour` is None, the surface light takes its colour from this image.
    light_image: Image | None = None
    is_tool: bool = False  # The user has listed it as a tool texture.
    liquid_opacity: float | None = None  # From worldspawn keys such as `_wateralpha`.
    warp: Warp | None = None  # How the game sways the image on a liquid.
