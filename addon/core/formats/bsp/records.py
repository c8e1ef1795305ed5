"""Data types for a parsed compiled level, the same for every version of the format.

Positions are in map units. A model's are relative to the `origin` of the entity that shows it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Floats, Ints
from ...geometry.polygons import Planes, Polygons
from ..map.records import MapFile

Bytes = NDArray[np.uint8]

NO_STYLE = 255  # Marks an unused slot in a list of light styles.
# The columns of a corner's values, which are also those of a patch's control points after x, y and
# z: the texture's s and t, a place in the light map, and a vertex colour from 0 to 255.
ST, LIGHT_ST, COLOUR, ALPHA, COLUMNS = slice(0, 2), slice(2, 4), slice(4, 7), 7, 8


class Family(Enum):
    QUAKE = auto()
    HALF_LIFE = auto()
    QUAKE2 = auto()
    QUAKE3 = auto()


class Filling(IntEnum):
    """What fills a brush or a leaf, for the player. Each version has its own numbers for these."""

    EMPTY = 0
    WATER = 1
    SLIME = 2
    LAVA = 3
    CLIP = 4
    SKY = 5
    SOLID = 6


class BspTexture(NamedTuple):
    name: str  # As a .map writes it, so without `textures/`.
    size: tuple[int, int] | None = None  # In texels, if the file says.
    lump: bytes = b""  # The embedded texture, laid out as in a WAD.
    flags: tuple[int, int, int] | None = None  # Quake 2's contents, surface flags and value.
    # The `surfaceparm` words that Quake 3's flags stand for. They serve if the shader is missing.
    surface_parms: frozenset[str] = frozenset()
    filling: Filling = Filling.SOLID  # For Quake 3's patches, which have no brush to say this.


@dataclass(frozen=True, slots=True)
class BspFaces:
    """Convex polygons, counter-clockwise. A Quake 3 surface gives one for each triangle."""

    polygons: Polygons
    values: Floats  # (corners, COLUMNS)
    normals: Floats  # (corners, 3), or zeros where the file has none.
    surfaces: Ints  # The number of each polygon's face or surface in the file.


class BspPatch(NamedTuple):
    surface: int
    points: Floats  # (m, n, 3 + COLUMNS) control points.


@dataclass(frozen=True, slots=True)
class FaceLight:
    """Quake's kind of light: each face has a small image of its own for each of its styles.

    `LIGHT_ST` is in the light's texels, whose centres are at whole numbers. Neighbours that have
    the same texture projection share that grid, and each one's image is a rectangle of it.
    """

    samples: Bytes  # (n, 1 or 3): all the images, row after row.
    # For each face in the file:
    firsts: Ints  # Its first sample, or -1 if it has none. Its styles' images follow each other.
    lows: Ints  # (n, 2) the first texel of its rectangle.
    sizes: Ints  # (n, 2)
    styles: Ints  # (n, slots)
    is_fullbright: Bools  # Whether a face without samples is drawn unlit, rather than black.

    @property
    def is_there(self) -> bool:
        """Whether the level has been through the light compiler."""
        return len(self.samples) > 0


@dataclass(frozen=True, slots=True)
class PageLight:
    """Quake 3's kind of light: surfaces share square pages, and `LIGHT_ST` runs from 0 to 1."""

    pages: Bytes  # (pages, side, side, 3). It is empty if the pages are files beside the level.
    # For each surface in the file. Only Raven's version has more than one slot.
    numbers: Ints  # (n, slots) each style's page. It is negative on a surface lit by its vertices.
    styles: Ints  # (n, slots)
    shifts: Floats  # (n, slots, 2) how far each style's `LIGHT_ST` is from the first slot's.

    @property
    def is_there(self) -> bool:
        return bool((self.numbers >= 0).any())


class BspGrid(NamedTuple):
    """The light at regular points in the air, which the game puts on models."""

    origin: Floats
    spacing: Floats
    size: Ints
    # A row for each style at each point that is not in a wall. X counts fastest, and then Y.
    points: Ints
    styles: Ints
    values: Floats  # (n, 3), on the light map's scale.


class BspTree(NamedTuple):
    """The nodes of all the models' trees. A child below 0 is the leaf `-1 - child`."""

    planes: Planes
    children: Ints  # (nodes, 2): front, then back.
    fillings: Ints  # Each leaf's `Filling`.
    heads: Ints  # Each model's first node.


class BspBrushes(NamedTuple):
    """Convex solids, as planes."""

    # For each side:
    planes: Planes
    owners: Ints  # Its brush, in ascending order.
    textures: Ints  # An index into `BspFile.textures`, or -1.
    # For each brush:
    fillings: Ints
    models: Ints  # -1 if it is in no model.


@dataclass(frozen=True, slots=True, kw_only=True)
class BspFile:
    family: Family
    version: str  # Its name for the user, such as "Quake BSP2".
    entities: MapFile
    textures: tuple[BspTexture, ...]
    # For each face or surface in the file, -1 if it is damaged or in no model:
    surface_textures: Ints
    surface_models: Ints
    model_boxes: Floats  # (models, 2, 3), to within a unit.
    faces: BspFaces
    counts_texels: bool = True  # Whether `ST` is in the texture's texels, rather than its tiles.
    light: FaceLight | PageLight
    patches: tuple[BspPatch, ...] = ()
    tree: BspTree | None = None  # Quake 3's is not read, since its brushes say all that is needed.
    brushes: BspBrushes | None = None
    fogs: tuple[tuple[int, int], ...] = ()  # Each fog's brush and texture.
    read_grid: Callable[[], BspGrid | None] = lambda: None  # It can be large, so it waits.
    # What was skipped. Each sentence follows the file's name, as in "has 3 damaged faces".
    damage: list[str] = field(default_factory=list)
