"""Data types and helpers for all model parsers. Models are in map units, with +Z up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...arrays import Floats, Ints
from ...problems import DamageError
from ..images.paletted import Paletted
from ..shaders.records import BlendMode

# Each limit is at least ten times what the engines allow.
MAX_FACES, MAX_SURFACES, MAX_BONES = 1_000_000, 4096, 4096
MAX_FRAMES = 65536  # Also the most objects in one model.
MAX_MODEL_COORDINATE = 1e6
MAX_SKIN_PIXELS = 1 << 26
# Values for `ModelSurface.shade_angle`.
FLAT, SMOOTH = 0.0, 180.0


class Variant(NamedTuple):
    """The skin, animation frame and Half-Life `body` (choice of submodels) to show.

    As in the games, a skin or frame number that is out of range selects the first.
    """

    skin: int = 0
    frame: int = 0
    body: int = 0


class ModelFile(NamedTuple):
    name: str  # The model's path in the game, in lower case.
    data: bytes
    variant: Variant = Variant()
    # Reads another file that the model needs, or returns b"" if it is missing.
    companion: Callable[[str], bytes] = lambda _: b""


@dataclass(frozen=True, slots=True)
class Skin:
    """A texture that is embedded in a model file."""

    pixels: Paletted
    has_holes: bool = False
    blend: BlendMode = BlendMode.OPAQUE  # With ALPHA, a pixel's palette index is its opacity.
    is_fullbright: bool = False


@dataclass(frozen=True, slots=True)
class ModelSurface:
    """The faces of a model that share one texture."""

    textures: tuple[str, ...]  # Candidate names for the texture, most likely first.
    positions: Floats  # (vertices, 3). Some may be unused.
    corners: Ints  # Each corner's vertex, counter-clockwise from the front.
    sizes: Ints  # The number of corners of each face.
    uvs: Floats  # (corners, 2), with v up as in Blender.
    normals: Floats | None = None  # (corners, 3), where the file has them.
    # The largest angle between faces that is shaded smooth, in degrees. Used if `normals` is None.
    shade_angle: float = SMOOTH
    skin: Skin | None = None
    name: str = ""  # The surface's name, by which a .skin file refers to it.
    # The material's tiling and rotation, as a (2, 3) matrix that multiplies (s, t, 1). Some games
    # ignore it.
    uv_matrix: Floats | None = None


def table(data: bytes, row: DTypeLike, count: int, offset: int) -> NDArray[Any]:
    """Read an array of `count` items of type `row` at `offset`. Neither number may be negative.

    Raise `ValueError` if the data is too short.
    """
    return np.frombuffer(data, np.dtype(row), int(count), int(offset))


def clockwise_triangles(
    textures: tuple[str, ...],
    positions: Floats,
    triangles: NDArray[Any],
    st: NDArray[Any],
    normals: Floats | None = None,
    *,
    skin: Skin | None = None,
    name: str = "",
) -> ModelSurface:
    """Make a surface from id's clockwise triangles. `st` is (n, 3, 2), with t pointing down."""
    return ModelSurface(
        textures,
        positions,
        triangles[:, ::-1].astype(np.int64).ravel(),
        np.full(len(triangles), 3, dtype=np.int64),
        uvs_of(st[:, ::-1].reshape(-1, 2)),
        None if normals is None else normals[:, ::-1].reshape(-1, 3),
        skin=skin,
        name=name,
    )


def uvs_of(st: NDArray[Any]) -> Floats:
    """Convert the games' (s, t), with t down, to Blender's (u, v), with v up; or back."""
    uvs: Floats = st * [1.0, -1.0] + [0.0, 1.0]
    return uvs


def chosen(wanted: int, count: int) -> int:
    """Return the skin or frame number `wanted`, or 0 if it is out of range."""
    return wanted if 0 <= wanted < count else 0


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DamageError(f"has {count} {what}, over the limit of {limit}")


def check_version(version: int, *known: int) -> None:
    if version not in known:
        raise DamageError(f"has version {version} of its format, which is not read")
