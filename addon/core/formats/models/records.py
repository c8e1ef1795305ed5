"""A model as its file gives it, in map units and with +Z up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...arrays import Floats, Ints
from ...problems import DamageError
from ..images.paletted import Paletted
from ..shaders.records import BlendMode

# Reads the tables of a binary file. What lies past its end raises `ValueError`.


def table(data: bytes, row: DTypeLike, count: int, offset: int) -> NDArray[Any]:
    """`count` and `offset` are read as unsigned, so that neither can lead backward."""
    return np.frombuffer(data, np.dtype(row), int(count), int(offset))


# Each is at least ten times what its engine allows.
MAX_FACES, MAX_SURFACES, MAX_BONES = 1_000_000, 4096, 4096
MAX_FRAMES = 65536  # Also the most objects in one model.
MAX_MODEL_COORDINATE = 1e6
MAX_SKIN_PIXELS = 1 << 26
FLAT, SMOOTH = 0.0, 180.0


class Variant(NamedTuple):
    """Which of a file's alternatives to show. As in the games, one that it lacks is the first."""

    skin: int = 0
    frame: int = 0
    body: int = 0


class ModelFile(NamedTuple):
    name: str  # Its path in the game, in lower case.
    data: bytes
    variant: Variant = Variant()
    # The content of another of the game's files, or nothing if there is none.
    companion: Callable[[str], bytes] = lambda _: b""


@dataclass(frozen=True, slots=True)
class Skin:
    """An image that is inside its model's file."""

    pixels: Paletted
    has_holes: bool = False
    blend: BlendMode = BlendMode.OPAQUE  # With ALPHA, each index is its pixel's opacity.
    is_fullbright: bool = False


@dataclass(frozen=True, slots=True)
class ModelSurface:
    """The faces that have one texture."""

    textures: tuple[str, ...]  # What the file calls it, likeliest first.
    positions: Floats  # (vertices, 3). Not all need be in use.
    corners: Ints  # The vertex at each, counter-clockwise from the front.
    sizes: Ints  # (faces,)
    uvs: Floats  # (corners, 2), as Blender has them.
    normals: Floats | None = None  # (corners, 3), where the file has them.
    # Where it has none: up to this angle between them, in degrees, faces are shaded as one.
    shade_angle: float = SMOOTH
    skin: Skin | None = None
    name: str = ""  # What a .skin file calls it.
    # (2, 3), from (s, t, 1): how its material is tiled and turned. Not every game heeds that.
    uv_matrix: Floats | None = None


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
    """As id's engines have them. `st` is (n, 3, 2), in tiles from the image's top left corner."""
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
    """The games' t points down the image, and Blender's v up."""
    uvs: Floats = st * [1.0, -1.0] + [0.0, 1.0]
    return uvs


def chosen(wanted: int, count: int) -> int:
    return wanted if 0 <= wanted < count else 0


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise DamageError(f"has {count} {what}, over the limit of {limit}")


def check_version(version: int, *known: int) -> None:
    if version not in known:
        raise DamageError(f"has version {version} of its format, which is not read")
