"""Data types for a parsed shader: its stages, and the properties of its surface."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from ...arrays import Colour
from .syntax import Block

Vector = tuple[float, float, float]


class Factor(StrEnum):
    """OpenGL's blend factors, as the scripts write them."""

    ZERO = "gl_zero"
    ONE = "gl_one"
    SRC_COLOR = "gl_src_color"
    ONE_MINUS_SRC_COLOR = "gl_one_minus_src_color"
    SRC_ALPHA = "gl_src_alpha"
    ONE_MINUS_SRC_ALPHA = "gl_one_minus_src_alpha"
    DST_COLOR = "gl_dst_color"
    ONE_MINUS_DST_COLOR = "gl_one_minus_dst_color"


# Common blend functions, as (source factor, destination factor).
REPLACE, ADD, FILTER = (Factor.ONE, Factor.ZERO), (Factor.ONE,) * 2, (Factor.DST_COLOR, Factor.ZERO)
BLEND = (Factor.SRC_ALPHA, Factor.ONE_MINUS_SRC_ALPHA)


class Varying(StrEnum):
    """Sources of colour, alpha or texture coordinates that vary across a surface."""

    VERTEX = "vertex"
    ONE_MINUS_VERTEX = "oneminusvertex"
    REFLECTION = "environment"
    SPECULAR = "lightingspecular"


@dataclass(frozen=True, slots=True)
class Wave:
    """`base + amplitude * function(phase + frequency * seconds)`. The function's period is 1."""

    function: str
    base: float
    amplitude: float
    phase: float
    frequency: float


@dataclass(frozen=True, slots=True)
class TcMod:
    """One `tcMod` step, which changes a stage's (s, t) texture coordinates. t points down."""

    kind: str  # "scroll", "scale", "rotate", "transform", "stretch" or "turb".
    numbers: tuple[float, ...] = ()
    wave: Wave | None = None


class DeformKind(StrEnum):
    WAVE = "wave"
    MOVE = "move"
    BULGE = "bulge"
    NORMAL = "normal"
    AUTOSPRITE = "autosprite"  # A quad that faces the viewer.
    AUTOSPRITE2 = "autosprite2"  # A quad that turns about its long axis to face the viewer.


@dataclass(frozen=True, slots=True)
class Deform:
    """One `deformVertexes` step."""

    kind: DeformKind
    # A wave's length, a move's direction, a bulge's width, height and speed, or the amplitude and
    # frequency of a normal's wobble.
    numbers: tuple[float, ...] = ()
    wave: Wave | None = None

    @property
    def is_sprite(self) -> bool:
        return self.kind in (DeformKind.AUTOSPRITE, DeformKind.AUTOSPRITE2)

    @property
    def moves_vertices(self) -> bool:
        return self.kind is not DeformKind.NORMAL


@dataclass(frozen=True, slots=True)
class Effects:
    """How a stage is blended, tinted, mapped and animated."""

    factors: tuple[Factor, Factor] = REPLACE
    colour: Colour | Wave | Varying = (1.0, 1.0, 1.0)  # Gamma-encoded, not linear.
    alpha: float | Wave | Varying = 1.0
    # The stage's `tcGen`: environment mapping, or s and t axes that project the position in map
    # units. If None, the stage uses the face's UVs.
    tc_gen: Varying | tuple[Vector, Vector] | None = None
    tc_mods: tuple[TcMod, ...] = ()
    clamps: bool = False
    rate: float = 0.0  # The frames per second of an `animMap`.
    is_lit: bool = False  # True if lit without a `$lightmap` stage, as by `rgbGen vertex`.

    @property
    def needs_position(self) -> bool:
        is_turbulent = any(mod.kind == "turb" for mod in self.tc_mods)
        return isinstance(self.tc_gen, tuple) or is_turbulent or self.alpha is Varying.SPECULAR

    @property
    def are_plain(self) -> bool:
        """Whether the image is drawn at the face's UVs, with no tint and no animation."""
        return self == Effects(self.factors, is_lit=self.is_lit)


class BlendMode(Enum):
    """How a surface combines with what is behind it."""

    OPAQUE = "opaque"
    ALPHA = "alpha"
    ADD = "add"
    MULTIPLY = "multiply"


@dataclass(frozen=True, slots=True)
class AlphaTest:
    threshold: float = 0.5
    keeps_below: bool = False


@dataclass(frozen=True, slots=True)
class Floodlight:
    """q3map2's floodlight. A point is fully lit if there is no obstacle within `distance`."""

    colour: Colour  # Multiplied by the strength.
    distance: float


@dataclass(frozen=True, slots=True)
class Sun:
    """The sun of a Quake 3 sky shader. `azimuth` and `elevation` are in degrees."""

    colour: Colour
    strength: float
    azimuth: float
    elevation: float
    spread: float = 0.0  # The half angle of its penumbra.


@dataclass(frozen=True, slots=True)
class Fog:
    colour: Colour  # Gamma-encoded, not linear.
    depth: float  # The depth at which the fog is opaque, in map units.


@dataclass(frozen=True, slots=True)
class AlphaMod:
    """One `q3map_alphaMod` step, which changes the alpha of vertices."""

    # "set", "scale", "dotproduct", "dotproduct2", "dotproductscale" or "dotproduct2scale".
    kind: str
    numbers: tuple[float, ...]


