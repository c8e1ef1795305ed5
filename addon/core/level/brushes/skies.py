"""Compilers' rules for skies: sky brushes that let the sun in, and q3map2's `_skybox` room."""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, dot, unit
from ..entities.game_map import GameMap
from .contents import Contents
from .csg import CrowdingError
from .faces import FaceTable
from .hulls import BrushHulls
from .outside import flood_map

# Two faces of a brush are opposite if the cosine between their normals is below this.
_OPPOSITE = -0.5
_SCALE, _MAX_SCALE = 64.0, 1e4  # The default and the limit of a sky box entity's `_scale`.


def open_skylights(contents: Contents, hulls: BrushHulls) -> Contents:
    """Turn the face opposite each sky face into sky too, to let sunlight through the brush."""
    face_types = contents.side_types[hulls.sides]
    is_sky = np.array([each.sky for each in contents.surface_types], dtype=np.bool_)[face_types]
    skies = np.flatnonzero(is_sky)
    faces, counts = hulls.faces_of(hulls.brushes[skies])
    normals = hulls.planes.normals
    is_behind = dot(normals[faces], normals[np.repeat(skies, counts)]) < _OPPOSITE

    surface_types = {each: index for index, each in enumerate(contents.surface_types)}
    side_types = contents.side_types.copy()
    for face in faces[is_behind]:
        opened = replace(contents.surface_types[face_types[face]], sky=True)
        side_types[hulls.sides[face]] = surface_types.setdefault(opened, len(surface_types))
    return replace(contents, surface_types=tuple(surface_types), side_types=side_types)


def with_sky_room(
    faces: FaceTable, game_map: GameMap, hulls: BrushHulls, contents: Contents
) -> tuple[FaceTable, Bools]:
    """Turn the miniature room around the `_skybox` entity into full-size distant scenery.

    The room's faces are scaled up and assigned to that entity. Also returns a mask of the level's
    sky faces, which would hide the scenery.
    """
    sky_class = game_map.game.entities.sky_box_class
    unchanged = np.zeros(len(faces.surface), np.bool_)
    entity = next((each for each in game_map.in_game if each.classname == sky_class), None)
    if entity is None:
        return faces, unchanged
    try:
        room = flood_map(game_map, hulls, contents, [entity]).inside
    except CrowdingError:
        room = None
    starts = [each.origin for each in game_map.in_game if each.classname.startswith("info_player")]
    if room is None or room.is_visible[room.tree.locate(np.reshape(starts, (-1, 3)))].any():
        entity.report("origin", "which is in no sealed room of its own; the sky is left as it is")
        return faces, unchanged

    polygons, layers = faces.surface.polygons(), game_map.layers
    is_seen = room.sees(polygons, polygons.planes().normals)
    is_seen &= (layers.is_world & ~layers.is_omitted)[faces.entities]
    level, far = (faces.take(np.flatnonzero(rows)) for rows in (~is_seen, is_seen))
    scale = np.abs(np.resize(entity.numbers("_scale")[:3] or _SCALE, 3)).clip(max=_MAX_SCALE)
    scale[scale == 0] = _SCALE
    surface = far.surface.without_loose_vertices()
    vertices = ((surface.vertices - entity.origin) * scale) @ entity.rotation.T
    far = replace(
        far,
        surface=replace(surface, vertices=vertices),
        normals=unit((far.normals / scale) @ entity.rotation.T),
        entities=np.full(len(surface), game_map.entities.index(entity)),
    )
    is_sky = np.array([each.sky for each in contents.surface_types], dtype=np.bool_)
    return level.join(far), np.append(is_sky[level.surface_types], unchanged[is_seen])
