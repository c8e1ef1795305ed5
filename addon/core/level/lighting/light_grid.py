"""Lights models from a grid of points in the air, as the games do.

Only the eight grid points round each model are lit. A static model is a part of the level, and its
own faces hide the grid points near it, so it is lit at points on those faces.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...arrays import Bools, Floats, lengths, unit
from ...games.lights import LightRules
from ..nodes import Model, Node, PlacedFaces, placed_faces
from .shadows import ShadowCasters

_SPACING = 32.0  # As in ericw-tools.
_CELL_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_POINTS_ON_MODEL = 12

# Takes points and their normals, and returns light map values. A normal of zero takes any light.
LightAt = Callable[[Floats, Floats], Floats]


def model_light(
    nodes: Sequence[Node], rules: LightRules, casters: ShadowCasters, light_at: LightAt
) -> Floats:
    """Return the (n, 3) light map value for each node, all of which must show a model."""
    is_static: Bools = np.array(
        [
            bool(n.entity and n.entity.classname in rules.static_classes) and n.casts_shadows
            for n in nodes
        ]
    )
    values = np.zeros((len(nodes), 3))
    if is_static.any():
        points, normals = np.hstack(
            [_on_faces(nodes[i]) for i in np.flatnonzero(is_static).tolist()]
        )
        found = light_at(points, normals).reshape(-1, _POINTS_ON_MODEL, 3)
        # The darker half of the points tend to be on hidden sides, which face a floor or a wall.
        order = found.sum(axis=2, keepdims=True).argsort(axis=1)[:, _POINTS_ON_MODEL // 2 :]
        values[is_static] = np.take_along_axis(found, order, axis=1).mean(axis=1)
    if not is_static.all():
        centres = np.array([_centre(nodes[i]) for i in np.flatnonzero(~is_static).tolist()])
        values[~is_static] = in_grid(centres, casters, light_at)
    return values


def in_grid(points: Floats, casters: ShadowCasters, light_at: LightAt) -> Floats:
    """Blend the light of the grid points round each point, except for those in or behind a wall."""
    # The grid is offset, since the floors and walls of most levels lie on multiples of its spacing.
    places = points[:, np.newaxis] / _SPACING - 0.4
    cells = np.floor(places) + _CELL_CORNERS
    weights = (1 - np.abs(places - cells)).clip(min=1e-3).prod(axis=2)
    corners, starts = (cells.reshape(-1, 3) + 0.4) * _SPACING, points.repeat(8, axis=0)
    is_hidden = casters.cast(starts, unit(corners - starts), lengths(corners - starts)) >= 0
    # A point that is itself in a wall sees nothing, and takes all the grid points that are not.
    is_hidden &= ~casters.are_in_walls(points).repeat(8)
    weights *= np.where(is_hidden | casters.are_in_walls(corners), 1e-6, 1).reshape(-1, 8)
    corners, rows = np.unique(corners, axis=0, return_inverse=True)
    values = light_at(corners, np.zeros_like(corners))[rows.reshape(-1, 8)]
    blended: Floats = np.einsum("ni,nik->nk", weights / weights.sum(axis=1, keepdims=True), values)
    return blended


def _centre(node: Node) -> Floats:
    assert isinstance(node.content, Model)
    boxes = np.reshape([mesh.box for mesh in node.content.meshes], (-1, 3))
    middle = (boxes.min(axis=0) + boxes.max(axis=0)) / 2 * node.scale
    centre: Floats = node.matrix[:3, :3] @ middle + node.matrix[:3, 3]
    return centre


def _on_faces(node: Node) -> Floats:
    """Pick points on a model's faces, spread by area. Returns them and their normals."""
    assert isinstance(node.content, Model)
    polygons = PlacedFaces.join(placed_faces(mesh, node) for mesh in node.content.meshes).polygons
    totals = np.cumsum(polygons.areas())
    fractions = (np.arange(_POINTS_ON_MODEL) + 0.5) / _POINTS_ON_MODEL
    own = polygons.take(np.searchsorted(totals, fractions * totals[-1]))
    return np.array([own.centres(), own.planes().normals])
