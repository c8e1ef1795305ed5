"""What a shader says: its stages, and the properties of its surface."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from ...arrays import Colour
from .syntax import Block

# How a stage is drawn: where its image lies, how it is tinted, and how it is blended.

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


# Pairs of factors, for a stage and for what is under it.
REPLACE, ADD, FILTER = (Factor.ONE, Factor.ZERO), (Factor.ONE,) * 2, (Factor.DST_COLOR, Factor.ZERO)
BLEND = (Factor.SRC_ALPHA, Factor.ONE_MINUS_SRC_ALPHA)


class Varying(StrEnum):
    """What changes over a surface, and is no image."""

    VERTEX = "vertex"
    ONE_MINUS_VERTEX = "oneminusvertex"
    REFLECTION = "environment"


@dataclass(frozen=True, slots=True)
class Wave:
    """`base + amplitude * function(phase + frequency * seconds)`, whose period is 1."""

    function: str
    base: float
    amplitude: float
    phase: float
    frequency: float


@dataclass(frozen=True, slots=True)
class TcMod:
    """One step from a face's texture coordinates, whose t points down, to a stage's."""

    kind: str  # "scroll", "scale", "rotate", "transform", "stretch" or "turb".
    numbers: tuple[float, ...] = ()
    wave: Wave | None = None


@dataclass(frozen=True, slots=True)
class Effects:
    factors: tuple[Factor, Factor] = REPLACE
    colour: Colour | Wave = (1.0, 1.0, 1.0)  # As painted, not linear.
    alpha: float | Wave | Varying = 1.0
    # In place of the face's coordinates: a reflection, or the axes of s and t in map units.
    tc_gen: Varying | tuple[Vector, Vector] | None = None
    tc_mods: tuple[TcMod, ...] = ()
    clamps: bool = False
    rate: float = 0.0  # Frames a second.
    is_lit: bool = False  # Without the help of a light map's stage.

    @property
    def needs_position(self) -> bool:
        return isinstance(self.tc_gen, tuple) or any(mod.kind == "turb" for mod in self.tc_mods)

    @property
    def are_plain(self) -> bool:
        """Its image stands still on the face, as it is painted."""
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
    """q3map2's light for open space: a point gets all of it if nothing is within the distance."""

    colour: Colour  # With the strength in it.
    distance: float


@dataclass(frozen=True, slots=True)
class Sun:
    """The sun of a Quake 3 sky shader. The angles, in degrees, point toward it."""

    colour: Colour
    strength: float
    azimuth: float
    elevation: float
    spread: float = 0.0  # The half angle of its penumbra.


@dataclass(frozen=True, slots=True)
class Fog:
    colour: Colour  # As painted, not linear.
    depth: float  # At which nothing shows through it, in map units.


@dataclass(frozen=True, slots=True)
class AlphaMod:
    """A step in q3map2's making of a vertex's alpha."""

    kind: str  # "set", "scale", or "dotproduct" with "2" for its square and "scale" for a range.
    numbers: tuple[float, ...]


class StageRole(Enum):
    COLOUR = auto()  # Blended onto the stages before it.
    # The inputs of Doom 3's lighting:
    DIFFUSE = auto()
    NORMALS = auto()
    SPECULAR = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    words: Block  # All that it says.
    image: str  # Its path. Empty for one that the game makes, such as the light map.
    blend: BlendMode
    alpha_test: AlphaTest | None
    role: StageRole = StageRole.COLOUR
    is_conditional: bool = False  # Off until the game switches it on, as a highlight is.
    effects: Effects = field(default=Effects(), kw_only=True)
    frames: tuple[str, ...] = field(default=(), kw_only=True)  # If it has several images.

    @property
    def is_reflection(self) -> bool:
        return "environment" in self.words

    @property
    def is_lightmap(self) -> bool:
        return "$lightmap" in self.words


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Shader:
    """A Quake 3 shader or a Doom 3 material. With its defaults, that of a plain image."""

    stages: tuple[Stage, ...] = ()
    base: Stage | None = None  # The stage that has the surface's own image.
    stand_ins: tuple[str, ...] = ()  # Images to show if that one is not found, best first.
    # In lower case: "nodraw", "trans", "water" and so on. None for a plain image.
    surface_parms: frozenset[str] | None = None
    # What its stages together do with what is behind the surface:
    blend: BlendMode = BlendMode.OPAQUE
    alpha_test: AlphaTest | None = None
    two_sided: bool = False
    shade_angle: float = 0.0  # Up to which its faces are shaded smoothly, in degrees.
    light: float = 0.0
    light_colour: Colour | None = None  # Else it is that of `light_image`, or of its own image.
    light_image: str = ""
    backsplash: tuple[float, ...] = ()  # A percentage, and the distance at which it is made.
    sky_light: float = 0.0
    floodlight: Floodlight | None = None  # On its own faces.
    suns: tuple[Sun, ...] = ()
    sky_box: str = ""
    cloud_height: float = 0.0  # Of a sky's stages, in map units.
    fog: Fog | None = None
    polygon_offset: bool = False  # It is drawn in front of a face that it lies on.
    # What the compiler does to a face's vertices:
    tc_gen: tuple[Vector, Vector] | None = None  # The axes of s and t, in place of its own.
    tc_matrix: tuple[Vector, Vector] | None = None  # From (s, t, 1) to the new s and t.
    alpha_mods: tuple[AlphaMod, ...] = ()
    clips_model: bool = False  # It makes the triangles of a `misc_model` solid.
    is_indexed: bool = False  # Its entity has an index map, which chooses other shaders for it.
    is_terrain: bool = False  # And its image is laid from above, at half scale.
    is_alpha_volume: bool = False  # Its `alpha_mods` are for the vertices inside its brushes.
    # What a face's texel coordinates are divided by: a size, else the first of these images' size.
    size: tuple[int, int] | None = None
    sized_by: tuple[str, ...] = ()

    @property
    def cut_out(self) -> bool:
        return self.alpha_test is not None

    @property
    def translucent(self) -> bool:
        return self.blend is not BlendMode.OPAQUE

    @property
    def is_volume(self) -> bool:
        """It is a fog, and no liquid that has one under its surface."""
        parms = self.surface_parms or frozenset()
        return "fog" in parms and parms.isdisjoint(("water", "slime", "lava"))
