"""How a stage is drawn: where its image lies, how it is tinted, and how it is blended."""

from dataclasses import dataclass
from enum import StrEnum

from ...arrays import Colour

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
