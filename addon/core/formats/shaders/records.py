"""What a shader says: its stages, and the properties of its surface."""

from dataclasses import dataclass
from enum import Enum, auto

from ...arrays import Colour
from .syntax import Block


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
class Sun:
    """The sun of a Quake 3 sky shader. The angles, in degrees, point toward it."""

    colour: Colour
    strength: float
    azimuth: float
    elevation: float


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

    @property
    def is_reflection(self) -> bool:
        return "environment" in self.words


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
    sun: Sun | None = None
    sky_box: str = ""
    # What a face's texel coordinates are divided by: a size, else the first of these images' size.
    size: tuple[int, int] | None = None
    sized_by: tuple[str, ...] = ()

    @property
    def cut_out(self) -> bool:
        return self.alpha_test is not None

    @property
    def translucent(self) -> bool:
        return self.blend is not BlendMode.OPAQUE
