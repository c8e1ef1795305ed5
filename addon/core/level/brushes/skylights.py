"""Lets the sun through the sky brushes that have sky on their inner face alone."""

from dataclasses import replace

import numpy as np

from ...arrays import dot
from .contents import Contents
from .hulls import BrushHulls

# The cosine below which a face is on the far side of its brush from another.
_OPPOSITE = -0.5


def open_skylights(contents: Contents, hulls: BrushHulls) -> Contents:
    """The face behind a sky face keeps its texture, but counts as sky too."""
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
