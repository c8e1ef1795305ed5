"""Blends terrain textures as q3map2 does, for entities that have an index map.

An index map is an image that numbers the terrain layer (grass, rock...) at each point. A face gets
the shader `NAME_2` if all its corners are on layer 2, or `NAME_1to2` if they range from layer 1 to
2. Its alpha is 1 at the corners with the highest layer, and 0 at the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats, Ints, dot
from ...files.file_system import GameFileSystem
from ...formats.images.tga import read_index_map
from ...games.entities import GameEntity
from ...geometry.polygons import Polygons
from ...materials.search import TextureFinder
from ...materials.textures import Texture
from ..entities.game_map import GameMap
from .faces import FaceTable
from .hulls import BrushHulls

_MAX_LAYERS = 256


@dataclass(frozen=True, slots=True)
class Terrain:
    # The map's textures, followed by the terrain shaders that replace some.
    textures: Sequence[Texture]
    side_textures: Ints
    # For each side, four coefficients whose dot product with (x, y, z, 1) is the alpha at that
    # point. None if no texture has an indexed (terrain) shader.
    alphas: Floats | None = None

    def with_alphas(self, faces: FaceTable) -> FaceTable:
        """Add the terrain's corner alphas to a table of brush faces."""
        if self.alphas is None:
            return faces
        rows = self.alphas[np.repeat(faces.surface.sources, faces.surface.sizes)]
        alphas = dot(rows[:, :3], faces.surface.polygons().corners) + rows[:, 3]
        return replace(faces, alphas=alphas.clip(0, 1).round(4))


def blend_terrain(
    game_map: GameMap,
    hulls: BrushHulls,
    textures: Sequence[Texture],
    files: GameFileSystem,
    find_textures: TextureFinder,
) -> Terrain:
    source = game_map.source
    is_indexed = np.array([each.shader.is_indexed for each in textures], dtype=np.bool_)
    if not is_indexed.any():
        return Terrain(textures, source.sides.textures)
    side_textures = source.sides.textures.copy()
    alphas = np.tile([0.0, 0.0, 0.0, 1.0], (len(side_textures), 1))
    owners = source.brushes.entities[hulls.brushes]
    # Maps (terrain shader's name, index of the texture that it replaces) to the new texture's
    # index.
    wanted: dict[tuple[str, int], int] = {}
    for index, name, layers in _index_maps(game_map, files):
        own = owners == index
        faces = np.flatnonzero(own & is_indexed[source.sides.textures[hulls.sides]])
        if not len(faces):
            continue
        polygons, sides = hulls.polygons.take(faces), hulls.sides[faces]
        low, high = hulls.face_lows[own].min(axis=0), hulls.face_highs[own].max(axis=0)
        found = _layers_at((polygons.corners - low) / (high - low), layers)
        least = np.minimum.reduceat(found, polygons.starts[:-1])
        most = np.maximum.reduceat(found, polygons.starts[:-1])
        alphas[sides] = _fit_affine(polygons, 1.0 * (found == np.repeat(most, polygons.sizes)))
        ends = zip(least, most, strict=True)
        names = (f"{name}_{a}" if a == b else f"{name}_{a}to{b}" for a, b in ends)
        keys = zip(names, side_textures[sides].tolist(), strict=True)
        side_textures[sides] = [wanted.setdefault(key, len(textures) + len(wanted)) for key in keys]
    found_textures = zip(find_textures([name for name, _ in wanted]), wanted, strict=True)
    added = [
        _with_inherited_settings(texture, textures[own]) for texture, (_, own) in found_textures
    ]
    return Terrain([*textures, *added], side_textures, alphas)


def _index_maps(game_map: GameMap, files: GameFileSystem) -> Iterator[tuple[int, str, Ints]]:
    """For each terrain entity, yield its index, its shader name prefix, and its index map.

    The index map is an image whose pixels are terrain layer numbers.
    """
    for index, entity in enumerate(game_map.entities):
        key = _key_of(entity, "_indexmap", "alphamap")
        if not entity.get(key):
            continue
        name = entity.get(_key_of(entity, "_shader", "shader"))
        count = min(int(entity.number(_key_of(entity, "_layers", "layers"))), _MAX_LAYERS)
        file = next(files.find(entity.get(key)), None)
        if not name or count < 1:
            entity.report(key, 'but it needs "_layers" and "_shader" too; ignored')
        elif file is None:
            entity.report(key, "which was not found; its terrain is not drawn")
        else:
            with files.reporting_errors(file.label):
                yield index, name, read_index_map(file.read(), file.name, count)


def _key_of(entity: GameEntity, key: str, older_key: str) -> str:
    return key if entity.get(key) else older_key


def _layers_at(fractions: Floats, layers: Ints) -> Ints:
    """Sample a terrain's index map at points given as fractions of the entity's bounding box.

    The top of the image is +Y.
    """
    height, width = layers.shape
    columns = (fractions[:, 0] * width).astype(np.int64).clip(0, width - 1)
    rows = ((1 - fractions[:, 1]) * height).astype(np.int64).clip(0, height - 1)
    return np.asarray(layers[rows, columns])


def _fit_affine(polygons: Polygons, values: Floats) -> Floats:
    """Fit an affine function to each polygon's corner values. The fit is exact on a triangle."""
    firsts, centres = polygons.starts[:-1], polygons.centres()
    spokes = polygons.corners - np.repeat(centres, polygons.sizes, axis=0)
    spreads = np.add.reduceat(spokes[:, :, np.newaxis] * spokes[:, np.newaxis], firsts)
    moments = np.add.reduceat(spokes * values[:, np.newaxis], firsts)
    slopes = dot(np.linalg.pinv(spreads, 1e-9, hermitian=True), moments[:, np.newaxis])
    means = np.add.reduceat(values, firsts) / polygons.sizes
    return np.column_stack([slopes, means - dot(slopes, centres)])


def _with_inherited_settings(texture: Texture, original: Texture) -> Texture:
    shader = replace(
        texture.shader,
        tc_gen=texture.shader.tc_gen or original.shader.tc_gen,
        shade_angle=texture.shader.shade_angle or original.shader.shade_angle,
    )
    return replace(texture, shader=shader)
