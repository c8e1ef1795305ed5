"""Applies the shader directives that change vertices: their UVs, their alpha and their position."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints, owners_of, unit
from ...formats.models.records import uvs_of
from ...formats.shaders.records import AlphaMod, Shader, Varying
from ...geometry.surfaces import Surface
from ..entities.game_map import GameMap
from .contents import Contents
from .faces import FaceTable
from .hulls import BrushHulls

# Coplanar faces flicker in Blender. So a decal is moved this far out from its wall, and a fog's
# faces this far in.
DECAL_OFFSET = 0.2
# An alpha volume is a brush that changes the alpha of the vertices inside it. As in q3map2, it also
# affects vertices up to this far outside.
_VOLUME_MARGIN = 1.0


def with_vertex_mods(
    faces: FaceTable, game_map: GameMap, hulls: BrushHulls, contents: Contents
) -> FaceTable:
    shaders = [each.texture.shader for each in contents.surface_types]
    if not any(s.tc_gen or s.tc_matrix or uses_alpha(s) for s in shaders):
        return faces
    corner_faces = owners_of(faces.surface.sizes)
    types, points = faces.surface_types[corner_faces], faces.surface.polygons().corners
    uvs, alphas = faces.uvs.copy(), faces.alphas.copy()
    for index, shader in enumerate(shaders):
        if shader.tc_gen or shader.tc_matrix or shader.alpha_mods:
            rows = np.flatnonzero(types == index)
            uvs[rows] = modified_uvs(uvs[rows], points[rows], shader)
            alphas[rows] = modified_alphas(alphas[rows], faces.normals[rows], shader.alpha_mods)

    is_used = np.array([uses_alpha(shader) for shader in shaders], dtype=np.bool_)[types]
    csg_groups = game_map.layers.bodies
    for brush, shader in _alpha_volumes(hulls, contents, shaders).items():
        csg_group = csg_groups[game_map.source.brushes.entities[brush]]
        rows = np.flatnonzero(is_used & (csg_groups[faces.entities[corner_faces]] == csg_group))
        rows = rows[hulls.contain(np.array([brush]), points[rows], _VOLUME_MARGIN)]
        alphas[rows] = modified_alphas(alphas[rows], faces.normals[rows], shader.alpha_mods)
    return replace(faces, uvs=uvs, alphas=np.where(is_used, alphas, 1.0))


def with_polygon_offsets(faces: FaceTable, contents: Contents) -> FaceTable:
    """Move decals outward and fogs inward, to prevent z-fighting.

    Other faces are unaffected, because they share no vertices with the faces that move.
    """
    shaders = [each.texture.shader for each in contents.surface_types]
    signs = np.array([polygon_offset(shader) for shader in shaders], np.int64)
    if not signs.any():
        return faces
    # A brush's faces move only if the whole brush is a fog or a decal. A patch's faces may always
    # move: their indices are clipped to the True that is appended here.
    is_free = np.append(contents.is_fog_or_decal, True)[
        faces.primitives.clip(max=len(contents.is_fog_or_decal))
    ]
    signs = signs[faces.surface_types] * is_free
    return replace(faces, surface=offset_surface(faces.surface, faces.normals, signs))


def polygon_offset(shader: Shader) -> int:
    """Return 1 for a shader whose faces move outward, -1 for inward, and 0 for neither."""
    return -1 if shader.is_volume else int(shader.polygon_offset)


def offset_surface(surface: Surface, normals: Floats, signs: Ints) -> Surface:
    """Move each face's vertices along its corners' normals, by its sign times `DECAL_OFFSET`."""
    moves = np.zeros_like(surface.vertices)
    np.add.at(moves, surface.corners, normals * signs.repeat(surface.sizes)[:, np.newaxis])
    return replace(surface, vertices=surface.vertices + DECAL_OFFSET * unit(moves))


def uses_alpha(shader: Shader) -> bool:
    return any(isinstance(stage.effects.alpha, Varying) for stage in shader.stages)


def _alpha_volumes(
    hulls: BrushHulls, contents: Contents, shaders: list[Shader]
) -> dict[int, Shader]:
    types: Ints = contents.side_types[hulls.sides]
    rows = np.flatnonzero(np.array([s.is_alpha_volume for s in shaders], dtype=np.bool_)[types])
    return {int(hulls.brushes[row]): shaders[types[row]] for row in rows}


def modified_uvs(uvs: Floats, points: Floats, shader: Shader) -> Floats:
    # The games' t points down the image, and Blender's v up.
    st = points @ np.transpose(shader.tc_gen) if shader.tc_gen else uvs_of(uvs)
    if shader.tc_matrix:
        matrix = np.array(shader.tc_matrix)
        st = st @ matrix[:, :2].T + matrix[:, 2]
    return uvs_of(st)


def modified_alphas(alphas: Floats, normals: Floats, mods: tuple[AlphaMod, ...]) -> Floats:
    for mod in mods:
        if mod.kind.startswith("dotproduct"):
            factors = (normals @ mod.numbers[:3]) ** (2 if "2" in mod.kind else 1)
            low, high = mod.numbers[3:] or (0.0, 1.0)
            alphas = alphas * (factors - low) / (high - low or 1.0)
        else:
            alphas = (alphas if mod.kind == "scale" else np.ones_like(alphas)) * mod.numbers[0]
        alphas = alphas.clip(0, 1)
    return alphas