class StageRole(Enum):
    COLOUR = auto()  # Blended onto the stages before it.
    # Doom 3's diffusemap, bumpmap and specularmap stages:
    DIFFUSE = auto()
    NORMALS = auto()
    SPECULAR = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    words: Block  # All the tokens of the stage.
    image: str  # The image's path. Empty for a built-in image, such as the light map.
    blend: BlendMode
    alpha_test: AlphaTest | None
    role: StageRole = StageRole.COLOUR
    is_conditional: bool = False  # Stages with an `if`, such as highlights, are not drawn.
    effects: Effects = field(default=Effects(), kw_only=True)
    frames: tuple[str, ...] = field(default=(), kw_only=True)  # The image paths of an `animMap`.
    # Quake 3 doubles its whole picture for overbright light. Some kinds of `rgbGen` make up for
    # that by halving the stage's colour.
    is_halved: bool = field(default=False, kw_only=True)

    @property
    def is_reflection(self) -> bool:
        return "environment" in self.words

    @property
    def is_lightmap(self) -> bool:
        return "$lightmap" in self.words


@dataclass(frozen=True, slots=True)
class StyleStage:
    """A stage that q3map2 writes for a light style, which the engine itself does not have."""

    page: int  # The number of its light map's file, or -1 for the surface's own page.
    shift: tuple[float, float]  # From the surface's light map coordinates to the style's.
    wave: Wave
    gain: float  # The factor on the wave, relative to the surface's own light map.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Shader:
    """A Quake 3 shader or a Doom 3 material. The defaults describe a plain image."""

    stages: tuple[Stage, ...] = ()
    base: Stage | None = None  # The stage with the surface's main image.
    fallback_images: tuple[str, ...] = ()  # Fallbacks for the base stage's image, best first.
    # Lower-case `surfaceparm` names, such as "nodraw" or "water". None for an image with no shader.
    surface_parms: frozenset[str] | None = None
    # How the stages, taken together, combine with what is behind the surface.
    blend: BlendMode = BlendMode.OPAQUE
    alpha_test: AlphaTest | None = None
    two_sided: bool = False
    shade_angle: float = 0.0  # The largest angle between faces that is shaded smooth, in degrees.
    light: float = 0.0  # `q3map_surfaceLight`: how much light the surface emits.
    # The emitted light's colour. If None, it comes from the first of `lit_by` that exists.
    light_colour: Colour | None = None
    lit_by: tuple[str, ...] = ()
    light_subdivision: float = 999.0  # q3map2 cuts a glowing face into pieces of at most this size.
    backsplash: tuple[float, ...] = ()  # `q3map_backsplash`: a percentage and a distance.
    sky_light: float = 0.0
    floodlight: Floodlight | None = None  # Applies only to faces with this shader.
    suns: tuple[Sun, ...] = ()
    sky_box: str = ""
    cloud_height: float = 0.0  # The height of a sky's cloud layers, in map units.
    fog: Fog | None = None
    polygon_offset: bool = False  # A decal: drawn in front of any coplanar face.
    # The number of a file such as lm_0000.tga that the shader uses in place of `$lightmap`, or -1.
    light_page: int = -1
    style_stages: tuple[StyleStage, ...] = ()  # These are not among `stages`.
    deforms: tuple[Deform, ...] = ()
    tess_size: float = 0.0  # The compiler cuts faces along a grid of this size. 0 means no grid.
    # The next three are `q3map_tcGen`, `q3map_tcMod` and `q3map_alphaMod`, which q3map2 bakes into
    # a face's vertices.
    tc_gen: tuple[Vector, Vector] | None = None  # The s and t axes that replace the face's own.
    tc_matrix: tuple[Vector, Vector] | None = None  # Multiplies (s, t, 1) to get the new (s, t).
    alpha_mods: tuple[AlphaMod, ...] = ()
    clips_model: bool = False  # Makes the triangles of a `misc_model` solid.
    # `q3map_indexed`: the entity's index map (`alphamap`) chooses which terrain shaders replace
    # this one.
    is_indexed: bool = False
    # `q3map_terrain`: like `is_indexed`, and the texture is projected from above at half scale.
    is_terrain: bool = False
    # `q3map_alphaMod volume`: a brush with this shader applies `alpha_mods` to the vertices of
    # other surfaces inside it.
    is_alpha_volume: bool = False
    # `q3map_textureSize`: the size by which texel coordinates are divided to get UVs. If None, the
    # size of the first image in `sized_by` that exists is used.
    size: tuple[int, int] | None = None
    sized_by: tuple[str, ...] = ()

    @property
    def cut_out(self) -> bool:
        return self.alpha_test is not None

    @property
    def translucent(self) -> bool:
        return self.blend is not BlendMode.OPAQUE

    @property
    def moves_vertices(self) -> bool:
        """Whether faces move as the game plays, and so must share no vertices with still ones."""
        return any(each.moves_vertices for each in self.deforms)

    @property
    def sprite(self) -> DeformKind | None:
        """The kind of autosprite that the shader makes of each quad, if any."""
        return next((each.kind for each in self.deforms if each.is_sprite), None)

    @property
    def is_volume(self) -> bool:
        """Whether this is a pure fog, and not a liquid with fog under its surface."""
        parms = self.surface_parms or frozenset()
        return "fog" in parms and parms.isdisjoint(("water", "slime", "lava"))
